# The real readers judge what the observers write: jstat, VisualVM's heap library and pprof.
PACKAGES += $(call for-goals,test coverage,default-jdk-headless visualvm golang-go)
VISUALVM_HEAP_JAR ?= /usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar

OBSERVE_TESTS := $(wildcard test/observe/*.c test/support/*.c) test/unit/scratch.c
SUITES += $(BUILD)/test-observe $(BUILD)/test-observe-handles
$(BUILD)/test-observe: $(call objects,$(OBSERVE_TESTS)) $(LIBTENURE)
$(BUILD)/test-observe-handles: $(call handle-objects,$(OBSERVE_TESTS)) $(LIBTENURE)

run-test-observe run-test-observe-handles: build/observe/ReadDump.class
run-test-observe run-test-observe-handles: \
    export CLASSPATH := $(abspath build/observe):$(VISUALVM_HEAP_JAR)

build/observe/ReadDump.class: $(wildcard test/observe/*.java)
	$(call say,JAVAC)javac -cp $(VISUALVM_HEAP_JAR) -d $(@D) $^
