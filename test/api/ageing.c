/* The fixed policy follows HotSpot's Serial collector, as its textbook examples show it. */
#include "support/fixture.h"

SUITE(ageing);

/* Eden 8 MiB, each survivor space 1 MiB, old 10 MiB. */
#define TEXTBOOK "-Xms20m -Xmx20m -Xmn10m -XX:SurvivorRatio=8"

enum { ARRAY_OVERHEAD = 16 };

static bool is_in_survivor(void *reference)
{
    return inspect(reference).space == (tn_space)(TN_IN_S0 + heap_stats().occupied_survivor);
}

Test(ageing, the_spaces_have_the_sizes_that_the_flags_give)
{
    open_heap(TEXTBOOK);
    tn_stats stats = heap_stats();
    cr_assert_eq(stats.eden.capacity, 8 * MIB);
    cr_assert(stats.survivor[0].capacity == MIB && stats.survivor[1].capacity == MIB);
    cr_assert_eq(stats.old.capacity, 10 * MIB);
    cr_assert_eq(stats.tenuring_threshold, 15);
}

Test(ageing, eden_is_collected_when_it_is_full)
{
    open_heap(TEXTBOOK);
    make_garbage(7 * MIB + 512 * KIB);
    cr_assert_eq(collection_count(), 0);
    make_garbage(MIB);
    cr_assert_eq(collection_count(), 1);
    cr_assert(last_event()->kind == TN_COLLECT_YOUNG && last_event()->cause == TN_CAUSE_ALLOCATION);
}

Test(ageing, what_fits_no_survivor_space_goes_straight_to_old)
{
    open_heap(TEXTBOOK);
    void **arrays[3];
    for (size_t i = 0; i < 3; i++)
        arrays[i] = keep(new_bytes(2 * MIB));
    cr_assert_eq(collection_count(), 0);
    void *last = new_bytes(4 * MIB);
    cr_assert(collection_count() == 1 && last_event()->kind == TN_COLLECT_YOUNG);
    cr_assert(is_old(*arrays[0]) && is_old(*arrays[1]) && is_old(*arrays[2]));
    cr_assert_eq(inspect(last).space, TN_IN_EDEN);
    cr_assert_eq(heap_stats().old.used / MIB, 6);
}

Test(ageing, small_objects_overflow_the_survivor_space_into_old)
{
    open_heap(TEXTBOOK);
    void **list = keep(new_list(3 * MIB / 32));
    collect_young();
    tn_stats stats = heap_stats();
    size_t survivors = stats.survivor[stats.occupied_survivor].used;
    cr_assert(survivors > 900 * KIB && survivors <= MIB, "%zu", survivors);
    cr_assert_geq(stats.old.used, 2 * MIB);
    cr_assert_not(last_event()->promotion_failed);
    assert_list(*list, 3 * MIB / 32);
}

Test(ageing, pretenuring_starts_at_the_threshold_header_included)
{
    const struct {
        const char *flags;
        size_t length;
        tn_space space;
    } cases[] = {
        {"", 4 * MIB, TN_IN_EDEN},
        {"-XX:PretenureSizeThreshold=3m", 4 * MIB, TN_IN_OLD},
        {"-XX:PretenureSizeThreshold=3145744", 3 * MIB, TN_IN_OLD},
        {"-XX:PretenureSizeThreshold=3145752", 3 * MIB, TN_IN_EDEN},
        {"-XX:PretenureSizeThreshold=8k -XX:-UseTLAB", 16 * KIB, TN_IN_OLD},
        {"-XX:PretenureSizeThreshold=1k -XX:-UseTLAB", KIB - ARRAY_OVERHEAD, TN_IN_OLD},
        {"-XX:PretenureSizeThreshold=1k -XX:-UseTLAB", KIB - ARRAY_OVERHEAD - 8, TN_IN_EDEN},
        {"", 9 * MIB, TN_IN_OLD}, /* larger than Eden */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        open_heap(TEXTBOOK " %s", cases[i].flags);
        cr_assert_eq(inspect(new_bytes(cases[i].length)).space, cases[i].space, "case %zu", i);
        cr_assert_eq(collection_count(), 0, "case %zu", i);
    }
}

Test(ageing, an_object_is_copied_threshold_times_and_then_promoted)
{
    const unsigned thresholds[] = {0, 1, 7, 15, 16};
    for (size_t t = 0; t < COUNT_OF(thresholds); t++) {
        open_heap(TEXTBOOK " -XX:MaxTenuringThreshold=%u", thresholds[t]);
        void **objects[] = {keep(new_node(0)), keep(new_bytes(256 * KIB))};
        for (unsigned survived = 1; survived <= 20; survived++) {
            collect_young();
            for (size_t i = 0; i < COUNT_OF(objects); i++) {
                bool promoted = survived > thresholds[t] && thresholds[t] != 16;
                cr_assert(promoted ? is_old(*objects[i]) : is_in_survivor(*objects[i]),
                          "object %zu, threshold %u, collection %u", i, thresholds[t], survived);
                if (!promoted)
                    cr_assert_eq(inspect(*objects[i]).age,
                                 survived < TN_MAX_AGE ? survived : TN_MAX_AGE);
            }
        }
    }
}

