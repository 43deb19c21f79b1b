/* Running out of memory, and coming back from it. */
#include <stdatomic.h>
#include <stdio.h>

#include "support/fixture.h"
#include "support/mutators.h"
#include "support/process.h"
#include "support/random.h"

SUITE(exhaustion);

static size_t chain_length(void *link)
{
    size_t length = 0;
    for (; link; link = as_refs(link)->at[0])
        length++;
    return length;
}

Test(exhaustion, objects_of_any_one_size_fill_85_percent_of_the_heap)
{
    const size_t sizes[] = {24,   48,   520,   3000,  4104,  6560,  7288,   8192,
                            8200, 9224, 12296, 16392, 33000, 65544, 200000, MIB + 8};
    const size_t heap_size = 16 * MIB, cell = USES_HANDLES ? sizeof(void *) : 0;
    for (size_t p = 0; p < POLICIES; p++)
        for (size_t s = 0; s < COUNT_OF(sizes); s += is_thread_sanitized() ? 5 : 1) {
            open_heap("-Xmx%zu %s", heap_size, policies[p]);
            size_t filled = fill_heap(keep(NULL), (sizes[s] - 16) / 8) * (sizes[s] + cell);
            cr_expect(filled >= heap_size / 100 * 85 && filled <= heap_size,
                      "%s: objects of %zu bytes fill %zu%%", policies[p], sizes[s],
                      filled * 100 / heap_size);
        }
}

/* Random replacement leaves a live object in every region that small objects have ever used. */
Test(exhaustion, small_objects_that_cannot_move_leave_memory_for_large_ones)
{
    enum { LIVE_BYTES = 4 * MIB, LARGE_LENGTH = 20 * KIB, LIVE_LARGE_COUNT = 20 };
    const size_t lengths[] = {200, 2048};
    for (size_t i = 0; i < COUNT_OF(lengths) * POLICIES; i++) {
        size_t length = lengths[i / POLICIES];
        size_t count = LIVE_BYTES / length * (length - 16) / (length + 32);
        char flags[80];
        snprintf(flags, sizeof flags, "-Xmx8m %s", policies[i % POLICIES]);
        open_heap_with((tn_config){.flags = flags, .scan_stacks = true});
        void **table = keep(new_refs(count));
        random_source source = {i};
        for (size_t step = 0; step < 10 * count; step++) {
            size_t requested = one_in(&source, count / LIVE_LARGE_COUNT) ? LARGE_LENGTH : length;
            void *array = tn_new_array(self, bytes_class, requested);
            cr_assert_not_null(array, "%s: %zu bytes among objects of %zu", flags, requested,
                               length);
            set_element(*table, random_below(&source, count), array);
        }
        size_t filled = fill_heap(keep(NULL), 6) * (64 + (USES_HANDLES ? sizeof(void *) : 0));
        if (i % POLICIES == 0) /* The fixed policy withholds part of young. */
            cr_assert_gt(filled, 3 * MIB, "%s: the reserve is withheld from small objects", flags);
    }
}

Test(exhaustion, failure_is_prompt_loses_nothing_and_passes)
{
    const size_t lengths[] = {6, 5000};
    for (size_t i = 0; i < 2 * POLICIES; i++) {
        open_heap("-Xms8m -Xmx8m %s", policies[i % POLICIES]);
        size_t length = lengths[i / POLICIES];
        void **chain = keep(NULL);
        size_t count = fill_heap(chain, length);
        assert_error(TN_OUT_OF_MEMORY, "Java heap space");
        cr_assert_leq(heap_stats().full_collections, 12, "case %zu: %zu", i,
                      (size_t)heap_stats().full_collections);
        cr_assert_eq(last_event()->cause, TN_CAUSE_LAST_RESORT);

        uint64_t collections = collection_count();
        count += fill_heap(chain, length);
        cr_assert_leq(collection_count() - collections, 4);
        collect_young();
        collect_full();
        cr_assert_eq(chain_length(*chain), count);
        assert_heap_is_sound();

        *chain = NULL;
        cr_assert_geq(fill_heap(chain, length), count / 100 * 98);
    }
}

Test(exhaustion, a_request_larger_than_the_heap_fails_and_changes_nothing)
{
    open_heap("-Xmx8m");
    void **list = keep(new_list(1000));
    cr_assert_null(tn_new_array(self, bytes_class, 9 * MIB));
    assert_error(TN_OUT_OF_MEMORY, "");
    cr_assert_null(tn_new_fixed(self, bytes_class, 9 * MIB));
    cr_assert_null(tn_new(self, define_class((tn_layout){.name = "vast", .size = 9 * MIB})));
    assert_error(TN_OUT_OF_MEMORY, "Java heap space");
    assert_list(*list, 1000);
    new_bytes(5 * MIB);
}

