/* How pauses and memory behave at the extremes, each beside what Tenure aims for. */
#include <err.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

#include "fixture.h"

enum { MILLION = 1000000 };

constexpr size_t HANDLE_BYTES = TN_COMPILED_MODE == TN_HANDLE_REFERENCES ? sizeof(void *) : 0;

/* The first collections are left out, since they touch their memory for the first time. */
static double median_pause(fixture *r, tn_collection kind)
{
    enum { UNTIMED = 2, TIMED = 7 };
    double pauses[UNTIMED + TIMED];
    for (size_t i = 0; i < COUNT_OF(pauses); i++)
        pauses[i] = pause_of(r, kind);
    return compute_percentile(pauses + UNTIMED, TIMED, 0.5);
}

static double young_microseconds_once_old(fixture *r)
{
    tn_collect(r->thread, TN_COLLECT_FULL);
    return median_pause(r, TN_COLLECT_YOUNG) / 1e3;
}

/* ---- Memory ---- */

/* Chains arrays of `object_bytes` to `subject` until there are `total` bytes of them or no more
 * fit. Returns their bytes, with headers and handles. */
static size_t chain_arrays(fixture *r, size_t object_bytes, size_t total)
{
    size_t length = (object_bytes - TN_HEADER_SIZE - sizeof(ref_array)) / sizeof(void *);
    size_t each = object_bytes + HANDLE_BYTES;
    size_t held = 0;
    for (void *link; held < total && (link = tn_new_array(r->thread, r->refs, length));) {
        *slot_of(link, 0) = r->subject;
        r->subject = link;
        held += each;
    }
    return held;
}

static double young_pause_beside_old(fixture *r, size_t mebibytes)
{
    size_t heap = 64 + mebibytes + mebibytes / 4;
    if (heap * MIB > (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE) / 2)
        return NAN;
    fixture_open(r, 0, "-Xms%zum -Xmx%zum", heap, heap);
    if (chain_arrays(r, KIB, mebibytes * MIB) < mebibytes * MIB)
        fixture_fail(r);
    return young_microseconds_once_old(r);
}

static double idle_heap_mebibytes(fixture *r, size_t mebibytes)
{
    size_t before = resident_bytes();
    fixture_open(r, 0, "-Xmx%zum", mebibytes);
    tn_collect(r->thread, TN_COLLECT_FULL);
    return (double)(resident_bytes() - before) / MIB;
}

/* Small objects are replaced at random in a heap that is half full. Then large ones fill it, and
 * then small ones again. */
static double resident_excess_mebibytes(fixture *r, size_t mebibytes)
{
    fixture_open(r, mebibytes * MIB / 64, "-Xmx%zum", mebibytes);
    populate(r);
    for (size_t i = 0; i < 2 * r->size; i++)
        put(r, (size_t)lrand48() % r->size, new_node(r));
    r->subject = NULL;
    chain_arrays(r, 100 * KIB, SIZE_MAX);
    r->subject = NULL;
    chain_arrays(r, 64, SIZE_MAX);
    return (double)peak_resident_bytes() / MIB - 1.05 * (double)mebibytes;
}

static double fill_percent(fixture *r, size_t object_bytes)
{
    enum { HEAP_MEBIBYTES = 64 };
    fixture_open(r, 0, "-Xmx%dm", HEAP_MEBIBYTES);
    return 100.0 * (double)chain_arrays(r, object_bytes, SIZE_MAX) / (HEAP_MEBIBYTES * MIB);
}

/* ---- Pins ---- */

