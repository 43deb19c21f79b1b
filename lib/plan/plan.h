/* The plan makes every decision: which collection runs, when, and how large the spaces are.
 *
 * A collection has one of three triggers:
 *   - an allocation fails, in the heap, metaspace or direct memory    allocation.h
 *   - a call that may not collect has requested one                   safepoint.h
 *   - the program, an observer or the stress mode orders one          plan_collect()
 * Each ends in plan_collect(), where select_collection() chooses what runs (select.h). It may start
 * a marking cycle, whose steps allocation then paces (pacing.h). The sizing policy (policy.h) sees
 * each result, and sets the capacities that make the next allocation fail. When one does, the
 * policy's `fallbacks` table (policy_adaptive.c, policy_fixed.c) lists what is tried, in order. */
#pragma once

#include "plan/external.h"
#include "plan/listener.h"
#include "plan/select.h"

typedef struct gc_plan gc_plan;

/* What the plan measures of the marking cycle in progress. */
typedef struct {
    cycle_progress progress;
    heap_occupancy before;
    uint64_t start_ns, paused_ns;
    uint64_t step_end_ns; /* of the latest step, */
    size_t old_at_step;   /* and the bytes that were then old or bound to be promoted */
    size_t external_at_start, external_at_step; /* values of external_get_old_growth() */
    unsigned failed_finish_count;
    bool is_requested_again;
} cycle_record;

/* Members that change are guarded by the heap's lock, unless they are atomic. */
struct gc_plan {
    collector *gc;
    const heap_options *options;
    heap_listener *listeners;                   /* constant once the heap is created */
    bool (*verify)(gc_plan *, tn_error *error); /* inside a pause */
    sizing_policy policy;
    external_memory external;
    _Atomic unsigned requests; /* a set of deferred_request */
    cycle_record cycle;

    tn_stats totals; /* only its counters are current: see plan_get_stats() */
    uint64_t created_ns, resumed_ns;
    uint64_t pause_ns; /* of the events of the latest pause */
    struct {
        uint64_t mutator_ns; /* since then, up to `resumed_ns` */
        size_t max_request;  /* since then */
        size_t queued_count;
    } last_young; /* or full */
    struct {
        uint64_t end_ns, cost_ns;
        uint64_t total_paused_ns; /* the sum of all pauses until then */
        size_t used, footprint, cleanup_count;
        tn_cause cause;
        bool exists;
    } last_old;
    uint64_t period_ns;            /* from `last_old` to the next speculative cycle */
    unsigned overhead_limit_count; /* consecutive full collections that exceeded the limit */
    size_t untraced_cleanups;      /* promoted in place since `last_old` */
    bool has_forced_copy;          /* a collection has had to copy instead of promoting in place */
    bool is_barrier_disabled;
    bool eden_exhausted; /* the last collection left free chunks only in other spaces */
    struct {
        size_t target; /* resident bytes; 0 once they are reached */
        uint64_t next_ns;
    } trim;
    size_t metaspace_threshold;
    _Atomic uint64_t *stressed_call_sites; /* a bitmap of hashes, or NULL: see stress.c */
};

/* When the stress mode next collects on one thread. */
typedef struct {
    size_t opportunity_count; /* allocations, and polls under StressGCALot */
    size_t countdown;         /* opportunities */
    bool is_pending, is_full_pending;
} stress_schedule;

/* A tn_thread, and what the plan records about it. */
typedef struct {
    tn_thread thread;
    size_t pending_size,
        pending_padding; /* of the allocation that failed with TN_NEEDS_POLL, or 0 */
    allocation_space pending_space;
    size_t pending_direct_size; /* the same for direct memory */
    bool is_in_burst; /* it has allocated since its last poll, in a heap that collects at polls */
    uint64_t burst_start; /* its allocated bytes then */
    stress_schedule stress;
} plan_mutator;

static inline plan_mutator *get_mutator(tn_thread *thread)
{
    return CONTAINER_OF(thread, plan_mutator, thread);
}

/* `plan` starts zeroed, and `gc` has its spaces. */
void plan_init(gc_plan *plan, collector *gc, bool (*verify)(gc_plan *, tn_error *));

/* Inside a pause. Runs what select_collection() chooses for `request`, and then a full collection
 * if that did not suffice. Returns false if a full collection could still free more. */
bool plan_collect(gc_plan *plan, collection_request request);

/* The rest need the heap's lock. */

heap_occupancy plan_get_occupancy(const gc_plan *plan);
cycle_progress plan_get_progress(const gc_plan *plan);
heap_state plan_get_state(const gc_plan *plan);
void plan_get_stats(const gc_plan *plan, tn_stats *stats);

/* The objects that need clean-up, and were made since the last young collection. */
size_t plan_count_young_cleanups(const gc_plan *plan);

/* Whether full collections keep taking nearly all the time, and free almost nothing. */
bool plan_exceeds_overhead_limit(const gc_plan *plan);

static inline uint64_t get_total_pause_ns(const tn_stats *stats)
{
    return stats->young_pause_ns + stats->full_pause_ns + stats->cycle_pause_ns;
}

/* Whether allocation and similar calls may collect, or must leave that to tn_poll(). */
static inline bool plan_may_collect(const gc_plan *plan)
{
    return !plan->gc->config->collect_only_at_polls;
}
