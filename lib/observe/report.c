/* Descriptions of the heap in text: by call, on out-of-memory and on corruption. They are formatted
 * in memory, since inside a pause a stopped thread may hold the lock of any stream. */
#include <errno.h>
#include <stdlib.h>

#include "observe/observers.h"
#include "os/backtrace.h"
#include "thread/entry.h"

enum { RECENT_COLLECTIONS = 10, LARGEST_CLASSES = 20 };

typedef struct {
    uint64_t start_ns;
    collection_summary summary;
} recent_collection;

typedef struct {
    heap_listener listener;
    recent_collection recent[RECENT_COLLECTIONS]; /* a ring, without the slices of cycles */
    size_t recorded_count;
    atomic_bool reported_out_of_memory;
} reporter;

static const heap_listener callbacks;

static reporter *get_reporter(heap_listener *listener)
{
    return CONTAINER_OF(listener, reporter, listener);
}

/* ---- Sections. Each runs inside a pause, and fails only for lack of memory. ---- */

typedef bool report_section(tn_heap *heap, FILE *out);

static void print_space(FILE *out, const char *name, tn_space_stats space)
{
    fprintf(out, "  %-10s %10zuK used of %10zuK\n", name, space.used / KIB, space.capacity / KIB);
}

static void print_recent(const tn_heap *heap, FILE *out)
{
    heap_listener *listener = observer_find(heap, &callbacks);
    if (!listener) {
        fputs("  -XX:+ReportOnOutOfMemoryError keeps a list of the latest.\n", out);
        return;
    }
    size_t end = get_reporter(listener)->recorded_count;
    for (size_t i = subtract_saturating(end, RECENT_COLLECTIONS); i < end; i++) {
        const recent_collection *recent = &get_reporter(listener)->recent[i % RECENT_COLLECTIONS];
        fprintf(out, "  [%" PRIu64 ".%03" PRIu64 "s] %s\n", recent->start_ns / NS_PER_S,
                recent->start_ns / NS_PER_MS % 1000, format_summary(&recent->summary).text);
    }
}

static bool print_state(tn_heap *heap, FILE *out)
{
    tn_stats stats;
    plan_get_stats(&heap->plan, &stats);
    fprintf(out, "Spaces (-Xmx%zuk, %s policy, %s, %zu attached):\n", stats.max_heap / KIB,
            heap->options.adaptive ? "adaptive" : "fixed",
            heap->spaces.map.mode == TN_HANDLE_REFERENCES ? "handles" : "direct references",
            heap->world.thread_count);
    print_space(out, "Eden", stats.eden);
    print_space(out, "S0", stats.survivor[0]);
    print_space(out, "S1", stats.survivor[1]);
    print_space(out, "Old", stats.old);
    print_space(out, "Metaspace", stats.metaspace);
    print_space(out, "Direct", stats.direct);
    fprintf(out, "  %-10s %10zuK\n  %-10s %10zuK\n", "Handles", stats.handle_bytes / KIB,
            "External", stats.external_bytes / KIB);
    fprintf(out,
            "Collections (%" PRIu64 " young, %" PRIu64 " full, %" PRIu64 " cycles, " MILLIS_FORMAT
            " in all):\n",
            stats.young_collections, stats.full_collections, stats.cycles,
            MILLIS_ARGS(stats.pause_total_ns));
    print_recent(heap, out);
    return true;
}

static bool print_largest(tn_heap *heap, FILE *out)
{
    fputs("Largest classes (with objects that are dead but not yet collected):\n", out);
    return histogram_print(heap, out, LARGEST_CLASSES);
}

static bool print_report(tn_heap *heap, FILE *out)
{
    return print_state(heap, out) && print_largest(heap, out);
}

static bool print_histogram(tn_heap *heap, FILE *out)
{
    return histogram_print(heap, out, SIZE_MAX);
}

static bool collect_and_print_histogram(tn_heap *heap, FILE *out)
{
    plan_collect(&heap->plan, (collection_request){TN_COLLECT_FULL, TN_CAUSE_INSPECTION});
    return print_histogram(heap, out);
}

/* ---- Formatting ---- */

typedef struct {
    tn_heap *heap;
    report_section *section;
    void *frames[MAX_PRINTED_FRAMES]; /* captured before the pause: see [no-foreign-lock] */
    size_t frame_count;
    char *text; /* from the host's malloc; NULL if there was no memory */
    size_t length;
} report_buffer;

static report_buffer prepare_report(tn_heap *heap, report_section *section)
{
    report_buffer buffer = {.heap = heap, .section = section};
    if (section == print_report)
        buffer.frame_count = backtrace_capture(buffer.frames, COUNT_OF(buffer.frames));
    return buffer;
}

