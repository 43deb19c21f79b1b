TUNE_OBJECTS := $(call objects,$(filter-out %/main.c %/study.c,$(wildcard bench/tune/*.c)))

PROGRAMS += $(BUILD)/tenure-tune
BINARIES += $(BUILD)/tune-study
MAN_PAGES += doc/man/tenure-tune.1

$(BUILD)/tenure-tune: $(call objects,bench/tune/main.c) $(LIBTENURE)
$(BUILD)/tune-study: $(call objects,bench/tune/study.c)
$(BUILD)/tenure-tune $(BUILD)/tune-study: $(TUNE_OBJECTS) $(TOOLKIT_OBJECTS)
$(BUILD)/tenure-tune $(BUILD)/tune-study: LIBS += $(TOOLKIT_LIBS)
$(OBJ)/bench/tune/%: FLAGS += $(TOOLKIT_FLAGS)

# --- The two tables of doc/tuning.md. SCALE= and WORKLOADS= change their size. ---

GRID_HEAP ?= 24m
GRID_BENCH = tenure-bench --scale $(or $(SCALE),0.1)
POLICY_BENCH = tenure-bench --heap-factor 3 --scale $(or $(SCALE),0.3)

.PHONY: tune-grid tune-policy
tune-grid: $(BUILD)/tune-study $(BUILD)/tenure-bench ## Measures tenure-tune against an exhaustive grid
	@printf 'The tuner against the grid, on `%s` with `-Xmx%s`:\n\n' '$(GRID_BENCH)' $(GRID_HEAP)
	@echo "| Workload | Tuner's runs | Grid's runs | Tuner's time | Grid's time | Ratio | Tuner's flags | Grid's flags |"
	@echo '|---|--:|--:|--:|--:|--:|---|---|'
	@for workload in $(or $(WORKLOADS),binary-trees fifo parser); do \
	    $< grid $$workload $(GRID_HEAP) $(BUILD)/$(GRID_BENCH) $$workload || exit; done </dev/null

CORE_WORKLOADS = $$($(BUILD)/tenure-bench --list core | cut -d ' ' -f 1)

tune-policy: $(BUILD)/tune-study $(BUILD)/tenure-bench ## Measures the default policy against the best fixed flags
	@printf 'The default policy against the best fixed flags, on `%s`:\n\n' '$(POLICY_BENCH)'
	@echo '| Workload | Default policy | Best fixed flags | Ratio | Those flags |'
	@echo '|---|--:|--:|--:|---|'
	@for workload in $(or $(WORKLOADS),$(CORE_WORKLOADS)); do \
	    $< policy $$workload 0 $(BUILD)/$(POLICY_BENCH) $$workload || exit; done </dev/null
