SUITES += $(BUILD)/test-examples
$(BUILD)/test-examples: $(call objects,$(wildcard test/examples/*.c) test/support/shell.c \
    test/support/process.c)
run-test-examples: examples $(BUILD)/scheme-seeded

# The Scheme example, with mistakes that are selected at run time.
SEEDED_OBJECTS := $(SCHEME_SOURCES:doc/examples/scheme/%.c=$(OBJ)/test/examples/seeded/%.o)
BINARIES += $(BUILD)/scheme-seeded
$(BUILD)/scheme-seeded: $(SEEDED_OBJECTS) $(call objects,test/examples/seeded/mistakes.c) \
    $(LIBTENURE)
$(SEEDED_OBJECTS): $(OBJ)/test/examples/seeded/%.o: doc/examples/scheme/%.c
	@mkdir -p $(@D)
	$(call say,CC)$(COMPILE) -include test/examples/seeded/mistakes.h -c $< -o $@
