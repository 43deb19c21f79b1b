/* Graphs that are hard to copy, mark or compact. */
#include <stdlib.h>
#include <string.h>

#include "support/fixture.h"
#include "support/mutators.h"
#include "support/process.h"
#include "support/random.h"

SUITE(tracing);

static const size_t worker_counts[] = {1, 2, 5, 16};

/* ---- Shapes that overflow a mark stack ---- */

/* A list with a leaf on each node, first on one side and then on the other: in whichever order
 * slots are visited, half of it leaves work behind at every step. */
static void *new_comb(size_t length)
{
    void **head = keep(NULL), **leaf = keep(NULL);
    for (size_t i = 0; i < length; i++) {
        *leaf = new_node(i);
        void *spine = new_node(i);
        bool left = i < length / 2;
        as_node(spine)->next = left ? *head : *leaf;
        as_node(spine)->other = left ? *leaf : *head;
        *head = spine;
    }
    return *head;
}

static void assert_comb(void *spine, size_t length)
{
    for (size_t i = length; i-- > 0;) {
        bool left = i < length / 2;
        const node *bytes = as_node(spine);
        cr_assert(id_of(spine) == i && id_of(left ? bytes->other : bytes->next) == i);
        spine = left ? bytes->next : bytes->other;
    }
}

static void *collect_on_this_thread(void *kind)
{
    tn_thread *thread = tn_attach(the_heap);
    tn_collect(thread, *(tn_collection *)kind);
    tn_detach(thread);
    return NULL;
}

static void collect_on_a_small_stack(tn_collection kind)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, is_sanitized() ? MIB : 128 * KIB);
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, &attributes, collect_on_this_thread, &kind), 0);
    pthread_attr_destroy(&attributes);
    join_thread(thread);
}

/* Quadratic time on this many nodes would pass the timeout. */
Test(tracing, long_and_wide_graphs_survive_a_tiny_mark_stack_and_c_stack)
{
    const size_t length = is_sanitized() ? 50000 : 500000;
    for (size_t workers = 1; workers <= 2; workers++) {
        open_heap("-Xms512m -Xmx512m -Xmn256m -XX:MarkStackSize=4 -XX:ParallelGCThreads=%zu",
                  workers);
        void **list = keep(new_list(length));
        void **comb = keep(new_comb(length));
        void **wide = keep_nodes(length);
        for (tn_collection kind = TN_COLLECT_YOUNG; kind <= TN_COLLECT_FULL; kind++) {
            collect_on_a_small_stack(kind);
            assert_list(*list, length);
            assert_comb(*comb, length);
            cr_assert_eq(count_nodes(*wide), length);
        }
    }
}

/* Each link of the chain is a run of full arrays, the last as long as a small one can be. So the
 * most that the marker can push between two checks comes on top of a stack that is full already. */
Test(tracing, dense_arrays_that_start_close_together_fit_any_mark_stack)
{
    enum { LEAVES = 40000, LINKS = 200, SHORT = 56, LONG = 1022 };
    static const size_t stack_sizes[] = {4, 47, 383, 1000};
    random_source random = {1};
    for (size_t i = 0; i < COUNT_OF(stack_sizes) * 2; i++) {
        open_heap("-Xms64m -Xmx64m -Xmn32m -XX:+VerifyAfterGC -XX:MarkStackSize=%zu "
                  "-XX:ParallelGCThreads=%zu",
                  stack_sizes[i / 2], 1 + i % 2 * 2);
        void **head = keep_nodes(LEAVES);
        void *leaves = *head;
        for (size_t link = 0; link < LINKS; link++) {
            void *arrays[] = {new_refs(SHORT), new_refs(LONG)};
            for (size_t a = 0; a < 2; a++)
                for (size_t at = 0; at < as_refs(arrays[a])->length; at++)
                    set_element(arrays[a], at, as_refs(leaves)->at[random_below(&random, LEAVES)]);
            set_element(arrays[0], link % 2 ? 0 : SHORT - 1, arrays[1]);
            set_element(arrays[1], LONG / 2, *head);
            *head = arrays[0];
        }
        cr_assert_eq(collection_count(), 0);
        collect_full();
        size_t words = LEAVES * 4 + LEAVES + 2 + LINKS * (SHORT + 2 + LONG + 2);
        cr_assert_eq(used_bytes(), words * sizeof(void *));
    }
}

/* Its stack is the one thing that marking it adds to resident memory, and only for the pause. */
Test(tracing, a_mark_stack_that_has_deepened_gives_its_pages_back)
{
    enum { LINKS = 4000, WIDTH = 1000 };
    if (is_sanitized())
        cr_skip_test("shadow memory is resident too");
    open_heap("-Xms256m -Xmx256m -Xmn128m -XX:ParallelGCThreads=1 -XX:-UseTransparentHugePages");
    void **head = keep(NULL);
    for (size_t link = 0; link < LINKS; link++) {
        void *array = new_refs(WIDTH);
        for (size_t at = 0; at < WIDTH; at++)
            set_element(array, at, *head);
        *head = array;
    }
    size_t before = resident_bytes(), peak_before = peak_resident_bytes();
    collect_full();
    cr_assert_eq(used_bytes(), LINKS * (WIDTH + 2) * sizeof(void *));
    cr_assert_gt(peak_resident_bytes(), peak_before + 4 * MIB);
    cr_assert_lt(resident_bytes(), before + 3 * MIB);
}

