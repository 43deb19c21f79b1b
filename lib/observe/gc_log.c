/* -Xlog: what the heap does, in the line formats of HotSpot 17's Serial collector. Every call comes
 * under the heap's lock or with no other thread attached, so the log needs no lock of its own. */
#include <stdarg.h>
#include <sys/resource.h>
#include <unistd.h>

#include "observe/log_output.h"
#include "observe/observers.h"
#include "os/native.h"

/* Formats and their arguments. */
#define GC_ID "GC(%" PRIu64 ") "
#define SECONDS_FORMAT "%" PRIu64 ".%02" PRIu64 "s"
#define SECONDS_ARGS(ns) (ns) / NS_PER_S, (ns) / (NS_PER_S / 100) % 100
#define USAGE_FORMAT "%zuK(%zuK)->%zuK(%zuK)"
#define USAGE_ARGS(before, after) \
    (before).used / KIB, (before).capacity / KIB, (after).used / KIB, (after).capacity / KIB

typedef struct {
    uint64_t user_ns, system_ns;
} cpu_time;

typedef struct {
    heap_listener listener;
    log_level levels[TAG_SETS]; /* the highest that any output enables */
    uint64_t now_ns;            /* the timestamp of the next lines */
    cpu_time cpu_at_start;
    const char *operation; /* of the pause in progress, once it has collected */
    uint64_t resumed_ns;
    bool pause_has_event, pause_has_cycle_step;

    /* Not logged at info yet, unless pause_count is 0: the slice that began the current pause, and
     * the sum of earlier slices that were each a whole pause. */
    collection_summary slice, series;
    uint64_t slice_end_ns, series_start_ns, series_end_ns;
    bool is_idle_child; /* of a fork, and has not collected since */
    size_t output_count;
    log_output outputs[];
} gc_log;

static gc_log *get_gc_log(heap_listener *listener)
{
    return CONTAINER_OF(listener, gc_log, listener);
}

static bool is_enabled(const gc_log *log, tag_set tags)
{
    return log->levels[tags] >= LOG_INFO;
}

static log_line make_line(const gc_log *log, tag_set tags, log_level level, uint64_t at_ns)
{
    return (log_line){.tags = tags,
                      .level = level,
                      .at_ns = at_ns,
                      .uptime_ns = at_ns - log->listener.heap->plan.created_ns};
}

static void add_line(gc_log *log, const log_line *line)
{
    for (size_t i = 0; i < log->output_count; i++)
        log_output_add(&log->outputs[i], line);
}

[[gnu::format(printf, 4, 5)]] static void log_at_level(gc_log *log, tag_set tags, log_level level,
                                                       const char *format, ...)
{
    if (level > log->levels[tags])
        return;
    log_line line = make_line(log, tags, level, log->now_ns);
    va_list arguments;
    va_start(arguments, format);
    line.length = (size_t)vsnprintf(line.text, sizeof line.text, format, arguments);
    va_end(arguments);
    line.length = MIN(line.length, sizeof line.text - 1);
    add_line(log, &line);
}

#define log_info(log, tags, ...) log_at_level(log, tags, LOG_INFO, __VA_ARGS__)

static void flush_outputs(gc_log *log)
{
    for (size_t i = 0; i < log->output_count; i++)
        log_output_flush(&log->outputs[i]);
}

/* ---- Summary lines. Slices have one each at debug, and one for a series at info. ---- */

static void log_summary(gc_log *log, const collection_summary *summary, log_level level)
{
    if (level <= log->levels[TAGS_GC])
        log_at_level(log, TAGS_GC, level, "%s", format_summary(summary).text);
}

static void end_series(gc_log *log)
{
    if (log->series.pause_count == 0)
        return;
    log_line line = make_line(log, TAGS_GC, LOG_INFO, log->series_end_ns);
    line.sums_debug_lines = true;
    line.length = (size_t)(stpcpy(line.text, format_summary(&log->series).text) - line.text);
    add_line(log, &line);
    log->series.pause_count = 0;
}

