/* Tenure, as the harness sees it. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "adapter.h"

extern const workload *const direct_catalog[], *const handles_catalog[];
extern const workload *const scanned_catalog[], *const tagged_catalog[];
extern const workload *const compressed_catalog[];

const variant collector_variants[] = {
    {.name = "direct", .workloads = direct_catalog},
#ifndef BENCH_BASELINE /* which has only the default variant */
    {.name = "handles", .workloads = handles_catalog, .handles = true},
    {.name = "scanned", .workloads = scanned_catalog, .scans_stacks = true},
    {.name = "scanned-moving",
     .workloads = scanned_catalog,
     .scans_stacks = true,
     .allows_moving = true},
    {.name = "tagged", .workloads = tagged_catalog, .tagged = true},
    {.name = "compressed", .workloads = compressed_catalog, .compressed = true},
#endif
    {0},
};

tn_heap *bench_heap;
value_range root_values;
const void *heap_anchor;

static tn_kind slot_kind = TN_REF;
static size_t slot_size = sizeof(ref);

static void on_collection(const tn_event *event, void *user)
{
    (void)user;
    pause_kind kind = PAUSE_CYCLE;
    if (event->kind == TN_COLLECT_YOUNG)
        kind = PAUSE_YOUNG;
    else if (event->kind == TN_COLLECT_FULL)
        kind = PAUSE_FULL;
    record_pause(event->start_ns, event->pause_ns, kind);
}

#ifdef BENCH_BASELINE

/* Release 0.2.0 has neither a parser for command lines nor concurrent marking. */
size_t parse_heap_flag(char *const *arguments, FILE *flags,
                       [[maybe_unused]] const char **variant_name)
{
    fprintf(flags, " %s", arguments[0]);
    return 1;
}

static void enable_moving([[maybe_unused]] tn_config *config)
{
    errx(EXIT_USAGE, "a baseline build does not support allow_moving");
}

static void enable_concurrent_marking([[maybe_unused]] tn_config *config)
{
    errx(EXIT_USAGE, "a baseline build does not support --concurrent");
}

static void enable_compression([[maybe_unused]] tn_config *config)
{
    errx(EXIT_USAGE, "a baseline build does not support 32-bit references");
}

#else

size_t parse_heap_flag(char *const *arguments, FILE *flags, const char **variant_name)
{
    tn_flag_argument flag;
    tn_error error;
    if (!tn_flag_parse_argument(arguments, &flag, &error))
        errx(EXIT_USAGE, "%s", error.message);
    if (strcmp(flag.name, "UseHandles") == 0)
        *variant_name = flag.value ? "handles" : "direct";
    else
        fprintf(flags, " %s", flag.text);
    return flag.argument_count;
}

static void enable_moving(tn_config *config)
{
    config->allow_moving = true;
}

static void enable_concurrent_marking(tn_config *config)
{
    config->concurrent_marking = true;
}

static void enable_compression(tn_config *config)
{
    config->compressed_references = true;
    slot_kind = TN_REF32;
    slot_size = sizeof(tn_ref32);
}

#endif

static void visit_roots(tn_visitor *visitor, [[maybe_unused]] void *user)
{
    tn_visit_values(visitor, root_values.slots, root_values.count);
}

static tn_heap *create_heap(const heap_request *request, const char *flags, tn_error *error)
{
    const variant *selected = request->variant;
    tn_config config = {
        .flags = flags, .scan_stacks = selected->scans_stacks, .on_collection = on_collection};
    if (request->concurrent_marking)
        enable_concurrent_marking(&config);
    if (selected->allows_moving)
        enable_moving(&config);
    if (selected->compressed)
        enable_compression(&config);
    if (selected->tagged) {
        config.encoding = (tn_encoding){TAG_MASK, POINTER_TAG, POINTER_TAG, ~(uint64_t)TAG_MASK};
        slot_kind = TN_VALUE;
    }
    if (request->encoding != NO_VALUES) {
        config.encoding = (tn_encoding){get_number_mask(request->encoding), 0, 0, UINT64_MAX};
        config.visit_roots = visit_roots;
    }
    return tn_heap_create_for(&config, error, TN_ABI_VERSION,
                              selected->handles ? TN_HANDLE_REFERENCES : TN_DIRECT_REFERENCES);
}

