#include "plan/poll_reserve.h"

#include "plan/allocation.h"

static const allocation_fallback fallbacks[] = {
    {.request = {TN_COLLECT_YOUNG, TN_CAUSE_ALLOCATION}},
    {.request = {TN_COLLECT_CYCLE, TN_CAUSE_ALLOCATION}},
    {.request = {TN_COLLECT_FULL, TN_CAUSE_ALLOCATION}, .is_last = true}};

void poll_reserve_start_burst(tn_thread *thread)
{
    plan_mutator *mutator = get_mutator(thread);
    if (!mutator->is_in_burst)
        mutator->burst_start = get_allocated_bytes(thread);
    mutator->is_in_burst = true;
    thread_request_poll(thread);
}

typedef struct {
    gc_plan *plan;
    size_t burst_size;
} reserve_check;

/* The reserve shrinks to what the live data allows, less a margin so that not every poll collects.
 * Free chunks do not count if the burst may hold large objects. */
static bool has_reserve(void *context, allocation_mode)
{
    const reserve_check *check = context;
    gc_plan *plan = check->plan;
    size_t max_heap = plan->options->max_heap;
    size_t *reserve = &plan->policy.sizes.poll_reserve;
    *reserve = MAX(*reserve, MIN(2 * check->burst_size, max_heap));
    heap_occupancy now = plan_get_occupancy(plan);
    bool counts_chunks = !now.large_footprint;
    size_t spare = subtract_saturating(max_heap, counts_chunks ? plan->last_old.used
                                                               : plan->last_old.footprint);
    return subtract_saturating(max_heap, counts_chunks ? get_used_bytes(now) : now.footprint) >=
           MIN(*reserve, spare - spare / 4);
}

void poll_reserve_end_burst(gc_plan *plan, tn_thread *thread)
{
    plan_mutator *mutator = get_mutator(thread);
    if (!mutator->is_in_burst)
        return;
    mutator->is_in_burst = false;
    reserve_check check = {plan, get_allocated_bytes(thread) - mutator->burst_start +
                                     mutator->pending_size};
    if (!attempt_with_lock(thread, has_reserve, &check, MODE_WITHIN_CAPACITY))
        (void)satisfy_failed_allocation(plan, thread, fallbacks, has_reserve, &check);
}
