/* Runs the chosen young or full collection. */
#include "plan/collect.h"

#include "plan/pacing.h"
#include "plan/record.h"
#include "plan/safepoint.h"
#include "plan/stress.h"

constexpr unsigned MAX_OVERHEAD_LIMIT_COUNT = 5;

/* A callback's slot that leads to nothing young costs about this much. */
constexpr uint64_t IDLE_VISIT_NS = 3;

/* ---- Full collections ---- */

static full_parameters get_full_parameters(const gc_plan *plan, tn_cause cause)
{
    const heap_sizes *sizes = &plan->policy.sizes;
    return (full_parameters){
        .capacity = sizes->footprint,
        .reuses_chunks = sizes->reuses_chunks,
        .needs_free_regions =
            plan->policy.has_large_objects || plan->gc->spaces->map.mode == TN_HANDLE_REFERENCES,
        .minimizes_waste = cause != TN_CAUSE_ALLOCATION || !plan->options->adaptive,
        .last_resort = is_last_resort(cause),
        .old_limit = sizes->max_old};
}

static void count_overhead(gc_plan *plan, const collection_result *result)
{
    const heap_options *options = plan->options;
    uint64_t paused_ns = get_total_pause_ns(&plan->totals) - plan->last_old.total_paused_ns;
    size_t free_bytes = subtract_saturating(options->max_heap, get_used_bytes(result->after));
    bool exceeded = options->overhead_limit && options->adaptive &&
                    paused_ns * 100 > (plan->resumed_ns - plan->last_old.end_ns) *
                                          options->overhead_time_percent &&
                    free_bytes * 100 < options->max_heap * options->overhead_free_percent;
    plan->overhead_limit_count =
        exceeded ? plan->overhead_limit_count + (result->event->cause == TN_CAUSE_ALLOCATION) : 0;
}

bool plan_exceeds_overhead_limit(const gc_plan *plan)
{
    return plan->overhead_limit_count >= MAX_OVERHEAD_LIMIT_COUNT;
}

static void start_young_interval(gc_plan *plan)
{
    plan->last_young = (typeof(plan->last_young)){.queued_count = plan->gc->weak.queued_count};
    plan->eden_exhausted = false;
    plan_cancel_requests(plan, YOUNG_REQUESTS);
}

static void run_full(gc_plan *plan, tn_cause cause)
{
    collection_record record;
    record_start(plan, &record, (collection_request){TN_COLLECT_FULL, cause});

    collect_full(plan->gc, get_full_parameters(plan, cause), &record.event);
    record_stop(plan, &record);

    plan->totals.full_collections++;
    plan->totals.full_pause_ns += record.event.pause_ns;
    plan->cycle = (cycle_record){};
    plan_cancel_requests(plan, ALL_REQUESTS);
    start_young_interval(plan);
    count_overhead(plan, &record.result);
    record.result.eden_was_full = cause == TN_CAUSE_ALLOCATION;
    record.result.overhead_ns = plan->gc->old_tracer.roots_end_ns - record.start_ns;
    record.result.paused_ns = record.event.pause_ns;
    record.result.marking_ns = record.event.phase_ns[TN_PHASE_MARK];
    record.result.live = get_used_bytes(record.result.after);
    record_old_collection(plan, &record.result);
    pacing_trim(plan, nullptr);
    record_publish(plan, &record);
}

/* ---- Young collections ---- */

static young_parameters get_young_parameters(const gc_plan *plan)
{
    const heap_sizes *sizes = &plan->policy.sizes;
    young_parameters parameters = {
        .threshold = sizes->threshold,
        .promote_large_early = plan->options->adaptive,
        .ages_pins = plan->options->adaptive,
        .survivor_budget = sizes->survivor,
        .old_budget = subtract_saturating(MIN(sizes->max_old, plan->options->max_heap),
                                          plan->gc->spaces->old_used)};
    stress_limit_budgets(plan, &parameters);
    return parameters;
}

/* The part of the pause that safepoints and roots took. */
static uint64_t get_overhead_ns(const gc_plan *plan, const collection_record *record)
{
    const gc_tracer *tracer = &plan->gc->young_tracer;
    if (record->event.tenured_in_place)
        return subtract_saturating(plan->gc->world->safepoint.reached_ns,
                                   record->start_ns - record->verify_ns);
    uint64_t overhead_ns = tracer->roots_end_ns - record->start_ns;
    for (size_t i = 0; i < plan->gc->pool.size; i++)
        overhead_ns += IDLE_VISIT_NS * get_worker_at(tracer, i)->idle_visit_count;
    return MIN(overhead_ns, record->event.pause_ns);
}

