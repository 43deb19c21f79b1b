#include "plan/record.h"

#include <stdckdint.h>

#include "gc/verify.h"

/* Returns the time taken, which is excluded from the pause so that it does not steer the policy. */
static uint64_t verify_or_abort(gc_plan *plan, const char *when)
{
    uint64_t start_ns = get_time_ns();
    tn_error error;
    if (plan->verify(plan, &error))
        return get_time_ns() - start_ns;
    NOTIFY_LISTENERS(plan, corrupt, &error);
    fatal("the heap is corrupt %s collection %zu: %s", when, (size_t)plan->gc->number,
          error.message);
}

static void set_soft_policy(gc_plan *plan, tn_cause cause, const heap_occupancy *before)
{
    weak_state *weak = &plan->gc->weak;
    size_t used = before->old + before->survivor;
    size_t free_bytes = MIN(subtract_saturating(plan->options->max_heap, used),
                            external_get_free_bytes(&plan->external, plan->options, used));
    weak->clear_soft = is_last_resort(cause);
    if (ckd_mul(&weak->soft_life_ms, free_bytes / MIB, plan->options->soft_ms_per_mib))
        weak->soft_life_ms = UINT64_MAX;
}

static bool has_listeners(const gc_plan *plan)
{
    return plan->listeners || plan->gc->config->on_collection;
}

void record_start(gc_plan *plan, collection_record *record, collection_request request)
{
    collector *gc = plan->gc;
    /* The first event of a pause is charged for stopping the threads. */
    uint64_t start_ns = MAX(get_pause_start_ns(plan), plan->resumed_ns);
    if (start_ns > plan->resumed_ns)
        plan->pause_ns = 0;
    plan->last_young.mutator_ns += start_ns - plan->resumed_ns;
    *record = (collection_record){.event = {.number = gc->number,
                                            .kind = request.kind,
                                            .cause = request.cause,
                                            .start_ns = start_ns - plan->created_ns},
                                  .result = {.before = plan_get_occupancy(plan),
                                             .event = &record->event,
                                             .mutator_ns = plan->last_young.mutator_ns},
                                  .start_ns = start_ns};
    if (has_listeners(plan))
        plan_get_stats(plan, &record->event.before);
    NOTIFY_LISTENERS(plan, collection_starts, &record->event);
    if (plan->options->verify_before)
        record->verify_ns = verify_or_abort(plan, "before");
    record->start_ns += record->verify_ns;
    set_soft_policy(plan, request.cause, &record->result.before);
    gc->pool.max_joined = 0;
}

void record_stop(gc_plan *plan, collection_record *record)
{
    collector *gc = plan->gc;
    uint64_t verify_ns = plan->options->verify_after ? verify_or_abort(plan, "after") : 0;
    if (plan->options->check_layouts && record->event.kind != TN_COLLECT_CYCLE)
        verify_layouts(gc);
    plan->resumed_ns = get_time_ns();
    record->event.workers = 1 + gc->pool.max_joined;
    record->event.pause_ns = plan->resumed_ns - record->start_ns - verify_ns;
    plan->pause_ns += record->event.pause_ns;
    plan->totals.pause_max_ns = MAX(plan->totals.pause_max_ns, plan->pause_ns);
    gc->weak.clock_ms = (plan->resumed_ns - plan->created_ns) / NS_PER_MS;
    gc->number++;
    record->result.after = plan_get_occupancy(plan);
}

void record_publish(gc_plan *plan, collection_record *record)
{
    const tn_config *config = plan->gc->config;
    plan->gc->spaces->min_preferred_chunk = plan->policy.sizes.min_preferred_chunk;
    plan->gc->spaces->narrow_limits = plan->policy.sizes.narrow_limits;
    record->event.desired_survivor_bytes = plan->policy.sizes.desired_survivor;
    if (has_listeners(plan))
        plan_get_stats(plan, &record->event.after);
    NOTIFY_LISTENERS(plan, collection_ends, &record->event);
    if (config->on_collection)
        config->on_collection(&record->event, config->user);
}

/* The resident bytes to keep, or 0 for all. Under quarantine, free regions hold tombstones. */
static size_t get_trim_target(const gc_plan *plan, const collection_result *result)
{
    const heap_sizes *sizes = &plan->policy.sizes;
    size_t footprint = MAX(result->after.footprint, REGION);
    size_t target = MAX(sizes->eden + 2 * sizes->survivor + sizes->old, sizes->resident);
    /* A program that asks for a collection is often about to go idle. */
    if (result->event->cause == TN_CAUSE_EXPLICIT && plan->options->adaptive)
        target = MIN(target, MAX(3 * footprint, plan->options->min_resident));
    return plan->gc->spaces->quarantine || target >= plan->options->max_heap
               ? 0
               : MAX(target, footprint);
}

void record_old_collection(gc_plan *plan, collection_result *result)
{
    collector *gc = plan->gc;
    constexpr size_t POLL_RESERVE_DECAY_DIVISOR = 16;
    for (size_t i = 0; i < gc->pool.size; i++)
        result->resurrected += get_worker_at(&gc->old_tracer, i)->resurrected_bytes;
    plan->policy.sizes.poll_reserve -= plan->policy.sizes.poll_reserve / POLL_RESERVE_DECAY_DIVISOR;
    plan->policy.live_after_old = result->live;
    plan->policy.follows_last_resort = result->event->cause == TN_CAUSE_LAST_RESORT;
    plan->policy.rules->after_old(&plan->policy, result);
    plan->last_old = (typeof(plan->last_old)){
        .end_ns = plan->resumed_ns,
        .cost_ns = MAX(result->paused_ns, result->marking_ns),
        .total_paused_ns = get_total_pause_ns(&plan->totals),
        .used = result->live,
        .footprint = result->after.footprint,
        .cleanup_count = weak_count_old_cleanups(&gc->weak, plan->last_young.queued_count),
        .cause = result->event->cause,
        .exists = true};
    plan->period_ns = MIN_PERIOD_NS;
    plan->untraced_cleanups = 0;
    plan->eden_exhausted = false;
    plan->metaspace_threshold = MAX(plan->options->metaspace_size, 2 * gc->metaspace->capacity);
    plan->trim.target = get_trim_target(plan, result);
    external_reset(&plan->external, plan->policy.sizes.eden, true);
}
