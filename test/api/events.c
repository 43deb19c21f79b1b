/* The figures that a heap gives about itself. */
#include <stdatomic.h>

#include "support/fixture.h"
#include "support/mutators.h"

SUITE(events);

Test(events, collections_are_numbered_and_their_pauses_add_up)
{
    open_heap("-Xmx16m -Xmn2m");
    keep(new_list(1000));
    make_garbage(8 * MIB);
    collect_full();
    collect_young();
    uint64_t counts[2] = {0}, pauses[2] = {0}, longest = 0, end = 0;
    for (uint64_t i = 0; i < collection_count(); i++) {
        const tn_event *event = event_of(i);
        cr_assert(event->number == i && event->start_ns >= end && event->workers >= 1);
        cr_assert_eq(event->cause,
                     i + 2 < collection_count() ? TN_CAUSE_ALLOCATION : TN_CAUSE_EXPLICIT);
        cr_assert_eq(event->before.young_collections + event->before.full_collections, i);
        cr_assert_eq(event->after.young_collections + event->after.full_collections, i + 1);
        uint64_t phases = 0;
        for (size_t phase = 0; phase < TN_PHASES; phase++)
            phases += event->phase_ns[phase];
        cr_assert(phases <= event->pause_ns && (phases > 0) == (event->kind == TN_COLLECT_FULL));
        counts[event->kind]++;
        pauses[event->kind] += event->pause_ns;
        longest = event->pause_ns > longest ? event->pause_ns : longest;
        end = event->start_ns + event->pause_ns;
    }
    tn_stats stats = heap_stats();
    cr_assert(stats.young_collections == counts[TN_COLLECT_YOUNG] && stats.full_collections == 1);
    cr_assert(stats.young_pause_ns == pauses[TN_COLLECT_YOUNG] &&
              stats.full_pause_ns == pauses[TN_COLLECT_FULL]);
    cr_assert(stats.pause_total_ns == pauses[0] + pauses[1] && stats.pause_max_ns == longest);
}

Test(events, allocated_and_promoted_bytes_are_counted)
{
    open_heap("-Xmx32m -Xmn4m -XX:MaxTenuringThreshold=0");
    keep(new_list(MIB / 32));
    keep(new_bytes(MIB - 16));
    make_garbage(30 * MIB);
    collect_young();
    tn_stats stats = heap_stats();
    cr_assert(stats.allocated_bytes >= 32 * MIB && stats.allocated_bytes < 33 * MIB, "%zu",
              (size_t)stats.allocated_bytes);
    cr_assert(stats.promoted_bytes >= 2 * MIB && stats.promoted_bytes < 2 * MIB + 64 * KIB, "%zu",
              (size_t)stats.promoted_bytes);
    cr_assert(stats.old.used >= 2 * MIB && stats.old.used < 2 * MIB + 256 * KIB);
    cr_assert(last_event()->before.eden.used > 0 && last_event()->after.eden.used == 0);
}

Test(events, defining_a_class_is_counted_in_metaspace)
{
    open_heap("-Xmx8m");
    tn_stats before = heap_stats();
    define_array_class("one more", TN_I8);
    tn_stats after = heap_stats();
    cr_assert_eq(after.loaded_classes, before.loaded_classes + 1);
    cr_assert(after.metaspace.used > before.metaspace.used &&
              after.metaspace.used <= after.metaspace.capacity);
}

Test(events, disable_explicit_gc_ignores_a_request_but_not_a_need)
{
    open_heap("-Xmx8m -XX:+DisableExplicitGC");
    collect_full();
    cr_assert_eq(collection_count(), 0);
    make_garbage(16 * MIB);
    cr_assert_gt(collection_count(), 0);
}

static uint64_t collections_under_stress(unsigned seed)
{
    open_heap("-Xmx16m -Xmn8m -XX:+StressGC -XX:StressInterval=50 -XX:StressSeed=%u", seed);
    uint64_t signature = 0;
    for (size_t i = 0; i < 5000; i++) {
        new_node(i);
        signature += collection_count();
    }
    cr_assert(collection_count() > 50 && collection_count() < 200, "%zu",
              (size_t)collection_count());
    cr_assert(last_event()->cause == TN_CAUSE_STRESS && heap_stats().full_collections > 0);
    return signature;
}

Test(events, the_stress_seed_decides_when_collections_fall)
{
    uint64_t first = collections_under_stress(1);
    cr_assert_eq(collections_under_stress(1), first);
    cr_assert_neq(collections_under_stress(2), first);
}

static atomic_bool finished;

static void *watch_stats(void *argument)
{
    for (tn_stats last = heap_stats(); !finished;) {
        tn_stats now = heap_stats();
        cr_assert(now.young_collections >= last.young_collections &&
                  now.promoted_bytes >= last.promoted_bytes);
        cr_assert(now.eden.used <= now.eden.capacity && now.old.used <= now.old.capacity);
        cr_assert_eq(now.survivor[1 - now.occupied_survivor].used,
                     0); /* so not in mid-collection */
        tn_heap_external_bytes(the_heap, 1);
        last = now;
    }
    return argument;
}

Test(events, a_thread_that_is_not_attached_reads_consistent_figures)
{
    open_heap("-Xmx16m -Xmn1m");
    pthread_t watcher;
    cr_assert_eq(pthread_create(&watcher, NULL, watch_stats, NULL), 0);
    for (size_t i = 0; i < 300; i++)
        new_list(5000);
    finished = true;
    join_thread(watcher);
    cr_assert_gt(collection_count(), 20);
}
