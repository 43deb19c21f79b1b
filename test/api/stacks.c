/* scan_stacks: C locals are roots. A stale word may keep a dead object, so these tests require
 * that most of the dead go, never that all do. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/clock.h"
#include "support/encodings.h"
#include "support/fixture.h"
#include "support/mutators.h"
#include "support/process.h"

SUITE(stacks);

#define NOINLINE __attribute__((noinline))

static void open_scanned_heap(const char *flags, const value_style *style)
{
    open_heap_with((tn_config){.flags = flags,
                               .scan_stacks = true,
                               .encoding = style ? style->encoding : (tn_encoding){0}});
}

/* Overwrites what earlier calls left below the caller's frame. */
static NOINLINE void wipe_stack(void)
{
    char below[32 * KIB];
    explicit_bzero(below, sizeof below);
}

static void collect_and_reuse(void)
{
    wipe_stack();
    collect_young();
    make_garbage(2 * MIB);
    collect_full();
    make_garbage(2 * MIB);
}

static void *new_tree(size_t depth)
{
    if (depth == 0)
        return NULL;
    void *left = new_tree(depth - 1);
    void *right = new_tree(depth - 1);
    void *tree = new_node(depth);
    as_node(tree)->next = left;
    as_node(tree)->other = right;
    return tree;
}

static size_t tree_size(void *tree, size_t depth)
{
    if (!tree)
        return 0;
    cr_assert_eq(id_of(tree), depth);
    return 1 + tree_size(as_node(tree)->next, depth - 1) +
           tree_size(as_node(tree)->other, depth - 1);
}

static void build_trees(size_t index)
{
    (void)index;
    void *kept = new_tree(10);
    for (size_t round = 0; round < 10; round++)
        cr_assert_eq(tree_size(new_tree(11), 11), 2047);
    cr_assert_eq(tree_size(kept, 10), 1023);
}

Test(stacks, locals_in_frames_and_registers_need_no_rooting)
{
    open_scanned_heap("-Xmx16m -XX:+StressGC -XX:StressInterval=200", NULL);
    build_trees(0);
    cr_assert_gt(collection_count(), 50);
}

Test(stacks, every_attached_thread_is_scanned)
{
    open_scanned_heap("-Xmx16m -XX:+StressGC -XX:StressInterval=1000", NULL);
    void *waiting = new_tree(8);
    run_mutators(4, build_trees);
    cr_assert_eq(tree_size(waiting, 8), 255);
}

/* As an optimizer may, it keeps only an address outside the array while it allocates. */
static NOINLINE void fill_through_derived_pointer(void *const *root, size_t length)
{
    constexpr size_t BIAS = 64 * MIB;
    volatile uintptr_t derived = (uintptr_t)as_bytes(*root)->at - BIAS;
    wipe_stack();
    for (size_t i = 0; i < length; i++) {
        make_garbage(16 * KIB);
        if (i == length / 2)
            collect_full();
        *(uint8_t *)(derived + BIAS + i) = (uint8_t)(i + 1);
    }
}

static NOINLINE void **keep_new_bytes(size_t length)
{
    make_garbage(8 * KIB);
    return keep(new_bytes(length));
}

Test(stacks, an_object_that_only_a_derived_pointer_addresses_does_not_move)
{
    constexpr size_t LENGTH = 200;
    open_scanned_heap("-Xmx8m", NULL);
    void **root = keep_new_bytes(LENGTH);
    fill_through_derived_pointer(root, LENGTH);
    cr_assert_gt(heap_stats().young_collections, 0);
    for (size_t i = 0; i < LENGTH; i++)
        cr_assert_eq(as_bytes(*root)->at[i], i + 1);
}

/* Each descent leaves a dead object in every few hundred bytes, but never fills old. */
static NOINLINE size_t descend_among_garbage(size_t depth)
{
    void *volatile local = new_node(depth);
    make_garbage(400);
    size_t sum = depth > 0 ? descend_among_garbage(depth - 1) : 0;
    return sum + id_of(local);
}

