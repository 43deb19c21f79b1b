/* References from old objects to young ones. */
#include "support/fixture.h"
#include "support/process.h"
#include "support/sealing.h"

SUITE(barrier);

static void store_plainly_and_touch(void *owner, void *target)
{
    as_node(owner)->next = target;
    tn_touch(self, owner);
}

static void store_volatile(void *owner, void *target)
{
    tn_store_volatile(self, owner, &as_node(owner)->next, target);
}

static void swap_in(void *owner, void *target)
{
    void *expected = tn_load_volatile(&as_node(owner)->next);
    cr_assert(tn_compare_and_swap(self, owner, &as_node(owner)->next, &expected, target));
}

Test(barrier, every_kind_of_store_keeps_a_young_object_for_as_long_as_it_is_young)
{
    void (*const stores[])(void *, void *) = {set_next, store_plainly_and_touch, store_volatile,
                                              swap_in};
    open_heap("-Xmx16m -Xmn4m -XX:MaxTenuringThreshold=4");
    void **owner = keep(new_node(0));
    make_old(owner);
    for (size_t s = 0; s < COUNT_OF(stores); s++) {
        void *young = new_mortal(s);
        stores[s](*owner, young);
        for (size_t age = 1; age <= 6; age++) {
            collect_young();
            cr_assert_eq(death_count(), 0);
            cr_assert_eq(id_of(as_node(*owner)->next), s);
            cr_assert_eq(is_old(as_node(*owner)->next), age > 4);
        }
    }
}

Test(barrier, a_failed_swap_reports_what_it_found)
{
    open_heap("-Xmx8m");
    void *list = new_list(2), *expected = NULL;
    cr_assert_not(tn_compare_and_swap(self, list, &as_node(list)->next, &expected, list));
    cr_assert_eq(id_of(expected), 0);
    assert_list(list, 2);
}

Test(barrier, a_remembered_slot_is_read_afresh)
{
    open_heap("-Xmx16m -Xmn4m");
    void **owner = keep(new_node(0));
    make_old(owner);
    void *young = new_mortal(1);
    set_next(*owner, young);
    set_next(*owner, NULL);
    collect_young();
    cr_assert_eq(death_count(), 1);
    cr_assert_null(as_node(*owner)->next);
}

Test(barrier, promotion_remembers_the_slots_of_the_promoted)
{
    open_heap("-Xmx16m -Xmn4m -XX:MaxTenuringThreshold=2");
    void **elder = keep(new_node(0));
    collect_young();
    collect_young();
    void *young = new_node(1);
    set_next(*elder, young);
    collect_young();
    cr_assert(is_old(*elder) && !is_old(as_node(*elder)->next));
    collect_young();
    cr_assert_eq(id_of(as_node(*elder)->next), 1);
    assert_heap_is_sound();
}

Test(barrier, an_object_born_old_may_be_filled_plainly)
{
    open_heap("-Xmx32m -Xmn4m -XX:PretenureSizeThreshold=1k -XX:-UseTLAB");
    const size_t lengths[] = {1, 200, 2000, MIB};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        void **young = keep(new_mortal(i));
        size_t length = lengths[i];
        void **array =
            keep(length == 1 ? tn_new_fixed(self, refs_class, length) : new_refs(length));
        cr_assert(is_old(*array));
        as_refs(*array)->at[length - 1] = *young;
        *young = NULL;
        collect_young();
        collect_young();
        cr_assert_eq(death_count(), 0);
        cr_assert_eq(id_of(as_refs(*array)->at[length - 1]), i);
    }
}

Test(barrier, neighbouring_large_objects_may_differ_in_generation)
{
    enum { PAIRS = 40, LENGTH = 1100 };
    open_heap("-Xmx32m -Xmn8m");
    void **elders = keep(new_refs(2 * PAIRS));
    for (size_t i = 0; i < 2 * PAIRS; i++) {
        void *large = new_refs(LENGTH);
        set_element(*elders, i, large);
    }
    for (size_t i = 1; i < 2 * PAIRS; i += 2)
        set_element(*elders, i, NULL);
    collect_full();
    make_old(&as_refs(*elders)->at[0]);

    for (size_t i = 0; i < 2 * PAIRS; i += 2) { /* These fill the holes between the elders. */
        void *young = new_refs(LENGTH);
        set_element(as_refs(*elders)->at[i], LENGTH - 1, young);
    }
    assert_heap_is_sound();
    collect_young();
    for (size_t i = 0; i < 2 * PAIRS; i += 2) {
        tn_object_info young = inspect(as_refs(as_refs(*elders)->at[i])->at[LENGTH - 1]);
        cr_assert(young.length == LENGTH && young.age == 1);
    }
    assert_heap_is_sound();
}

