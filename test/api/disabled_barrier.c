/* While the adaptive policy promotes in place, the barrier may be disabled. No copying collection
 * can follow that, so a demand for one enables the barrier permanently. */
#include <stdio.h>

#include "support/clock.h"
#include "support/fixture.h"
#include "support/mutators.h"
#include "support/process.h"
#include "support/random.h"

SUITE(disabled_barrier);

enum {
    LIST_COUNT = 600,
    LIST_LENGTH = 100,
    NODE_COUNT = 200,
    CLEANUP_COUNT = 100,
    MAX_OLD_COLLECTIONS = 200
};

static void **lists, **holder;
static random_source random_state;

static bool is_barrier_disabled(void)
{
    return ((const tn_thread_abi *)self)->watched_blocks == 0;
}

static uint64_t count_old_collections(void)
{
    return heap_stats().full_collections + heap_stats().cycles;
}

/* Lists are replaced at random, so they outlive a small Eden. Returns soon after a collection. */
static const tn_event *run_until_collection(void)
{
    for (uint64_t before = collection_count(); collection_count() == before;) {
        void *list = new_list(LIST_LENGTH);
        set_element(*lists, random_below(&random_state, LIST_COUNT), list);
        cr_assert(tn_poll(self));
    }
    cr_assert_lt(count_old_collections(), MAX_OLD_COLLECTIONS, "the expected state never comes");
    return last_event();
}

static void open_heap_and_disable_barrier(tn_config config, const char *pause_goal)
{
    char flags[200];
    snprintf(flags, sizeof flags,
             "-Xms8m -Xmx16m -XX:ParallelGCThreads=1 -XX:MaxDirectMemorySize=1m "
             "-XX:%cVerifyAfterGC -XX:MaxGCPauseMillis=%s",
             is_sanitized() ? '-' : '+', pause_goal);
    config.flags = flags;
    use_virtual_clock();
    open_heap_with(config);
    lists = keep(new_refs(LIST_COUNT));
    holder = keep(new_refs(NODE_COUNT));
    random_state = (random_source){1};
    while (!is_barrier_disabled())
        run_until_collection();
}

static void store_young_into_old(void)
{
    for (size_t i = 0; i < NODE_COUNT; i++)
        put_node(holder, i, i);
    cr_assert(is_old(*holder));
}

static void assert_nothing_is_lost(void)
{
    assert_heap_is_sound();
    cr_assert_eq(count_nodes(*holder), NODE_COUNT);
    for (size_t i = 0; i < LIST_COUNT; i++)
        if (as_refs(*lists)->at[i])
            assert_list(as_refs(*lists)->at[i], LIST_LENGTH);
}

static void assert_demand_enables_barrier(tn_config config, void (*demand)(void))
{
    open_heap_and_disable_barrier(config, "0");
    store_young_into_old();
    demand();
    assert_nothing_is_lost();
    for (uint64_t end = count_old_collections() + 2; count_old_collections() < end;
         run_until_collection())
        cr_assert_not(is_barrier_disabled());
    assert_nothing_is_lost();
}

static void collect_young_and_expect_full(void)
{
    collect_young();
    cr_assert(last_event()->kind == TN_COLLECT_FULL && last_event()->cause == TN_CAUSE_EXPLICIT);
}

Test(disabled_barrier, an_explicit_young_collection_enables_it)
{
    static const tn_config configs[] = {
        {.flags = nullptr}, {.scan_stacks = true}, {.collect_only_at_polls = true}};
    for (size_t i = 0; i < COUNT_OF(configs); i++)
        assert_demand_enables_barrier(configs[i], collect_young_and_expect_full);
}

static void report_external_bytes(void)
{
    tn_external_bytes(self, 16 * MIB);
    cr_assert(tn_poll(self));
}

static void exhaust_direct_memory(void)
{
    for (size_t i = 0; i < 2; i++)
        cr_assert_not_null(tn_buffer_new(self, 600 * KIB));
}

Test(disabled_barrier, memory_outside_the_heap_enables_it)
{
    assert_demand_enables_barrier((tn_config){}, report_external_bytes);
    assert_demand_enables_barrier((tn_config){}, exhaust_direct_memory);
}

static void allocate_destructibles(void)
{
    for (size_t i = 0; i < CLEANUP_COUNT; i++)
        new_mortal(i);
    while (death_count() < CLEANUP_COUNT)
        run_until_collection();
}

Test(disabled_barrier, many_destructors_enable_it)
{
    assert_demand_enables_barrier((tn_config){}, allocate_destructibles);
}

static void collect_young_as_mutator(size_t)
{
    collect_young();
}

static void collect_on_a_new_thread(void)
{
    run_mutators(1, collect_young_as_mutator);
}

/* The new thread's barrier was never disabled, and the thread whose barrier was is blocked. */
Test(disabled_barrier, a_thread_that_attaches_meanwhile_enables_it_for_all)
{
    assert_demand_enables_barrier((tn_config){}, collect_on_a_new_thread);
}

Test(disabled_barrier, it_is_enabled_before_any_copying)
{
    open_heap_and_disable_barrier((tn_config){}, "0");
    for (bool has_copied = false; !has_copied;) {
        store_young_into_old();
        bool was_disabled = is_barrier_disabled();
        uint64_t number = collection_count();
        run_until_collection();
        const tn_event *event = event_of(number);
        has_copied = event->kind == TN_COLLECT_YOUNG && !event->tenured_in_place;
        cr_assert_not(has_copied && was_disabled);
    }
    assert_nothing_is_lost();
}

/* A full collection meets this goal, so the only cycle is the requested one. */
Test(disabled_barrier, it_is_enabled_before_any_marking)
{
    constexpr uint64_t STEP_BUDGET_NS = 200'000; /* ten readings of the virtual clock */
    open_heap_and_disable_barrier((tn_config){}, "4");
    tn_request_collection(self, TN_COLLECT_CYCLE);
    size_t slice_count = 0;
    while (tn_collect_step(self, STEP_BUDGET_NS)) {
        tn_cycle_step step = last_event()->cycle_step;
        if (step != TN_CYCLE_START && step != TN_CYCLE_MARK)
            continue;
        cr_assert_not(is_barrier_disabled());
        if (slice_count++ == 0)
            store_young_into_old();
    }
    cr_assert_gt(slice_count, 0);
    assert_nothing_is_lost();
}