static void format_report(void *context)
{
    report_buffer *buffer = context;
    FILE *out = open_memstream(&buffer->text, &buffer->length);
    bool is_complete = out && buffer->section(buffer->heap, out);
    if (is_complete && buffer->frame_count > 0) {
        fputs("Native backtrace:\n", out);
        backtrace_print_frames(out, buffer->frames, buffer->frame_count);
    }
    is_complete = is_complete && !ferror(out);
    if ((out && fclose(out) != 0) || !is_complete) {
        free(buffer->text);
        buffer->text = nullptr;
    }
}

static void print_in_pause(report_buffer buffer, FILE *stream)
{
    format_report(&buffer);
    if (buffer.text)
        stream_write(stream, buffer.text, buffer.length);
    else
        stream_print_line(stderr, "tenure: no memory to describe the heap");
    free(buffer.text);
}

typedef struct {
    const report_buffer *buffer;
    FILE *out;
    int errnum;
} write_request;

static void *write_report(void *context)
{
    write_request *request = context;
    size_t length = request->buffer->length;
    if (fwrite(request->buffer->text, 1, length, request->out) != length || fflush(request->out))
        request->errnum = errno;
    return nullptr;
}

static bool print_for_caller(tn_thread *thread, const char *call, report_section *section,
                             FILE *out)
{
    if (!thread_may_call(thread, call))
        return false;
    if (!out)
        return fail(&thread->error, TN_BAD_ARGUMENT, "%s: the stream is NULL", call);
    report_buffer buffer = prepare_report(thread->heap, section);
    heap_pause(thread, format_report, &buffer);
    if (!buffer.text)
        return fail(&thread->error, TN_OUT_OF_MEMORY, "C heap space: %s", call);
    write_request request = {&buffer, out, 0};
    tn_blocking(thread, write_report,
                &request); /* The owner of the stream's lock may need a pause. */
    free(buffer.text);
    return !request.errnum ||
           fail(&thread->error, TN_IO_ERROR, "%s: %s", call, strerrordesc_np(request.errnum));
}

RUNTIME_ENTRY(bool, tn_heap_histogram, (tn_thread * thread, FILE *out), (thread, out))
{
    return print_for_caller(thread, "tn_heap_histogram", collect_and_print_histogram, out);
}

RUNTIME_ENTRY(bool, tn_heap_describe, (tn_thread * thread, FILE *out), (thread, out))
{
    return print_for_caller(thread, "tn_heap_describe", print_report, out);
}

/* ---- Listener ---- */

static void on_collection_end(heap_listener *listener, const tn_event *event)
{
    reporter *self = get_reporter(listener);
    if (!is_slice(event))
        self->recent[self->recorded_count++ % RECENT_COLLECTIONS] =
            (recent_collection){event->start_ns, summarize_collection(event)};
    if (listener->heap->options.histogram_after_full && is_non_diagnostic_full(event)) {
        stream_print_line(stdout, "GC(%" PRIu64 ") Class Histogram (after full gc)", event->number);
        print_in_pause(prepare_report(listener->heap, print_histogram), stdout);
    }
}

/* The spaces are printed first, in case the heap walk crashes. The abort prints the backtrace. */
static void on_corruption(heap_listener *listener, const tn_error *error)
{
    (void)error;
    stream_print_line(stderr,
                      "tenure: the heap is corrupt; the error is at the end of this report");
    print_in_pause(prepare_report(listener->heap, print_state), stderr);
    print_in_pause(prepare_report(listener->heap, print_largest), stderr);
}

typedef struct {
    reporter *self;
    const tn_error *error;
    report_buffer report;
} out_of_memory_context;

static void report_if_first(void *context)
{
    const out_of_memory_context *failure = context;
    tn_heap *heap = failure->self->listener.heap;
    if (failure->self->reported_out_of_memory)
        return;
    stream_print_line(stderr, "tenure: out of memory: %s", failure->error->message);
    print_in_pause(failure->report, stderr);
    failure->self->reported_out_of_memory = true;
    if (heap->options.crash_on_out_of_memory) {
        heap_notify_ending(heap);
        abort();
    }
}

static bool reports_out_of_memory(const heap_options *options)
{
    return options->report_on_out_of_memory || options->crash_on_out_of_memory;
}

static void on_out_of_memory(heap_listener *listener, tn_thread *thread)
{
    reporter *self = get_reporter(listener);
    if (reports_out_of_memory(&listener->heap->options) && !self->reported_out_of_memory)
        heap_pause(thread, report_if_first,
                   &(out_of_memory_context){self, &thread->error,
                                            prepare_report(listener->heap, print_report)});
}

static const heap_listener callbacks = {.collection_ends = on_collection_end,
                                        .out_of_memory = on_out_of_memory,
                                        .corrupt = on_corruption,
                                        .closing = observer_free};

bool reporter_start(tn_heap *heap, tn_error *error)
{
    const heap_options *options = &heap->options;
    bool is_enabled = reports_out_of_memory(options) || options->histogram_after_full ||
                      options->verify_before || options->verify_after;
    return !is_enabled || observer_add(heap, &callbacks, sizeof(reporter), error);
}