/* ---- Sharing ---- */

static size_t neighbour_of(size_t id, size_t count)
{
    return random_below(&(random_source){id}, id % 2 ? count : 8);
}

Test(tracing, workers_make_one_copy_of_an_object_that_many_refer_to)
{
    enum { NODES = 60000 };
    for (size_t w = 0; w < COUNT_OF(worker_counts); w++) {
        open_heap("-Xms64m -Xmx64m -Xmn32m -XX:+VerifyAfterGC -XX:ParallelGCThreads=%zu",
                  worker_counts[w]);
        void **nodes = keep_nodes(NODES);
        for (size_t i = 0; i < NODES; i++)
            set_next(as_refs(*nodes)->at[i], as_refs(*nodes)->at[neighbour_of(i, NODES)]);
        for (size_t round = 0; round < 3; round++) {
            tn_collect(self, round < 2 ? TN_COLLECT_YOUNG : TN_COLLECT_FULL);
            cr_assert_leq(last_event()->workers, worker_counts[w]);
            void **at = as_refs(*nodes)->at;
            for (size_t i = 0; i < NODES; i++)
                cr_assert(id_of(at[i]) == i && as_node(at[i])->next == at[neighbour_of(i, NODES)]);
        }
    }
}

/* Handles are swept 64 at a time where their objects lie together and share a fate. */
Test(tracing, a_lone_survivor_or_casualty_is_found_at_every_place_in_a_run)
{
    enum { STRIDE = 129, NODES = 64 * STRIDE };
    for (size_t lone_lives = 0; lone_lives <= 1; lone_lives++) {
        open_heap("-Xms32m -Xmx32m -Xmn8m -XX:+VerifyAfterGC");
        void **nodes = keep_nodes(NODES);
        for (size_t i = 0; i < NODES; i++)
            if ((i % STRIDE == 0) != lone_lives)
                set_element(*nodes, i, NULL);
        collect_full();
        cr_assert_eq(count_nodes(*nodes), lone_lives ? 64 : NODES - 64);
    }
}

Test(tracing, dead_cycles_are_collected)
{
    open_heap("-Xmx8m");
    void **first = keep(new_mortal(0));
    make_old(first);
    void *second = new_mortal(1);
    as_node(second)->next = *first;
    set_next(*first, second);
    *first = NULL;
    collect_full();
    cr_assert_eq(death_count(), 2);
    cr_assert_eq(used_bytes(), 0);
}

Test(tracing, a_small_program_gets_no_worker_thread)
{
    size_t threads = thread_count();
    open_heap("-Xmx16m -XX:ParallelGCThreads=8");
    keep(new_list(100));
    make_garbage(64 * MIB);
    collect_full();
    cr_assert_eq(last_event()->workers, 1);
    cr_assert_eq(thread_count(), threads);
}

Test(tracing, a_big_collection_starts_the_workers)
{
    size_t threads = thread_count();
    open_heap("-Xmx64m -XX:ParallelGCThreads=4");
    keep_nodes(300000);
    collect_full();
    cr_assert_gt(thread_count(), threads);
    cr_assert(is_thread_sanitized() || thread_count() <= threads + 3); /* TSan adds its own. */
}

/* ---- Compaction ---- */

Test(tracing, compaction_frees_the_room_between_sparse_survivors)
{
    enum { NODES = 200000, STRIDE = 16 };
    for (size_t w = 0; w < COUNT_OF(worker_counts); w++) {
        open_heap("-Xmx32m -XX:ParallelGCThreads=%zu", worker_counts[w]);
        void **nodes = keep_nodes(NODES);
        collect_full();
        for (size_t i = 0; i < NODES; i++)
            if (i % STRIDE)
                set_element(*nodes, i, NULL);
        collect_full();
        cr_assert_eq(count_nodes(*nodes), NODES / STRIDE);
        cr_assert_lt(used_bytes(), inspect(*nodes).size + NODES / STRIDE * 32 + MIB);
        assert_heap_is_sound();
    }
}

Test(tracing, empty_objects_fill_regions_to_their_ends)
{
    enum { OBJECTS = 5 * 4096 + 1 }; /* 16 bytes each */
    open_heap("-Xmx16m -XX:+StressGC -XX:StressInterval=100000000 -XX:+VerifyAfterGC");
    const tn_class *empty = define_class((tn_layout){.name = "empty"});
    void **objects = keep(new_refs(OBJECTS));
    for (size_t i = 0; i < OBJECTS; i++) {
        void *object = i % 2 ? tn_new(self, empty) : new_refs(0);
        set_element(*objects, i, object);
    }
    for (size_t round = 0; round < 4; round++) {
        tn_collect(self, round == 0 ? TN_COLLECT_YOUNG : TN_COLLECT_FULL);
        for (size_t i = round; i < OBJECTS; i++)
            cr_assert_eq(tn_class_of(self, as_refs(*objects)->at[i]), i % 2 ? empty : refs_class);
        set_element(*objects, round, NULL);
    }
}

