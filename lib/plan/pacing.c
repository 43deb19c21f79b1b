#include "plan/pacing.h"

#include "plan/collect.h"
#include "plan/record.h"
#include "plan/safepoint.h"

/* A speculative cycle may mark for this fraction of the time since old was collected. Attempts come
 * at doubling times, so together they take at most twice as much. */
constexpr uint64_t SPECULATION_DIVISOR = 256;

/* The percentage of the pause goal at which no more work is begun. */
constexpr uint64_t DEADLINE_PERCENT = 80;

/* Attempts to finish that mark for at most the pause goal, and the limit of their doubling. */
constexpr unsigned MAX_TIMELY_FINISHES = 6;
constexpr unsigned MAX_FINISH_DOUBLINGS = 20;

/* A cycle is paced to end before external bytes grow by this fraction of their allowance. */
constexpr size_t EXTERNAL_RUNWAY_DIVISOR = 4;

constexpr size_t TRIM_BATCH_BYTES = 2 * MIB;

/* ---- Steps ---- */

static size_t get_old_growth_base(const gc_plan *plan, heap_occupancy now)
{
    return subtract_saturating(get_used_bytes(now),
                               plan->policy.sizes.promotes_in_place ? 0 : now.eden);
}

static void start_interval(gc_plan *plan)
{
    plan->cycle.step_end_ns = plan->resumed_ns;
    plan->cycle.old_at_step = get_old_growth_base(plan, plan_get_occupancy(plan));
    plan->cycle.external_at_step = external_get_old_growth(&plan->external);
}

/* The heap or external memory, whichever is being used up faster. */
static cycle_interval get_interval(const gc_plan *plan, uint64_t now_ns)
{
    const cycle_record *cycle = &plan->cycle;
    heap_occupancy now = plan_get_occupancy(plan);
    cycle_runway runway = policy_get_runway(&plan->policy, now);
    size_t old = get_old_growth_base(plan, now);
    size_t consumed = subtract_saturating(old, cycle->old_at_step);
    size_t growth = subtract_saturating(old, get_used_bytes(cycle->before));

    size_t external = external_get_old_growth(&plan->external);
    size_t external_consumed = subtract_saturating(external, cycle->external_at_step);
    size_t external_growth = subtract_saturating(external, cycle->external_at_start);
    size_t external_free =
        !external_consumed
            ? 0
            : subtract_saturating(
                  external_get_old_allowance(&plan->external, plan->options, plan->last_old.used) /
                      EXTERNAL_RUNWAY_DIVISOR,
                  external_growth);
    if ((double)external_consumed * (double)runway.max_free_bytes >
        (double)consumed * (double)external_free) {
        runway = (cycle_runway){external_free, external_free};
        consumed = external_consumed;
        growth = external_growth;
    }
    /* The first moments are no sample of the rate. */
    uint64_t cycle_ns = MAX(now_ns - cycle->start_ns, cycle->progress.expected_ns / 8 + 1);
    return (cycle_interval){.elapsed_ns = now_ns - cycle->step_end_ns,
                            .consumed_bytes = consumed,
                            .growth_rate = (double)(growth + 1) / (double)cycle_ns,
                            .free_bytes = runway.free_bytes,
                            .max_free_bytes = runway.max_free_bytes,
                            .is_marking_in_background = !cycle_needs_pause(plan->gc)};
}

void pacing_start_cycle(gc_plan *plan, tn_cause cause)
{
    heap_state state = plan_get_state(plan);
    plan->cycle = (cycle_record){
        .progress = {.cause = cause,
                     .limit_ns =
                         cause == TN_CAUSE_PERIODIC ? state.ns_since_old / SPECULATION_DIVISOR : 0,
                     .expected_ns = policy_estimate_marking_ns(&plan->policy, state.occupancy)},
        .before = state.occupancy,
        .external_at_start = external_get_old_growth(&plan->external),
        .start_ns = plan->resumed_ns};
    plan->trim.target = 0;
    plan_cancel_requests(plan, REQUEST_CYCLE);
    start_interval(plan);
    plan->cycle.step_end_ns = 0;
    cycle_begin(plan->gc, plan->gc->spaces->quarantine ? plan->options->max_heap / 64
                                                       : plan->policy.sizes.evacuation_budget);
}