static void add_slice_to_series(gc_log *log)
{
    collection_summary slice = log->slice, *series = &log->series;
    log->slice.pause_count = 0;
    if (slice.name != series->name || slice.cause != series->cause ||
        log->slice_end_ns - log->series_start_ns > NS_PER_S)
        end_series(log);
    if (series->pause_count == 0) {
        log->series_start_ns = log->slice_end_ns;
    } else {
        slice.pause_count += series->pause_count;
        slice.pause_ns += series->pause_ns;
        slice.max_pause_ns = MAX(slice.max_pause_ns, series->max_pause_ns);
        slice.before = series->before;
    }
    *series = slice;
    log->series_end_ns = log->slice_end_ns;
}

/* A slice that shares its pause with the next event gets its own line, so that a reader can add the
 * two. */
static void log_pending_slices(gc_log *log)
{
    end_series(log);
    if (log->slice.pause_count > 0) {
        add_slice_to_series(log);
        end_series(log);
    }
}

/* ---- Collections ---- */

static cpu_time get_cpu_time(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (cpu_time){timeval_ns(usage.ru_utime), timeval_ns(usage.ru_stime)};
}

/* The line is flushed now, so that a crash in the collection leaves it as the last. */
static void on_collection_start(heap_listener *listener, const tn_event *event)
{
    gc_log *log = get_gc_log(listener);
    log->now_ns = listener->heap->plan.created_ns + event->start_ns;
    log->is_idle_child = false;
    if (is_enabled(log, TAGS_CPU))
        log->cpu_at_start = get_cpu_time();
    if (event->kind == TN_COLLECT_CYCLE) {
        log->operation = log->operation ? log->operation : "MarkingCycle";
        return;
    }
    log_pending_slices(log);
    if (!log->operation)
        log->operation = event->cause == TN_CAUSE_ALLOCATION || event->cause == TN_CAUSE_LAST_RESORT
                             ? "GenCollectForAllocation"
                             : "GenCollectFull";
    log_info(log, TAGS_START, GC_ID "%s (%s)", event->number, get_pause_name(event),
             get_cause_name(event->cause));
    flush_outputs(log);
}

/* The phases ran back to back, up to the end of the pause. */
static void log_phases(gc_log *log, const tn_event *event)
{
    static const char *const names[TN_PHASES] = {
        "Mark live objects", "Compute new object addresses", "Adjust pointers", "Move objects"};
    for (int phase = 0; phase < TN_PHASES; phase++)
        log->now_ns -= event->phase_ns[phase];
    for (int phase = 0; phase < TN_PHASES; phase++) {
        log_info(log, TAGS_PHASE_START, GC_ID "Phase %d: %s", event->number, phase + 1,
                 names[phase]);
        log->now_ns += event->phase_ns[phase];
        log_info(log, TAGS_PHASES, GC_ID "Phase %d: %s " MILLIS_FORMAT, event->number, phase + 1,
                 names[phase], MILLIS_ARGS(event->phase_ns[phase]));
    }
}

static void log_ages(gc_log *log, const tn_event *event)
{
    unsigned threshold = event->after.tenuring_threshold;
    size_t max_threshold = log->listener.heap->options.max_tenuring_threshold;
    log_at_level(log, TAGS_AGE, LOG_DEBUG,
                 GC_ID "Desired survivor size %zu bytes, new threshold %u (max threshold %zu)",
                 event->number, event->desired_survivor_bytes, threshold, max_threshold);
    log_at_level(log, TAGS_AGE, LOG_TRACE, GC_ID "Age table with threshold %u (max threshold %zu)",
                 event->number, threshold, max_threshold);
    size_t total = 0;
    for (int age = 1; age <= TN_MAX_AGE; age++) {
        total += event->bytes_by_age[age];
        if (event->bytes_by_age[age])
            log_at_level(log, TAGS_AGE, LOG_TRACE, GC_ID "- age %3d: %10zu bytes, %10zu total",
                         event->number, age, event->bytes_by_age[age], total);
    }
}

static void log_spaces(gc_log *log, const tn_event *event)
{
    const tn_stats *before = &event->before, *after = &event->after;
    tn_space_stats young_before = get_young_total(before), young_after = get_young_total(after);
    log_info(
        log, TAGS_HEAP, GC_ID "DefNew: " USAGE_FORMAT " Eden: " USAGE_FORMAT " From: " USAGE_FORMAT,
        event->number, USAGE_ARGS(young_before, young_after), USAGE_ARGS(before->eden, after->eden),
        USAGE_ARGS(before->survivor[before->occupied_survivor],
                   after->survivor[after->occupied_survivor]));
    log_info(log, TAGS_HEAP, GC_ID "Tenured: " USAGE_FORMAT, event->number,
             USAGE_ARGS(before->old, after->old));
    log_info(log, TAGS_METASPACE,
             GC_ID "Metaspace: " USAGE_FORMAT " NonClass: " USAGE_FORMAT " Class: 0K(0K)->0K(0K)",
             event->number, USAGE_ARGS(before->metaspace, after->metaspace),
             USAGE_ARGS(before->metaspace, after->metaspace));
}

