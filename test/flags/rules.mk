# The end of doc/flags.md is printed from the table of flags.
BINARIES += $(BUILD)/flags-reference
$(BUILD)/flags-reference: $(call objects,test/flags/reference.c) $(LIBTENURE)

$(BUILD)/flags.md: doc/flags.md $(BUILD)/flags-reference
	@{ sed '/^## Every flag/q' $< && $(BUILD)/flags-reference; } >$@

.PHONY: check-flags-page flags-page
test: check-flags-page
check-flags-page: $(BUILD)/flags.md
	$(call say,TEST,doc/flags.md)diff -u doc/flags.md $< || \
	    { echo 'doc/flags.md is stale: run `make flags-page`'; exit 1; }

flags-page: $(BUILD)/flags.md ## Brings doc/flags.md up to date with the table of flags
	@cp $< doc/flags.md
