SUITES += $(BUILD)/test-bench
$(BUILD)/test-bench: $(call objects,test/bench/programs.c bench/compare/child.c \
    bench/harness/recorder.c bench/harness/support.c)
$(BUILD)/test-bench: LIBS += -ljansson
run-test-bench: $(COMPARE_NEEDS)
