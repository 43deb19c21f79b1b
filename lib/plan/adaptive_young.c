/* How the adaptive policy collects young. Three strategies compete on their
 * measured cost for each byte that is allocated:
 *
 *   - A small Eden stays in the core's cache. Nothing is faster while little survives.
 *   - A larger Eden gives objects longer to die, and costs cache misses.
 *   - In-place promotion traces nothing, and leaves all the garbage to collections of old.
 *
 * While it promotes in place it samples a real young collection now and then, to see whether that
 * still holds. */
#include <math.h>

#include "plan/adaptive.h"

/* The cost of allocating from memory and not from the cache. Young collections that cost only a
 * fraction of that do not justify a larger Eden. */
constexpr double STREAM_COST = 0.02;
constexpr double GROW_COST_FRACTION = 0.4;
constexpr double SHRINK_COST_FRACTION = 0.125;

/* Nanoseconds for each surviving byte: the most that a young pause is believed to cost, and what it
 * is assumed to cost if all of Eden suddenly survives. */
constexpr double MAX_COPY_COST = 4.0;
constexpr double SURGE_COPY_COST = 0.2;
constexpr double MIN_PAUSE_NS = 500;

/* Young pauses of one size vary by this factor, with cache misses and page faults. */
constexpr double PAUSE_MARGIN_FACTOR = 2;

/* Until one has been timed, collecting old is assumed to cost this fraction of copying. */
constexpr double OLD_FRACTION_OF_COPY = 0.2;

/* Below this survival rate, more objects would die in a larger Eden. */
constexpr double MAX_SURVIVAL_RATE_FOR_GROWTH = 0.7;

/* Below this one, in-place promotion would scatter few survivors over old, and allocating between
 * them is slow. So Eden grows instead. */
constexpr double MIN_SURVIVAL_RATE_FOR_IN_PLACE_PROMOTION = 0.25;

/* Objects are aged until the survivors take this fraction of Eden's size. */
constexpr size_t EDEN_BYTES_PER_SURVIVOR_BYTE = 32;

/* If more of the survivors than this survive again, the next collections promote them at once. */
constexpr double MAX_AGED_SURVIVAL_RATE = 0.75;
constexpr unsigned MAX_UNAGED_COLLECTIONS = 32;

/* Losing copies that test whether a larger Eden would win get this fraction of the time. */
constexpr double EXPLORATION_FRACTION = 0.02;

/* Mutators run at least this many times as long as safepoints and roots take. */
constexpr double OVERHEAD_FACTOR = 6;
constexpr uint64_t OVERHEAD_DECAY_DIVISOR = 64; /* of their maximum, in each collection */

/* In-place promotion lasts this many times the cost of the smallest sample, but starts with less,
 * since a burst of survivors is often short. */
constexpr double SAMPLING_INTERVAL = 200;
constexpr double FIRST_SAMPLING_INTERVAL = 40;
constexpr size_t SAMPLE_SIZES = 4; /* each is 4 times as large, and as rare, as the previous */

/* The least Eden, in multiples of the cached size. Stopping several threads takes far longer than
 * one, and survivors that stay in place divide it further in each collection. */
constexpr size_t SHARED_EDEN_FACTOR = 4;
constexpr size_t NON_MOVING_EDEN_FACTOR = 16;

/* The largest Eden that meets the pause goal at `pause_cost`, and nearly so after a surge. */
size_t adaptive_get_max_eden(const sizing_policy *policy, double pause_cost)
{
    double eden = (double)get_eden_share(policy, get_headroom(policy));
    double goal = (double)policy->options->pause_goal_ns;
    if (goal > 0)
        eden = fmin(eden, goal / fmax(pause_cost * PAUSE_MARGIN_FACTOR, SURGE_COPY_COST));
    return MAX((size_t)eden, REGION);
}