Test(barrier, nothing_is_lost_when_the_remembered_set_overflows)
{
    enum { OWNERS = 20000 };
    open_heap("-Xmx32m -Xmn8m -XX:RememberedSetSize=1 -XX:+VerifyBeforeGC");
    void **owners = keep_nodes(OWNERS);
    void **wide = keep(new_refs(OWNERS));
    make_old(owners);
    make_old(wide);
    for (size_t i = 0; i < OWNERS; i++) {
        void *young = new_node(i);
        set_next(as_refs(*owners)->at[i], young);
        put_node(wide, i, i);
    }
    for (size_t round = 0; round < 3; round++) {
        collect_young();
        cr_assert_eq(count_nodes(*wide), OWNERS);
        for (size_t i = 0; i < OWNERS; i++)
            cr_assert_eq(id_of(as_node(as_refs(*owners)->at[i])->next), i);
    }
}

Test(barrier, repeated_stores_neither_collect_nor_use_more_memory)
{
    open_heap("-Xmx16m -Xmn4m");
    void **owner = keep(new_refs(64));
    make_old(owner);
    void *young = new_node(5);
    uint64_t collections = collection_count();
    size_t resident = resident_bytes();
    for (size_t i = 0; i < 4000000; i++)
        set_element(*owner, i % 63, i % 2 ? young : NULL);
    set_element(*owner, 5, young);
    cr_assert_eq(collection_count(), collections);
    cr_assert(is_sanitized() || resident_bytes() < resident + 2 * MIB);
    collect_young();
    cr_assert_eq(id_of(as_refs(*owner)->at[5]), 5);
}

Test(barrier, a_young_collection_reads_only_the_stored_parts_of_a_huge_array)
{
    const size_t length = 4 * MIB, margin = 32 * KIB;
    for (size_t p = 0; p < POLICIES; p++) {
        open_heap("-Xms128m -Xmx128m -XX:MaxGCPauseMillis=0 %s", policies[p]);
        void **array = keep(new_refs(length));
        make_old(array);
        collect_young();
        void **middle = as_refs(*array)->at + margin;
        seal(middle, (length - 2 * margin) * sizeof *middle);
        for (size_t round = 0; round < 20; round++) {
            put_node(array, round, round);
            put_node(array, length - 1 - round, length - 1 - round);
            collect_young();
        }
        unseal(middle, (length - 2 * margin) * sizeof *middle);
        cr_assert_eq(count_nodes(*array), 40);
    }
}

Test(barrier, storing_a_pointer_from_outside_the_heap_is_harmless)
{
    static node outside = {.id = 3};
    void *const pointers[] = {&outside, (char *)&outside + 1, (void *)1, (void *)UINTPTR_MAX};
    open_heap("-Xmx16m -XX:+VerifyBeforeGC -XX:+VerifyAfterGC");
    void **owner = keep(new_node(0));
    for (size_t i = 0; i < 2 * COUNT_OF(pointers); i++) {
        void *pointer = pointers[i % COUNT_OF(pointers)];
        set_next(*owner, pointer);
        void **root = keep(pointer);
        collect_young();
        collect_full();
        cr_assert(as_node(*owner)->next == pointer && *root == pointer);
    }
    cr_assert_eq(outside.id, 3);
}

/* In handle mode the barrier goes by the label of a handle's page, which changes with its use. */
Test(barrier, a_young_handle_is_noticed_on_a_page_that_held_only_old_ones)
{
    enum { NODES = 8000 };
    open_heap("-Xmx32m -Xmn8m -XX:MaxTenuringThreshold=2 -XX:+VerifyBeforeGC -XX:+VerifyAfterGC");
    void **nodes = keep_nodes(NODES), **copies = keep(new_refs(NODES));
    for (size_t i = 0; i < NODES; i += 2)
        set_element(*nodes, i, NULL);
    collect_full();
    for (size_t i = 0; i < NODES; i += 2)
        put_node(nodes, i, i);
    collect_young();
    for (size_t i = 0; i < NODES; i++) { /* The survivors' pages must have stayed young. */
        set_element(*copies, i, as_refs(*nodes)->at[i]);
        tn_store(self, *nodes, &as_refs(*nodes)->at[i], NULL);
    }
    collect_young();
    cr_assert(count_nodes(*copies) == NODES && count_nodes(*nodes) == 0);
}
