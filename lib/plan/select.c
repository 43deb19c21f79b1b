#include "plan/select.h"

/* Fewer objects than this that need clean-up never cause a collection of old; nor does less growth
 * than this fraction. */
constexpr size_t MIN_OLD_CLEANUPS = 64;
constexpr size_t CLEANUP_GROWTH_DIVISOR = 4;

/* Between collections for clean-up, mutators run this many times as long as one takes. */
constexpr uint64_t OLD_CLEANUP_INTERVAL_FACTOR = 8;
constexpr uint64_t YOUNG_CLEANUP_INTERVAL_FACTOR = 32;

/* The measured overhead omits the rest of a young pause's fixed cost. Opening MIN_YOUNG_CLEANUPS
 * files takes longer than this, so it delays only the clean-up of cheaper resources. */
constexpr uint64_t MIN_YOUNG_CLEANUP_INTERVAL_NS = 250'000;

/* Less than this in old is not worth a periodic search, unless it needs clean-up or the heap has
 * yet to shrink. */
constexpr size_t MIN_OLD_FOR_PERIODIC = MIB;

/* A slice takes a fraction of the goal, since requests that arrive during it must catch up. */
constexpr uint64_t SLICES_PER_GOAL = 10;

/* Between slices, mutators run this many times as long as one, unless memory runs short. */
constexpr uint64_t SLICE_INTERVAL_FACTOR = 3;

static bool has_old_cleanup_backlog(const heap_state *state)
{
    size_t base = state->cleanups.old_after_collection;
    return state->cleanups.old > base + MAX(base / CLEANUP_GROWTH_DIVISOR, MIN_OLD_CLEANUPS) &&
           state->ns_since_old >= OLD_CLEANUP_INTERVAL_FACTOR * state->last_old_ns;
}

bool select_old_cause(const sizing_policy *policy, const heap_state *state,
                      collection_request request, tn_cause *cause)
{
    bool is_adaptive = policy->options->adaptive;
    if (request.kind == TN_COLLECT_CYCLE)
        *cause = request.cause;
    else if (state->metaspace_is_full)
        *cause = TN_CAUSE_METADATA;
    else if (policy->rules->is_old_full(policy, state->occupancy))
        *cause = policy->rules->prefers_cycle(policy, state->occupancy) ||
                         request.cause == TN_CAUSE_CLEANUP
                     ? TN_CAUSE_ALLOCATION
                     : request.cause;
    else if (state->external_is_full)
        *cause = TN_CAUSE_EXTERNAL;
    else if (is_adaptive && has_old_cleanup_backlog(state))
        *cause = TN_CAUSE_CLEANUP;
    else if (policy_has_cycles(policy) && state->ns_since_old >= state->period_ns &&
             (state->occupancy.old >= MIN_OLD_FOR_PERIODIC || state->cleanups.old > 0 ||
              policy->shrink_step > 0))
        *cause = TN_CAUSE_PERIODIC;
    else
        return false;
    return true;
}

static collection_type select_cycle_step(const sizing_policy *policy, const heap_state *state)
{
    const cycle_progress *cycle = &state->cycle;
    switch (cycle->phase) {
    case CYCLE_PREPARING:
        return COLLECTION_CYCLE_START;
    case CYCLE_MARKING:
        if (cycle->is_drained)
            return COLLECTION_CYCLE_FINISH;
        bool is_over_limit = cycle->limit_ns && cycle->marking_ns >= cycle->limit_ns;
        return is_over_limit && !policy->rules->is_old_full(policy, state->occupancy)
                   ? COLLECTION_CYCLE_ABANDON
                   : COLLECTION_CYCLE_MARK;
    default:
        return COLLECTION_CYCLE_SWEEP;
    }
}

/* Dead objects that own files or buffers would accumulate in old, so only a few are promoted
 * untraced. With the barrier disabled, only a full collection can trace. */
static collection_choice select_young(const sizing_policy *policy, const heap_state *state,
                                      collection_request request)
{
    collection_choice choice = {.type = COLLECTION_YOUNG, .cause = request.cause};
    if (!policy->sizes.promotes_in_place)
        return choice;
    bool must_trace = request.kind == TN_COLLECT_YOUNG && request.cause != TN_CAUSE_ALLOCATION;
    choice.overrides_policy = must_trace || state->cleanups.untraced > MIN_OLD_CLEANUPS;
    if (!choice.overrides_policy)
        choice.type = COLLECTION_PROMOTE_IN_PLACE;
    else if (state->remembered == REMEMBERED_BARRIER_DISABLED)
        choice.type = request.cause == TN_CAUSE_EXPLICIT || request.cause == TN_CAUSE_STRESS
                          ? COLLECTION_FULL
                          : COLLECTION_PROMOTE_IN_PLACE;
    return choice;
}