/* The heap is half full of a list in random order, which makes each collection of old slow. */
static void open_half_full(fixture *r)
{
    enum { HEAP_MEBIBYTES = 64, LIVE_MEBIBYTES = 30 };
    fixture_open(r, LIVE_MEBIBYTES * MIB / (TN_HEADER_SIZE + sizeof(node) + HANDLE_BYTES),
                 "-Xmx%dm", HEAP_MEBIBYTES);
    populate(r);
    tn_collect(r->thread, TN_COLLECT_FULL);
    srand48(1);
    r->other = NULL;
    for (size_t count = r->size; count > 0; count--) {
        size_t index = (size_t)lrand48() % count;
        void *head = *slot_of(r->subject, index);
        put(r, index, *slot_of(r->subject, count - 1));
        tn_store(r->thread, head, &node_of(head)->left, r->other);
        r->other = head;
    }
}

/* Each step replaces the oldest of `count` nodes, and allocates short-lived objects: nodes, or byte
 * arrays of any length below `max_array_bytes` if that is not 0. */
static double time_rotation(fixture *r, size_t count, size_t max_array_bytes, bool uses_pins)
{
    constexpr size_t STEP_COUNT = 400'000;
    constexpr size_t BYTES_PER_STEP = 8 * KIB;
    open_half_full(r);
    r->subject = new_refs(r, count);
    uint64_t start = now_ns();
    for (size_t step = 0; step < STEP_COUNT; step++) {
        void *item = new_node(r);
        if (uses_pins) {
            if (!tn_pin(r->thread, item))
                fixture_fail(r);
            tn_unpin(r->thread, *slot_of(r->subject, step % count));
        }
        put(r, step % count, item);
        for (size_t bytes = 0; max_array_bytes && bytes < BYTES_PER_STEP;) {
            size_t length = (size_t)lrand48() % max_array_bytes;
            must(r, tn_new_array(r->thread, r->bytes, length));
            bytes += TN_HEADER_SIZE + sizeof(size_t) + length;
        }
        for (size_t i = 0; !max_array_bytes && i < BYTES_PER_STEP / (TN_HEADER_SIZE + sizeof(node));
             i++)
            new_node(r);
    }
    double elapsed = (double)(now_ns() - start);
    fixture_close(r);
    return elapsed;
}

static double measure_pins_among_nodes(fixture *r, size_t count)
{
    return time_rotation(r, count, 0, true) / time_rotation(r, count, 0, false);
}

static double measure_pins_among_arrays(fixture *r, size_t count)
{
    return time_rotation(r, count, 4 * KIB, true) / time_rotation(r, count, 4 * KIB, false);
}

/* ---- Workers and threads ---- */

/* Which of `count` nodes a parent's left (0) or right (1) refers to; none if out of range. */
typedef size_t child_index(size_t parent, size_t side, size_t count);

static size_t in_tree(size_t parent, size_t side, size_t count)
{
    (void)count;
    return 2 * parent + 1 + side;
}

static size_t in_graph(size_t parent, size_t side, size_t count)
{
    (void)parent;
    (void)side;
    return (size_t)lrand48() % count;
}

static size_t in_chain(size_t parent, size_t side, size_t count)
{
    return side ? count : parent + 1;
}

static double pause_with(fixture *r, size_t nodes, child_index *child, tn_collection kind,
                         int workers)
{
    const char *sizes = kind == TN_COLLECT_YOUNG ? "-Xmn768m -XX:SurvivorRatio=1" : "";
    fixture_open(r, nodes, "-Xms1g -Xmx1g %s -XX:ParallelGCThreads=%d", sizes, workers);
    populate(r);
    srand48(1);
    for (size_t i = 0; i < 2 * nodes; i++) {
        void *parent = *slot_of(r->subject, i / 2);
        size_t index = child(i / 2, i % 2, nodes);
        tn_store(r->thread, parent, i % 2 ? &node_of(parent)->right : &node_of(parent)->left,
                 index < nodes ? *slot_of(r->subject, index) : NULL);
    }
    r->subject = *slot_of(r->subject, 0);
    double pause = median_pause(r, kind);
    fixture_close(r);
    return pause;
}