static void begin_in_place(sizing_policy *policy, double pause_cost)
{
    adaptive_history *history = &policy->adaptive;
    history->sample_count++;
    size_t size_index =
        history->exploration_ns > 0 ? find_lowest_bit(history->sample_count) / 2 : 0;
    size_t sample = MIN_EDEN << 2 * MIN(size_index, SAMPLE_SIZES - 1);
    history->desired_eden = MIN(sample, adaptive_get_max_eden(policy, pause_cost));
    double interval =
        fmin(SAMPLING_INTERVAL, FIRST_SAMPLING_INTERVAL * (double)history->sample_count);
    history->in_place_ns = (uint64_t)(interval * pause_cost * MIN_EDEN) + 1;
    history->copy_cost = 0;
    history->losing_survival = 0;
}

/* Copying loses at this size. A larger Eden may win, if objects are seen to die, and markedly more
 * did than in the previous attempt. */
static bool should_explore(adaptive_history *history, double survival, double loss_ns)
{
    bool improves = history->losing_survival == 0 || survival < history->losing_survival * 0.6;
    history->losing_survival = survival;
    history->exploration_ns -= loss_ns;
    return survival < MAX_SURVIVAL_RATE_FOR_GROWTH && improves && history->exploration_ns > 0;
}

/* The alternative is in-place promotion, which touches more fresh pages than any Eden does. */
static size_t enlarge_losing_eden(adaptive_history *history, size_t eden, size_t max_eden)
{
    eden = MIN(4 * eden, max_eden);
    history->eden_limit = MAX(history->eden_limit, eden);
    return eden;
}

/* Whether old has left too small an Eden for a fair sample, and is about to be collected. */
static bool is_eden_squeezed(const sizing_policy *policy, const collection_result *result)
{
    const adaptive_history *history = &policy->adaptive;
    return history->sample_count == 0 && result->before.eden < history->desired_eden / 2 &&
           (result->after.has_cycle ||
            get_free_bytes(policy, result->after) < get_headroom(policy) / 4);
}

/* Threads that run side by side have a cache each, and all wait for one pause. */
static size_t get_cached_eden(const sizing_policy *policy, size_t cores)
{
    return policy->adaptive.cached_eden * MAX(cores > 1 ? SHARED_EDEN_FACTOR * cores : 1,
                                              policy->may_move ? 1 : NON_MOVING_EDEN_FACTOR);
}

void adaptive_choose_strategy(sizing_policy *policy, const collection_result *result)
{
    adaptive_history *history = &policy->adaptive;
    double allocated = (double)result->before.eden;
    double survived = (double)(result->promoted + result->after.survivor);
    /* A pause may be preempted, so only what its work or its predecessor explains counts. */
    history->filtered_pause_ns =
        fmin((double)result->event->pause_ns,
             2 * history->filtered_pause_ns + MAX_COPY_COST * survived + MIN_PAUSE_NS);
    history->soft_limit =
        MAX(history->soft_limit,
            history->live + get_soft_headroom(policy, result, history->filtered_pause_ns));
    double pause_cost = history->filtered_pause_ns / allocated;
    double survival = fmin(survived / (allocated + (double)result->before.survivor), 1);
    double old_cost = history->old_cost > 0 ? history->old_cost
                                            : OLD_FRACTION_OF_COPY * pause_cost /
                                                  fmax(survival, MAX_SURVIVAL_RATE_FOR_GROWTH);
    double cost = pause_cost + old_cost * fmin((double)result->promoted / allocated, 1);
    double previous_cost = history->copy_cost > 0 ? history->copy_cost : cost;
    history->copy_cost = (previous_cost + cost) / 2;

    size_t cores = count_busy_cores(policy, result);
    double stream_cost = STREAM_COST / (double)cores;
    size_t eden = MIN(history->desired_eden, 2 * result->before.eden); /* The rest is untested. */
    /* Eden's size changes only the copying. adaptive_set_min_eden() accounts for the rest of a
     * pause. */
    double max_copying_cost = MAX_COPY_COST * survived / allocated;
    size_t max_eden = adaptive_get_max_eden(policy, fmin(pause_cost, max_copying_cost));
    if (fmin(cost, history->copy_cost) <= old_cost + stream_cost) {
        history->sample_count = 0;
        history->losing_survival = 0;
        if (fmin(fmin(cost, previous_cost), max_copying_cost) > GROW_COST_FRACTION * stream_cost)
            eden *= 2;
        else if (history->copy_cost < SHRINK_COST_FRACTION * stream_cost)
            eden -= eden / 4;
    } else if (survival < MIN_SURVIVAL_RATE_FOR_IN_PLACE_PROMOTION) {
        history->sample_count = 0;
        eden = enlarge_losing_eden(history, eden, max_eden);
    } else if (should_explore(history, survival, (cost - old_cost) * allocated) &&
               eden < max_eden) {
        eden = enlarge_losing_eden(history, eden, max_eden);
    } else if (is_eden_squeezed(policy, result)) {
        return;
    } else {
        begin_in_place(policy, pause_cost);
        return;
    }
    history->desired_eden = MIN(MAX(eden, get_cached_eden(policy, cores)), max_eden);
}

