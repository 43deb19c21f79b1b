/* Soft, weak and phantom references, and their queue. */
#include <unistd.h>

#include "support/fixture.h"
#include "support/process.h"
#include "support/sealing.h"

SUITE(weak);

Test(weak, a_weak_reference_follows_its_target_and_does_not_keep_it)
{
    for (tn_collection kind = TN_COLLECT_YOUNG; kind <= TN_COLLECT_FULL; kind++) {
        open_heap(MOVING_FIXED_HEAP);
        void **target = keep(new_mortal(0));
        void **weak = keep(tn_weak_new(self, *target, TN_WEAK));
        tn_collect(self, kind);
        cr_assert_eq(tn_weak_get(self, *weak), *target);
        *target = NULL;
        tn_collect(self, kind);
        cr_assert(!tn_weak_get(self, *weak) && death_count() == 1);
        cr_assert(!tn_next_cleared(self) && !tn_weak_attachment(self, *weak));
    }
}

Test(weak, a_young_collection_takes_an_old_target_as_reached)
{
    open_heap(MOVING_FIXED_HEAP);
    void **weak = keep(tn_weak_new(self, tn_new_fixed(self, node_class, 0), TN_WEAK));
    collect_young();
    cr_assert_not_null(tn_weak_get(self, *weak));
    collect_full();
    cr_assert_null(tn_weak_get(self, *weak));
}

Test(weak, an_old_weak_reference_follows_and_lets_go_of_a_young_target)
{
    open_heap("-Xmx32m -Xmn8m -XX:PretenureSizeThreshold=24 -XX:-UseTLAB -XX:+VerifyBeforeGC");
    void **target = keep(tn_new(self, define_class((tn_layout){.name = "tiny"})));
    void **weak = keep(tn_weak_new(self, *target, TN_WEAK));
    for (size_t round = 0; round < 3; round++) {
        collect_young();
        cr_assert(!is_old(*target) && tn_weak_get(self, *weak) == *target);
    }
    *target = NULL;
    collect_young();
    cr_assert_null(tn_weak_get(self, *weak));
}

Test(weak, making_one_keeps_its_arguments_through_a_collection)
{
    open_heap("-Xmx16m -XX:+StressGC -XX:StressInterval=1");
    for (size_t round = 0; round < 20; round++) {
        void *attachment = new_list(2);
        void *weak = tn_weak_new_queued(self, as_node(attachment)->next, TN_WEAK, attachment);
        assert_list(tn_weak_attachment(self, weak), 2);
        assert_list(tn_weak_get(self, weak), 1);
        assert_list(tn_weak_get(self, tn_weak_new(self, new_list(3), TN_WEAK)), 3);
    }
}

Test(weak, each_strength_is_queued_once_with_its_attachment)
{
    open_heap(MOVING_FIXED_HEAP);
    void **weaks[3];
    for (tn_strength strength = TN_SOFT; strength <= TN_PHANTOM; strength++) {
        void **attachment = keep(new_node(strength));
        void *target = new_mortal(0);
        weaks[strength] = keep(tn_weak_new_queued(self, target, strength, *attachment));
        *attachment = NULL;
    }
    cr_assert(tn_weak_get(self, *weaks[TN_WEAK]) && !tn_weak_get(self, *weaks[TN_PHANTOM]));
    cr_assert_null(tn_next_cleared(self));
    cr_assert_null(tn_new_array(self, bytes_class, 32 * MIB - KIB));
    collect_young();
    collect_full(); /* The queue's entries move too. */

    unsigned seen = 0;
    for (void *weak; (weak = tn_next_cleared(self));) {
        size_t strength = id_of(tn_weak_attachment(self, weak));
        cr_assert(weak == *weaks[strength] && !(seen >> strength & 1) && !tn_weak_get(self, weak));
        seen |= 1U << strength;
    }
    cr_assert(seen == 7 && death_count() == 3, "%u", seen);
    collect_full();
    cr_assert_null(tn_next_cleared(self));
}

Test(weak, the_queue_keeps_what_is_on_it)
{
    open_heap(MOVING_FIXED_HEAP);
    void **weak = keep(new_mortal(5));
    void *target = new_node(0);
    *weak = tn_weak_new_queued(self, target, TN_WEAK, *weak);
    collect_young();
    *weak = NULL;
    collect_young();
    collect_full();
    cr_assert_eq(id_of(tn_weak_attachment(self, tn_next_cleared(self))), 5);
    collect_full();
    cr_assert_eq(death_count(), 1);
}

Test(weak, neither_a_dead_weak_object_nor_one_cleared_by_hand_is_queued)
{
    open_heap(MOVING_FIXED_HEAP);
    tn_weak_new_queued(self, new_node(0), TN_WEAK, NULL);
    tn_weak_new_queued(self, new_node(0), TN_PHANTOM, NULL);
    void **cleared = keep(tn_weak_new_queued(self, new_mortal(0), TN_SOFT, NULL));
    tn_weak_clear(self, *cleared);
    cr_assert_null(tn_weak_get(self, *cleared));
    collect_young();
    collect_full();
    cr_assert(!tn_next_cleared(self) && death_count() == 1);
}