#define SPEED_UP(name, child, kind)                                                         \
    static double name(fixture *r, size_t nodes)                                            \
    {                                                                                       \
        return pause_with(r, nodes, child, kind, 1) / pause_with(r, nodes, child, kind, 2); \
    }

SPEED_UP(full_tree, in_tree, TN_COLLECT_FULL)
SPEED_UP(full_graph, in_graph, TN_COLLECT_FULL)
SPEED_UP(full_chain, in_chain, TN_COLLECT_FULL)
SPEED_UP(young_tree, in_tree, TN_COLLECT_YOUNG)
SPEED_UP(young_graph, in_graph, TN_COLLECT_YOUNG)
SPEED_UP(young_chain, in_chain, TN_COLLECT_YOUNG)

static void *allocate_garbage(void *shared)
{
    fixture own = *(const fixture *)shared;
    own.thread = checked(tn_attach(own.heap));
    for (size_t i = 0; i < own.size; i++)
        new_node(&own);
    tn_detach(own.thread);
    return NULL;
}

static double allocation_rate(fixture *r, size_t objects, size_t threads)
{
    fixture_open(r, objects, "-Xms256m -Xmx256m");
    pthread_t ids[2];
    tn_block_begin(r->thread);
    uint64_t start = now_ns();
    for (size_t i = 0; i < threads; i++)
        if (pthread_create(&ids[i], NULL, allocate_garbage, r) != 0)
            errx(EXIT_FAILURE, "cannot start a thread");
    for (size_t i = 0; i < threads; i++)
        pthread_join(ids[i], NULL);
    double rate = (double)(threads * objects) / (double)(now_ns() - start);
    tn_block_end(r->thread);
    fixture_close(r);
    return rate;
}

static double two_allocators(fixture *r, size_t objects)
{
    return allocation_rate(r, objects, 2) / allocation_rate(r, objects, 1);
}

/* The threads are unbound, which a pause cannot tell from blocked. */
static double young_pause_beside_threads(fixture *r, size_t count, bool with_root)
{
    constexpr size_t ROOT_SPACING = 4 * KIB + 64; /* as if on stacks of their own */
    fixture_open(r, 0, "-Xmx256m");
    char *roots = checked(calloc(count, ROOT_SPACING));
    tn_thread_unbind(r->thread);
    for (size_t i = 0; i < count; i++) {
        tn_thread *thread = checked(tn_attach(r->heap));
        void **root = (void **)(roots + i * ROOT_SPACING);
        *root = tn_new(thread, r->node);
        if (with_root)
            tn_root_push(thread, root);
        tn_thread_unbind(thread);
    }
    tn_thread_bind(r->thread);
    return young_microseconds_once_old(r);
}

static double beside_rootless_threads(fixture *r, size_t count)
{
    return young_pause_beside_threads(r, count, false);
}

static double beside_rooted_threads(fixture *r, size_t count)
{
    return young_pause_beside_threads(r, count, true);
}

/* ---- Fibers ---- */

static ucontext_t main_context, fiber_context;
static fixture *fiber_fixture;

static void enter_fiber(void *)
{
    swapcontext(&main_context, &fiber_context);
}

static void leave_fiber(void *)
{
    setcontext(&main_context);
}

static void suspend_with_a_root(void)
{
    void *local = fiber_fixture->other;
    TN_ROOT(fiber_fixture->thread, local);
    tn_fiber_switch(fiber_fixture->thread, NULL, leave_fiber, NULL);
}

