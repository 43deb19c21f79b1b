# tenure-bench, the same workloads on its peers, and the programs that time and compare them.

PACKAGES += libgc-dev libjansson-dev
PACKAGES += $(call for-goals,test compare measure figures,default-jdk-headless)
PACKAGES += $(call for-goals,test compare figures,gnuplot-nox)
MAN_PAGES += doc/man/tenure-bench.1

JAVA ?= java
JAVAC ?= javac

BENCH_HARNESS := $(wildcard bench/harness/*.c)
BENCH_BASIC := $(wildcard bench/workloads/*.c)
BENCH_INTERPRETER := $(wildcard bench/workloads/interpreter/*.c)
BENCH_WORKLOADS := $(BENCH_BASIC) $(BENCH_INTERPRETER)

# --- The workloads are compiled once for each way of holding references ---

BENCH_FLAGS_direct := -DVARIANT_NAME=direct
BENCH_FLAGS_handles := -DVARIANT_NAME=handles -DTN_USE_HANDLES
BENCH_FLAGS_scanned := -DVARIANT_NAME=scanned -DBENCH_SCANNED
BENCH_FLAGS_tagged := -DVARIANT_NAME=tagged -DBENCH_TAGGED
BENCH_FLAGS_compressed := -DVARIANT_NAME=compressed -DBENCH_COMPRESSED
# A conservative collector and a malloc of its own do not mix with sanitizers.
BENCH_FLAGS_boehm := -DVARIANT_NAME=peer -DBENCH_BOEHM -fno-sanitize=all
BENCH_FLAGS_malloc := -DVARIANT_NAME=peer -DBENCH_MALLOC -fno-sanitize=all
BENCH_FLAGS_handwritten := -DVARIANT_NAME=peer -DBENCH_HANDWRITTEN

bench-objects = $(2:bench/%.c=$(OBJ)/bench/as-$1/%.o)

define bench-variant
$$(OBJ)/bench/as-$1/%.o: bench/%.c
	@mkdir -p $$(@D)
	$$(call say,CC)$$(COMPILE) $$(BENCH_FLAGS_$1) -c $$< -o $$@
endef
$(foreach v,direct handles scanned tagged compressed boehm malloc handwritten,\
    $(eval $(call bench-variant,$v)))

$(OBJ)/bench/adapter/boehm.tidy: FLAGS += -DBENCH_BOEHM
$(OBJ)/bench/adapter/handwritten.tidy: FLAGS += -DBENCH_HANDWRITTEN
$(OBJ)/bench/adapter/peer.tidy: FLAGS += -DBENCH_MALLOC

PROGRAMS += $(BUILD)/tenure-bench
$(BUILD)/tenure-bench: $(call objects,$(BENCH_HARNESS) bench/adapter/tenure.c) $(LIBTENURE) \
    $(foreach v,direct handles scanned compressed,$(call bench-objects,$v,$(BENCH_WORKLOADS))) \
    $(call bench-objects,tagged,$(BENCH_BASIC))

# The same workloads on the library of another source tree, in which `make` has been run.
ifdef BASELINE
BENCH_BASELINE := $(BUILD)/tenure-bench-baseline
BINARIES += $(BENCH_BASELINE)
BENCH_FLAGS_baseline := -DBENCH_BASELINE
$(eval $(call bench-variant,baseline))
$(OBJ)/bench/as-baseline/%: LANGUAGE := -I$(BASELINE)/include $(LANGUAGE)
$(BENCH_BASELINE): $(BASELINE)/build/libtenure.a \
    $(call bench-objects,baseline,$(BENCH_HARNESS) $(BENCH_WORKLOADS) bench/adapter/tenure.c)
endif

BENCH_PEERS := $(BUILD)/bench-boehm $(BUILD)/bench-malloc $(BUILD)/bench-handwritten
BINARIES += $(BENCH_PEERS)
peer-objects = $(call bench-objects,$1,\
    $(BENCH_HARNESS) $2 bench/adapter/peer.c bench/adapter/$1.c)
$(BUILD)/bench-boehm: $(call peer-objects,boehm,$(BENCH_WORKLOADS))
$(BUILD)/bench-boehm: LIBS += -l:libgc.a -Wl,--wrap=mmap -fno-sanitize=all
$(BUILD)/bench-malloc: $(call peer-objects,malloc,$(BENCH_BASIC))
$(BUILD)/bench-malloc: LIBS += -l:libjemalloc_pic.a -fno-sanitize=all
$(BUILD)/bench-handwritten: $(call peer-objects,handwritten,$(BENCH_INTERPRETER) bench/workloads/catalog.c)

BENCH_TWINS := $(BUILD)/bench-java/Bench.class
$(BENCH_TWINS): $(wildcard bench/java/*.java)
	$(call say,JAVAC)$(JAVAC) --release 17 -Xlint:all -Werror -d $(@D) $^

BINARIES += $(BUILD)/bench-compare
$(BUILD)/bench-compare: $(call objects,$(wildcard bench/compare/*.c) bench/harness/support.c)
$(BUILD)/bench-compare: LIBS += -ljansson

# --- bench-measure, in both modes and with both libraries ---

MEASURE_SOURCES := $(wildcard bench/measure/*.c)
MEASURE_STATIC := $(BUILD)/bench-measure $(BUILD)/bench-measure-handles
MEASURE_SHARED := $(MEASURE_STATIC:=-shared)
BINARIES += $(MEASURE_STATIC) $(MEASURE_SHARED)
$(BUILD)/bench-measure $(BUILD)/bench-measure-shared: $(call objects,$(MEASURE_SOURCES))
$(BUILD)/bench-measure-handles $(BUILD)/bench-measure-handles-shared: \
    $(call handle-objects,$(MEASURE_SOURCES))
$(MEASURE_STATIC) $(MEASURE_SHARED): $(call objects,bench/compare/child.c bench/harness/support.c)
$(MEASURE_STATIC) $(MEASURE_SHARED): LIBS += -ljansson
$(MEASURE_STATIC): $(LIBTENURE)
$(MEASURE_SHARED): $(BUILD)/libtenure.so
$(MEASURE_SHARED): LIBS += -L$(BUILD) -l:libtenure.so -Wl,-rpath,'$$ORIGIN'

# --- Running them ---

.PHONY: demo compare measure figures
demo: $(BUILD)/tenure-bench ## Runs allocation workloads and prints what the heap did
	@echo; echo 'Each collection of a small run, with a young generation sized by hand:'; echo
	$< -Xmx64m -Xmn16m -Xlog:gc --scale 0.1 fifo
	@echo; echo 'Nine workloads under the default policy, in heaps of three times their live data:'; echo
	$< --heap-factor 3

# The peers run on JDK 25, which Debian does not have: JAVA= names one, or setup installs one.
ifeq ($(origin JAVA),file)
PEER_JDK := build/jdk25/bin/java
endif
PEER_JAVA := $(or $(PEER_JDK),$(JAVA))

build/jdk25/bin/java:
	$(if $(filter setup,$(MAKECMDGOALS)),,$(error JDK 25 is required: add the target setup \
	    to install it with micromamba, or pass JAVA=/path/to/bin/java))
	micromamba create --yes --quiet --prefix '$(abspath build/jdk25)' \
	    --override-channels --channel conda-forge openjdk=25

COMPARE_NEEDS := $(BUILD)/bench-compare $(BUILD)/tenure-bench $(BENCH_PEERS) $(BENCH_TWINS) \
    $(BENCH_BASELINE)
COMPARE = $(BUILD)/bench-compare --java '$(PEER_JAVA)' --charts $(BUILD) \
    $(BENCH_BASELINE:%=--baseline %)

compare: $(COMPARE_NEEDS) | $(PEER_JDK) ## Times Tenure beside its peers; takes JAVA=, BASELINE= and ARGS=--help
	@$(COMPARE) $(or $(ARGS),--quick)

MEASURE_NEEDS := $(MEASURE_STATIC) $(MEASURE_SHARED) $(BENCH_TWINS)
MEASURE = $(BUILD)/bench-measure --java '$(PEER_JAVA)'

measure: $(MEASURE_NEEDS) | $(PEER_JDK) ## Measures the limits and times each public call; takes ARGS=--help
	@$(MEASURE) $(ARGS)

# The page is replaced only once everything has been measured.
figures: $(COMPARE_NEEDS) $(MEASURE_NEEDS) | $(PEER_JDK) ## Rewrites doc/results.md and its charts
	@echo 'After the comparison, the limits and calls should take about 5 minutes.'
	@{ printf '%s\n\n' '# Results' \
	    '`make figures` generates this page. [Benchmarks](benchmarks.md) describes the workloads and the method.' \
	    '![Times of the core and interpreter workloads](throughput.svg)' \
	    '![Percentiles of request latency](latency.svg)' '## Comparison' && \
	    $(COMPARE) --workloads all --scenarios all $(ARGS) && \
	    printf '\n## Limits and calls\n\n' && $(MEASURE); } >$(BUILD)/results.md
	cp $(addprefix $(BUILD)/,results.md throughput.svg latency.svg) doc/
