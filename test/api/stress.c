/* When -XX:+StressGCALot collects. test/examples/detection.c tests what that exposes. */
#include "support/fixture.h"

SUITE(stress);

/* The steps of marking cycles come in addition. */
static uint64_t count_collections(void)
{
    return heap_stats().young_collections + heap_stats().full_collections;
}

#define FLAGS "-Xmx8m -XX:ParallelGCThreads=1 -XX:+StressGCALot"

/* A pause may also run steps of a marking cycle, which are events too. */
static void assert_poll_collects(void)
{
    uint64_t count = count_collections();
    cr_assert(tn_poll(self));
    cr_assert_gt(count_collections(), count);
}

Test(stress, every_early_allocation_and_poll_collects)
{
    open_heap(FLAGS);
    for (size_t i = 0; i < 50; i++) {
        uint64_t count = count_collections();
        new_node(i);
        cr_assert_gt(count_collections(), count);
        assert_poll_collects();
    }
}

Test(stress, with_collect_only_at_polls_only_polls_collect)
{
    open_heap_with((tn_config){.flags = FLAGS, .collect_only_at_polls = true});
    for (size_t i = 0; i < 50; i++) {
        uint64_t count = count_collections();
        new_node(i);
        cr_assert_eq(count_collections(), count);
        assert_poll_collects();
    }
}

Test(stress, the_interval_grows_but_a_new_call_site_still_gets_a_full_collection)
{
    constexpr size_t ALLOCATION_COUNT = 30000;
    open_heap(FLAGS " -XX:-VerifyBeforeGC -XX:-CheckLayouts");
    for (size_t i = 0; i < ALLOCATION_COUNT; i++)
        new_node(i);
    cr_assert_lt(heap_stats().young_collections + heap_stats().full_collections,
                 ALLOCATION_COUNT / 2);

    uint64_t full_count = heap_stats().full_collections;
    new_bytes(1);
    new_refs(1);
    new_mortal(1);
    cr_assert_eq(heap_stats().full_collections, full_count + 3);
}

Test(stress, turning_off_the_stress_mode_overrides_it)
{
    open_heap(FLAGS " -XX:-StressGC");
    new_node(0);
    cr_assert(tn_poll(self));
    cr_assert_eq(count_collections(), 0);
}
