/* What the observers share. Each is a heap_listener that a flag enables.
 *
 * Invariant [no-foreign-lock]: in a pause or under the heap's lock, an observer waits for no lock
 * that the runtime can hold while it allocates: the dynamic linker's, or any of stdio's. That
 * excludes dladdr(), libunwind and fopen(), and also strerror() and getpwuid_r(), which may call
 * dlopen(). The locks of malloc and of the time zone are safe, since libc runs none of the
 * runtime's code under them. */
#pragma once

#include <inttypes.h>

#include "os/clock.h"
#include "os/files.h"
#include "runtime/heap.h"

/* Each does nothing unless the heap's options enable it. */
[[nodiscard]] bool gc_log_start(tn_heap *heap, tn_error *error);
[[nodiscard]] bool perf_data_start(tn_heap *heap, tn_error *error);
[[nodiscard]] bool dumper_start(tn_heap *heap, tn_error *error);
[[nodiscard]] bool profiler_start(tn_heap *heap, tn_error *error);
[[nodiscard]] bool reporter_start(tn_heap *heap, tn_error *error);

/* ---- histogram.c ---- */

/* Inside a pause, even if the heap is corrupt. False if there is no memory. */
[[nodiscard]] bool histogram_print(tn_heap *heap, FILE *out, size_t max_rows);

/* ---- observers.c ---- */

/* Registers with `heap` a zeroed struct of `size` bytes that starts with `callbacks`. */
[[nodiscard]] void *observer_add(tn_heap *heap, const heap_listener *callbacks, size_t size,
                                 tn_error *error);
heap_listener *observer_find(const tn_heap *heap, const heap_listener *callbacks);
void observer_free(heap_listener *listener);

/* For calls that write a file. The caller's text may be in an object, which the call may move. */
[[nodiscard]] bool copy_path(tn_thread *thread, const char *call, const char *path,
                             file_path *copy);
bool report_write_error(tn_thread *thread, const char *call, const char *path, int errnum);

constexpr size_t MAX_NAME_LENGTH = 255;

typedef struct {
    char text[MAX_NAME_LENGTH + 1];
} printable_text;

/* Truncates `name` to MAX_NAME_LENGTH and replaces its control characters. */
printable_text make_printable(const char *name);

/* HotSpot's names for causes and collections. */
const char *get_cause_name(tn_cause cause);
const char *get_pause_name(const tn_event *event);

/* As HotSpot counts them: the capacity excludes the survivor space that is empty. */
tn_space_stats get_young_total(const tn_stats *stats);

/* A full collection that was not triggered by a dump, a histogram or a profile. */
static inline bool is_non_diagnostic_full(const tn_event *event)
{
    return event->kind == TN_COLLECT_FULL && event->cause != TN_CAUSE_HEAP_DUMP &&
           event->cause != TN_CAUSE_INSPECTION;
}

/* A format and its arguments. Floating point would follow the host's locale. */
#define MILLIS_FORMAT "%" PRIu64 ".%03" PRIu64 "ms"
#define MILLIS_ARGS(ns) (ns) / NS_PER_MS, (ns) / NS_PER_US % 1000

/* A pause of a marking cycle that only continues its marking or sweeping. These are numerous. */
static inline bool is_slice(const tn_event *event)
{
    return (event->cycle_step == TN_CYCLE_MARK || event->cycle_step == TN_CYCLE_SWEEP) &&
           event->after.cycles == event->before.cycles;
}

/* One pause, or the sum of consecutive slices. */
typedef struct {
    uint64_t number; /* of the last pause */
    uint64_t pause_count, pause_ns, max_pause_ns;
    const char *name;
    tn_cause cause;
    bool continues_pause; /* the mutators have not run since the previous event */
    size_t before, after, capacity;
} collection_summary;

collection_summary summarize_collection(const tn_event *event);

/* "GC(2) Pause Young (Allocation Failure) 6144K->600K(19456K) 0.498ms" */
printable_text format_summary(const collection_summary *summary);
