/* What a pause visits: global roots in use, and threads that have run. */
#include "runtime/heap.h"

#include <criterion/criterion.h>

TestSuite(threads, .timeout = 120);

typedef struct {
    tn_visitor visitor;
    size_t count;
} slot_counter;

static void count_slot(tn_visitor *visitor, slot_id)
{
    CONTAINER_OF(visitor, slot_counter, visitor)->count++;
}

static size_t count_visited(const global_pool *pool)
{
    slot_counter counter = {{.visit = count_slot}, 0};
    globals_visit(pool, &counter.visitor, false);
    return counter.count;
}

Test(threads, freed_globals_are_not_visited_and_their_chunks_are_freed)
{
    static uint64_t *slots[100'000];
    constexpr size_t STRIDE = 20'000;
    global_pool pool = {};
    globals_init(&pool);
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        slots[i] = globals_allocate(&pool, i);
    cr_assert_eq(count_visited(&pool), COUNT_OF(slots));
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        cr_assert(i % STRIDE == 0 || globals_release(&pool, slots[i]));
    cr_assert_eq(count_visited(&pool), COUNT_OF(slots) / STRIDE);
    cr_assert_eq(pool.index.count, COUNT_OF(slots) / STRIDE);
    for (size_t i = 0; i < COUNT_OF(slots); i += STRIDE)
        cr_assert_eq(*slots[i], i);

    uint64_t local = 0;
    cr_assert(!globals_release(&pool, slots[1]) && !globals_release(&pool, &local));
    for (size_t i = 0; i < 1000; i++)
        globals_allocate(&pool, 0);
    cr_assert_eq(pool.index.count, COUNT_OF(slots) / STRIDE);
    globals_free(&pool);
}

static size_t count_threads(const thread_list *list)
{
    size_t count = 0;
    FOR_EACH_THREAD (thread, list)
        count++;
    return count;
}

Test(threads, a_pause_skips_a_blocked_thread_until_it_runs_again)
{
    tn_heap *heap = tn_heap_create(&(tn_config){.flags = "-Xmx16m"}, nullptr);
    tn_thread *others[100];
    void *root = nullptr;
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        others[i] = tn_attach(heap);
        if (i < 10)
            tn_root_push(others[i], &root);
        cr_assert(tn_thread_unbind(others[i]));
    }
    tn_thread *thread = tn_attach(heap);
    tn_collect(thread, TN_COLLECT_YOUNG);
    cr_assert_eq(count_threads(&heap->world.active), 1);
    cr_assert_eq(count_threads(&heap->world.idle_with_roots), 10);
    cr_assert(tn_thread_unbind(thread) && tn_thread_bind(others[0]));
    cr_assert(count_threads(&heap->world.active) == 2 && !tn_poll_is_pending(others[0]));

    world_request_polls(&heap->world);
    cr_assert(tn_poll_is_pending(others[0]));
    cr_assert(tn_thread_unbind(others[0]) && tn_thread_bind(others[50]));
    cr_assert(tn_poll_is_pending(others[50]));
    tn_heap_destroy(heap);
}