Test(stacks, fragmented_regions_are_reused_by_young_collections)
{
    constexpr size_t DEPTH = 3000;
    use_virtual_clock(); /* Where stacks are slow to scan, the policy prefers full collections. */
    for (size_t mode = 0; mode < 2; mode++) {
        open_heap_with((tn_config){.flags = "-Xmx3m -XX:+VerifyBeforeGC -XX:+VerifyAfterGC",
                                   .scan_stacks = true,
                                   .allow_moving = mode});
        for (size_t round = 0; round < 10; round++)
            cr_assert_eq(descend_among_garbage(DEPTH), DEPTH * (DEPTH + 1) / 2);
        cr_assert_gt(heap_stats().young_collections, heap_stats().full_collections);
    }
}

static size_t unload_count;

static void count_unload(void *)
{
    unload_count++;
}

/* Leaves the only instance of an unloadable class in `owner`. */
static NOINLINE void attach_unloadable_instance(void *owner)
{
    tn_loader *loader = tn_loader_new(self, new_node(0), count_unload, NULL);
    const tn_class *cls = define_class(
        (tn_layout){.name = "plugin", .size = sizeof(node), .super = node_class, .loader = loader});
    void *instance = tn_new(self, cls);
    tn_store(self, owner, &as_node(owner)->other, instance);
}

/* Every third frame's object is reachable only from that frame. */
static NOINLINE void descend_and_collect(size_t depth, void *outer)
{
    void *volatile local = new_mortal(depth);
    set_next(local, depth % 3 ? outer : NULL);
    make_garbage(200);
    if (depth > 0) {
        descend_and_collect(depth - 1, local);
    } else {
        attach_unloadable_instance(local);
        collect_and_reuse();
        cr_assert_eq(death_count(), 0);
        cr_assert_eq(unload_count, 0);
    }
    cr_assert_eq(id_of(local), depth);
}

/* Marking starts before the scan of such a stack ends. */
Test(stacks, a_deep_stack_retains_linked_and_unlinked_objects_and_their_classes)
{
    open_scanned_heap("-Xmx16m -XX:+VerifyAfterGC", NULL);
    descend_and_collect(3000, NULL);
}

/* Returns an address `offset` bytes into a new object, and leaves no other. */
static NOINLINE char *new_mortal_at(const tn_class *cls, size_t offset)
{
    void *object = tn_new(self, cls);
    as_node(object)->id = offset;
    return (char *)tn_deref(object) + offset;
}

Test(stacks, a_word_inside_or_just_past_an_object_keeps_it)
{
    const size_t sizes[] = {24, 5000, 200000};
    for (size_t s = 0; s < COUNT_OF(sizes); s++) {
        const size_t offsets[] = {0, 1, sizes[s] / 2, sizes[s] - 1, sizes[s]};
        for (size_t i = 0; i < COUNT_OF(offsets); i++) {
            open_scanned_heap("-Xmx16m -XX:+VerifyAfterGC", NULL);
            const tn_class *cls =
                define_class((tn_layout){.name = "sized", .size = sizes[s], .super = mortal_class});
            char *volatile inside = new_mortal_at(cls, offsets[i]);
            new_node(0); /* Just past one object is the start of the next. */
            collect_and_reuse();
            cr_assert_eq(death_count(), 0, "%zu bytes into %zu", offsets[i], sizes[s]);
            cr_assert_eq(((node *)(inside - offsets[i]))->id, offsets[i]);
        }
    }
}

static NOINLINE tn_value new_boxed_mortal(const value_style *style, size_t tag)
{
    return box(style, new_mortal(tag), tag);
}

Test(stacks, a_tagged_word_keeps_its_object)
{
    for (const value_style *style = value_styles; style < value_styles + VALUE_STYLES; style++) {
        open_scanned_heap("-Xmx16m", style);
        volatile tn_value values[6];
        for (size_t tag = 0; tag < COUNT_OF(values); tag++)
            values[tag] = new_boxed_mortal(style, tag);
        collect_and_reuse();
        cr_assert_eq(death_count(), 0, "%s", style->name);
        for (size_t tag = 0; tag < COUNT_OF(values); tag++)
            cr_assert_eq(id_of(unbox(style, values[tag])), tag);
    }
}

enum { NEIGHBOURS = 1000 };
static const void *places[NEIGHBOURS]; /* not on the stack */