/* `count - 1` fibers each hold an object of their own. They age through young collections alone. */
static double young_pause_beside_fibers(fixture *r, size_t count, bool scan_stacks)
{
    constexpr size_t STACK_SIZE = 2 * KIB; /* They never allocate, so no collection runs on one. */
    fixture_open_with(r, 0, (tn_config){.flags = "-Xmx256m", .scan_stacks = scan_stacks});
    char *stacks = checked(calloc(count, STACK_SIZE));
    fiber_fixture = r;
    for (size_t i = 1; i < count; i++) {
        char *stack = stacks + i * STACK_SIZE;
        tn_fiber *fiber = must(r, tn_fiber_new(r->thread, stack, STACK_SIZE));
        r->other = new_node(r);
        getcontext(&fiber_context);
        fiber_context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
        makecontext(&fiber_context, suspend_with_a_root, 0);
        must(r, tn_fiber_switch(r->thread, fiber, enter_fiber, NULL));
    }
    for (size_t age = 0; age <= TN_MAX_AGE; age++)
        tn_collect(r->thread, TN_COLLECT_YOUNG);
    return median_pause(r, TN_COLLECT_YOUNG) / 1e3;
}

static double beside_precise_fibers(fixture *r, size_t count)
{
    return young_pause_beside_fibers(r, count, false);
}

static double beside_scanned_fibers(fixture *r, size_t count)
{
    return young_pause_beside_fibers(r, count, true);
}

/* ---- Weak objects and destructors ---- */

/* Leaves in `subject` an array of `size` of them, and in `other` all that keeps their targets. */
typedef void maker(fixture *r);

static void make_weak_references(fixture *r)
{
    populate(r);
    r->other = must(r, tn_clone(r->thread, r->subject));
    for (size_t i = 0; i < r->size; i++)
        put(r, i, must(r, tn_weak_new(r->thread, *slot_of(r->other, i), TN_WEAK)));
}

/* The hard case: each value is the key of another, in an order that a scan cannot follow. */
static void make_ephemerons(fixture *r)
{
    enum { STRIDE = 7919 }; /* a prime that divides no size */
    r->subject = new_refs(r, r->size);
    for (size_t i = 0; i < r->size; i++) {
        void *key = new_node(r);
        tn_root_push(r->thread, &key);
        put(r, i * STRIDE % r->size, must(r, tn_ephemeron_new(r->thread, key, r->other)));
        r->other = key;
        tn_root_pop(r->thread, 1);
    }
}

static void make_mortals(fixture *r)
{
    r->subject = new_refs(r, r->size);
    for (size_t i = 0; i < r->size; i++)
        put(r, i, must(r, tn_new(r->thread, r->mortal)));
}

static void open_with(fixture *r, size_t count, maker *make)
{
    fixture_open(r, count, "-Xmx1g");
    make(r);
}

/* Makes them, collects them alive, then without their targets, and then dead. */
static double life_nanoseconds(fixture *r, size_t count, maker *make)
{
    uint64_t start = now_ns();
    open_with(r, count, make);
    tn_collect(r->thread, TN_COLLECT_FULL);
    r->other = NULL;
    tn_collect(r->thread, TN_COLLECT_FULL);
    r->subject = NULL;
    tn_collect(r->thread, TN_COLLECT_FULL);
    return (double)(now_ns() - start) / (double)count;
}

