SOAK_SOURCES := $(filter-out %/quick.c,$(wildcard test/model/*.c)) test/model/soak/main.c \
                $(addprefix test/support/,allocator.c coroutine.c encodings.c process.c)
SOAKS := $(BUILD)/soak-direct $(BUILD)/soak-handles
BINARIES += $(SOAKS)
$(BUILD)/soak-direct: $(call objects,$(SOAK_SOURCES)) $(LIBTENURE)
$(BUILD)/soak-handles: $(call handle-objects,$(SOAK_SOURCES)) $(LIBTENURE)

SOAK_SECONDS ?= 60
STEPS ?= 50000

.PHONY: soak replay
soak: $(SOAKS) ## Runs the random model test for SOAK_SECONDS=60 in each reference mode
	@for soak in $^; do echo $$soak; \
	    $$soak $(SOAK_SECONDS) $(or $(SEED),$$(date +%s)) $(STEPS) || exit; done

replay: $(SOAKS) ## Runs the model test's SEED=N again, for STEPS=N
	@for soak in $^; do echo $$soak; \
	    $$soak 0 $(or $(SEED),$(error replay needs SEED=N)) $(STEPS) || exit; done
