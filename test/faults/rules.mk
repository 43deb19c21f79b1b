# The linker sends the library's calls of each function that injector.c wraps through the wrapper.
WRAPPED := $(shell sed -nE 's/^(FAILS|WRAP)[^,]*, (\w+),.*/\2/p' test/faults/injector.c)
WRAPS := $(WRAPPED:%=-Wl,--wrap=%)

$(OBJ)/wrapped.o: $(SHARED_OBJECTS) test/faults/injector.c
	$(call say,LD)$(CC) -r -nostdlib $(WRAPS) $(SHARED_OBJECTS) -o $@ && \
	    $(OBJCOPY) -w -G 'tn_*' -G 'native_*' $@

FAULT_TESTS := $(wildcard test/faults/*.c test/support/*.c) test/unit/scratch.c
FAULT_SUITES := $(BUILD)/test-faults $(BUILD)/test-faults-handles
SUITES += $(FAULT_SUITES)
$(BUILD)/test-faults: $(call objects,$(FAULT_TESTS)) $(OBJ)/wrapped.o
$(BUILD)/test-faults-handles: $(call handle-objects,$(FAULT_TESTS)) $(OBJ)/wrapped.o
$(FAULT_SUITES): LIBS += $(WRAPS)

LARGE_TESTS := $(wildcard test/faults/large/*.c test/support/*.c) test/sanitizers.c
LARGE_SUITES := $(BUILD)/test-large $(BUILD)/test-large-handles
BINARIES += $(LARGE_SUITES)
$(BUILD)/test-large: $(call objects,$(LARGE_TESTS)) $(LIBTENURE)
$(BUILD)/test-large-handles: $(call handle-objects,$(LARGE_TESTS)) $(LIBTENURE)
$(LARGE_SUITES): LIBS += -lcriterion

.PHONY: large
large: $(LARGE_SUITES) ## Tests a 12 GiB heap with objects over 4 GiB; needs 6 GiB of memory
	@for suite in $^; do echo $$suite; $$suite --jobs 1 $(TEST_ARGS) || exit; done