/* Safepoints and roots cost the same whatever Eden holds, so only a larger Eden reduces their share
 * of the time. That overrides the pause goal, which they exceed or not regardless. */
void adaptive_set_min_eden(sizing_policy *policy, const collection_result *result)
{
    adaptive_history *history = &policy->adaptive;
    double overhead_ns = (double)MIN(result->overhead_ns, history->last_overhead_ns);
    history->last_overhead_ns = result->overhead_ns;
    history->max_overhead_ns -= history->max_overhead_ns / OVERHEAD_DECAY_DIVISOR;
    if (result->event->kind == TN_COLLECT_YOUNG) /* A full collection has more roots. */
        history->max_overhead_ns = MAX(history->max_overhead_ns, (uint64_t)overhead_ns);
    double allocated = (double)result->before.eden;
    double eden =
        allocated * fmin(OVERHEAD_FACTOR * overhead_ns / (double)(result->mutator_ns + 1), 4);
    size_t spare = subtract_saturating(get_max_used(policy), history->live);
    size_t max_eden = policy->may_move ? spare / 2 : get_eden_share(policy, spare);
    history->min_eden = MIN(MAX((size_t)eden, history->min_eden / 4 * 3), max_eden);
}

/* Where many objects survive and nearly all of those survive again, aging only copies them twice.
 * So they are promoted at once for a while, and then sampled again. */
void adaptive_set_threshold(sizing_policy *policy, const collection_result *result)
{
    adaptive_history *history = &policy->adaptive;
    const tn_event *event = result->event;
    size_t desired = policy->sizes.eden / EDEN_BYTES_PER_SURVIVOR_BYTE;
    size_t aged = result->before.survivor;
    size_t survived_again = result->promoted + result->after.survivor - event->bytes_by_age[1];
    policy_set_threshold(policy, event->bytes_by_age, desired);
    if (event->tenured_in_place || result->promoted + result->after.survivor <= desired)
        history->unaged_count = 0;
    else if (history->unaged_count > 0)
        history->unaged_count--;
    else if (result->eden_was_full && aged > desired &&
             (double)survived_again > MAX_AGED_SURVIVAL_RATE * (double)aged)
        history->unaged_count = MAX_UNAGED_COLLECTIONS;
    if (history->unaged_count > 0)
        policy->sizes.threshold = 0;
}

void adaptive_record_time(adaptive_history *history, uint64_t elapsed_ns)
{
    history->ns_since_old += elapsed_ns;
    history->exploration_ns = fmin(
        history->exploration_ns + EXPLORATION_FRACTION * (double)elapsed_ns, MAX_EXPLORATION_NS);
    history->in_place_ns = subtract_saturating(history->in_place_ns, elapsed_ns);
}
