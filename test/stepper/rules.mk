JAVA ?= java
JAVAC ?= javac
PACKAGES += default-jdk-headless

STEPPER := $(BUILD)/stepper
STEPPER_MACHINE := $(call objects,$(filter-out %/main.c,$(wildcard test/stepper/*.c))) \
                   $(call handle-objects,test/stepper/interpret.c) $(STEPPER)/library.o $(LIBTENURE)

.PHONY: stepper
stepper: $(BUILD)/tenure-step ## Builds tenure-step, which runs Java class files on the heap

# Those who want only the library need no JDK.
$(if $(shell command -v $(JAVAC)),PROGRAMS,BINARIES) += $(BUILD)/tenure-step
MAN_PAGES += doc/man/tenure-step.1
$(BUILD)/tenure-step: $(call objects,test/stepper/main.c) $(STEPPER_MACHINE)

$(STEPPER)/library.c: $(call files,test/stepper/library,*.*)
	@mkdir -p $(@D)
	$(call say,JAVAC)JAVAC='$(JAVAC)' sh test/stepper/library/build.sh $(STEPPER)/library >$@

$(STEPPER)/library.o: $(STEPPER)/library.c test/stepper/class.h
	$(call say,CC)$(COMPILE) -Itest -c $< -o $@

# --- Tests ---

STEPPER_TESTS := test/stepper/tests
STEPPER_ORACLES := $(wildcard $(STEPPER_TESTS)/oracle/*.java)

# `--release 8` hides sun.misc.Unsafe, so javac is shown the stepper's.
$(STEPPER)/classes/Point.class: $(STEPPER_ORACLES) $(wildcard $(STEPPER_TESTS)/programs/*.java) \
                                | $(STEPPER)/library.c
	$(call say,JAVAC,$(@D))$(JAVAC) --release 8 -Xlint:-options -XDsuppressNotes \
	    -cp $(STEPPER)/library -d $(@D) $^

# What java prints, and its exit status, under the flags in the program's first line.
$(STEPPER)/expected/%.txt: $(STEPPER_TESTS)/oracle/%.java $(STEPPER_TESTS)/programs/ClassFile.java \
                           | $(STEPPER)/classes/Point.class
	@mkdir -p $(@D)
	$(call say,JAVA)$(JAVA) -XX:+UseSerialGC -Xint -Xlog:disable -Dfile.encoding=UTF-8 \
	    -Dstdout.encoding=UTF-8 $$(sed -n 's|^// flags:||p' $<) -cp $(STEPPER)/classes $* \
	    >$@ 2>$(@:.txt=.errors); echo "exit $$?" >>$@

SUITES += $(BUILD)/test-stepper
$(BUILD)/test-stepper: $(call objects,$(filter-out %/fuzz_class.c,$(wildcard $(STEPPER_TESTS)/*.c)))
run-test-stepper: $(BUILD)/tenure-step $(STEPPER)/classes/Point.class \
    $(STEPPER_ORACLES:$(STEPPER_TESTS)/oracle/%.java=$(STEPPER)/expected/%.txt)

FUZZERS += $(BUILD)/fuzz-class
$(BUILD)/fuzz-class: $(call objects,$(STEPPER_TESTS)/fuzz_class.c) $(STEPPER_MACHINE)
run-fuzz-class: $(STEPPER)/classes/Point.class
run-fuzz-class: FUZZ_ARGS += -max_len=8192 $(STEPPER)/classes