static void log_cpu_time(gc_log *log, const tn_event *event)
{
    cpu_time now = get_cpu_time();
    log_info(
        log, TAGS_CPU, GC_ID "User=" SECONDS_FORMAT " Sys=" SECONDS_FORMAT " Real=" SECONDS_FORMAT,
        event->number, SECONDS_ARGS(now.user_ns - log->cpu_at_start.user_ns),
        SECONDS_ARGS(now.system_ns - log->cpu_at_start.system_ns), SECONDS_ARGS(event->pause_ns));
}

static void on_collection_end(heap_listener *listener, const tn_event *event)
{
    gc_log *log = get_gc_log(listener);
    log->now_ns = listener->heap->plan.created_ns + event->start_ns + event->pause_ns;
    collection_summary summary = summarize_collection(event);
    log->pause_has_cycle_step |= event->kind == TN_COLLECT_CYCLE;
    summary.continues_pause = log->pause_has_event && log->pause_has_cycle_step;
    log->pause_has_event = true;
    if (is_slice(event) && !summary.continues_pause) {
        log->slice = summary;
        log->slice_end_ns = log->now_ns;
        log_summary(log, &summary, LOG_DEBUG);
        return;
    }
    log_pending_slices(log);
    if (event->kind == TN_COLLECT_FULL)
        log_phases(log, event);
    else if (event->tenured_in_place)
        log_info(log, TAGS_TENURE, GC_ID "Tenured in place: %" PRIu64 "K", event->number,
                 (event->after.promoted_bytes - event->before.promoted_bytes) / KIB);
    else if (event->promotion_failed)
        log_info(log, TAGS_PROMOTION, GC_ID "Promotion failed", event->number);
    else if (event->kind == TN_COLLECT_YOUNG)
        log_ages(log, event);
    if (!is_slice(event))
        log_spaces(log, event);
    log_summary(log, &summary, LOG_INFO);
    if (!is_slice(event) && is_enabled(log, TAGS_CPU))
        log_cpu_time(log, event);
    flush_outputs(log);
}

static void on_resume(heap_listener *listener, const safepoint_record *record)
{
    gc_log *log = get_gc_log(listener);
    log->pause_has_event = log->pause_has_cycle_step = false;
    if (log->slice.pause_count > 0) {
        add_slice_to_series(log);
        flush_outputs(log);
    }
    if (!is_enabled(log, TAGS_SAFEPOINT))
        return;
    log->now_ns = get_time_ns();
    log_info(log, TAGS_SAFEPOINT,
             "Safepoint \"%s\", Time since last: %" PRIu64 " ns, Reaching safepoint: %" PRIu64
             " ns, Cleanup: 0 ns, At safepoint: %" PRIu64 " ns, Total: %" PRIu64 " ns",
             log->operation ? log->operation : "GC_HeapInspection",
             record->start_ns - log->resumed_ns, record->reached_ns - record->start_ns,
             log->now_ns - record->reached_ns, log->now_ns - record->start_ns);
    if (record->last_thread)
        log_info(log, TAGS_SAFEPOINT, "Last to stop: thread %d, of %zu attached",
                 record->last_thread, record->threads);
    flush_outputs(log);
    log->operation = nullptr;
    log->resumed_ns = log->now_ns;
}

/* ---- Startup and shutdown ---- */

