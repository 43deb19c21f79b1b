/* Starting pauses, and serving the requests of calls that may not collect. */
#pragma once

#include "plan/plan.h"

/* Runs `operation` in a pause, unless another thread's pause comes first. */
[[nodiscard]] bool plan_try_pause(gc_plan *plan, tn_thread *thread, void (*operation)(void *),
                                  void *argument);

/* The same, after any number of other pauses. */
void plan_pause(gc_plan *plan, tn_thread *thread, void (*operation)(void *), void *argument);

void plan_pause_and_collect(gc_plan *plan, tn_thread *thread, collection_request request);

/* Work for the next call that may collect, in the order in which it is served. */
typedef enum : unsigned {
    REQUEST_UNLOADING = 1 << 0, /* metaspace is at its limit */
    REQUEST_FULL = 1 << 1,
    REQUEST_CYCLE = 1 << 2,
    REQUEST_YOUNG = 1 << 3,
    REQUEST_EXTERNAL = 1 << 4,
    REQUEST_CLEANUP = 1 << 5,
    REQUEST_ALLOCATION = 1 << 6, /* a space or the remembered set is over its capacity */
    REQUEST_CYCLE_STEP = 1 << 7,

    YOUNG_REQUESTS = REQUEST_YOUNG | REQUEST_EXTERNAL | REQUEST_CLEANUP | REQUEST_ALLOCATION,
    ALL_REQUESTS = 2 * REQUEST_CYCLE_STEP - 1
} deferred_request;

/* On `thread` itself. */
void plan_request(gc_plan *plan, tn_thread *thread, deferred_request request);

/* On any thread, attached or not, also in a pause. */
void plan_request_of_all_threads(gc_plan *plan, deferred_request request);

static inline void plan_cancel_requests(gc_plan *plan, deferred_request requests)
{
    if (atomic_load_explicit(&plan->requests, memory_order_relaxed) & requests)
        atomic_fetch_and(&plan->requests, ~(unsigned)requests);
}

/* Waits for another thread's pause, and serves the requests. */
void plan_enter_safepoint(gc_plan *plan, tn_thread *thread);

/* Under the heap's lock: `thread` has made an object that needs clean-up. */
void plan_count_cleanup(gc_plan *plan, tn_thread *thread);

/* `thread` is about to add a chunk to the remembered set. */
void plan_check_remembered_set(gc_plan *plan, tn_thread *thread);
