/* Allocation through a tn_cursor, and the other short paths into the TLAB. */
#include "support/fixture.h"
#include "support/mutators.h"

SUITE(cursor);

constexpr size_t LIST_LENGTH = 20000;

static void push_node(void **head, tn_cursor *cursor, size_t id)
{
    void *created = tn_cursor_new(self, cursor, node_class);
    cr_assert(created && !as_node(created)->next && as_node(created)->id == 0);
    *as_node(created) = (node){.next = *head, .id = id};
    *head = created;
}

Test(cursor, allocates_instances_and_arrays_across_collections)
{
    open_heap("-Xmx16m -Xmn256k -XX:+VerifyBeforeGC");
    void **head = keep(nullptr);
    tn_cursor cursor = TN_CURSOR_INIT;
    for (size_t i = 0; i < LIST_LENGTH; i++) {
        size_t length = i % 1000 ? i % 50 : 9000;
        void *array = tn_cursor_new_array(self, &cursor, bytes_class, length);
        cr_assert(tn_class_of(self, array) == bytes_class && as_bytes(array)->length == length);
        push_node(head, &cursor, i);
    }
    tn_cursor_release(self, &cursor);
    cr_assert_gt(collection_count(), 3);
    assert_list(*head, LIST_LENGTH);
}

Test(cursor, does_not_write_the_thread_cursor_until_released)
{
    open_heap("-Xmx16m");
    const tn_thread_abi *abi = (const tn_thread_abi *)self;
    void **head = keep(nullptr);
    tn_cursor cursor = TN_CURSOR_INIT;
    push_node(head, &cursor, 0);
    const char *acquired_at = abi->cursor;
    push_node(head, &cursor, 1);
    cr_assert_eq(abi->cursor, acquired_at);
    tn_cursor_release(self, &cursor);
    tn_cursor_release(self, &cursor);
    cr_assert_eq(abi->cursor, acquired_at + TN_HEADER_SIZE + sizeof(node));
}

static void allocate_with_other_cursor(void)
{
    tn_cursor cursor = TN_CURSOR_INIT;
    for (size_t i = 0; i < 3; i++)
        as_node(tn_cursor_new(self, &cursor, node_class))->id = SIZE_MAX;
    tn_cursor_release(self, &cursor);
}

static void make_other_call(size_t choice)
{
    switch (choice % 8) {
    case 0:
        new_node(SIZE_MAX);
        break;
    case 1:
        tn_try_new(self, bytes_class, 10);
        break;
    case 2:
        new_mortal(SIZE_MAX);
        break;
    case 3:
        allocate_with_other_cursor();
        break;
    case 4:
        tn_block_begin(self);
        tn_block_end(self);
        break;
    case 5:
        tn_request_collection(self, TN_COLLECT_YOUNG);
        cr_assert(tn_poll(self));
        break;
    case 6:
        assert_heap_is_sound();
        break;
    default:
        collect_full();
    }
}

Test(cursor, any_call_may_be_made_without_a_release)
{
    open_heap("-Xmx16m -XX:+VerifyBeforeGC");
    void **head = keep(nullptr);
    tn_cursor cursor = TN_CURSOR_INIT;
    for (size_t i = 0; i < 1000; i++) {
        push_node(head, &cursor, i);
        if (i % 5 == 0)
            make_other_call(i / 5);
    }
    assert_list(*head, 1000);
}

Test(cursor, releasing_a_fresh_cursor_replaces_the_release_of_a_lost_one)
{
    open_heap("-Xmx16m");
    void **head = keep(nullptr);
    tn_cursor outer = TN_CURSOR_INIT;
    for (size_t id = 0; id < 30; id += 3) {
        tn_cursor lost = TN_CURSOR_INIT;
        push_node(head, &outer, id);
        push_node(head, &lost, id + 1);
        push_node(head, &lost, id + 2);
        tn_cursor_release(self, &(tn_cursor)TN_CURSOR_INIT);
    }
    assert_list(*head, 30);
}

Test(cursor, statistics_include_the_objects_of_an_unreleased_cursor)
{
    open_heap("-Xmx16m");
    void **head = keep(nullptr);
    uint64_t before = heap_stats().allocated_bytes;
    tn_cursor cursor = TN_CURSOR_INIT;
    for (size_t i = 0; i < 10; i++)
        push_node(head, &cursor, i);
    cr_assert_eq(heap_stats().allocated_bytes - before, 10 * (TN_HEADER_SIZE + sizeof(node)));
}

Test(cursor, a_requested_collection_runs_at_the_next_allocation)
{
    open_heap("-Xmx16m");
    void **head = keep(nullptr);
    tn_cursor cursor = TN_CURSOR_INIT;
    push_node(head, &cursor, 0);
    tn_request_collection(self, TN_COLLECT_YOUNG);
    push_node(head, &cursor, 1);
    cr_assert_eq(collection_count(), 1);
}

Test(cursor, special_classes_reach_the_slow_path)
{
    open_heap("-Xmx16m");
    tn_cursor cursor = TN_CURSOR_INIT;
    for (size_t i = 0; i < 200; i++)
        cr_assert(tn_cursor_new(self, &cursor, i % 2 ? node_class : mortal_class));
    cr_assert_null(tn_cursor_new(self, &cursor, refs_class));
    assert_error(TN_BAD_ARGUMENT, "is an array class");
    cr_assert_null(tn_cursor_new_array(self, &cursor, refs_class, (size_t)1 << 61));
    assert_error(TN_OUT_OF_MEMORY, "could never fit");
    collect_young();
    cr_assert_eq(death_count(), 100);
}

static void build_list_with_cursor(size_t)
{
    void *head = nullptr;
    TN_ROOT(self, head);
    tn_cursor cursor = TN_CURSOR_INIT;
    for (size_t i = 0; i < LIST_LENGTH; i++) {
        push_node(&head, &cursor, i);
        cr_assert(tn_poll(self));
    }
    assert_list(head, LIST_LENGTH);
}

Test(cursor, threads_stop_and_detach_with_unreleased_cursors)
{
    open_heap("-Xmx16m -Xmn256k -XX:+VerifyBeforeGC");
    pthread_t other = start_mutator(build_list_with_cursor, 0);
    build_list_with_cursor(0);
    join_thread(other);
    assert_heap_is_sound();
}

Test(cursor, every_allocation_call_registers_a_destructor)
{
    open_heap("-Xmx16m -XX:+VerifyBeforeGC");
    void *kept = nullptr;
    for (size_t i = 0; i < 100; i++)
        cr_assert(tn_new(self, mortal_class) && tn_try_new(self, mortal_class, 0) &&
                  tn_new_keeping(self, mortal_class, &kept, &kept));
    collect_young();
    cr_assert_eq(death_count(), 300);
}