static void log_settings(gc_log *log)
{
    const tn_heap *heap = log->listener.heap;
    const heap_options *options = &heap->options;
    log->now_ns = log->resumed_ns = get_time_ns();
    /* Parsers choose their grammar by this line. */
    log_info(log, TAGS_GC, "Using Serial");
    log_info(log, TAGS_INIT, "Version: Tenure " TN_VERSION);
    log_info(log, TAGS_INIT, "CPUs: %ld total, %u available", sysconf(_SC_NPROCESSORS_CONF),
             options->machine.cpus);
    log_info(log, TAGS_INIT, "Memory: %zuM", options->memory / MIB);
    log_info(log, TAGS_INIT, "Large Page Support: %s",
             options->huge_pages ? "Enabled (Transparent)" : "Disabled");
    log_info(log, TAGS_INIT, "Heap Min Capacity: %zuM", options->initial_heap / MIB);
    log_info(log, TAGS_INIT, "Heap Initial Capacity: %zuM", options->initial_heap / MIB);
    log_info(log, TAGS_INIT, "Heap Max Capacity: %zuM", options->max_heap / MIB);
    log_info(log, TAGS_INIT, "Pre-touch: %s", options->pre_touch ? "Enabled" : "Disabled");
    log_info(log, TAGS_INIT, "Parallel Workers: %zu", options->workers);
    if (heap->config.concurrent_marking)
        log_info(log, TAGS_INIT, "Concurrent Workers: %zu", options->concurrent_workers);
    log_info(log, TAGS_INIT, "Sizing Policy: %s", options->adaptive ? "Adaptive" : "Fixed");
    log_info(log, TAGS_INIT, "References: %s",
             heap->spaces.map.mode == TN_HANDLE_REFERENCES ? "Handles" : "Direct");
    flush_outputs(log);
}

static void log_generation(gc_log *log, const char *name, tn_space_stats generation)
{
    log_info(log, TAGS_EXIT, " %-20s total %zuK, used %zuK", name, generation.capacity / KIB,
             generation.used / KIB);
}

static void log_space(gc_log *log, const char *name, tn_space_stats space)
{
    log_info(log, TAGS_EXIT, "  %s space %zuK, %3zu%% used", name, space.capacity / KIB,
             space.used * 100 / MAX(space.capacity, 1));
}

static void on_shutdown(heap_listener *listener)
{
    gc_log *log = get_gc_log(listener);
    if (log->is_idle_child)
        return;
    log_pending_slices(log);
    tn_stats stats;
    plan_get_stats(&listener->heap->plan, &stats);
    log->now_ns = get_time_ns();
    log_info(log, TAGS_EXIT, "Heap");
    log_generation(log, "def new generation", get_young_total(&stats));
    log_space(log, "eden", stats.eden);
    log_space(log, "from", stats.survivor[stats.occupied_survivor]);
    log_space(log, "to  ", stats.survivor[!stats.occupied_survivor]);
    log_generation(log, "tenured generation", stats.old);
    log_space(log, " the", stats.old);
    log_info(log, TAGS_EXIT, " Metaspace       used %zuK, committed %zuK, reserved %zuK",
             stats.metaspace.used / KIB, stats.metaspace.capacity / KIB,
             stats.metaspace.capacity / KIB);
    flush_outputs(log);
}

static void on_fork(heap_listener *listener)
{
    gc_log *log = get_gc_log(listener);
    log->is_idle_child = true;
    log->series.pause_count = 0; /* The parent logs them. */
    for (size_t i = 0; i < log->output_count; i++)
        log_output_reset_after_fork(&log->outputs[i]);
}

static void on_close(heap_listener *listener)
{
    gc_log *log = get_gc_log(listener);
    for (size_t i = 0; i < log->output_count; i++)
        log_output_close(&log->outputs[i]);
    native_free(log);
}

bool gc_log_start(tn_heap *heap, tn_error *error)
{
    static const heap_listener callbacks = {.collection_starts = on_collection_start,
                                            .collection_ends = on_collection_end,
                                            .resuming = on_resume,
                                            .forked = on_fork,
                                            .ending = on_shutdown,
                                            .closing = on_close};
    size_t count = heap->options.log.count;
    if (count == 0)
        return true;
    gc_log *log = observer_add(heap, &callbacks, sizeof *log + count * sizeof(log_output), error);
    if (!log)
        return false;
    for (size_t i = 0; i < count; i++) {
        const log_output_config *config = &heap->options.log.outputs[i];
        int errnum = log_output_open(&log->outputs[log->output_count++], config);
        if (errnum)
            return fail(error, TN_IO_ERROR, "-Xlog: '%.*s' cannot be written: %s",
                        MIN(config->file.length, 160), config->file.start, strerrordesc_np(errnum));
        for (tag_set tags = 0; tags < TAG_SETS; tags++)
            log->levels[tags] = MAX(log->levels[tags], config->levels[tags]);
    }
    log_settings(log);
    return true;
}
