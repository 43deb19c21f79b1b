/* Old slots that refer to young objects at one collection after another. */
#include "support/fixture.h"
#include "support/process.h"

SUITE(hot_slots);

static void replace_all(void *const *array, size_t rounds)
{
    while (rounds-- > 0) {
        for (size_t i = 0; i < as_refs(*array)->length; i++)
            put_node(array, i, i);
        collect_young();
    }
}

Test(hot_slots, a_slot_that_is_stored_to_before_every_collection_is_remembered_once)
{
    const size_t length = 8000;
    open_heap("-Xmx1g -Xms16m -Xmn8m -XX:-UseTransparentHugePages -XX:ParallelGCThreads=1");
    void **array = keep(new_refs(length));
    make_old(array);
    replace_all(array, 4);
    size_t resident = resident_bytes();
    replace_all(array, 50);
    cr_assert(is_sanitized() || resident_bytes() < resident + 2 * MIB);
    assert_heap_is_sound();
    cr_assert_eq(count_nodes(*array), length);
}

Test(hot_slots, entries_that_a_collection_must_keep_do_not_bring_on_the_next)
{
    const size_t length = 50000;
    open_heap("-Xmx32m -Xmn8m");
    void **array = keep(new_refs(length));
    make_old(array);
    void *young = new_node(7);
    for (size_t i = 0; i < length; i++)
        set_element(*array, i, young);
    collect_young();
    uint64_t collections = collection_count();
    make_garbage(2 * MIB);
    cr_assert_eq(collection_count(), collections);
    assert_heap_is_sound();
}
