/* What the two files of the adaptive policy share. */
#pragma once

#include "plan/policy.h"

constexpr size_t MIN_EDEN = 128 * KIB;
constexpr double MAX_EXPLORATION_NS = 4e6; /* see EXPLORATION_FRACTION */

/* Once collections of old cost this little, more free bytes would only spread the heap over more
 * cache lines and pages. */
constexpr double NEGLIGIBLE_COST = 0.004;
constexpr size_t MIN_SOFT_HEADROOM = 8 * MIB;

static inline size_t get_max_used(const sizing_policy *policy)
{
    size_t max_heap = policy->options->max_heap;
    size_t spare = subtract_saturating(max_heap, policy->adaptive.live);
    return max_heap -
           MAX(MIN(policy->sizes.poll_reserve, spare / 2), policy_get_large_reserve(policy));
}

/* What young needs however little old does: an Eden that repays its pauses, or a new large object
 * beside a surviving one and the one that it replaces. */
static inline size_t get_young_demand(const adaptive_history *history)
{
    return MAX(history->min_eden / 2 * 3, 3 * history->max_request);
}

static inline size_t get_capacity(const sizing_policy *policy)
{
    const adaptive_history *history = &policy->adaptive;
    size_t capacity =
        MAX(MIN(history->capacity, history->soft_limit), history->live + get_young_demand(history));
    return MIN(capacity, get_max_used(policy));
}

static inline size_t get_free_bytes(const sizing_policy *policy, heap_occupancy now)
{
    return subtract_saturating(get_capacity(policy), get_used_bytes(now));
}

/* The free bytes that the last collection of old left. */
static inline size_t get_headroom(const sizing_policy *policy)
{
    return subtract_saturating(get_capacity(policy), policy->adaptive.live);
}

/* Copying needs free bytes to copy into. */
static inline size_t get_eden_share(const sizing_policy *policy, size_t free_bytes)
{
    return free_bytes - free_bytes / (policy->may_move ? 3 : 16);
}

static inline size_t count_busy_cores(const sizing_policy *policy, const collection_result *result)
{
    return clamp(result->allocators, 1, policy->options->machine.cpus);
}

/* The bytes between collections that make a pause of `pause_ns` negligible. */
static inline size_t get_soft_headroom(const sizing_policy *policy, const collection_result *result,
                                       double pause_ns)
{
    return MAX((size_t)(pause_ns / NEGLIGIBLE_COST), MIN_SOFT_HEADROOM) *
           count_busy_cores(policy, result);
}

/* ---- adaptive_young.c ---- */

size_t adaptive_get_max_eden(const sizing_policy *policy, double pause_cost);
void adaptive_record_time(adaptive_history *history, uint64_t elapsed_ns);

/* The first two need a `result` whose Eden was full. */
void adaptive_choose_strategy(sizing_policy *policy, const collection_result *result);
void adaptive_set_min_eden(sizing_policy *policy, const collection_result *result);
void adaptive_set_threshold(sizing_policy *policy, const collection_result *result);
