#include "plan/policy.h"

constexpr size_t PERCENT = 100;

/* The fractions of -Xmx that are reserved for large objects, after the first and before it. */
constexpr size_t RESERVE_DIVISOR = 8;
constexpr size_t IDLE_RESERVE_DIVISOR = 32;

void policy_init(sizing_policy *policy, const heap_options *options, bool may_move,
                 bool is_concurrent)
{
    *policy = (sizing_policy){.options = options,
                              .rules = options->adaptive ? &adaptive_rules : &fixed_rules,
                              .may_move = may_move,
                              .is_concurrent = is_concurrent,
                              .sizes.min_preferred_chunk = may_move ? SIZE_MAX : MIN_EDEN_CHUNK,
                              .sizes.threshold = (unsigned)options->max_tenuring_threshold};
    policy->rules->start(policy);
}

size_t policy_get_large_reserve(const sizing_policy *policy)
{
    if (policy->may_move || policy->follows_last_resort)
        return 0;
    size_t max_heap = policy->options->max_heap;
    return MIN(max_heap / (policy->has_large_objects ? RESERVE_DIVISOR : IDLE_RESERVE_DIVISOR),
               subtract_saturating(max_heap, policy->live_after_old) / 2);
}

void policy_set_threshold(sizing_policy *policy, const size_t *bytes_by_age, size_t desired)
{
    unsigned age = 1;
    for (size_t sum = 0; age <= TN_MAX_AGE && (sum += bytes_by_age[age]) <= desired;)
        age++;
    policy->sizes.desired_survivor = desired;
    policy->sizes.threshold = MIN(age, (unsigned)policy->options->max_tenuring_threshold);
}

size_t get_capacity_for(size_t used, size_t free_percent)
{
    return free_percent < PERCENT ? used * PERCENT / (PERCENT - free_percent) : SIZE_MAX;
}

size_t policy_shrink(sizing_policy *policy, size_t capacity, size_t target)
{
    static const size_t percents[] = {0, 10, 40, PERCENT};
    if (capacity <= target) {
        policy->shrink_step = 0;
        return capacity;
    }
    size_t last = COUNT_OF(percents) - 1;
    size_t step = policy->options->shrink_in_steps ? MIN(policy->shrink_step, last) : last;
    policy->shrink_step++;
    return capacity - (capacity - target) * percents[step] / PERCENT;
}
