TOOLKIT_OBJECTS := $(call objects,$(wildcard bench/toolkit/*.c))
REPORT_OBJECTS := $(call objects,$(filter-out %/main.c,$(wildcard bench/report/*.c)))

PROGRAMS += $(BUILD)/tenure-report
MAN_PAGES += doc/man/tenure-report.1

$(BUILD)/tenure-report: $(call objects,bench/report/main.c) $(REPORT_OBJECTS) $(TOOLKIT_OBJECTS)
$(BUILD)/tenure-report: LIBS += $(TOOLKIT_LIBS)
$(OBJ)/bench/report/%: FLAGS += $(TOOLKIT_FLAGS)
