/* Chooses what runs, and when. Everything here is a pure function of its arguments. */
#pragma once

#include "plan/policy.h"

/* Objects that own something outside the heap: those with destructors or finalizers, and the
 * targets of queued references. Each may hold a scarce resource, such as a file descriptor. */
typedef struct {
    size_t untraced; /* promoted in place since old was collected, if young were promoted now */
    size_t old, old_after_collection;
} cleanup_counts;

/* The marking cycle in progress. */
typedef struct {
    cycle_phase phase;
    bool is_drained;
    tn_cause cause;
    uint64_t limit_ns; /* a speculative cycle is abandoned once it has marked for this long; or 0 */
    uint64_t marking_ns;  /* so far, in pauses and in the background */
    uint64_t expected_ns; /* of marking in all */
} cycle_progress;

/* The first speculative cycle follows a collection of old by this long. */
constexpr uint64_t MIN_PERIOD_NS = 1000 * NS_PER_MS;

/* Everything that the choice depends on, besides the policy. */
typedef struct {
    remembered_state remembered;
    heap_occupancy occupancy;
    cycle_progress cycle;
    cleanup_counts cleanups;
    bool metaspace_is_full, external_is_full; /* either has outgrown its threshold for old */
    uint64_t ns_since_old, last_old_ns;       /* since old was collected, and what that cost */
    uint64_t period_ns;                       /* between speculative cycles */
} heap_state;

typedef struct {
    collection_type type;
    tn_cause cause;
    bool starts_cycle; /* after this young collection */
    tn_cause cycle_cause;
    bool overrides_policy; /* the policy would have promoted in place */
} collection_choice;

/* Whether there is a reason to collect old, and the most urgent one. */
bool select_old_cause(const sizing_policy *policy, const heap_state *state,
                      collection_request request, tn_cause *cause);

collection_choice select_collection(const sizing_policy *policy, const heap_state *state,
                                    collection_request request);

/* What the mutators have done since a cycle's previous step, to the heap or to external memory. */
typedef struct {
    uint64_t elapsed_ns;
    size_t consumed_bytes;
    size_t free_bytes, max_free_bytes; /* now: within the capacity, and at most */
    double growth_rate; /* of old since the cycle began, in bytes a nanosecond; not 0 */
    bool is_marking_in_background;
} cycle_interval;

/* The usual length of one of a cycle's pauses. */
uint64_t get_slice_ns(const heap_options *options);

/* The marking that `interval` must pay for, for the cycle to end before memory does. It exceeds a
 * slice after a large allocation. */
uint64_t get_owed_marking_ns(const cycle_progress *cycle, cycle_interval interval);

bool is_cycle_step_due(const heap_options *options, const cycle_progress *cycle,
                       cycle_interval interval);

/* This many young objects that need clean-up may justify a young collection before Eden is full. */
constexpr size_t MIN_YOUNG_CLEANUPS = 512;

bool is_young_cleanup_due(const sizing_policy *policy, uint64_t ns_since_young);
