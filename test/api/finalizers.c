/* Reviving objects for finalization, and the order of that among the weak steps. */
#include "support/fixture.h"

SUITE(finalizers);

static void *finalizable(void *reference)
{
    cr_assert(tn_finalize_later(self, reference), "%s", tn_last_error(self)->message);
    return reference;
}

static size_t drain_queue(void)
{
    size_t count = 0;
    while (tn_next_finalizable(self))
        count++;
    return count;
}

Test(finalizers, an_object_is_revived_whole_and_only_once)
{
    for (tn_collection kind = TN_COLLECT_YOUNG; kind <= TN_COLLECT_FULL; kind++) {
        open_heap(MOVING_FIXED_HEAP);
        void **root = keep(new_list(100));
        void *owner = finalizable(new_mortal(100));
        as_node(owner)->next = *root;
        *root = owner;
        tn_collect(self, kind);
        cr_assert_null(tn_next_finalizable(self));

        *root = NULL;
        tn_collect(self, kind);
        tn_collect(self, kind); /* The queue keeps it. */
        *root = tn_next_finalizable(self);
        assert_list(*root, 101);
        cr_assert(!tn_next_finalizable(self) && death_count() == 0);

        *root = NULL;
        tn_collect(self, kind);
        cr_assert(!tn_next_finalizable(self) && death_count() == 1);
    }
}

Test(finalizers, an_object_is_queued_once_for_each_call)
{
    open_heap(MOVING_FIXED_HEAP);
    finalizable(finalizable(new_mortal(0)));
    collect_young();
    finalizable(tn_next_finalizable(self));
    size_t count = 1;
    for (size_t round = 0; round < 4; round++) {
        count += drain_queue();
        collect_full();
    }
    cr_assert(count == 3 && death_count() == 1);
}

Test(finalizers, a_cycle_is_queued_all_at_once)
{
    open_heap(MOVING_FIXED_HEAP);
    void *last = new_list(10), *first = last;
    while (as_node(finalizable(first))->next)
        first = as_node(first)->next;
    set_next(first, last);
    collect_young();
    cr_assert_eq(drain_queue(), 10);
}

Test(finalizers, an_old_object_waits_for_a_full_collection)
{
    open_heap(MOVING_FIXED_HEAP);
    finalizable(tn_new_fixed(self, node_class, 0));
    collect_young();
    cr_assert_eq(drain_queue(), 0);
    collect_full();
    cr_assert_eq(drain_queue(), 1);
}

Test(finalizers, what_is_no_object_is_refused)
{
    static node outside;
    open_heap("-Xmx8m");
    cr_assert_not(tn_finalize_later(self, NULL) || tn_finalize_later(self, &outside));
    assert_error(TN_BAD_ARGUMENT, "");
}

Test(finalizers, weak_references_go_before_revival_and_phantoms_and_ephemerons_after)
{
    for (tn_collection kind = TN_COLLECT_YOUNG; kind <= TN_COLLECT_FULL; kind++) {
        open_heap(MOVING_FIXED_HEAP);
        void **root = keep(finalizable(new_list(2)));
        void **weak = keep(tn_weak_new(self, *root, TN_WEAK));
        void **weak_to_part = keep(tn_weak_new(self, as_node(*root)->next, TN_WEAK));
        void **phantom = keep(tn_weak_new_queued(self, *root, TN_PHANTOM, NULL));
        void *value = new_mortal(9);
        void **ephemeron = keep(tn_ephemeron_new(self, *root, value));
        *root = NULL;
        tn_collect(self, kind);
        void *revived = tn_next_finalizable(self);
        assert_list(revived, 2);
        cr_assert(!tn_weak_get(self, *weak) && !tn_weak_get(self, *weak_to_part));
        cr_assert_null(tn_next_cleared(self));
        cr_assert_eq(tn_ephemeron_key(self, *ephemeron), revived);
        cr_assert_eq(id_of(tn_ephemeron_value(self, *ephemeron)), 9);

        tn_collect(self, kind);
        cr_assert_eq(tn_next_cleared(self), *phantom);
        cr_assert(!tn_ephemeron_key(self, *ephemeron) && death_count() == 1);
    }
}

Test(finalizers, weak_references_held_by_a_revived_object_are_updated_or_cleared)
{
    for (tn_collection kind = TN_COLLECT_YOUNG; kind <= TN_COLLECT_FULL; kind++) {
        open_heap(MOVING_FIXED_HEAP);
        void **living = keep(new_node(1));
        void **holder = keep(finalizable(new_refs(4)));
        void *weak = tn_weak_new(self, *living, TN_WEAK);
        set_element(*holder, 0, weak);
        weak = tn_weak_new(self, new_mortal(2), TN_WEAK);
        set_element(*holder, 1, weak);
        weak = tn_ephemeron_new(self, *living, new_list(4));
        set_element(*holder, 2, weak);
        weak = tn_weak_new(self, *holder, TN_WEAK);
        set_element(*holder, 3, weak);
        *holder = NULL;
        tn_collect(self, kind);
        void **at = as_refs(tn_next_finalizable(self))->at;
        cr_assert_eq(tn_weak_get(self, at[0]), *living);
        cr_assert(!tn_weak_get(self, at[1]) && death_count() == 1);
        assert_list(tn_ephemeron_value(self, at[2]), 4);
        cr_assert_null(tn_weak_get(self, at[3])); /* No path leads weakly to what is finalized. */
    }
}

Test(finalizers, copy_space_may_run_out_while_objects_are_revived)
{
    enum { OWNERS = 2000, LENGTH = 80 }; /* 5 MiB, where old has room for 2 */
    static uint32_t hashes[OWNERS];
    open_heap("-Xms20m -Xmx20m -Xmn10m -XX:PretenureSizeThreshold=4m -XX:+VerifyAfterGC");
    new_bytes(8 * MIB);
    for (size_t i = 0; i < OWNERS; i++) {
        void *list = new_list(LENGTH), *owner = finalizable(new_node(i));
        as_node(owner)->next = list;
        hashes[i] = tn_identity_hash(self, owner);
    }
    cr_assert_eq(collection_count(), 0);
    collect_young();
    cr_assert(event_of(0)->promotion_failed);
    size_t count = 0;
    for (void *owner; (owner = tn_next_finalizable(self)); count++) {
        cr_assert_eq(tn_identity_hash(self, owner), hashes[id_of(owner)]);
        assert_list(as_node(owner)->next, LENGTH);
    }
    cr_assert_eq(count, OWNERS);
}
