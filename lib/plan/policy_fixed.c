/* HotSpot Serial's arithmetic. The boundary between the generations is fixed: neither borrows the
 * other's share of -Xmx. */
#include <math.h>

#include "plan/policy.h"

constexpr size_t OLD_GRANULE = 4 * KIB;
constexpr size_t MIN_RESIZE = 192 * KIB;

/* The padded average of past promotions: its weight for a new sample, and its deviations. */
constexpr double NEW_WEIGHT = 0.25;
constexpr double PADDING = 3;

static size_t get_initial_old(const heap_options *options)
{
    return options->initial_heap - options->initial_young;
}

static void size_young(sizing_policy *policy, size_t young)
{
    policy->sizes.survivor = options_survivor_size(policy->options, young);
    policy->sizes.max_young_object = policy->sizes.eden = young - 2 * policy->sizes.survivor;
}

static void start(sizing_policy *policy)
{
    const heap_options *options = policy->options;
    size_young(policy, options->initial_young);
    policy->sizes.old = get_initial_old(options);
    policy->sizes.max_old = MAX(options->max_heap - options->max_young, policy->sizes.old);
    policy->sizes.footprint = options->max_heap;
}

/* Copying is safe if old has room for all of young, or for what is usually promoted. */
static bool is_old_full(const sizing_policy *policy, heap_occupancy now)
{
    const fixed_history *history = &policy->fixed;
    double expected = history->promoted_average + PADDING * history->promoted_deviation;
    double free_bytes = (double)subtract_saturating(policy->sizes.max_old, now.old);
    return free_bytes < fmin(expected, (double)(now.eden + now.survivor));
}

static bool prefers_cycle(const sizing_policy *, heap_occupancy)
{
    return false;
}

static void grow_to(sizing_policy *policy, heap_occupancy now)
{
    policy->sizes.old =
        clamp(round_up(now.old, OLD_GRANULE), policy->sizes.old, policy->sizes.max_old);
}

/* The first samples weigh more, so that the average does not start from zero. */
static void record_promoted(fixed_history *history, size_t promoted)
{
    double weight = fmax(NEW_WEIGHT, 1.0 / (double)++history->samples);
    history->promoted_average += weight * ((double)promoted - history->promoted_average);
    history->promoted_deviation +=
        weight * (fabs((double)promoted - history->promoted_average) - history->promoted_deviation);
}

static bool after_young(sizing_policy *policy, const collection_result *result)
{
    bool enlarged = result->after.old > policy->sizes.old;
    grow_to(policy, result->after);
    if (result->event->promotion_failed)
        return true;
    record_promoted(&policy->fixed, result->promoted);
    policy_set_threshold(policy, result->event->bytes_by_age,
                         policy->sizes.survivor * policy->options->target_survivor_percent / 100);
    return enlarged;
}

static void after_old(sizing_policy *policy, const collection_result *result)
{
    const heap_options *options = policy->options;
    heap_sizes *sizes = &policy->sizes;
    size_t used = result->after.old;
    size_t min =
        clamp(round_up(MIN(get_capacity_for(used, options->min_free_percent), sizes->max_old),
                       OLD_GRANULE),
              get_initial_old(options), sizes->max_old);
    size_t max = MAX(get_capacity_for(used, options->max_free_percent), min);
    size_t shrunk = policy_shrink(policy, sizes->old, max);
    size_t old = round_up(MAX(shrunk, min), OLD_GRANULE);
    if (old > sizes->old || sizes->old - old >= MIN_RESIZE)
        sizes->old = old;
    size_t young =
        result->after.eden ? options->max_young : round_up(sizes->old / options->new_ratio, REGION);
    size_young(policy, clamp(young, options->initial_young, options->max_young));
}

static allocation_budget get_budget(const sizing_policy *policy, heap_occupancy now, size_t size,
                                    allocation_mode mode)
{
    const heap_sizes *sizes = &policy->sizes;
    size_t eden = sizes->eden;
    size_t old = mode == MODE_GROW_HEAP ? sizes->max_old : sizes->old;
    if (now.old_overflowed) {
        /* No young collection can follow, so the survivor spaces are idle. Old overflows by whole
         * regions, so each full collection would otherwise leave it a few free bytes again. */
        eden += size <= sizes->survivor ? sizes->survivor : 0;
        old =
            subtract_saturating(old, subtract_saturating(now.eden, sizes->eden + sizes->survivor));
    }
    return (allocation_budget){subtract_saturating(eden, now.eden),
                               subtract_saturating(old, now.old), sizes->footprint};
}

static const allocation_fallback fallbacks[] = {
    {.request = {TN_COLLECT_YOUNG, TN_CAUSE_ALLOCATION}, .mode = MODE_WITHIN_CAPACITY},
    {.request = {TN_COLLECT_FULL, TN_CAUSE_ALLOCATION}, .mode = MODE_GROW_HEAP},
    {.request = {TN_COLLECT_FULL, TN_CAUSE_LAST_RESORT}, .mode = MODE_GROW_HEAP, .is_last = true}};

const policy_rules fixed_rules = {fallbacks,     start,       get_budget, is_old_full,
                                  prefers_cycle, after_young, after_old,  grow_to};
