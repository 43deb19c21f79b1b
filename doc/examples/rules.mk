EXAMPLES := $(addprefix $(BUILD)/,first tour tour-handles scheme scheme-handles objects objects-handles \
                                  fibers fibers-handles machine machine-handles methods methods-handles)
BINARIES += $(EXAMPLES)
SCHEME_SOURCES := $(wildcard doc/examples/scheme/*.c)

$(BUILD)/first: $(call objects,doc/examples/first.c) $(LIBTENURE)
$(BUILD)/tour: $(call objects,doc/examples/tour.c) $(LIBTENURE)
$(BUILD)/tour-handles: $(call handle-objects,doc/examples/tour.c) $(LIBTENURE)
$(BUILD)/fibers: $(call objects,doc/examples/fibers.c) $(LIBTENURE)
$(BUILD)/fibers-handles: $(call handle-objects,doc/examples/fibers.c) $(LIBTENURE)
$(BUILD)/machine: $(call objects,doc/examples/machine.c) $(LIBTENURE)
$(BUILD)/machine-handles: $(call handle-objects,doc/examples/machine.c) $(LIBTENURE)
$(BUILD)/methods: $(call objects,doc/examples/methods.c) $(LIBTENURE)
$(BUILD)/methods-handles: $(call handle-objects,doc/examples/methods.c) $(LIBTENURE)
$(BUILD)/scheme: $(call objects,$(SCHEME_SOURCES)) $(LIBTENURE)
$(BUILD)/scheme-handles: $(call handle-objects,$(SCHEME_SOURCES)) $(LIBTENURE)
$(BUILD)/objects: $(OBJ)/doc/examples/objects.o $(LIBTENURE)
$(BUILD)/objects-handles: $(OBJ)/doc/examples/objects.handles.o $(LIBTENURE)
$(BUILD)/objects $(BUILD)/objects-handles: LINKER = $(CXX)

.PHONY: examples
examples: $(EXAMPLES) ## Builds doc/examples/, with the Scheme interpreter
