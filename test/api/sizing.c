/* Growing, shrinking, and the memory that the kernel sees. */
#include <string.h>

#include "support/fixture.h"
#include "support/process.h"

SUITE(sizing);

static size_t capacity(void)
{
    tn_stats now = heap_stats();
    return now.eden.capacity + now.survivor[0].capacity + now.survivor[1].capacity +
           now.old.capacity;
}

/* Keeps `count` touched arrays of `length` bytes. */
static void drop_all_but_each(void *array, size_t stride)
{
    for (size_t i = 0; i < as_refs(array)->length; i++)
        if (i % stride)
            set_element(array, i, NULL);
}

static void assert_old_free_percent(size_t percent)
{
    tn_space_stats old = heap_stats().old;
    size_t expected = old.used * 100 / (100 - percent);
    cr_assert(old.capacity + 192 * KIB >= expected && old.capacity <= expected + 192 * KIB,
              "old has %zu of %zu", old.used, old.capacity);
}

static void skip_if_sanitized(void)
{
    if (is_sanitized())
        cr_skip_test("shadow memory is resident too");
}

Test(sizing, the_heap_starts_small_and_grows_with_the_live_data)
{
    for (size_t p = 0; p < POLICIES; p++) {
        open_heap("-Xmx1g %s", p == 0 ? "" : "-Xms16m -XX:-UseAdaptiveSizePolicy");
        cr_assert_leq(capacity(), 16 * MIB);
        keep_filled_arrays(64 * KIB, 1000);
        cr_assert_geq(capacity(), 64 * MIB);
        cr_assert_lt(capacity(), 512 * MIB);
        cr_assert_lt(heap_stats().full_collections, 20);
    }
}

Test(sizing, one_request_may_be_many_times_the_present_heap)
{
    for (size_t p = 0; p < POLICIES; p++) {
        open_heap("-Xms4m -Xmx256m %s", policies[p]);
        keep(new_bytes(150 * MIB));
        cr_assert_geq(capacity(), 150 * MIB);
        make_garbage(16 * MIB);
    }
}

Test(sizing, old_grows_to_the_free_ratio_and_shrinks_in_hotspots_steps)
{
    open_heap("-Xms16m -Xmx256m -XX:-UseAdaptiveSizePolicy");
    void **arrays = keep_filled_arrays(60, MIB);
    collect_full();
    assert_old_free_percent(40);
    drop_all_but_each(*arrays, 10);
    const size_t percents[] = {0, 10, 40, 100, 100};
    for (size_t i = 0; i < COUNT_OF(percents); i++) {
        size_t before = heap_stats().old.capacity;
        collect_full();
        tn_space_stats old = heap_stats().old;
        size_t goal = old.used * 100 / 30;
        size_t expected = before - (before > goal ? before - goal : 0) * percents[i] / 100;
        cr_assert(old.capacity + 192 * KIB >= expected && old.capacity <= expected + 192 * KIB,
                  "step %zu: %zu, not %zu", i, old.capacity, expected);
    }
    cr_assert_lt(heap_stats().eden.capacity, heap_stats().old.capacity / 2);
}

Test(sizing, without_steps_old_shrinks_at_once_but_not_below_xms)
{
    open_heap("-Xms16m -Xmx256m -XX:-UseAdaptiveSizePolicy -XX:-ShrinkHeapInSteps");
    size_t initial = heap_stats().old.capacity;
    void **arrays = keep_filled_arrays(60, MIB);
    drop_all_but_each(*arrays, 10);
    collect_full();
    assert_old_free_percent(70);
    *arrays = NULL;
    collect_full();
    cr_assert_eq(heap_stats().old.capacity, initial);
}