Test(weak, null_and_outside_targets_are_left_alone)
{
    static node outside;
    open_heap(MOVING_FIXED_HEAP);
    void **to_null = keep(tn_weak_new_queued(self, NULL, TN_WEAK, NULL));
    void **to_outside = keep(tn_weak_new_queued(self, &outside, TN_WEAK, &outside));
    collect_young();
    collect_full();
    cr_assert(!tn_weak_get(self, *to_null) && tn_weak_get(self, *to_outside) == &outside);
    cr_assert_null(tn_next_cleared(self));
}

Test(weak, a_bad_strength_or_an_object_of_another_class_is_refused)
{
    open_heap("-Xmx8m");
    cr_assert_null(tn_weak_new(self, NULL, (tn_strength)7));
    assert_error(TN_BAD_ARGUMENT, "strength");
    void *list = new_list(2);
    cr_assert(!tn_weak_get(self, list) && !tn_weak_get(self, NULL) &&
              !tn_ephemeron_key(self, list));
    tn_weak_clear(self, list);
    tn_ephemeron_set_value(self, list, list);
    assert_list(list, 2);
    cr_assert_null(as_node(list)->other);
}

Test(weak, a_soft_target_lasts_while_memory_allows_and_keeps_weaker_references)
{
    open_heap(MOVING_FIXED_HEAP);
    void **soft = keep(tn_weak_new(self, new_list(10), TN_SOFT));
    void **weak = keep(tn_weak_new(self, as_node(tn_weak_get(self, *soft))->next, TN_WEAK));
    for (size_t round = 0; round < 6; round++)
        tn_collect(self, round < 3 ? TN_COLLECT_YOUNG : TN_COLLECT_FULL);
    assert_list(tn_weak_get(self, *soft), 10);
    assert_list(tn_weak_get(self, *weak), 9);
}

Test(weak, with_no_allowance_an_unused_soft_reference_goes_and_a_used_one_stays)
{
    open_heap("-Xmx32m -XX:SoftRefLRUPolicyMSPerMB=0");
    void **idle = keep(tn_weak_new(self, new_mortal(0), TN_SOFT));
    void **used = keep(tn_weak_new(self, new_mortal(1), TN_SOFT));
    for (size_t round = 0; round < 3; round++) {
        usleep(2000); /* Idle time counts in milliseconds. */
        cr_assert_not_null(tn_weak_get(self, *used));
        collect_full();
    }
    cr_assert(!tn_weak_get(self, *idle) && death_count() == 1);
}

Test(weak, soft_references_all_go_before_out_of_memory)
{
    enum { ENTRIES = 400 };
    for (size_t p = 0; p < POLICIES; p++) {
        open_heap("-Xmx8m %s", policies[p]);
        void **cache = keep(new_refs(ENTRIES));
        for (size_t i = 0; i < ENTRIES; i++) { /* five times the heap */
            void *soft = tn_weak_new(self, i % 2 ? new_bytes(100 * KIB) : new_list(2500), TN_SOFT);
            set_element(*cache, i, soft);
        }
        cr_assert_not_null(tn_weak_get(self, as_refs(*cache)->at[ENTRIES - 1]));
        fill_heap(keep(NULL), 100);
        for (size_t i = 0; i < ENTRIES; i++)
            cr_assert_null(tn_weak_get(self, as_refs(*cache)->at[i]));
    }
}

/* Were each collection to pass over the entries, this would take many times the timeout. */
Test(weak, young_collections_do_not_notice_old_entries)
{
    const size_t entries = is_sanitized() ? 20000 : 400000,
                 collections = is_sanitized() ? 100 : 100000;
    open_heap("-Xms256m -Xmx256m -Xmn8m -XX:MaxTenuringThreshold=0");
    void **table = keep(new_refs(2 * entries));
    for (size_t i = 0; i < entries; i++) {
        void *weak = tn_weak_new_queued(self, new_mortal(i), TN_SOFT + i % 3, *table);
        set_element(*table, 2 * i, weak);
        void *key = new_mortal(i);
        cr_assert(tn_finalize_later(self, key));
        void *ephemeron = tn_ephemeron_new(self, key, key);
        set_element(*table, 2 * i + 1, ephemeron);
    }
    collect_young();
    collect_young();
    void **slots = as_refs(*table)->at;
    seal(slots, 2 * entries * sizeof *slots);
    for (size_t i = 0; i < collections; i++)
        collect_young();
    unseal(slots, 2 * entries * sizeof *slots);
    cr_assert_eq(heap_stats().full_collections, 0);
    cr_assert_eq(id_of(tn_ephemeron_key(self, slots[2 * entries - 1])), entries - 1);
}
