# These bring their own checkers, and so need the ordinary library.
ifeq ($(SANITIZE)$(COVERAGE),)
SUBJECTS := $(addprefix $(BUILD)/subject,-handles -asan -asan-handles) $(BUILD)/subject
SUITES += $(BUILD)/test-checkers
$(BUILD)/test-checkers: $(call objects,test/checkers/checkers.c test/support/shell.c)
run-test-checkers: $(SUBJECTS)

# Valgrind 3.19 cannot read the DWARF 5 that clang writes, and names functions without it.
$(BUILD)/subject $(BUILD)/subject-handles: private FLAGS += -Wl,--strip-debug
$(BUILD)/subject-asan $(BUILD)/subject-asan-handles: private FLAGS += -fsanitize=address
$(BUILD)/subject-handles $(BUILD)/subject-asan-handles: private FLAGS += -DTN_USE_HANDLES
$(SUBJECTS): test/checkers/subject.c $(LIBTENURE)
	$(call say,CC)$(COMPILE) $(LDFLAGS) $< $(LIBTENURE) $(TENURE_LIBS) -o $@
endif
