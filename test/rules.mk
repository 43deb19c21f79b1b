$(OBJ)/test/%: FLAGS += -Itest -DBUILD_DIR='"$(BUILD)"'

# For the virtual clock of test/support/clock.c.
$(BUILD)/test-%: LIBS += $(if $(filter $(OBJ)/test/support/clock.%,$^),-Xlinker --wrap=clock_gettime)

# These suites use the public interface, and run once in each reference mode.
API_TESTS := $(wildcard test/api/*.c test/model/*.c test/support/*.c)
SUITES += $(BUILD)/test-direct $(BUILD)/test-handles
$(BUILD)/test-direct: $(call objects,$(API_TESTS)) $(LIBTENURE)
$(BUILD)/test-handles: $(call handle-objects,$(API_TESTS)) $(LIBTENURE)

# These may call anything in lib/.
SUITES += $(BUILD)/test-unit
$(BUILD)/test-unit: $(call objects,$(wildcard test/unit/*.c)) $(LIB_OBJECTS)
$(OBJ)/test/unit/%: FLAGS += -Ilib
