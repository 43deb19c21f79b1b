#include "plan/explicit.h"

#include "plan/allocation.h"
#include "plan/pacing.h"
#include "plan/safepoint.h"

/* ---- A whole cycle ---- */

typedef struct {
    gc_plan *plan;
    uint64_t goal_count; /* of collections of old; 0 until a cycle has started */
    bool is_done;
} cycle_call;

static uint64_t count_old_collections(const gc_plan *plan)
{
    return plan->totals.cycles + plan->totals.full_collections;
}

static void advance_cycle(void *context)
{
    cycle_call *call = context;
    gc_plan *plan = call->plan;
    if (!call->goal_count)
        pacing_abandon_cycle(plan); /* It may have marked what is dead by now. */
    if (plan->gc->cycle.phase != CYCLE_IDLE) {
        pacing_run_slice(plan);
    } else if (!call->goal_count || count_old_collections(plan) < call->goal_count) {
        call->goal_count = count_old_collections(plan) + 1;
        plan_collect(plan, (collection_request){TN_COLLECT_CYCLE, TN_CAUSE_EXPLICIT});
    }
    call->is_done = (call->goal_count && count_old_collections(plan) >= call->goal_count) ||
                    !world_has_complete_roots(plan->gc->world);
}

void explicit_run_cycle(gc_plan *plan, tn_thread *thread)
{
    for (cycle_call call = {.plan = plan}; !call.is_done;) {
        plan_pause(plan, thread, advance_cycle, &call);
        if (!call.is_done && LOAD_RELAXED(&thread->world->thread_count) > 1)
            thread_park(thread, 0, get_time_ns() + get_slice_ns(plan->options));
    }
}

/* ---- A step ---- */

typedef struct {
    gc_plan *plan;
    work_budget budget;
    tn_cause cause;
    bool has_budget, has_work;
} step_call;

/* The program has time to spare, so a cycle starts a quarter of the headroom early. */
static bool needs_cycle(step_call *call)
{
    const gc_plan *plan = call->plan;
    heap_state state = plan_get_state(plan);
    state.ns_since_old = get_time_ns() - plan->last_old.end_ns;
    state.occupancy.footprint +=
        subtract_saturating(plan->policy.sizes.footprint, plan->last_old.used) / 4;
    call->cause = TN_CAUSE_EXPLICIT;
    return policy_has_cycles(&plan->policy) &&
           (atomic_load(&plan->requests) & REQUEST_CYCLE ||
            select_old_cause(&plan->policy, &state,
                             (collection_request){TN_COLLECT_YOUNG, TN_CAUSE_ALLOCATION},
                             &call->cause));
}

/* Does what needs no pause, and returns whether the rest needs one. */
static bool needs_pause(void *context, allocation_mode)
{
    step_call *call = context;
    gc_plan *plan = call->plan;
    if (plan->gc->cycle.phase != CYCLE_IDLE || needs_cycle(call))
        return call->has_work = true;
    if (call->has_budget) /* Any budget makes progress. */
        pacing_trim(plan, &call->budget);
    call->has_work = plan->trim.target != 0;
    return false;
}

static void run_step(void *context)
{
    step_call *call = context;
    gc_plan *plan = call->plan;
    if (plan->gc->cycle.phase == CYCLE_IDLE && needs_cycle(call))
        plan_collect(plan, (collection_request){TN_COLLECT_CYCLE, call->cause});
    pacing_run_steps(plan, &call->budget, call->budget.deadline_ns);
    if (plan->gc->cycle.phase == CYCLE_IDLE && get_time_ns() < call->budget.deadline_ns)
        pacing_trim(plan, &call->budget);
    call->has_work = plan->gc->cycle.phase != CYCLE_IDLE || plan->trim.target ||
                     atomic_load(&plan->requests) & REQUEST_CYCLE;
}

bool explicit_run_step(gc_plan *plan, tn_thread *thread, uint64_t budget_ns)
{
    /* The last batch and restarting the threads take the rest. */
    step_call call = {
        .plan = plan,
        .has_budget = budget_ns > 0,
        .budget = {get_time_ns() + MIN(budget_ns - budget_ns / 16, INT64_MAX / 2), PTRDIFF_MAX}};
    if (attempt_with_lock(thread, needs_pause, &call, MODE_WITHIN_CAPACITY) && call.has_budget)
        plan_pause(plan, thread, run_step, &call);
    return call.has_work && thread_has_complete_roots(thread);
}

/* ---- Trimming ---- */

static void collect_and_trim(void *context)
{
    gc_plan *plan = context;
    plan_collect(plan, (collection_request){TN_COLLECT_FULL, TN_CAUSE_EXPLICIT});
    if (plan->gc->cycle.phase != CYCLE_IDLE || plan->gc->spaces->unswept.first ||
        plan->gc->spaces->quarantine)
        return;
    resident_trim_all(plan->gc->spaces);
    remembered_trim(plan->gc->remembered);
}

void explicit_trim(gc_plan *plan, tn_thread *thread)
{
    plan_pause(plan, thread, collect_and_trim, plan);
}