/* Returns whether a full collection must follow. */
static bool run_young(gc_plan *plan, collection_type type, tn_cause cause,
                      young_parameters parameters, bool is_eden_full)
{
    collector *gc = plan->gc;
    collection_record record;
    collection_result *result = &record.result;
    record_start(plan, &record, (collection_request){TN_COLLECT_YOUNG, cause});
    if (type == COLLECTION_PROMOTE_IN_PLACE) {
        plan->untraced_cleanups += plan_count_young_cleanups(plan);
        result->promoted = promote_in_place(gc, &record.event);
    } else {
        ASSERT(gc->remembered->state == REMEMBERED_COMPLETE);
        result->promoted = collect_young(gc, parameters, &record.event);
        result->retained_pins = gc->young.has_retained;
        result->chunk_count = gc->young.chunk_count;
    }
    record_stop(plan, &record);

    plan->totals.young_collections++;
    plan->totals.young_pause_ns += record.event.pause_ns;
    plan->totals.promoted_bytes += result->promoted;
    plan->totals.occupied_survivor ^= 1;
    result->eden_was_full = is_eden_full;
    result->allocators = gc->world->safepoint.allocators;
    result->max_request = plan->last_young.max_request;
    result->overhead_ns = get_overhead_ns(plan, &record);
    start_young_interval(plan);
    bool requires_full = plan->policy.rules->after_young(&plan->policy, result);
    external_reset(&plan->external, plan->policy.sizes.eden, false);
    record_publish(plan, &record);
    return requires_full;
}

void plan_empty_young(gc_plan *plan, collection_type type, tn_cause cause)
{
    const heap_spaces *spaces = plan->gc->spaces;
    if (spaces->eden || spaces->survivors || spaces->large.young)
        run_young(
            plan, type, cause,
            (young_parameters){.promote_large_early = true, .old_budget = plan->options->max_heap},
            false);
}

/* In-place promotion reads no remembered slot, so the barrier can be disabled before it. A copy
 * that is required meanwhile becomes a full collection: so this waits until collections of old are
 * routine, and ends permanently with the first such copy. */
static void update_barrier(gc_plan *plan)
{
    collector *gc = plan->gc;
    bool is_disabled = plan->policy.sizes.promotes_in_place && !plan->has_forced_copy &&
                       plan->last_old.exists && plan->last_old.cause == TN_CAUSE_ALLOCATION &&
                       gc->cycle.phase != CYCLE_PREPARING && gc->cycle.phase != CYCLE_MARKING;
    if (is_disabled)
        gc->remembered->state = REMEMBERED_BARRIER_DISABLED;
    if (is_disabled != plan->is_barrier_disabled)
        for (tn_thread *thread = gc->world->threads; thread; thread = thread->next)
            thread_set_barrier(&thread->abi, gc->spaces, !is_disabled);
    plan->is_barrier_disabled = is_disabled;
}

bool plan_prepare_roots(gc_plan *plan)
{
    thread_world *world = plan->gc->world;
    ASSERT(world->stopping);
    if (!world_has_complete_roots(world))
        return false;
    FOR_EACH_THREAD (thread, &world->active)
        weak_adopt_destructibles(plan->gc, thread);
    return true;
}

bool plan_collect(gc_plan *plan, collection_request request)
{
    if (!plan_prepare_roots(plan))
        return true;

    heap_state state = plan_get_state(plan);
    collection_choice choice = select_collection(&plan->policy, &state, request);
    ASSERT(choice.type <= COLLECTION_FULL);
    plan->has_forced_copy |= choice.overrides_policy;
    bool is_full = choice.type == COLLECTION_FULL ||
                   run_young(plan, choice.type, choice.cause, get_young_parameters(plan),
                             choice.cause == TN_CAUSE_ALLOCATION);
    if (is_full)
        run_full(plan, choice.cause);
    else if (choice.starts_cycle)
        pacing_start_cycle(plan, choice.cycle_cause);
    update_barrier(plan);
    return is_full;
}
