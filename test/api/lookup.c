/* tn_find_object(). */
#include <stdatomic.h>

#include "support/clock.h"
#include "support/fixture.h"
#include "support/mutators.h"

SUITE(lookup);

static void assert_found(void *reference)
{
    const char *bytes = tn_deref(reference);
    size_t size = inspect(reference).size - TN_HEADER_SIZE;
    if (tn_find_object(self, bytes) != reference ||
        tn_find_object(self, bytes + size - 1) != reference || tn_find_object(self, bytes - 1) ||
        tn_find_object(self, bytes + size))
        cr_assert_fail("the lookup of %p, of %zu bytes, is wrong", (void *)bytes, size);
}

static void assert_all_found(void *array)
{
    for (size_t i = 0; i < as_refs(array)->length; i++)
        assert_found(as_refs(array)->at[i]);
}

static void **keep_byte_arrays(size_t count)
{
    void **root = keep(new_refs(count));
    for (size_t i = 0; i < count; i++) {
        new_node(0);
        void *array = new_bytes(i % 50 ? i % 200 : 9000 + i);
        set_element(*root, i, array);
    }
    return root;
}

Test(lookup, finds_objects_in_every_space)
{
    for (size_t i = 0; i < POLICIES + 1; i++) {
        open_heap_with((tn_config){.flags = i < POLICIES ? policies[i] : "-Xmx32m",
                                   .scan_stacks = i == POLICIES});
        void **root = keep_byte_arrays(500);
        uint64_t collections = collection_count();
        assert_all_found(*root);
        cr_assert_eq(collection_count(), collections);
        collect_young();
        assert_all_found(*root);
        collect_full();
        assert_all_found(*root);
        assert_all_found(*keep_byte_arrays(500));
        assert_heap_is_sound();
    }
}

/* In handle mode, the index then has entries for moved objects and for freed and reused handles. */
Test(lookup, stays_exact_while_objects_move_and_die)
{
    constexpr size_t SLOT_COUNT = 3000;
    open_heap("-Xmx32m -XX:-UseAdaptiveSizePolicy -XX:MaxTenuringThreshold=1");
    void **root = keep_byte_arrays(SLOT_COUNT);
    for (size_t round = 1; round <= 9; round++) {
        for (size_t i = 0; i < SLOT_COUNT; i += round) {
            void *array = new_bytes(round * 8);
            set_element(*root, i, array);
        }
        tn_collect(self, round % 3 ? TN_COLLECT_YOUNG : TN_COLLECT_FULL);
        assert_all_found(*root);
    }
}

Test(lookup, finds_nothing_outside_objects)
{
    open_heap("-Xmx8m");
    int local = 0;
    cr_assert_null(tn_find_object(self, nullptr));
    cr_assert_null(tn_find_object(self, &local));
    const char *dead[] = {tn_deref(new_bytes(20000)), tn_deref(new_node(0))};
    for (size_t offset = sizeof(node); offset < 64 * MIB; offset += offset / 8)
        if (tn_find_object(self, dead[1] + offset))
            cr_assert_lt((uintptr_t)(dead[1] + offset - dead[0]), 20008);
    collect_full();
    cr_assert_null(tn_find_object(self, dead[0]));
    cr_assert_null(tn_find_object(self, dead[1]));
}

Test(lookup, works_in_each_phase_of_a_cycle)
{
    open_heap_with((tn_config){.flags = "-Xmx64m", .concurrent_marking = true});
    void **root = keep_byte_arrays(20);
    void **list = keep(new_list(100000));
    collect_full();
    uint64_t earlier_cycle_count = heap_stats().cycles; /* A slow machine runs periodic ones. */
    const void *dead = tn_deref(*list);
    *list = as_node(*list)->next;
    tn_request_collection(self, TN_COLLECT_CYCLE);
    while (heap_stats().cycles == earlier_cycle_count && tn_collect_step(self, 200000))
        assert_all_found(*root);
    cr_assert_eq(heap_stats().cycles, earlier_cycle_count + 1);
    cr_assert_null(tn_find_object(self, dead));
}

enum { THREAD_COUNT = 3 };
static void **latest_arrays;
static atomic_size_t lookup_count;

static void allocate_and_look_up(size_t index)
{
    for (size_t i = 0; lookup_count < 1500; i++) {
        void *array = new_bytes(i % 300);
        tn_store_volatile(self, *latest_arrays, &as_refs(*latest_arrays)->at[index], array);
        void *other = tn_load_volatile(&as_refs(*latest_arrays)->at[(index + 1) % THREAD_COUNT]);
        if (other && i % 64 == 0) {
            if (tn_find_object(self, &as_bytes(other)->length) != other)
                cr_assert_fail("another thread's %p was not found", other);
            lookup_count++;
        }
    }
}

Test(lookup, finds_objects_in_the_tlabs_of_running_threads)
{
    open_heap("-Xmx16m -Xmn1m");
    latest_arrays = keep(new_refs(THREAD_COUNT));
    run_mutators(THREAD_COUNT, allocate_and_look_up);
    assert_heap_is_sound();
}

/* Eden fills such regions from a bitmap, so their free ranges still hold the dead objects. */
Test(lookup, skips_dead_objects_in_regions_that_eden_has_begun_to_fill)
{
    constexpr size_t NODE_COUNT = 60000;
    constexpr size_t PERIOD = 10;
    static const char *addresses[NODE_COUNT];
    use_virtual_clock();
    open_heap("-Xms32m -Xmx32m");
    void **root = keep_nodes(NODE_COUNT);
    collect_full();
    for (size_t i = 0; i < NODE_COUNT; i++) {
        addresses[i] = tn_deref(as_refs(*root)->at[i]);
        if (i % PERIOD != 0)
            set_element(*root, i, nullptr);
    }
    tn_collect(self, TN_COLLECT_CYCLE);
    void **arrays = keep(new_refs(2000));
    size_t reused_count = 0;
    for (size_t i = 0; i < 2000; i++) {
        void *array = new_bytes(100);
        set_element(*arrays, i, array);
        const char *bytes = tn_deref(array);
        for (size_t j = 0; j < NODE_COUNT; j += PERIOD)
            reused_count += bytes > addresses[j] && bytes < addresses[j] + 256;
        for (size_t j = i % 97; j < NODE_COUNT; j += 97) {
            void *found = tn_find_object(self, addresses[j]);
            if (found && tn_class_of(self, found) == node_class && found != as_refs(*root)->at[j])
                cr_assert_fail("the dead node %zu was found", j);
        }
    }
    cr_assert_gt(reused_count, 0, "Eden used no chunk between the nodes");
    assert_all_found(*arrays);
    assert_heap_is_sound();
}