static void record_cycle(gc_plan *plan, collection_result *result)
{
    const cycle_record *cycle = &plan->cycle;
    const cycle_state *state = &plan->gc->cycle;
    /* What has been allocated since the marking ended is not known to be live. */
    size_t newer = subtract_saturating(result->after.old, state->live_bytes) + result->after.eden +
                   result->after.survivor;
    result->before = cycle->before;
    result->paused_ns = cycle->paused_ns;
    result->marking_ns = cycle->progress.marking_ns;
    result->live = MAX(subtract_saturating(get_used_bytes(result->after),
                                           newer + plan->gc->spaces->narrow.free_bytes),
                       state->live_bytes);
    plan->totals.cycles++;
    record_old_collection(plan, result);
}

/* One event of a cycle. */
typedef struct {
    collection_type type;
    work_budget *budget;
    uint64_t max_marking_ns; /* of an attempt to finish */
} cycle_step;

static tn_cycle_step do_step(collector *gc, cycle_step step)
{
    work_budget *budget = step.budget;
    switch (step.type) {
    case COLLECTION_CYCLE_START:
        return cycle_prepare(gc, budget) ? TN_CYCLE_START : TN_CYCLE_SWEEP;
    case COLLECTION_CYCLE_MARK:
        cycle_mark(gc, budget);
        return TN_CYCLE_MARK;
    case COLLECTION_CYCLE_FINISH:
        return cycle_finish(gc, budget, step.max_marking_ns) ? TN_CYCLE_FINISH : TN_CYCLE_MARK;
    case COLLECTION_CYCLE_ABANDON:
        cycle_abandon(gc);
        return TN_CYCLE_ABANDON;
    default:
        cycle_sweep(gc, budget);
        return TN_CYCLE_SWEEP;
    }
}

static void run_step(gc_plan *plan, cycle_step step)
{
    collector *gc = plan->gc;
    cycle_record *cycle = &plan->cycle;
    cycle_phase phase = gc->cycle.phase;
    collection_record record;
    record_start(plan, &record, (collection_request){TN_COLLECT_CYCLE, cycle->progress.cause});
    if (step.budget) /* Otherwise a slow verification would leave each slice one batch. */
        step.budget->deadline_ns += record.verify_ns;
    record.event.cycle_step = do_step(gc, step);
    record_stop(plan, &record);

    plan->totals.cycle_pauses++;
    plan->totals.cycle_pause_ns += record.event.pause_ns;
    cycle->paused_ns += record.event.pause_ns;
    cycle->progress.marking_ns += phase == CYCLE_MARKING ? record.event.pause_ns : 0;
    cycle->failed_finish_count +=
        step.type == COLLECTION_CYCLE_FINISH && gc->cycle.phase == CYCLE_MARKING;
    if (gc->cycle.phase == CYCLE_IDLE && phase == CYCLE_RECLAIMING)
        record_cycle(plan, &record.result);
    else if (gc->cycle.phase == CYCLE_IDLE)
        plan->period_ns = MAX(2 * (plan->resumed_ns - plan->last_old.end_ns), MIN_PERIOD_NS);
    if (gc->cycle.phase == CYCLE_IDLE && cycle->is_requested_again)
        plan_request_of_all_threads(plan, REQUEST_CYCLE);
    start_interval(plan);
    record_publish(plan, &record);
}

/* The first attempt marks for a slice, and each further one for twice as long. A retry also marks
 * for as long as emptying young took, even beyond the goal, since another would cost that again. */
static void finish_marking(gc_plan *plan, const work_budget *budget, uint64_t deadline_ns)
{
    cycle_record *cycle = &plan->cycle;
    heap_state state = plan_get_state(plan);
    collection_request young = {TN_COLLECT_YOUNG, TN_CAUSE_ALLOCATION};
    uint64_t start_ns = get_time_ns();
    plan_empty_young(plan, select_collection(&plan->policy, &state, young).type,
                     cycle->progress.cause);
    if (!budget) {
        run_step(plan, (cycle_step){.type = COLLECTION_CYCLE_FINISH});
        return;
    }
    uint64_t now_ns = get_time_ns();
    unsigned doublings = MIN(cycle->failed_finish_count, MAX_FINISH_DOUBLINGS);
    uint64_t min_ns = doublings > 0 ? now_ns - start_ns : 0;
    uint64_t marking_ns = MAX(get_slice_ns(plan->options) << doublings, min_ns);
    if (doublings >= MAX_TIMELY_FINISHES)
        min_ns = marking_ns;
    if (deadline_ns == NO_DEADLINE) /* The stress mode must not depend on the clock. */
        marking_ns = NO_DEADLINE;
    work_budget finish_budget = {MAX(deadline_ns, now_ns + min_ns),
                                 MAX(budget->batch_count, (ptrdiff_t)1 << doublings)};
    run_step(plan, (cycle_step){COLLECTION_CYCLE_FINISH, &finish_budget, marking_ns});
}