Test(exhaustion, room_scattered_through_a_full_heap_is_gathered)
{
    for (size_t p = 0; p < POLICIES; p++) {
        open_heap("-Xmx16m %s", policies[p]);
        void **chain = keep(NULL);
        size_t count = fill_heap(chain, 14), kept = 0, freed = 0;
        for (void *link = *chain; link; link = as_refs(link)->at[0]) {
            void *next = as_refs(link)->at[0];
            if (++kept % 19 == 0 && next) { /* so few that every region still looks dense */
                set_element(link, 0, as_refs(next)->at[0]);
                freed++;
            }
        }
        cr_assert_geq(fill_heap(chain, 14), freed / 10 * 8);
        cr_assert_gt(chain_length(*chain), count - freed);
    }
}

Test(exhaustion, a_nearly_full_heap_keeps_running)
{
    for (size_t p = 0; p < POLICIES; p++) {
        open_heap("-Xmx16m %s", policies[p]);
        void **chain = keep(NULL);
        for (size_t drop = fill_heap(chain, 100) / 10; drop > 0; drop--)
            *chain = as_refs(*chain)->at[0];
        size_t length = chain_length(*chain);
        make_garbage(40 * MIB);
        cr_assert_eq(chain_length(*chain), length);
    }
}

Test(exhaustion, weak_objects_stay_valid_at_every_heap_size)
{
    for (size_t mib = 2; mib <= (is_thread_sanitized() ? 4 : 12); mib += 2) {
        open_heap("-Xmx%zum %s", mib, policies[mib / 2 % POLICIES]);
        void **chain = keep(NULL);
        for (void *link; (link = tn_new_array(self, refs_class, 3 + mib));) {
            as_refs(link)->at[0] = *chain;
            *chain = link;
            void *weak = tn_weak_new(self, link, TN_WEAK);
            set_element(*chain, 1, weak);
            void *ephemeron = weak ? tn_ephemeron_new(self, *chain, weak) : NULL;
            set_element(*chain, 2, ephemeron);
            if (!ephemeron)
                break;
        }
        assert_error(TN_OUT_OF_MEMORY, "");
        for (void *link = as_refs(*chain)->at[0]; link; link = as_refs(link)->at[0]) {
            void **at = as_refs(link)->at;
            cr_assert(tn_weak_get(self, at[1]) == link && tn_ephemeron_key(self, at[2]) == link);
            cr_assert_eq(tn_ephemeron_value(self, at[2]), at[1]);
        }
        assert_heap_is_sound();
    }
}

Test(exhaustion, fixed_objects_run_out_like_any_others)
{
    open_heap("-Xmx8m");
    void **list = keep(NULL);
    size_t length = 0;
    for (void *fixed; (fixed = tn_new_fixed(self, node_class, 0)); *list = fixed)
        *as_node(fixed) = (node){.next = *list, .id = length++};
    assert_error(TN_OUT_OF_MEMORY, "Java heap space");
    cr_assert_gt(length * 40, 6 * MIB);
    assert_list(*list, length);
    *list = NULL;
    new_bytes(5 * MIB);
}

static atomic_bool modest_thread_is_done;

static void allocate_greedily_or_modestly(size_t index)
{
    if (index > 0) {
        while (!modest_thread_is_done)
            make_garbage(64 * KIB);
        return;
    }
    for (size_t i = 0; i < 20; i++)
        new_bytes(3 * MIB);
    modest_thread_is_done = true;
}

Test(exhaustion, the_thread_that_waited_for_room_is_served_first)
{
    for (size_t p = 0; p < POLICIES; p++) {
        open_heap("-Xmx16m %s", policies[p]);
        keep(new_bytes(10 * MIB));
        modest_thread_is_done = false;
        run_mutators(5, allocate_greedily_or_modestly);
    }
}

static void run_out_and_recover(size_t index)
{
    (void)index;
    void **chain = keep(NULL);
    for (size_t round = 0; round < 3; round++) {
        size_t count = fill_heap(chain, 30);
        assert_error(TN_OUT_OF_MEMORY, "");
        cr_assert_eq(chain_length(*chain), count);
        *chain = NULL;
    }
}

Test(exhaustion, threads_run_out_together)
{
    open_heap("-Xmx8m");
    run_mutators(4, run_out_and_recover);
    assert_heap_is_sound();
    new_bytes(5 * MIB);
}
