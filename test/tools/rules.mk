PACKAGES += $(call for-goals,test,default-jdk-headless)

SUITES += $(BUILD)/test-tools
TOOL_TESTS := $(filter-out %/clock.c %/mimic.c %/fuzz_log.c,$(wildcard test/tools/*.c))
$(BUILD)/test-tools: $(call objects,$(TOOL_TESTS)) $(REPORT_OBJECTS) $(TUNE_OBJECTS) $(TOOLKIT_OBJECTS)
$(BUILD)/test-tools $(BUILD)/fuzz-log: LIBS += $(TOOLKIT_LIBS)
$(OBJ)/test/tools/%: FLAGS += $(TOOLKIT_FLAGS)

BINARIES += $(BUILD)/tune-mimic
$(BUILD)/tune-mimic: $(call objects,test/tools/mimic.c)

BINARIES += $(BUILD)/tune-virtual-clock
$(BUILD)/tune-virtual-clock: $(call objects,bench/tune/main.c test/tools/clock.c) $(TUNE_OBJECTS) \
    $(TOOLKIT_OBJECTS) $(LIBTENURE)
$(BUILD)/tune-virtual-clock: LIBS += $(TOOLKIT_LIBS) -Wl,--wrap=g_get_monotonic_time,--wrap=waitid

$(BUILD)/tools-java/Churn.class: test/tools/Churn.java
	$(call say,JAVAC)javac -d $(@D) $<

run-test-tools: $(BUILD)/tenure-report $(BUILD)/tenure-tune $(BUILD)/tune-mimic \
    $(BUILD)/tune-virtual-clock $(BUILD)/tenure-bench $(BUILD)/tools-java/Churn.class

FUZZERS += $(BUILD)/fuzz-log
$(BUILD)/fuzz-log: $(call objects,test/tools/fuzz_log.c) $(REPORT_OBJECTS) $(TOOLKIT_OBJECTS)
run-fuzz-log: FUZZ_ARGS += -max_len=4096 test/tools/logs