Test(ageing, the_survivor_spaces_take_turns)
{
    open_heap(TEXTBOOK);
    void **object = keep(new_node(0));
    for (size_t round = 0; round < 4; round++) {
        unsigned from = heap_stats().occupied_survivor;
        collect_young();
        tn_stats stats = heap_stats();
        cr_assert_eq(stats.occupied_survivor, 1 - from);
        cr_assert(stats.eden.used == 0 && stats.survivor[from].used == 0);
        cr_assert(stats.survivor[1 - from].used > 0 && is_in_survivor(*object));
    }
}

/* Two cohorts of `bytes`, as one array or as many nodes, born one collection apart. */
static void **two_cohorts(size_t bytes, bool as_nodes)
{
    open_heap(TEXTBOOK);
    void **elder = NULL;
    for (size_t i = 0; i < 2; i++) {
        void **cohort = keep(as_nodes ? new_list(bytes / 32) : new_bytes(bytes - ARRAY_OVERHEAD));
        elder = elder ? elder : cohort;
        collect_young();
    }
    cr_assert_eq(last_event()->desired_survivor_bytes, 512 * KIB);
    cr_assert_eq(last_event()->bytes_by_age[1], bytes);
    cr_assert_eq(last_event()->bytes_by_age[2], bytes);
    return elder;
}

Test(ageing, the_threshold_is_where_the_running_sum_passes_the_target)
{
    for (int as_nodes = 0; as_nodes <= 1; as_nodes++) {
        void **elder = two_cohorts(300 * KIB, as_nodes);
        cr_assert_eq(heap_stats().tenuring_threshold, 2);
        cr_assert_not(is_old(*elder));
        collect_young();
        cr_assert(is_old(*elder));
        cr_assert(last_event()->bytes_by_age[2] == 300 * KIB && last_event()->bytes_by_age[3] == 0);
        cr_assert_eq(heap_stats().tenuring_threshold, 15);
    }
}

Test(ageing, the_threshold_stays_while_the_sum_is_within_the_target)
{
    for (int as_nodes = 0; as_nodes <= 1; as_nodes++) {
        void **elder = two_cohorts(256 * KIB, as_nodes);
        cr_assert_eq(heap_stats().tenuring_threshold, 15);
        collect_young();
        cr_assert_eq(inspect(*elder).age, 3);
    }
}

Test(ageing, target_survivor_ratio_sets_the_target)
{
    open_heap(TEXTBOOK " -XX:TargetSurvivorRatio=25");
    keep(new_bytes(300 * KIB));
    collect_young();
    cr_assert_eq(last_event()->desired_survivor_bytes, 256 * KIB);
    cr_assert_eq(heap_stats().tenuring_threshold, 1);
}

Test(ageing, a_young_collection_leaves_dead_old_objects)
{
    open_heap(TEXTBOOK);
    void **object = keep(new_mortal(0));
    make_old(object);
    *object = NULL;
    collect_young();
    cr_assert_eq(death_count(), 0);
    collect_full();
    cr_assert_eq(death_count(), 1);
}

Test(ageing, a_full_collection_replaces_a_young_one_that_old_has_no_room_for)
{
    open_heap(TEXTBOOK);
    void **root = keep(new_bytes(7 * MIB));
    collect_young();
    cr_assert(is_old(*root) && heap_stats().promoted_bytes >= 7 * MIB);
    *root = new_bytes(7 * MIB);
    collect_young();
    cr_assert_eq(last_event()->kind, TN_COLLECT_FULL);
    for (uint64_t i = 0; i < collection_count(); i++)
        cr_assert_not(event_of(i)->promotion_failed);
    cr_assert_eq(used_bytes() / MIB, 7);
}

Test(ageing, a_failed_promotion_is_followed_by_a_full_collection)
{
    const size_t length = 6 * MIB / 32;
    open_heap(TEXTBOOK " -XX:PretenureSizeThreshold=4m -XX:+VerifyAfterGC");
    cr_assert(is_old(new_bytes(7 * MIB)));
    void **list = keep(new_list(length));
    cr_assert_eq(collection_count(), 0);
    collect_young();
    cr_assert_eq(collection_count(), 2);
    cr_assert(event_of(0)->kind == TN_COLLECT_YOUNG && event_of(0)->promotion_failed);
    cr_assert_eq(event_of(1)->kind, TN_COLLECT_FULL);
    cr_assert_eq(used_bytes() / MIB, 6);
    assert_list(*list, length);
}
