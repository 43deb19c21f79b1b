#include "observe/observers.h"

#include <errno.h>
#include <time.h>

#include "os/native.h"

/* Listeners are notified in reverse order of registration. So a collection is logged before its
 * dump begins, and the dump is complete before the report aborts the process. */
bool observers_start(tn_heap *heap, tn_error *error)
{
    return reporter_start(heap, error) && dumper_start(heap, error) &&
           profiler_start(heap, error) && perf_data_start(heap, error) && gc_log_start(heap, error);
}

void *observer_add(tn_heap *heap, const heap_listener *callbacks, size_t size, tn_error *error)
{
    heap_listener *listener = native_alloc_zeroed(size);
    if (!listener) {
        fail(error, TN_OUT_OF_MEMORY, "C heap space: starting an observer");
        return nullptr;
    }
    tzset(); /* Otherwise the first localtime_r() calls fopen(): see [no-foreign-lock]. */
    *listener = *callbacks;
    listener->heap = heap;
    listener->next = heap->plan.listeners;
    heap->plan.listeners = listener;
    return listener;
}

heap_listener *observer_find(const tn_heap *heap, const heap_listener *callbacks)
{
    heap_listener *listener = heap->plan.listeners;
    while (listener && listener->collection_ends != callbacks->collection_ends)
        listener = listener->next;
    return listener;
}

void observer_free(heap_listener *listener)
{
    native_free(listener);
}

bool copy_path(tn_thread *thread, const char *call, const char *path, file_path *copy)
{
    if (!path)
        return fail(&thread->error, TN_BAD_ARGUMENT, "%s: the path is NULL", call);
    return memccpy(copy->text, path, '\0', sizeof copy->text) ||
           report_write_error(thread, call, path, ENAMETOOLONG);
}

bool report_write_error(tn_thread *thread, const char *call, const char *path, int errnum)
{
    return fail(&thread->error, TN_IO_ERROR, "%s: '%.160s' cannot be written: %s", call, path,
                strerrordesc_np(errnum));
}

printable_text make_printable(const char *name)
{
    printable_text printable;
    if (snprintf(printable.text, sizeof printable.text, "%s", name) >= (int)sizeof printable.text)
        mark_cut(printable.text, sizeof printable.text);
    replace_controls(printable.text);
    return printable;
}

/* Log parsers allow only letters, spaces and a little punctuation here. */
const char *get_cause_name(tn_cause cause)
{
    static const char *const names[] = {
        [TN_CAUSE_ALLOCATION] = "Allocation Failure",
        [TN_CAUSE_EXPLICIT] = "System.gc()",
        [TN_CAUSE_LAST_RESORT] = "Last ditch collection",
        [TN_CAUSE_METADATA] = "Metadata GC Threshold",
        [TN_CAUSE_METADATA_LAST_RESORT] = "Metadata GC Clear Soft References",
        [TN_CAUSE_EXTERNAL] = "External Memory",
        [TN_CAUSE_HEAP_DUMP] = "Heap Dump Initiated GC",
        [TN_CAUSE_INSPECTION] = "Heap Inspection Initiated GC",
        [TN_CAUSE_STRESS] = "Stress",
        [TN_CAUSE_CLEANUP] = "Pending Cleanup",
        [TN_CAUSE_PERIODIC] = "Periodic Collection",
    };
    return names[cause];
}

const char *get_pause_name(const tn_event *event)
{
    static const char *const step_names[] = {[TN_CYCLE_START] = "Pause Mark Start",
                                             [TN_CYCLE_MARK] = "Pause Mark Slice",
                                             [TN_CYCLE_FINISH] = "Pause Mark End",
                                             [TN_CYCLE_SWEEP] = "Pause Sweep Slice",
                                             [TN_CYCLE_ABANDON] = "Pause Mark Abort"};
    if (event->kind == TN_COLLECT_CYCLE)
        return step_names[event->cycle_step];
    return event->kind == TN_COLLECT_FULL ? "Pause Full" : "Pause Young";
}

static tn_space_stats add_spaces(tn_space_stats one, tn_space_stats other)
{
    return (tn_space_stats){one.used + other.used, one.capacity + other.capacity};
}

tn_space_stats get_young_total(const tn_stats *stats)
{
    return add_spaces(stats->eden, stats->survivor[stats->occupied_survivor]);
}

collection_summary summarize_collection(const tn_event *event)
{
    tn_space_stats after = add_spaces(get_young_total(&event->after), event->after.old);
    return (collection_summary){.number = event->number,
                                .pause_ns = event->pause_ns,
                                .pause_count = 1,
                                .max_pause_ns = event->pause_ns,
                                .name = get_pause_name(event),
                                .cause = event->cause,
                                .before =
                                    get_young_total(&event->before).used + event->before.old.used,
                                .after = after.used,
                                .capacity = after.capacity};
}

/* HotSpot prints M here, in which a small heap is always 0. Parsers take either. */
printable_text format_summary(const collection_summary *summary)
{
    printable_text line;
    char note[80] = "";
    if (summary->continues_pause)
        strcpy(note, "(same pause) ");
    else if (summary->pause_count > 1)
        snprintf(note, sizeof note, "(%" PRIu64 " pauses, max " MILLIS_FORMAT ") ",
                 summary->pause_count, MILLIS_ARGS(summary->max_pause_ns));
    snprintf(line.text, sizeof line.text,
             "GC(%" PRIu64 ") %s (%s) %s%zuK->%zuK(%zuK) " MILLIS_FORMAT, summary->number,
             summary->name, get_cause_name(summary->cause), note, summary->before / KIB,
             summary->after / KIB, summary->capacity / KIB, MILLIS_ARGS(summary->pause_ns));
    return line;
}