collection_choice select_collection(const sizing_policy *policy, const heap_state *state,
                                    collection_request request)
{
    bool is_remembered_usable = state->remembered == REMEMBERED_COMPLETE ||
                                state->remembered == REMEMBERED_BARRIER_DISABLED;
    if (request.kind == TN_COLLECT_FULL || !is_remembered_usable)
        return (collection_choice){.type = COLLECTION_FULL, .cause = request.cause};

    if (state->cycle.phase != CYCLE_IDLE)
        return request.kind == TN_COLLECT_CYCLE
                   ? (collection_choice){.type = select_cycle_step(policy, state),
                                         .cause = state->cycle.cause}
                   : select_young(policy, state, request);

    if (request.kind == TN_COLLECT_YOUNG && request.cause == TN_CAUSE_ALLOCATION &&
        policy_replaces_young(policy, state->occupancy))
        return (collection_choice){.type = COLLECTION_FULL, .cause = request.cause};

    collection_choice choice = select_young(policy, state, request);
    if (choice.type == COLLECTION_FULL ||
        !select_old_cause(policy, state, request, &choice.cycle_cause))
        return choice;
    bool requires_cycle =
        request.kind == TN_COLLECT_CYCLE || choice.cycle_cause == TN_CAUSE_PERIODIC;
    requires_cycle |= choice.cycle_cause == TN_CAUSE_CLEANUP; /* Destructors take time too. */
    choice.starts_cycle = requires_cycle ? policy_has_cycles(policy)
                                         : policy->rules->prefers_cycle(policy, state->occupancy);
    return choice.starts_cycle
               ? choice
               : (collection_choice){.type = COLLECTION_FULL, .cause = choice.cycle_cause};
}

uint64_t get_slice_ns(const heap_options *options)
{
    return options->pause_goal_ns / SLICES_PER_GOAL;
}

/* Whether, at one step for every `consumed` bytes, `step_count` more would use up `free_bytes`. */
static bool would_exhaust(size_t free_bytes, size_t consumed, uint64_t step_count)
{
    return consumed >= free_bytes / step_count;
}

/* Work that has outlasted its estimate is assumed to be four fifths done. */
static uint64_t get_remaining_marking_ns(const cycle_progress *cycle)
{
    return MAX(subtract_saturating(cycle->expected_ns, cycle->marking_ns), cycle->marking_ns / 4);
}

uint64_t get_owed_marking_ns(const cycle_progress *cycle, cycle_interval interval)
{
    double consumed = (double)interval.consumed_bytes;
    double fraction = consumed / (consumed + (double)interval.max_free_bytes + 1);
    uint64_t share_ns = (uint64_t)(fraction * (double)get_remaining_marking_ns(cycle));
    if (cycle->phase != CYCLE_MARKING)
        return 0;
    return subtract_saturating(share_ns,
                               interval.is_marking_in_background ? interval.elapsed_ns : 0);
}

bool is_cycle_step_due(const heap_options *options, const cycle_progress *cycle,
                       cycle_interval interval)
{
    uint64_t slice_ns = get_slice_ns(options);
    if (cycle->phase != CYCLE_MARKING) /* These phases are short, and allocation waits for them. */
        return interval.elapsed_ns >= slice_ns ||
               would_exhaust(interval.max_free_bytes, interval.consumed_bytes, 2);

    uint64_t remaining_ns = get_remaining_marking_ns(cycle);
    if (interval.is_marking_in_background) {
        /* Mutators assist only with the work that would be left when memory ran out. */
        double available_ns = (double)interval.max_free_bytes / interval.growth_rate;
        return (cycle->limit_ns && cycle->marking_ns >= cycle->limit_ns) ||
               (available_ns < (double)remaining_ns &&
                would_exhaust(interval.max_free_bytes, interval.consumed_bytes,
                              (remaining_ns - (uint64_t)available_ns) / slice_ns + 2));
    }
    uint64_t step_count = remaining_ns / slice_ns + 2;
    bool is_behind = would_exhaust(interval.max_free_bytes, interval.consumed_bytes, step_count);
    /* Beyond the capacity the heap grows, rather than let slices take over half the time. */
    return is_behind || interval.elapsed_ns >= SLICE_INTERVAL_FACTOR * slice_ns ||
           (interval.elapsed_ns >= slice_ns &&
            would_exhaust(interval.free_bytes, interval.consumed_bytes, step_count));
}

bool is_young_cleanup_due(const sizing_policy *policy, uint64_t ns_since_young)
{
    return policy->options->adaptive &&
           ns_since_young >= MAX(YOUNG_CLEANUP_INTERVAL_FACTOR * policy->adaptive.last_overhead_ns,
                                 MIN_YOUNG_CLEANUP_INTERVAL_NS);
}