void pacing_run_steps(gc_plan *plan, work_budget *budget, uint64_t finish_deadline_ns)
{
    collector *gc = plan->gc;
    plan_cancel_requests(plan, REQUEST_CYCLE_STEP);
    if (!plan_prepare_roots(plan))
        return;
    for (bool has_budget = true; has_budget && gc->cycle.phase != CYCLE_IDLE;
         has_budget = budget_charge_batch(budget)) {
        heap_state state = plan_get_state(plan);
        collection_type type =
            select_collection(&plan->policy, &state,
                              (collection_request){TN_COLLECT_CYCLE, state.cycle.cause})
                .type;
        if (type == COLLECTION_FULL) /* The remembered set is incomplete. */
            plan_collect(plan, (collection_request){TN_COLLECT_FULL, state.cycle.cause});
        else if (type == COLLECTION_CYCLE_FINISH)
            finish_marking(plan, budget, finish_deadline_ns);
        else
            run_step(plan, (cycle_step){.type = type, .budget = budget});
        if (budget && type == COLLECTION_CYCLE_START && gc->cycle.background_count)
            return;
    }
}

void pacing_run_slice(gc_plan *plan)
{
    uint64_t pause_deadline_ns =
        get_pause_start_ns(plan) + plan->options->pause_goal_ns * DEADLINE_PERCENT / 100;
    uint64_t now_ns = get_time_ns();
    cycle_progress progress = plan_get_progress(plan);
    cycle_interval interval = get_interval(plan, now_ns);
    interval.is_marking_in_background = plan->gc->cycle.background_count > 0; /* until this pause */
    uint64_t length_ns = MAX(get_slice_ns(plan->options), get_owed_marking_ns(&progress, interval));
    uint64_t deadline_ns = MIN(now_ns + length_ns, pause_deadline_ns);
    pacing_run_steps(plan, &(work_budget){deadline_ns, PTRDIFF_MAX}, pause_deadline_ns);
}

void pacing_abandon_cycle(gc_plan *plan)
{
    if (plan->gc->cycle.phase == CYCLE_MARKING)
        run_step(plan, (cycle_step){.type = COLLECTION_CYCLE_ABANDON});
}

/* ---- Background threads ---- */

void pacing_suspend_background(gc_plan *plan)
{
    plan->cycle.progress.marking_ns += cycle_suspend_background(plan->gc);
}

void pacing_resume_background(gc_plan *plan)
{
    if (plan->gc->remembered->state == REMEMBERED_COMPLETE)
        cycle_resume_background(plan->gc);
}

/* ---- Between pauses ---- */

void pacing_trim(gc_plan *plan, work_budget *budget)
{
    for (bool has_budget = true; has_budget && plan->trim.target;
         has_budget = budget_charge_batch(budget))
        if (resident_trim(plan->gc->spaces, plan->trim.target,
                          budget ? TRIM_BATCH_BYTES : SIZE_MAX))
            plan->trim.target = 0;
}

static bool is_step_due(const gc_plan *plan)
{
    cycle_progress progress = plan_get_progress(plan);
    return is_cycle_step_due(plan->options, &progress, get_interval(plan, get_time_ns()));
}

void pacing_count_allocation(gc_plan *plan, tn_thread *thread)
{
    if (plan->gc->cycle.phase != CYCLE_IDLE) {
        /* The stress mode takes its own steps, at points that do not depend on the clock. */
        if (plan->cycle.progress.cause != TN_CAUSE_STRESS && is_step_due(plan))
            plan_request(plan, thread, REQUEST_CYCLE_STEP);
    } else if (plan->trim.target && get_time_ns() >= plan->trim.next_ns) {
        uint64_t start_ns = get_time_ns();
        pacing_trim(plan, &(work_budget){.batch_count = 1});
        plan->trim.next_ns = start_ns + 4 * (get_time_ns() - start_ns);
    }
}