#define LIFE_AND_REST(name)                                \
    static double name##_life(fixture *r, size_t count)    \
    {                                                      \
        return life_nanoseconds(r, count, make_##name);    \
    }                                                      \
    static double name##_at_rest(fixture *r, size_t count) \
    {                                                      \
        open_with(r, count, make_##name);                  \
        return young_microseconds_once_old(r);             \
    }

LIFE_AND_REST(weak_references)
LIFE_AND_REST(ephemerons)
LIFE_AND_REST(mortals)

/* ---- Classes ---- */

/* Each class has a loader of its own, an instance and some code, and dies when the next is made. */
static double class_churn_mebibytes(fixture *r, size_t classes)
{
    fixture_open(r, 0, "-Xmx64m");
    for (size_t i = 0; i < classes; i++) {
        char name[32];
        snprintf(name, sizeof name, "generated/%zu", i);
        r->subject = new_node(r);
        tn_loader *loader = must(r, tn_loader_new(r->thread, r->subject, NULL, NULL));
        tn_layout layout = {name, sizeof(node), .super = r->node, .loader = loader};
        must(r, tn_new(r->thread, must(r, tn_class_define(r->thread, &layout))));
        must(r, tn_metadata_new(r->thread, loader, 256));
    }
    return (double)peak_resident_bytes() / MIB;
}

// clang-format off
#define BOTH {MILLION / 10, MILLION}
const probe limits[] = {
    {"Young pause with nothing alive beside N MiB of old data, µs", {8, 8192},
     .measure = young_pause_beside_old, "a few, at any N"},
    {"Resident MiB of a nearly empty heap with `-Xmx` of N MiB", {64, 65536},
     .measure = idle_heap_mebibytes, "under 4"},
    {"Peak resident MiB beyond 1.05 times `-Xmx` of N MiB", {32, 512},
     .measure = resident_excess_mebibytes, "at most 8"},
    {"Percent of `-Xmx64m` that objects of N bytes can fill",
     {24, 104, 1000, 2736, 4104, 8000, 8200, 9304, 33000, 66000, MIB + 8, 5 * MIB},
     .measure = fill_percent, "at least 85"},
    {"Time with N rotating pins over that without, heap half full", {2000, 20000, 100000},
     .measure = measure_pins_among_nodes, "at most 4"},
    {"The same with short-lived arrays of up to 4 KiB", {2000, 20000, 100000},
     .measure = measure_pins_among_arrays, "at most 4"},
    {"Two workers' speed-up, full pause, tree of N", {2 * MILLION}, .measure = full_tree, "1.7"},
    {"Two workers' speed-up, full pause, graph of N", {2 * MILLION}, .measure = full_graph, "1.7"},
    {"Two workers' speed-up, full pause, chain of N", {2 * MILLION}, .measure = full_chain, "1"},
    {"Two workers' speed-up, young pause, tree of N", {2 * MILLION}, .measure = young_tree, "1.7"},
    {"Two workers' speed-up, young pause, graph of N", {2 * MILLION}, .measure = young_graph,
     "1.7"},
    {"Two workers' speed-up, young pause, chain of N", {2 * MILLION}, .measure = young_chain, "1"},
    {"Two threads' allocation rate over one's, N objects each", {200 * MILLION},
     .measure = two_allocators, "1.8"},
    {"A free monitor's time over a pthread mutex's, N threads", {1, 2},
     .measure = monitor_against_mutex, "at most 1"},
    {"Young pause beside N blocked threads with no local root, µs", {1, 4096},
     .measure = beside_rootless_threads, "flat"},
    {"Young pause beside N blocked threads with a local root each, µs", {1, 4096},
     .measure = beside_rooted_threads, "the cost of N roots"},
    {"Young pause with N stacks, all but one of suspended fibers, µs", {1, MILLION / 10 + 1},
     .measure = beside_precise_fibers, "within twice"},
    {"The same with `scan_stacks`, µs", {1, MILLION / 10 + 1},
     .measure = beside_scanned_fibers, "within twice"},
    {"Life of one of N weak references, ns", BOTH, .measure = weak_references_life, "flat"},
    {"Life of one of N chained ephemerons, ns", BOTH, .measure = ephemerons_life, "flat"},
    {"Life of one of N objects with destructors, ns", BOTH, .measure = mortals_life, "flat"},
    {"Young pause beside N old weak references, µs", {1, MILLION},
     .measure = weak_references_at_rest, "flat"},
    {"Young pause beside N old ephemerons, µs", {1, MILLION}, .measure = ephemerons_at_rest,
     "flat"},
    {"Young pause beside N old objects with destructors, µs", {1, MILLION},
     .measure = mortals_at_rest, "flat"},
    {"Peak resident MiB while N classes are defined and unloaded",
     {MILLION / 10, MILLION / 2, MILLION}, .measure = class_churn_mebibytes, "flat"},
    {0},
};
// clang-format on
