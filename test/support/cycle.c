#include "cycle.h"

#include <stdio.h>

#include "process.h"

constexpr size_t CHAIN_LENGTH = 80;
constexpr size_t MAX_BATCHES = 100'000;

trial_kind current_trial;
static uint64_t step_counts[TN_CYCLE_ABANDON + 1]; /* since request_cycle() */
static void **last_node;                           /* a root of a weak reference */

static void count_step(const tn_event *event, void *)
{
    step_counts[event->cycle_step]++;
}

void open_stepped_heap(tn_config config)
{
    static char flags[512];
    snprintf(flags, sizeof flags,
             "-Xmx16m -XX:+StressGC -XX:StressInterval=1000000000 -XX:-VerifyBeforeGC "
             "-XX:ParallelGCThreads=%d %s",
             config.concurrent_marking ? 2 : 1, config.flags ? config.flags : "");
    config.flags = flags;
    config.collect_only_at_polls = true;
    config.on_collection = count_step;
    open_heap_with(config);
}

void request_cycle(void)
{
    for (size_t i = 0; i < COUNT_OF(step_counts); i++)
        step_counts[i] = 0;
    tn_request_collection(self, TN_COLLECT_CYCLE);
}

bool has_marking_finished(void)
{
    return step_counts[TN_CYCLE_FINISH] > 0;
}

/* The deadline of a 1 ns budget has always passed by the end of the first batch. */
bool advance_cycle(void)
{
    uint64_t cycle_count = heap_stats().cycles;
    return tn_collect_step(self, 1) && heap_stats().cycles == cycle_count;
}

void advance_cycle_to(tn_cycle_step step)
{
    while (!step_counts[step])
        if (!advance_cycle())
            cr_assert_fail("the cycle ended before cycle_step %d", (int)step);
}

static void verify_heap(void)
{
    if (!tn_heap_verify(self)) /* Criterion's passing assertions are slow. */
        cr_assert_fail("trial %d: %s", (int)current_trial, tn_last_error(self)->message);
}

void complete_cycle(void)
{
    for (size_t count = 0; advance_cycle(); count++) {
        if (count == MAX_BATCHES)
            cr_assert_fail("the cycle makes no progress");
        if (last_event()->cycle_step == TN_CYCLE_FINISH)
            verify_heap();
    }
    verify_heap();
}

void *new_chain(void *tail)
{
    void *head = new_list(CHAIN_LENGTH);
    void *last = head;
    while (as_node(last)->next)
        last = as_node(last)->next;
    tn_store(self, last, &as_node(last)->other, tail);
    last_node = keep(tn_weak_new(self, last, TN_WEAK));
    return head;
}

void *detach_tail(void)
{
    node *last = as_node(tn_weak_get(self, *last_node));
    return __atomic_exchange_n(&last->other, nullptr, __ATOMIC_RELAXED);
}

/* Returns whether the action came before the end of the cycle. */
static bool run_trial(cycle_scenario scenario, size_t batch_count)
{
    scenario.config.concurrent_marking = current_trial == TRIAL_CONCURRENT;
    scenario.config.scan_stacks = current_trial == TRIAL_NON_MOVING;
    open_stepped_heap(scenario.config);
    scenario.prepare();
    if (collection_count() == 0)
        collect_full();
    request_cycle();
    bool is_running = true;
    for (size_t count = 0; count < batch_count && is_running; count++)
        is_running = advance_cycle();
    scenario.act();
    verify_heap();
    if (current_trial == TRIAL_NEW_CYCLE)
        tn_collect(self, TN_COLLECT_CYCLE);
    else if (current_trial == TRIAL_FULL_COLLECTION)
        collect_full();
    else if (current_trial != TRIAL_STEPS)
        collect_young();
    if (is_running && current_trial < TRIAL_NEW_CYCLE)
        complete_cycle();
    else
        verify_heap();
    scenario.check();
    return is_running;
}

void run_at_each_step(cycle_scenario scenario)
{
    size_t stride = is_sanitized() ? 3 : 1;
    for (current_trial = 0; current_trial <= scenario.last_trial; current_trial++) {
        size_t batch_count = 1;
        while (run_trial(scenario, batch_count))
            batch_count += stride;
        cr_assert(current_trial == TRIAL_CONCURRENT || step_counts[TN_CYCLE_MARK] >= 3,
                  "the marking took only %zu steps", step_counts[TN_CYCLE_MARK]);
    }
}