Test(tracing, dead_objects_in_a_region_that_stays_are_never_read)
{
    enum { NODES = 20000 };
    open_heap("-Xmx32m -Xmn8m -XX:RememberedSetSize=1");
    void **nodes = keep_nodes(NODES);
    collect_full();
    for (size_t i = 0; i < NODES; i += 100) { /* too few to make compaction worth while */
        void *doomed = new_refs(2000);
        set_next(as_refs(*nodes)->at[i], doomed);
        set_element(*nodes, i, NULL);
    }
    collect_full();

    /* The overflow makes young collections walk those regions, while the dead slots dangle. */
    for (size_t round = 0; round < 3; round++) {
        for (size_t i = 0; i < 300; i++)
            memset(as_bytes(new_bytes(12000))->at, 0xff, 12000);
        for (size_t i = 1; i < NODES; i += 100) {
            void *young = new_node(i);
            set_next(as_refs(*nodes)->at[i], young);
        }
        collect_young();
        assert_heap_is_sound();
    }
    cr_assert_eq(count_nodes(*nodes), NODES - NODES / 100);
}

/* ---- Identity ---- */

static int compare_hashes(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

Test(tracing, hashes_outlast_copying_failed_promotion_and_compaction)
{
    enum { NODES = 20000 };
    static uint32_t hashes[NODES];
    open_heap("-Xmx32m -Xmn8m -XX:PromotionFailureALotInterval=2");
    cr_assert_eq(tn_identity_hash(self, NULL), 0);
    void **nodes = keep_nodes(NODES);
    for (size_t i = 0; i < NODES; i++) {
        hashes[i] = tn_identity_hash(self, as_refs(*nodes)->at[i]);
        cr_assert(hashes[i] != 0 && hashes[i] >> 31 == 0);
    }
    bool failed = false;
    for (size_t stride = 1; stride <= 8; stride *= 2) {
        for (size_t i = 0; i < NODES; i++)
            if (i % stride)
                set_element(*nodes, i, NULL);
        uint64_t number = collection_count();
        tn_collect(self, stride <= 2 ? TN_COLLECT_YOUNG : TN_COLLECT_FULL);
        failed |= event_of(number)->promotion_failed;
        for (size_t i = 0; i < NODES; i += stride)
            cr_assert_eq(tn_identity_hash(self, as_refs(*nodes)->at[i]), hashes[i]);
    }
    cr_assert(failed);

    qsort(hashes, NODES, sizeof *hashes, compare_hashes);
    size_t collisions = 0, buckets[64] = {0};
    for (size_t i = 1; i < NODES; i++) {
        collisions += hashes[i] == hashes[i - 1];
        buckets[hashes[i] % 64]++;
    }
    cr_assert_lt(collisions, 10);
    for (size_t i = 0; i < 64; i++)
        cr_assert_gt(buckets[i], NODES / 64 / 2);
}

Test(tracing, a_reference_changes_only_in_direct_mode)
{
    open_heap("-Xmx8m");
    void **root = keep(new_list(2));
    const void *reference = *root, *field = as_node(*root)->next, *place = tn_deref(*root);
    collect_young();
    cr_assert_neq(tn_deref(*root), place);
    cr_assert_eq(*root == reference, USES_HANDLES);
    cr_assert_eq(as_node(*root)->next == field, USES_HANDLES);
}

/* Only the pages that are touched cost memory. */
Test(tracing, objects_and_gaps_over_four_gib_work)
{
    if (is_sanitized())
        cr_skip_test("its shadow memory would be real");
    const size_t length = 4 * GIB + 4 * KIB + 1;
    open_heap("-Xmx12g");
    void **gap = keep(new_bytes(length));
    void **huge = keep(new_bytes(length));
    void **beyond = keep_nodes(2000);
    as_bytes(*huge)->at[length - 1] = 7;
    cr_assert(tn_array_copy(self, *huge, 0, *huge, length - 1, 1));
    cr_assert_gt(used_bytes(), 2 * length);
    *gap = NULL;
    collect_young();
    collect_full();
    cr_assert(inspect(*huge).length == length && inspect(*huge).size == length + 23);
    cr_assert(as_bytes(*huge)->at[0] == 7 && as_bytes(*huge)->at[length - 1] == 7);
    cr_assert_eq(used_bytes() / GIB, 4);
    cr_assert_eq(count_nodes(*beyond), 2000);

    const size_t slots = 4 * GIB / sizeof(void *) + 1000;
    *huge = NULL;
    *gap = tn_new_fixed(self, refs_class, slots);
    cr_assert_not_null(*gap);
    put_node(gap, slots - 1, 1);
    collect_young();
    cr_assert_eq(id_of(as_refs(*gap)->at[slots - 1]), 1);
}
