/* What a safepoint does with threads that are idle, numerous, or inside a long call. */
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "support/fixture.h"
#include "support/mutators.h"
#include "support/process.h"
#include "support/sealing.h"

SUITE(safepoints);

static sem_t ready, proceed;
static atomic_bool finished;

static void open_shared_heap(const char *flags, bool scan_stacks)
{
    sem_init(&ready, 0, 0);
    sem_init(&proceed, 0, 0);
    finished = false;
    open_heap_with((tn_config){.flags = flags, .scan_stacks = scan_stacks});
}

static void **_Atomic result_slot;

static void wait_for_result(size_t scan_stacks)
{
    void *result = nullptr;
    if (!scan_stacks)
        tn_root_push(self, &result);
    result_slot = &result;
    sem_post(&ready);
    await(&proceed);
    assert_list(result, 10);
    result_slot = nullptr;
}

static void store_result(size_t)
{
    *result_slot = new_list(10);
}

Test(safepoints, another_thread_may_store_to_the_root_of_a_long_blocked_one)
{
    for (size_t scan_stacks = 0; scan_stacks < 2; scan_stacks++) {
        open_shared_heap(MOVING_HEAP, scan_stacks);
        pthread_t waiter = start_mutator(wait_for_result, scan_stacks);
        await(&ready);
        for (size_t i = 0; i < 5; i++)
            collect_young();
        run_mutators(1, store_result);
        collect_young();
        make_garbage(MIB);
        sem_post(&proceed);
        join_thread(waiter);
    }
}

static atomic_size_t finished_count;

static void alternate_work_and_blocking(size_t index)
{
    void **list = keep(new_list(index));
    for (size_t round = 0; round < 20; round++) {
        assert_list(new_list(50), 50);
        tn_block_begin(self);
        sched_yield();
        tn_block_end(self);
    }
    assert_list(*list, index);
    finished_count++;
}

Test(safepoints, a_thread_that_collects_in_a_loop_starves_none_of_many)
{
    pthread_t threads[48];
    open_shared_heap("-Xmx16m -XX:ParallelGCThreads=1", false);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = start_mutator(alternate_work_and_blocking, i);
    while (finished_count < COUNT_OF(threads))
        collect_young();
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        join_thread(threads[i]);
    assert_heap_is_sound();
}

static void collect_once(size_t)
{
    collect_full();
    sem_post(&proceed);
}

Test(safepoints, a_poll_is_pending_while_another_thread_waits_to_collect)
{
    open_shared_heap("-Xmx16m", false);
    cr_assert_not(tn_poll_is_pending(self));
    pthread_t collector = start_mutator(collect_once, 0);
    wait_until_poll_is_pending();
    cr_assert(collection_count() == 0 && tn_poll(self) && collection_count() == 1);
    cr_assert_not(tn_poll_is_pending(self));
    join_thread(collector);
}

static void *reenter_and_wait(void *)
{
    tn_block_end(self);
    void *local = new_list(10);
    tn_root_push(self, &local);
    collect_young();
    assert_list(local, 10);
    tn_root_pop(self, 1);
    cr_assert(tn_block_begin(self));
    pthread_t collector = start_mutator(collect_once, 0);
    sem_wait(&proceed);
    pthread_join(collector, nullptr);
    return nullptr;
}

Test(safepoints, a_blocking_call_may_reenter_the_heap_and_block_again)
{
    for (size_t scan_stacks = 0; scan_stacks < 2; scan_stacks++) {
        open_shared_heap(MOVING_HEAP, scan_stacks);
        void *outer = new_mortal(5);
        if (!scan_stacks)
            tn_root_push(self, &outer);
        tn_blocking(self, reenter_and_wait, nullptr);
        cr_assert(collection_count() == 2 && death_count() == 0 && id_of(outer) == 5);
        cr_assert_eq(tn_block_begin(self), !scan_stacks);
        tn_block_end(self);
    }
}

static void collect_until_finished(size_t)
{
    sem_post(&ready);
    while (!finished)
        collect_young();
}

/* At each sealed page, the copy waits until the collector has requested another pause. */
Test(safepoints, others_collect_while_one_thread_clones_a_huge_array)
{
    constexpr size_t LENGTH = 2 * MIB;
    constexpr size_t STRIDE = 4096;
    constexpr size_t MIN_COLLECTIONS = 10;
    open_shared_heap("-Xms256m -Xmx256m -Xmn128m", false);
    void **original = keep(new_refs(LENGTH));
    for (size_t i = 0; i < LENGTH; i += STRIDE)
        put_node(original, i, i);
    collect_full(); /* Young collections then do not read `original`. */
    for (size_t i = 1; i <= MIN_COLLECTIONS; i++)
        seal((char *)as_refs(*original) + i * MIB, 2 * (size_t)getpagesize());
    unseal_on_access(wait_until_poll_is_pending);
    pthread_t collector = start_mutator(collect_until_finished, 0);
    await(&ready);
    /* The destination is fresh memory, so its allocation has no zeroing to block for. */
    uint64_t before = collection_count();
    void **clone = keep(tn_clone(self, *original));
    uint64_t collections = collection_count() - before;
    finished = true;
    join_thread(collector);
    cr_assert_eq(count_nodes(*clone), LENGTH / STRIDE);
    assert_heap_is_sound();
    cr_assert_geq(collections, MIN_COLLECTIONS);
}
