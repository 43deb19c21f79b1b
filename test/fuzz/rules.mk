FUZZERS += $(BUILD)/fuzz-flags
$(BUILD)/fuzz-flags: $(call objects,test/fuzz/flags.c) $(LIB_OBJECTS)
$(OBJ)/test/fuzz/flags.%: FLAGS += -Ilib

# The dictionary is every flag's name.
run-fuzz-flags: $(BUILD)/flags.dict
run-fuzz-flags: FUZZ_ARGS += -dict=$(BUILD)/flags.dict -max_len=300
$(BUILD)/flags.dict: doc/flags.md
	@grep -oE -e '-X[A-Za-z:+]+=?' $< | sort -u | sed 's/.*/" &"/' >$@