static NOINLINE void *surround_a_node(void **neighbours)
{
    void *middle = NULL;
    for (size_t i = 0; i < NEIGHBOURS; i++) {
        put_node(neighbours, i, i);
        places[i] = tn_deref(as_refs(*neighbours)->at[i]);
        void *mortal = new_mortal(i);
        middle = i == NEIGHBOURS / 2 ? mortal : middle;
    }
    return middle;
}

Test(stacks, only_what_the_stack_points_at_stays)
{
    open_heap_with(
        (tn_config){.flags = "-Xmx16m -Xmn4m", .scan_stacks = true, .allow_moving = true});
    void **neighbours = keep(new_refs(NEIGHBOURS));
    void *volatile local = surround_a_node(neighbours);
    wipe_stack();
    collect_young();
    size_t stayed = 0;
    for (size_t i = 0; i < NEIGHBOURS; i++)
        stayed += tn_deref(as_refs(*neighbours)->at[i]) == places[i];
    cr_assert_lt(stayed, 20);
    cr_assert_gt(death_count(), NEIGHBOURS - 20);
    cr_assert_eq(id_of(local), NEIGHBOURS / 2);
}

Test(stacks, words_that_point_at_free_dead_or_reused_memory_are_harmless)
{
    enum { WORDS = 4000 };
    open_scanned_heap("-Xmx16m -Xmn2m -XX:+VerifyBeforeGC -XX:+VerifyAfterGC", NULL);
    void **nodes = keep_nodes(5000);
    volatile uintptr_t words[WORDS];
    for (size_t round = 0; round < 12; round++) {
        for (size_t i = round % 3; i < 5000; i += 3) {
            put_node(nodes, i, i);
            new_list(3);
        }
        void *samples[] = {new_node(0), as_refs(*nodes)->at[0], new_bytes(20 * KIB), *nodes};
        for (size_t i = 0; i < WORDS; i++) {
            void *sample = samples[i % COUNT_OF(samples)];
            words[i] =
                (uintptr_t)(i % 3 ? tn_deref(sample) : sample) + (i - WORDS / 2) * (round * 37 + 1);
        }
        tn_collect(self, round % 4 == 3 ? TN_COLLECT_FULL : TN_COLLECT_YOUNG);
        cr_assert_eq(count_nodes(*nodes), 5000);
    }
    (void)words;
}

Test(stacks, block_begin_is_refused)
{
    open_scanned_heap("-Xmx16m", NULL);
    tn_block_begin(self);
    assert_error(TN_BAD_STATE, "tn_blocking");
    void *volatile local = new_node(1);
    tn_block_end(self);
    collect_full();
    cr_assert_eq(id_of(local), 1);
}

static NOINLINE void attach_deep_down(void)
{
    volatile char padding[16 * KIB] = {0};
    self = tn_attach(the_heap);
    (void)padding[0];
}

static void *use_frames_above_the_attach(void *unused)
{
    attach_deep_down();
    void *volatile local = new_mortal(1);
    collect_and_reuse();
    cr_assert(death_count() == 0 && id_of(local) == 1);
    return unused;
}

Test(stacks, frames_older_than_the_attach_are_scanned)
{
    open_scanned_heap("-Xmx16m", NULL);
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, use_frames_above_the_attach, NULL), 0);
    join_thread(thread);
}

/* Leaves a reference in every word of the stack below the caller's frame. */
static NOINLINE void fill_stack_with_dead_reference(void)
{
    void *volatile words[4 * KIB];
    void *mortal = new_mortal(0);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = mortal;
    (void)words;
}

static void collect_fully(size_t)
{
    collect_full();
}

static void *collect_on_another_thread(void *)
{
    pthread_t thread = start_mutator(collect_fully, 0);
    pthread_join(thread, NULL);
    return NULL;
}

enum { STALE_WORD_COUNT = 16384, UNWRITTEN_WORDS = 32 };

static NOINLINE void fill_stack_with_dead_references(void)
{
    void *volatile words[STALE_WORD_COUNT];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = new_mortal(i);
}