/* The user's flags come last, so they override the requested size. A smaller -Xmx among them, or in
 * an options file or TENURE_OPTIONS, contradicts the generated -Xms, which is then left out. */
static tn_heap *create_sized_heap(const heap_request *request, tn_error *error)
{
    char *flags = nullptr;
    size_t size = request->heap_bytes;
    if (asprintf(&flags, "-Xms%zu -Xmx%zu %s", size, size, request->flags) < 0)
        err(EXIT_FAILURE, "cannot format the heap flags");
    tn_heap *created = create_heap(request, flags, error);
    if (!created && error->status == TN_BAD_FLAG)
        created = create_heap(request, strchr(flags, ' '), error);
    free(flags);
    return created;
}

void open_collector(const heap_request *request)
{
    tn_error error;
    bench_heap = request->heap_bytes ? create_sized_heap(request, &error)
                                     : create_heap(request, request->flags, &error);
    if (bench_heap)
        return;
    if (error.status != TN_BAD_FLAG)
        errx(EXIT_FAILURE, "%s", error.message);
    if (request->heap_bytes && tn_flags_check(request->flags, nullptr))
        errx(EXIT_USAGE, "%s (--heap-factor sets -Xmx%zum)", error.message,
             request->heap_bytes / MIB);
    errx(EXIT_USAGE, "%s", error.message);
}

heap_totals close_collector(void)
{
    tn_stats stats;
    tn_heap_stats(bench_heap, &stats);
    tn_heap_destroy(bench_heap);
    heap_anchor = nullptr;
    return (heap_totals){stats.max_heap, stats.allocated_bytes,
                         .promoted_bytes = stats.promoted_bytes};
}

mutator *attach_mutator(void)
{
    tn_thread *thread = checked(tn_attach(bench_heap));
    if (slot_size < sizeof(ref) && !heap_anchor) /* The main thread attaches first. */
        heap_anchor = checked(tn_weak_new(thread, nullptr, TN_WEAK));
    return (mutator *)thread;
}

void detach_mutator(mutator *m)
{
    tn_detach(get_thread(m));
}

void block_mutator(mutator *m, void *(*wait)(void *), void *argument)
{
    tn_blocking(get_thread(m), wait, argument);
}

void poll_safepoint(mutator *m)
{
    tn_poll(get_thread(m));
}

void collect_full(mutator *m)
{
    tn_collect(get_thread(m), TN_COLLECT_FULL);
}

void define_shape(mutator *m, const object_shape *s)
{
    static const char *const names[] = {"first", "second", "third", "fourth"};
    tn_field fields[COUNT_OF(names)];
    size_t field_count = s->ref_count + s->value_count;
    if (field_count > COUNT_OF(names))
        errx(EXIT_FAILURE, "%s has over %zu references and values", s->name, COUNT_OF(names));
    for (size_t i = 0; i < s->ref_count; i++)
        fields[i] = (tn_field){names[i], i * slot_size, slot_kind};
    size_t offset = (s->ref_count * slot_size + 7) / 8 * 8;
    for (size_t i = s->ref_count; i < field_count; i++, offset += sizeof(boxed_value))
        fields[i] = (tn_field){names[i], offset, TN_VALUE};
    const tn_kind elements[] = {[NO_ELEMENTS] = TN_NONE,
                                [REF_ELEMENTS] = slot_kind,
                                [VALUE_ELEMENTS] = TN_VALUE,
                                [BYTE_ELEMENTS] = TN_I8};
    tn_layout layout = {.name = s->name,
                        .size = s->size,
                        .fields = fields,
                        .field_count = field_count,
                        .element = elements[s->elements],
                        .length_offset = s->elements == NO_ELEMENTS ? 0 : s->size - sizeof(size_t),
                        .trace = s->trace,
                        .destroy = s->destroy};
    *s->class_record = tn_class_define(get_thread(m), &layout);
    if (!*s->class_record)
        report_out_of_memory(m);
}

void report_out_of_memory(mutator *m)
{
    errx(EXIT_FAILURE, "%s", tn_last_error(get_thread(m))->message);
}
