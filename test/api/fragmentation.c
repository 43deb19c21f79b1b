/* Allocation in the free ranges between old objects. */
#include <string.h>

#include "support/fixture.h"
#include "support/mutators.h"
#include "support/random.h"

SUITE(fragmentation);

/* The regions are so full that a cycle sets them aside, and nothing can compact them. */
Test(fragmentation, narrow_ranges_are_used_before_memory_runs_out)
{
    constexpr size_t NODE_BYTES = TN_HEADER_SIZE + sizeof(node);
    constexpr size_t LENGTH = 6 * MIB / NODE_BYTES;
    constexpr size_t RUN_LENGTH = 2;
    size_t counts[2];
    for (size_t run_is_dropped = 0; run_is_dropped < COUNT_OF(counts); run_is_dropped++) {
        open_heap_with((tn_config){.flags = "-Xms16m -Xmx16m", .scan_stacks = true});
        void **nodes = keep_nodes(LENGTH);
        collect_full();
        for (size_t i = 0; run_is_dropped && i < LENGTH; i++)
            if (i % (4 * RUN_LENGTH) < RUN_LENGTH)
                set_element(*nodes, i, nullptr);
        tn_collect(self, TN_COLLECT_CYCLE);
        assert_heap_is_sound();
        counts[run_is_dropped] = fill_heap(keep(nullptr), 2); /* as long as a node */
        cr_assert_eq(count_nodes(*nodes), run_is_dropped ? LENGTH / 4 * 3 : LENGTH);
        assert_heap_is_sound();
    }
    cr_assert_gt(counts[1], counts[0] + LENGTH / 5);
}

static void assert_filled_with(void *array, uint8_t byte)
{
    const byte_array *bytes = as_bytes(array);
    for (size_t i = 0; i < bytes->length; i++)
        if (bytes->at[i] != byte)
            cr_assert_fail("byte %zu of %zu is %u, not %u", i, bytes->length, bytes->at[i], byte);
}

/* Replaces arrays of mixed lengths at random, amid a varying amount of garbage. */
static void replace_arrays(size_t thread_index)
{
    constexpr size_t LENGTH = 6000;
    constexpr size_t STEP_COUNT = 60'000;
    constexpr size_t PHASE_STEPS = 5000;
    random_source source = {thread_index + 1};
    void *table = new_refs(LENGTH);
    TN_ROOT(self, table);
    for (size_t step = 0; step < STEP_COUNT; step++) {
        if (step % PHASE_STEPS == 0) /* The policy may prefer full collections, which compact. */
            tn_collect(self, TN_COLLECT_CYCLE);
        for (size_t i = step / PHASE_STEPS % 3 * 4; i > 0; i--)
            assert_filled_with(new_bytes(random_below(&source, 64)), 0);
        size_t index = random_below(&source, LENGTH);
        void *array = new_bytes(random_below(&source, step % 50 ? 120 : 3000));
        assert_filled_with(array, 0);
        memset(as_bytes(array)->at, (uint8_t)(index | 1), as_bytes(array)->length);
        if (as_refs(table)->at[index])
            assert_filled_with(as_refs(table)->at[index], (uint8_t)(index | 1));
        set_element(table, index, array);
    }
}

Test(fragmentation, new_objects_are_zeroed_and_overlap_no_others)
{
    for (size_t scans_stacks = 0; scans_stacks < 2; scans_stacks++) {
        open_heap_with(
            (tn_config){.flags = "-Xmx8m -XX:MaxGCPauseMillis=0.2", .scan_stacks = scans_stacks});
        run_mutators(3, replace_arrays);
        assert_heap_is_sound();
    }
}

/* Most free bytes are in chunks, so the reserve for handles exceeds the free regions. */
Test(fragmentation, a_surviving_pin_does_not_cost_a_collection_for_each_large_object)
{
    constexpr size_t PAIR_COUNT = 26 * 1024;
    constexpr size_t LARGE_COUNT = 500;
    static void *arrays[2 * PAIR_COUNT];
    open_heap_with((tn_config){.flags = "-Xmx32m"});
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        cr_assert(tn_pin(self, arrays[i] = new_bytes(i % 2 ? 900 : 90)));
    for (size_t i = 1; i < COUNT_OF(arrays); i += 2)
        tn_unpin(self, arrays[i]);
    collect_full();
    uint64_t young_count = heap_stats().young_collections;
    for (size_t i = 0; i < LARGE_COUNT; i++) {
        void *pinned = new_bytes(8);
        cr_assert(tn_pin(self, pinned));
        new_bytes(20'000);
        tn_unpin(self, pinned);
    }
    cr_assert_lt(heap_stats().young_collections - young_count, LARGE_COUNT / 2);
}
