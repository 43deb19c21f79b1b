/* Narrow cases that a collector can get wrong while every broad test passes. */
#include <sys/wait.h>
#include <unistd.h>

#include "support/fixture.h"
#include "support/mutators.h"
#include "support/random.h"

SUITE(corners);

#define BLOCK ((size_t)1 << TN_BLOCK_SHIFT)

enum { BLOCK_SLOTS = BLOCK / sizeof(void *), LENGTH = 4 * BLOCK_SLOTS };

/* An old array of which nothing is remembered. */
static void **keep_quiet_array(void)
{
    void **array = keep(tn_new_fixed(self, refs_class, LENGTH));
    collect_young();
    return array;
}

/* Collects a young object that only these elements hold, clears them, and has them forgotten. */
static void assert_remembered(void *array, size_t start, size_t end)
{
    size_t deaths = death_count();
    collect_young();
    cr_assert_eq(death_count(), deaths);
    for (size_t i = start; i < end; i++) {
        cr_assert_eq(inspect(as_refs(array)->at[i]).age, 1, "%zu in %zu to %zu", i, start, end);
        set_element(array, i, NULL);
    }
    collect_young();
}

static void fill_range(void *array, size_t start, size_t end)
{
    cr_assert(tn_array_fill(self, array, start, end - start, &(void *){new_mortal(0)}));
    assert_remembered(array, start, end);
}

Test(corners, a_filled_range_may_reach_one_element_into_a_block)
{
    open_heap("-Xmx16m -Xmn4m");
    void **array = keep_quiet_array();
    size_t edge = 2 * BLOCK_SLOTS - (uintptr_t)as_refs(*array)->at % BLOCK / sizeof(void *);
    for (size_t count = 1; count <= BLOCK_SLOTS; count *= 2) {
        fill_range(*array, edge + 1 - count, edge + 1);
        fill_range(*array, edge - 1, edge - 1 + count);
    }
}

/* Has each young collection fill a remembered set of one entry, so that no store gets one. */
static void use_up_the_remembered_set(void)
{
    open_heap("-Xmx16m -Xmn4m -XX:RememberedSetSize=1");
    void **owner = keep(tn_new_fixed(self, node_class, 0));
    set_next(*owner, new_node(0));
}

Test(corners, a_slot_that_overflowed_the_remembered_set_is_remembered_again)
{
    use_up_the_remembered_set();
    void **array = keep_quiet_array();
    for (size_t round = 0; round < 3; round++) {
        set_element(*array, 7, new_mortal(0));
        assert_remembered(*array, 7, 8);
    }
}

Test(corners, a_touch_that_overflows_the_remembered_set_covers_the_whole_object)
{
    use_up_the_remembered_set();
    void **array = keep_quiet_array();
    as_refs(*array)->at[LENGTH - 1] = new_mortal(0);
    tn_touch(self, *array);
    assert_remembered(*array, LENGTH - 1, LENGTH);
}

Test(corners, a_destination_region_may_be_short_of_room_by_any_amount)
{
    enum { ARRAYS = 60000 };
    random_source random = {1};
    open_heap("-Xmx16m -XX:+StressGC -XX:StressInterval=1000000000");
    void **arrays = keep(new_refs(ARRAYS));
    for (size_t i = 0; i < ARRAYS; i++) {
        void *array = new_refs(random_below(&random, 4));
        set_element(*arrays, i, array);
    }
    collect_full();
    for (size_t i = 0; i < ARRAYS; i += 7)
        set_element(*arrays, i, NULL);
    collect_full();
    random = (random_source){1};
    for (size_t i = 0; i < ARRAYS; i++) {
        size_t length = random_below(&random, 4);
        if (i % 7 && as_refs(as_refs(*arrays)->at[i])->length != length)
            cr_assert_fail("array %zu has changed", i);
    }
}

Test(corners, a_growing_heap_runs_out_within_a_few_full_collections)
{
    for (size_t i = 0; i < 10 * POLICIES; i++) {
        open_heap("-Xmx%zum %s", 7 + i / POLICIES, policies[i % POLICIES]);
        fill_heap(keep(NULL), 63);
        cr_assert_leq(heap_stats().full_collections, 12, "case %zu: %zu", i,
                      (size_t)heap_stats().full_collections);
    }
}

Test(corners, an_older_abi_version_is_refused_too)
{
    tn_error error;
    cr_assert_null(tn_heap_create_for(NULL, &error, TN_ABI_VERSION - 1, TN_COMPILED_MODE));
    cr_assert_eq(error.status, TN_BAD_ARGUMENT);
}

/* ---- Registers ---- */

/* Made on another thread and inverted, so that this one's stack holds no stale copy. */
static uintptr_t hidden[6];

static void make_hidden_mortals(size_t index)
{
    for (size_t i = 0; i < COUNT_OF(hidden); i++) {
        hidden[i] = ~(uintptr_t)new_mortal(index);
        new_bytes(64); /* A word keeps the object that ends just before it, too. */
    }
}

static void collect_everything(size_t index)
{
    (void)index;
    collect_full();
}

static void *collect_elsewhere(void *unused)
{
    pthread_join(start_mutator(collect_everything, 0), NULL);
    return unused;
}

Test(corners, a_blocked_threads_registers_are_scanned)
{
    open_heap_with((tn_config){.flags = "-Xmx16m", .scan_stacks = true});
    run_mutators(1, make_hidden_mortals);
    uintptr_t a = ~hidden[0], b = ~hidden[1], c = ~hidden[2];
    uintptr_t d = ~hidden[3], e = ~hidden[4], f = ~hidden[5];
    __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f));
    tn_blocking(self, collect_elsewhere, NULL);
    __asm__ volatile("" : : "r"(a), "r"(b), "r"(c), "r"(d), "r"(e), "r"(f));
    cr_assert_eq(death_count(), 0);
}

/* ---- fork ---- */

static void **shared_array;
static sem_t stored, forked;

static void store_and_touch_late(size_t index)
{
    as_refs(*shared_array)->at[index] = new_mortal(0);
    sem_post(&stored);
    sem_wait(&forked);
    tn_touch(self, *shared_array);
}

Test(corners, a_fork_may_fall_between_another_threads_store_and_its_barrier)
{
    open_heap("-Xmx16m -Xmn4m -XX:ParallelGCThreads=1");
    shared_array = keep_quiet_array();
    cr_assert(sem_init(&stored, 0, 0) == 0 && sem_init(&forked, 0, 0) == 0);
    pthread_t other = start_mutator(store_and_touch_late, 0);
    await(&stored);
    pid_t child = fork();
    if (child == 0) {
        collect_young();
        _exit(death_count() == 0 && tn_heap_verify(self) ? 0 : 1);
    }
    sem_post(&forked);
    join_thread(other);
    int status = -1;
    cr_assert(waitpid(child, &status, 0) == child && status == 0);
    assert_remembered(*shared_array, 0, 1);
}