Test(sizing, a_heap_that_holds_next_to_nothing_is_under_four_mib)
{
    skip_if_sanitized();
    const char *const sizes[] = {"-Xmx16m", "-Xmx4g", "-Xmx256g"};
    size_t before = resident_bytes();
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        open_heap("%s", sizes[i]);
        cr_assert_lt(resident_bytes(), before + MIB + i * MIB, "%s, empty", sizes[i]);
        keep(new_list(100));
        keep(new_bytes(10 * KIB));
        for (size_t round = 0; round < 200; round++) { /* Timing would decide Eden's size. */
            make_garbage(200 * KIB);
            collect_young();
        }
        collect_full();
        cr_assert_lt(resident_bytes(), before + 4 * MIB, "%s: %zu KiB", sizes[i],
                     (resident_bytes() - before) / KIB);
    }
}

Test(sizing, always_pre_touch_makes_the_initial_heap_resident)
{
    size_t before = resident_bytes();
    open_heap("-Xms64m -Xmx128m -XX:+AlwaysPreTouch");
    cr_assert_geq(resident_bytes(), before + 60 * MIB);
}

Test(sizing, resident_memory_falls_when_most_of_the_heap_is_freed)
{
    skip_if_sanitized();
    const size_t lengths[] = {100, 100 * KIB};
    for (size_t i = 0; i < 2 * POLICIES; i++) {
        open_heap("-Xms8m -Xmx512m %s", policies[i % POLICIES]);
        size_t before = resident_bytes(), length = lengths[i / POLICIES];
        void **arrays = keep_filled_arrays(100 * MIB / (length + 24), length);
        cr_assert_gt(resident_bytes(), before + 90 * MIB);
        *arrays = NULL;
        for (size_t step = 0; step < 5; step++)
            collect_full();
        cr_assert_lt(resident_bytes(), before + 20 * MIB, "case %zu: %zu MiB", i,
                     (resident_bytes() - before) / MIB);
    }
}

Test(sizing, releasing_scattered_pages_adds_no_mappings)
{
    open_heap("-Xmx256m -XX:ParallelGCThreads=1 -XX:-ShrinkHeapInSteps -XX:MinHeapFreeRatio=0 "
              "-XX:MaxHeapFreeRatio=10");
    size_t before = mapping_count();
    void **large = keep_filled_arrays(600, 70 * KIB), **small = keep_filled_arrays(6000, 8000);
    collect_full();
    for (size_t i = 0; i < 6000; i += 24)
        cr_assert(tn_pin(self, as_refs(*small)->at[i]));
    *small = NULL;
    drop_all_but_each(*large, 3);
    collect_full();
    cr_assert_lt(mapping_count(), before + 50);
}

/* Fills the heap with one size of object after another, so that each leaves holes for the next. */
static void check_peak_resident_memory(const char *policy)
{
    skip_if_sanitized();
    const size_t lengths[] = {2, 20000, 60, 1100, 1000, 300000, 2};
    size_t before = peak_resident_bytes();
    open_heap("-Xmx64m %s", policy);
    void **chain = keep(NULL);
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        fill_heap(chain, lengths[i]);
        for (void *link = *chain; link; link = as_refs(link)->at[0])
            memset(as_refs(link)->at + 1, 0, (lengths[i] - 1) * sizeof(void *));
        collect_full();
        *chain = NULL;
        make_garbage(32 * MIB);
    }
    cr_assert_leq(peak_resident_bytes() - before, 64 * MIB * 105 / 100 + 8 * MIB, "%zu KiB",
                  (peak_resident_bytes() - before) / KIB);
}

Test(sizing, peak_resident_memory_stays_near_xmx_under_the_adaptive_policy)
{
    check_peak_resident_memory(policies[0]);
}

Test(sizing, peak_resident_memory_stays_near_xmx_under_the_fixed_policy)
{
    check_peak_resident_memory(policies[1]);
}

Test(sizing, dead_handles_are_reused)
{
    open_heap("-Xmx16m");
    void **recent = keep(new_refs(20000));
    for (size_t i = 0; i < 3000000; i++)
        put_node(recent, i % 20000, i % 20000);
    collect_full();
    cr_assert_eq(count_nodes(*recent), 20000);
    cr_assert_geq(heap_stats().handle_bytes, USES_HANDLES ? 20000 * sizeof(void *) : 0);
    cr_assert_leq(heap_stats().handle_bytes, USES_HANDLES ? 4 * MIB : 0);
}
