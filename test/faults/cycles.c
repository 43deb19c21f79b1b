/* Marking cycles, while calls fail. */
#include "trial.h"

SUITE(cycle_faults);

#define CYCLE_HEAP "-Xmx8m -XX:ParallelGCThreads=3 -XX:ConcGCThreads=2" ALL_MOVES

/* The first cycle leaves sparse regions for the second, which also has a dead string to remove. */
static void run_two_cycles(void)
{
    void *string;
    INSIST(string = tn_intern_elements(self, bytes_class, "text", 4));
    TN_ROOT(self, string);
    uint64_t cycle_count = heap_stats().cycles;
    tn_collect(self, TN_COLLECT_CYCLE);
    string = nullptr;
    tn_collect(self, TN_COLLECT_CYCLE);
    cr_assert_eq(heap_stats().cycles, cycle_count + 2, "%s failed", first_failure());
}

Test(cycle_faults, a_cycle_completes_without_its_tables)
{
    fail_each_call(
        (scenario){.flags = CYCLE_HEAP, .run = run_two_cycles, .must_fail = "native_alloc"});
}

Test(cycle_faults, a_concurrent_cycle_completes_without_its_threads)
{
    fail_each_call((scenario){.flags = CYCLE_HEAP,
                              .concurrent_marking = true,
                              .run = run_two_cycles,
                              .must_fail = "pthread_create"});
}

static void start_cycle(void)
{
    tn_request_collection(self, TN_COLLECT_CYCLE);
    cr_assert(tn_collect_step(self, 1));
}

Test(cycle_faults, a_heap_that_is_destroyed_during_marking_leaks_nothing)
{
    fail_each_call((scenario){.flags = CYCLE_HEAP,
                              .concurrent_marking = true,
                              .run = start_cycle,
                              .must_fail = "native_alloc pthread_create"});
}

static void create_concurrent_heap(void)
{
    tn_error error;
    tn_heap *heap = tn_heap_create(
        &(tn_config){.flags = CYCLE_HEAP, .ignore_environment = true, .concurrent_marking = true},
        &error);
    if (!heap)
        assert_explained(&error, "tn_heap_create");
    tn_heap_destroy(heap);
}

Test(cycle_faults, creating_a_heap_with_concurrent_marking)
{
    fail_each_call((scenario){.run = create_concurrent_heap, .must_fail = "native_alloc"});
}
