#include "plan/safepoint.h"

#include "plan/pacing.h"

typedef struct {
    gc_plan *plan;
    void (*run)(void *);
    void *argument;
} safepoint_operation;

static void run_and_notify(void *context)
{
    const safepoint_operation *operation = context;
    gc_plan *plan = operation->plan;
    pacing_suspend_background(plan);
    operation->run(operation->argument);
    NOTIFY_LISTENERS(plan, resuming, &plan->gc->world->safepoint);
    pacing_resume_background(plan);
    if (atomic_load_explicit(&plan->requests, memory_order_relaxed))
        world_request_polls(plan->gc->world);
}

bool plan_try_pause(gc_plan *plan, tn_thread *thread, void (*operation)(void *), void *argument)
{
    return world_pause(thread, run_and_notify, &(safepoint_operation){plan, operation, argument});
}

void plan_pause(gc_plan *plan, tn_thread *thread, void (*operation)(void *), void *argument)
{
    while (!plan_try_pause(plan, thread, operation, argument))
        continue;
}

typedef struct {
    gc_plan *plan;
    tn_thread *thread;
    collection_request request;
} collection_operation;

static void collect_in_pause(void *context)
{
    const collection_operation *operation = context;
    plan_collect(operation->plan, operation->request);
    if (operation->request.cause == TN_CAUSE_EXPLICIT &&
        !world_has_complete_roots(operation->thread->world))
        fail(&operation->thread->error, TN_OUT_OF_MEMORY,
             "C heap space: no collection can run until the latest local roots are popped");
}

void plan_pause_and_collect(gc_plan *plan, tn_thread *thread, collection_request request)
{
    plan_pause(plan, thread, collect_in_pause, &(collection_operation){plan, thread, request});
}

/* ---- Requests ---- */

/* Returns whether it is new. */
static bool add_request(gc_plan *plan, deferred_request request)
{
    return !(atomic_load_explicit(&plan->requests, memory_order_relaxed) & request) &&
           !(atomic_fetch_or(&plan->requests, request) & request);
}

void plan_request(gc_plan *plan, tn_thread *thread, deferred_request request)
{
    add_request(plan, request);
    STORE_RELAXED(&thread->abi.poll, 1);
}

void plan_request_of_all_threads(gc_plan *plan, deferred_request request)
{
    if (add_request(plan, request))
        world_request_polls(plan->gc->world);
}

static void serve_request(gc_plan *plan, deferred_request request)
{
    static const struct {
        deferred_request request;
        collection_request collection;
    } rows[] = {{REQUEST_UNLOADING, {TN_COLLECT_FULL, TN_CAUSE_METADATA}},
                {REQUEST_FULL, {TN_COLLECT_FULL, TN_CAUSE_EXPLICIT}},
                {REQUEST_CYCLE, {TN_COLLECT_CYCLE, TN_CAUSE_EXPLICIT}},
                {REQUEST_YOUNG, {TN_COLLECT_YOUNG, TN_CAUSE_EXPLICIT}},
                {REQUEST_EXTERNAL, {TN_COLLECT_YOUNG, TN_CAUSE_EXTERNAL}},
                {REQUEST_CLEANUP, {TN_COLLECT_YOUNG, TN_CAUSE_CLEANUP}},
                {REQUEST_ALLOCATION, {TN_COLLECT_YOUNG, TN_CAUSE_ALLOCATION}}};
    if (request == REQUEST_CYCLE_STEP) {
        pacing_run_slice(plan);
    } else if (request == REQUEST_CYCLE && plan->gc->cycle.phase != CYCLE_IDLE) {
        plan->cycle.is_requested_again = true; /* This one may have marked what is dead by now. */
    } else {
        for (size_t i = 0; i < COUNT_OF(rows); i++)
            if (rows[i].request == request)
                plan_collect(plan, rows[i].collection);
    }
}

/* Each at most once, since serving one may make it again. */
static void serve_requests(void *context)
{
    gc_plan *plan = context;
    for (deferred_request request = 1; request & ALL_REQUESTS; request *= 2) {
        if (atomic_load_explicit(&plan->requests, memory_order_relaxed) & request) {
            plan_cancel_requests(plan, request);
            serve_request(plan, request);
        }
    }
}

void plan_enter_safepoint(gc_plan *plan, tn_thread *thread)
{
    world_yield(thread);
    while (atomic_load_explicit(&plan->requests, memory_order_relaxed) &&
           !plan_try_pause(plan, thread, serve_requests, plan))
        continue;
}

void plan_count_cleanup(gc_plan *plan, tn_thread *thread)
{
    size_t count = plan_count_young_cleanups(plan);
    if (count >= MIN_YOUNG_CLEANUPS &&
        is_young_cleanup_due(&plan->policy,
                             plan->last_young.mutator_ns + get_time_ns() - plan->resumed_ns))
        plan_request(plan, thread, REQUEST_CLEANUP);
}

void plan_check_remembered_set(gc_plan *plan, tn_thread *thread)
{
    /* An entry costs a young collection about this much, with the object that it keeps. */
    constexpr uint64_t ENTRY_NS = 50;
    size_t max_entries =
        policy_has_cycles(&plan->policy) ? plan->options->pause_goal_ns / ENTRY_NS : SIZE_MAX;
    if (remembered_is_above_high_water(plan->gc->remembered, max_entries,
                                       2 * LOAD_RELAXED(&thread->world->thread_count)))
        plan_request(plan, thread, REQUEST_ALLOCATION);
}
