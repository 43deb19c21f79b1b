/* Allocating without collecting: tn_try_new and collect_only_at_polls. */
#include "support/fixture.h"
#include "support/mutators.h"

SUITE(polls);

static void open_polled_heap(const char *flags)
{
    open_heap_with((tn_config){.flags = flags, .collect_only_at_polls = true});
}

Test(polls, a_poll_with_nothing_to_do_does_not_collect)
{
    open_polled_heap("-Xmx16m");
    new_node(0);
    cr_assert(tn_poll(self));
    cr_assert_eq(collection_count(), 0);
}

Test(polls, allocation_spills_past_eden_and_the_next_poll_collects)
{
    static const char *const flags[] = {"-Xmx64m", "-Xmx64m -Xmn1m",
                                        "-Xmx64m -XX:+StressGC -XX:StressInterval=10"};
    const size_t length = 24 * MIB / 40;
    for (size_t f = 0; f < COUNT_OF(flags); f++) {
        open_polled_heap(flags[f]);
        void *first = new_node(0), *head = first;
        for (size_t id = 1; id < length; id++) { /* no roots, and plain stores both ways */
            void *fresh = new_node(id);
            as_node(fresh)->next = head;
            as_node(head)->other = fresh;
            head = fresh;
        }
        as_node(first)->other = new_refs(100 * KIB);
        cr_assert_eq(collection_count(), 0);
        void **root = keep(head);
        cr_assert(tn_poll(self));
        cr_assert_gt(collection_count(), 0);
        assert_list(*root, length);
        assert_heap_is_sound();
    }
}

Test(polls, no_other_allocating_call_collects)
{
    open_polled_heap("-Xmx32m -XX:+StressGC -XX:StressInterval=1 -XX:MetaspaceSize=16k");
    void *target = new_node(1);
    tn_external_bytes(self, (ptrdiff_t)GIB);
    for (size_t i = 0; i < 500; i++) {
        cr_assert(tn_clone(self, target) && tn_new_fixed(self, node_class, 0));
        cr_assert(tn_weak_new(self, target, TN_WEAK) && tn_ephemeron_new(self, target, target));
        define_array_class("another", TN_I8);
    }
    cr_assert_eq(collection_count(), 0);
    cr_assert(tn_poll(self));
    cr_assert_gt(collection_count(), 0);
}

static void *try_new_bytes(size_t length)
{
    return tn_try_new(self, bytes_class, length);
}

static void *new_bytes_or_null(size_t length)
{
    return tn_new_array(self, bytes_class, length);
}

/* `allocate` must never collect. */
static void check_needs_poll(void *(*allocate)(size_t), size_t length)
{
    for (size_t round = 0; round < 3; round++) {
        uint64_t collections = collection_count();
        while (allocate(length))
            continue;
        assert_error(TN_NEEDS_POLL, "");
        cr_assert_eq(collection_count(), collections);
        cr_assert(tn_poll(self));
        cr_assert_not_null(allocate(length), "%zu bytes: %s", length, tn_last_error(self)->message);
    }
}

Test(polls, after_needs_poll_the_next_poll_makes_room)
{
    const size_t lengths[] = {100, 100 * KIB, 9 * MIB};
    for (size_t i = 0; i < POLICIES * COUNT_OF(lengths); i++) {
        open_heap("-Xms4m -Xmx16m %s", policies[i % POLICIES]);
        check_needs_poll(try_new_bytes, lengths[i / POLICIES]);
        open_polled_heap(i % POLICIES ? "-Xms4m -Xmx16m -Xmn2m" : "-Xms4m -Xmx16m");
        check_needs_poll(new_bytes_or_null, lengths[i / POLICIES]);
    }
}

Test(polls, a_poll_says_when_there_is_no_room_to_make)
{
    open_polled_heap("-Xmx8m");
    void **chain = keep(NULL);
    size_t count = 0, polls = 0;
    do {
        count += fill_heap(chain, 126);
        cr_assert_lt(++polls, 20);
    } while (tn_poll(self));
    assert_error(TN_OUT_OF_MEMORY, "Java heap space");
    cr_assert_gt(count * KIB, 8 * MIB / 100 * 85);
    cr_assert(tn_poll(self));

    *chain = NULL;
    fill_heap(chain, 126);
    *chain = NULL;
    cr_assert(tn_poll(self));
    new_bytes(4 * MIB);
}

static void allocate_between_polls(size_t index)
{
    void **list = keep(NULL);
    for (size_t round = 0; round < 300; round++) {
        void *unrooted = new_node(index);
        *list = new_list(500);
        cr_assert_eq(id_of(unrooted), index);
        cr_assert(tn_poll(self));
        assert_list(*list, 500);
    }
}

Test(polls, another_threads_collection_waits_for_a_poll_not_an_allocation)
{
    open_polled_heap("-Xmx64m -Xmn256k");
    run_mutators(4, allocate_between_polls);
    cr_assert_gt(collection_count(), 10);
}