static NOINLINE size_t count_deaths_below_unwritten_frames(size_t depth)
{
    void *unwritten[UNWRITTEN_WORDS];
    tn_keep_alive(unwritten);
    make_garbage(2 * KIB);
    if (depth == 0)
        collect_full();
    size_t count = depth ? count_deaths_below_unwritten_frames(depth - 1) : death_count();
    tn_keep_alive(unwritten);
    return count;
}

Test(stacks, a_growing_stack_does_not_revive_stale_words)
{
    if (is_instrumented())
        cr_skip_test("instrumented code has stale words in its own frames");
    open_scanned_heap("-Xmx16m -Xmn8m", NULL);
    fill_stack_with_dead_references();
    cr_assert_gt(count_deaths_below_unwritten_frames(STALE_WORD_COUNT / UNWRITTEN_WORDS),
                 STALE_WORD_COUNT / 4 * 3);
}

Test(stacks, stale_words_in_the_librarys_frames_are_not_roots)
{
    if (is_instrumented())
        cr_skip_test("instrumented code has stale words in its own frames");
    open_scanned_heap("-Xmx16m", NULL);
    fill_stack_with_dead_reference();
    tn_collect(self, TN_COLLECT_FULL);
    cr_assert_eq(death_count(), 1);
    fill_stack_with_dead_reference();
    tn_blocking(self, collect_on_another_thread, NULL);
    cr_assert_eq(death_count(), 2);
    fill_stack_with_dead_reference();
    for (size_t i = 0; i < 8; i++)
        tn_new_array(self, bytes_class, 6 * MIB);
    cr_assert_eq(death_count(), 3);
}

static void assert_stale_words_are_ignored(bool (*call)(void))
{
    open_scanned_heap("-Xmx16m -XX:StressInterval=1 -XX:+ProfileAllocations "
                      "-XX:AllocationProfilePath=heap.pprof",
                      NULL);
    fill_stack_with_dead_reference();
    while (death_count() == 0) {
        cr_assert(call(), "%s", tn_last_error(self)->message);
        cr_assert_lt(heap_stats().full_collections, 10);
    }
    cr_assert_eq(tn_last_error(self)->status, TN_OK, "%s", tn_last_error(self)->message);
}

static bool allocate_weak(void)
{
    return tn_weak_new(self, nullptr, TN_WEAK);
}

static bool allocate_ephemeron(void)
{
    return tn_ephemeron_new(self, nullptr, nullptr);
}

static bool intern_new_string(void)
{
    uint64_t number = collection_count();
    return tn_intern_elements(self, bytes_class, &number, sizeof number);
}

static bool dump_heap(void)
{
    return tn_heap_dump(self, "heap.hprof");
}

static bool write_profile(void)
{
    return tn_profile_write(self, "heap.pprof");
}

static FILE *null_stream;

static bool print_histogram(void)
{
    return tn_heap_histogram(self, null_stream);
}

Test(stacks, stale_words_in_the_frames_of_weak_intern_and_observer_calls_are_not_roots)
{
    if (is_sanitized())
        cr_skip_test("instrumented code has stale words in its own frames");
    bool (*const calls[])(void) = {allocate_weak, allocate_ephemeron, intern_new_string,
                                   dump_heap,     write_profile,      print_histogram};
    char directory[] = P_tmpdir "/tenure-stacks-XXXXXX";
    cr_assert(mkdtemp(directory) && chdir(directory) == 0);
    null_stream = fopen("/dev/null", "w");
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        assert_stale_words_are_ignored(calls[i]);
    fclose(null_stream);
    close_heap();
    cr_assert(unlink("heap.hprof") == 0 && unlink("heap.pprof") == 0 && rmdir(directory) == 0);
}

static void *check_argument(void *argument)
{
    collect_on_another_thread(NULL);
    cr_assert_eq(death_count(), 0);
    return argument;
}

Test(stacks, the_argument_of_a_blocking_call_is_a_root)
{
    open_scanned_heap("-Xmx16m", NULL);
    cr_assert_eq(id_of(tn_blocking(self, check_argument, new_mortal(4))), 4);
}

Test(stacks, keep_alive_keeps_an_object_that_has_no_other_use)
{
    open_scanned_heap("-Xmx16m", NULL);
    void *mortal = new_mortal(0);
    collect_and_reuse();
    cr_assert_eq(death_count(), 0);
    tn_keep_alive(mortal);
}
