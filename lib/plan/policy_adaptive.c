/* The default policy, in which the generations share one capacity. This file sizes that and decides
 * when old is collected; adaptive_young.c chooses how young is.  */
#include <math.h>

#include "plan/adaptive.h"

/* Nanoseconds per live byte: the least for a full collection, and marking's until it is timed. */
constexpr double MIN_FULL_COST = 0.2;
constexpr double UNMEASURED_MARKING_COST = 0.5;

/* Fresh pages are costly, so a short-lived heap keeps a small Eden. */
constexpr size_t ALLOCATED_PER_EDEN_BYTE = 16;

constexpr size_t IN_PLACE_EDEN = 4 * MIB;

/* A heap whose collections of old take more than this percentage of the time grows faster. */
constexpr size_t COSTLY_PERCENT = 10;
constexpr size_t COSTLY_FREE_PERCENT = 50;

/* The fractions of the headroom that are left when a marking cycle starts. */
constexpr size_t MIN_RUNWAY_DIVISOR = 12;
constexpr size_t MAX_RUNWAY_DIVISOR = 3;

/* Within those, a cycle starts this many times its marking time before old would be full. */
constexpr double SLICED_RUNWAY_FACTOR = 3.5;
constexpr double CONCURRENT_RUNWAY_FACTOR = 2;

/* What is promoted during a cycle is marked too, and what dies during it stays. So the runway's
 * fraction of the headroom, times marking's fraction of the time, is kept below these. */
constexpr double MAX_SLICED_RUNWAY_COST = 0.03;
constexpr double MAX_CONCURRENT_RUNWAY_COST = 0.075;

/* A cycle is paced to exceed the capacity by at most this fraction of the headroom. */
constexpr size_t MAX_OVERRUN_DIVISOR = 8;

/* Up to this fraction of the headroom is assumed to be lost in chunks that are too small. */
constexpr size_t UNUSABLE_CHUNK_DIVISOR = 24;

/* With less of -Xmx free than this fraction, only compaction frees enough. */
constexpr size_t MIN_FREE_DIVISOR_FOR_CYCLES = 16;

/* The cost of sweeping and switching to a chunk, and the total that may justify collecting old. */
constexpr uint64_t CHUNK_COST_NS = 40;
constexpr uint64_t MIN_FRAGMENTATION_COST_NS = 1'000'000;

/* Up to this fraction of the headroom is left unused in narrow regions. */
constexpr size_t MAX_NARROW_DIVISOR = 3;

/* Below this, a pause is too short for its roots to matter. */
constexpr uint64_t MIN_DOMINANT_OVERHEAD_NS = 250'000;

/* ---- Free bytes ---- */

/* The bytes that small objects can use within `capacity`. Some of the listed chunks are too small
 * for any. */
static size_t get_small_bytes_within(const sizing_policy *policy, heap_occupancy now,
                                     size_t capacity)
{
    return MIN(subtract_saturating(capacity, get_used_bytes(now)),
               subtract_saturating(get_max_used(policy), now.footprint) + now.free_chunks -
                   MIN(now.listed_chunks, get_headroom(policy) / UNUSABLE_CHUNK_DIVISOR));
}

/* The bytes that old can grow by within `capacity`. Large objects cannot use free chunks, so they
 * run out when their share of the growth has used up what lies outside the footprint. */
static size_t get_usable_within(const sizing_policy *policy, heap_occupancy now, size_t capacity)
{
    const adaptive_history *history = &policy->adaptive;
    size_t large =
        history->large_growth + subtract_saturating(now.large_footprint, history->large_after_old);
    size_t all = history->small_growth + history->large_growth +
                 subtract_saturating(get_used_bytes(now), history->live);
    size_t outside = subtract_saturating(get_max_used(policy), now.footprint);
    double usable =
        large > 0 && all >= large ? (double)outside * (double)all / (double)large : INFINITY;
    return (size_t)fmin((double)get_small_bytes_within(policy, now, capacity), usable);
}

static size_t get_usable_bytes(const sizing_policy *policy, heap_occupancy now)
{
    return get_usable_within(policy, now, get_capacity(policy));
}

/* Eden is reused, unless it is promoted in place. */
cycle_runway policy_get_runway(const sizing_policy *policy, heap_occupancy now)
{
    size_t eden =
        policy->sizes.promotes_in_place ? 0 : subtract_saturating(policy->sizes.eden, now.eden);
    size_t max_capacity = get_capacity(policy) + get_headroom(policy) / MAX_OVERRUN_DIVISOR;
    return (cycle_runway){subtract_saturating(get_usable_bytes(policy, now), eden),
                          subtract_saturating(get_usable_within(policy, now, max_capacity), eden)};
}

/* ---- When and how old is collected ---- */

/* Whether every pause takes longer for its safepoint and roots than it would to mark all of old. A
 * cycle would pay for those three times. */
static bool do_roots_dominate(const adaptive_history *history, heap_occupancy now)
{
    return (double)history->max_overhead_ns >
           fmax((double)now.old * history->marking_cost, MIN_DOMINANT_OVERHEAD_NS);
}

bool policy_replaces_young(const sizing_policy *policy, heap_occupancy now)
{
    return policy->options->adaptive && !policy->may_move &&
           do_roots_dominate(&policy->adaptive, now);
}

/* A full collection is used only if it would meet the goal even if everything were live. */
static bool prefers_cycle(const sizing_policy *policy, heap_occupancy now)
{
    const adaptive_history *history = &policy->adaptive;
    size_t max_heap = policy->options->max_heap;
    return policy_has_cycles(policy) &&
           (double)get_used_bytes(now) * history->full_ns_per_live_byte >
               (double)policy->options->pause_goal_ns &&
           !do_roots_dominate(history, now) &&
           history->live < max_heap - max_heap / MIN_FREE_DIVISOR_FOR_CYCLES;
}

uint64_t policy_estimate_marking_ns(const sizing_policy *policy, heap_occupancy now)
{
    const adaptive_history *history = &policy->adaptive;
    return history->marking_ns ? history->marking_ns
                               : (uint64_t)((double)now.old * UNMEASURED_MARKING_COST);
}

/* Bytes a nanosecond, since old was collected. */
static double get_promotion_rate(const adaptive_history *history, heap_occupancy now)
{
    size_t growth = subtract_saturating(get_used_bytes(now), history->live + now.eden);
    return (double)growth / (double)(history->ns_since_old + 1);
}

/* The free bytes at which a cycle starts. More shortens the interval between cycles; less makes
 * slices denser, or makes mutators assist the background threads. */
static size_t get_start_runway(const sizing_policy *policy, heap_occupancy now)
{
    const adaptive_history *history = &policy->adaptive;
    if (!prefers_cycle(policy, now))
        return 0;
    size_t headroom = get_headroom(policy);
    double promoted =
        get_promotion_rate(history, now) * (double)policy_estimate_marking_ns(policy, now);
    double factor = policy->is_concurrent ? CONCURRENT_RUNWAY_FACTOR : SLICED_RUNWAY_FACTOR;
    double max_cost = policy->is_concurrent ? MAX_CONCURRENT_RUNWAY_COST : MAX_SLICED_RUNWAY_COST;
    double needed =
        fmin(factor * promoted, max_cost * (double)headroom * (double)headroom / (promoted + 1));
    return clamp((size_t)needed, headroom / MIN_RUNWAY_DIVISOR, headroom / MAX_RUNWAY_DIVISOR);
}

/* Dead objects in old divide the chunks that Eden uses. Collecting them pays once that has cost as
 * much as the collection would, even if all turn out to be live. */
static bool is_old_fragmented(const sizing_policy *policy, heap_occupancy now)
{
    return policy->adaptive.chunk_count * CHUNK_COST_NS >
           MAX(policy_estimate_marking_ns(policy, now), MIN_FRAGMENTATION_COST_NS);
}

static bool is_old_full(const sizing_policy *policy, heap_occupancy now)
{
    const adaptive_history *history = &policy->adaptive;
    if (history->has_failed_promotion || is_old_fragmented(policy, now))
        return true;
    size_t runway = get_start_runway(policy, now);
    if (history->in_place_ns)
        return get_usable_bytes(policy, now) < runway + MIN_EDEN;
    /* Old has squeezed Eden to where collecting it repeatedly no longer pays. */
    size_t min_eden =
        MIN(MAX(history->desired_eden, history->min_eden), get_headroom(policy) / 4) / 2;
    now.footprint = MAX(subtract_saturating(now.footprint, now.eden), now.free_chunks);
    return get_usable_bytes(policy, now) < runway + min_eden;
}

/* ---- The sizes of the spaces ---- */

static size_t get_eden_capacity(const sizing_policy *policy, heap_occupancy now)
{
    const adaptive_history *history = &policy->adaptive;
    size_t desired = history->in_place_ns ? MIN(IN_PLACE_EDEN, adaptive_get_max_eden(policy, 0))
                                          : history->desired_eden;
    size_t free_bytes = history->in_place_ns
                            ? get_usable_bytes(policy, now)
                            : get_small_bytes_within(policy, now, get_capacity(policy));
    if (now.has_cycle) /* The cycle's pace bounds the growth, so Eden need not shrink. */
        free_bytes = MAX(free_bytes,
                         MIN(IN_PLACE_EDEN,
                             subtract_saturating(policy->options->max_heap, get_used_bytes(now))));
    else if (history->in_place_ns)
        free_bytes = subtract_saturating(free_bytes, get_start_runway(policy, now));
    /* Survivors are copied into whole regions, which Eden prefers too. */
    if (!history->in_place_ns && policy->may_move && !history->retains_pins)
        free_bytes =
            MIN(free_bytes,
                MAX(subtract_saturating(policy->options->max_heap + now.eden, now.footprint),
                    2 * history->cached_eden));

    desired = MAX(MIN(desired, MAX(history->eden_limit, history->cached_eden)), history->min_eden);
    return MIN(desired, history->in_place_ns ? free_bytes : get_eden_share(policy, free_bytes));
}

/* Whole regions are fastest while Eden is reused. Where survivors stay in place, the last free
 * regions are kept for the objects that fit no chunk. */
static size_t get_min_preferred_chunk(const sizing_policy *policy, heap_occupancy now)
{
    if (policy->adaptive.in_place_ns)
        return 0;
    if (policy->may_move && !policy->adaptive.retains_pins)
        return SIZE_MAX;
    return now.footprint > policy->options->max_heap / 2 && now.free_chunks > now.footprint / 2
               ? 0
               : MIN_EDEN_CHUNK;
}

/* A chunk is worth using if its share of the next marking would cost more than switching to it. */
static narrow_limits get_narrow_limits(const sizing_policy *policy, heap_occupancy now)
{
    size_t headroom = get_headroom(policy);
    return (narrow_limits){.min_mean_chunk = CHUNK_COST_NS * headroom /
                                             (policy_estimate_marking_ns(policy, now) + 1),
                           .max_free_bytes = headroom / MAX_NARROW_DIVISOR};
}

static void set_sizes(sizing_policy *policy, heap_occupancy now)
{
    const adaptive_history *history = &policy->adaptive;
    heap_sizes *sizes = &policy->sizes;
    sizes->resident = history->capacity;
    sizes->promotes_in_place = history->in_place_ns > 0;
    sizes->reuses_chunks = history->sample_count > 0 &&
                           history->large_growth < get_headroom(policy) / MIN_FREE_REGION_DIVISOR;
    sizes->min_preferred_chunk = get_min_preferred_chunk(policy, now);
    sizes->narrow_limits = get_narrow_limits(policy, now);
    sizes->eden = MAX(round_down(get_eden_capacity(policy, now), REGION), REGION);

    size_t used = subtract_saturating(get_used_bytes(now), now.eden);
    size_t capacity = MIN(MAX(get_capacity(policy), used + sizes->eden), policy->options->max_heap);
    size_t rest = subtract_saturating(capacity, sizes->eden + now.old);
    size_t survivor =
        MAX(MIN(sizes->eden / 2, rest / 3), MIN(history->max_request + REGION, rest / 2));
    sizes->survivor = MAX(round_down(survivor, REGION), now.survivor);
    sizes->old = MAX(subtract_saturating(capacity, sizes->eden + 2 * sizes->survivor), now.old);
    /* After the capacity has shrunk around sparse regions, a small Eden still gets whole ones. */
    sizes->footprint = MIN(MAX(capacity, history->footprint_after_old + MIN(sizes->eden, MIB)),
                           policy->options->max_heap);
}

static allocation_budget get_budget(const sizing_policy *policy, heap_occupancy now, size_t size,
                                    allocation_mode mode)
{
    size_t max_heap = policy->options->max_heap;
    size_t footprint = policy->sizes.footprint + (size > MAX_SMALL ? now.free_chunks : 0);
    return (allocation_budget){.eden = MAX(subtract_saturating(policy->sizes.eden, now.eden),
                                           mode == MODE_WITHIN_CAPACITY ? 0 : size),
                               .old = SIZE_MAX,
                               .footprint =
                                   mode == MODE_GROW_HEAP ? max_heap : MIN(footprint, max_heap)};
}

static void start(sizing_policy *policy)
{
    const heap_options *options = policy->options;
    adaptive_history *history = &policy->adaptive;
    history->cached_eden = clamp(options->machine.core_cache / 2, 2 * MIN_EDEN, MIB);
    history->desired_eden = history->cached_eden;
    history->exploration_ns = MAX_EXPLORATION_NS / 4;
    history->capacity = options->initial_heap;
    history->soft_limit = SIZE_MAX;
    history->full_ns_per_live_byte = history->marking_cost = UNMEASURED_MARKING_COST;
    policy->sizes.max_old = policy->sizes.max_young_object = SIZE_MAX;
    set_sizes(policy, (heap_occupancy){});
}

/* ---- After a young collection ---- */

static bool is_sample(const collection_result *result)
{
    return result->eden_was_full && result->before.eden >= REGION / 2;
}

static bool after_young(sizing_policy *policy, const collection_result *result)
{
    adaptive_history *history = &policy->adaptive;
    const tn_event *event = result->event;

    bool was_copying = !history->in_place_ns;
    adaptive_record_time(history, result->mutator_ns + event->pause_ns);
    history->max_request = MAX(result->max_request, history->max_request / 4 * 3);
    history->eden_limit += result->before.eden / ALLOCATED_PER_EDEN_BYTE;
    history->retains_pins = result->retained_pins;
    history->has_failed_promotion |= event->promotion_failed;
    history->chunk_count += result->chunk_count;
    if (is_sample(result))
        adaptive_set_min_eden(policy, result);
    if (is_sample(result) && was_copying)
        adaptive_choose_strategy(policy, result);
    set_sizes(policy, result->after);
    adaptive_set_threshold(policy, result);
    return event->promotion_failed && !result->after.has_cycle &&
           subtract_saturating(policy->options->max_heap, get_used_bytes(result->after)) < MIN_EDEN;
}

/* ---- After a collection of old ---- */

static void set_capacity(sizing_policy *policy, const collection_result *result)
{
    const heap_options *options = policy->options;
    adaptive_history *history = &policy->adaptive;
    size_t free_percent =
        result->paused_ns * 100 > history->ns_since_old * COSTLY_PERCENT
            ? clamp(COSTLY_FREE_PERCENT, options->min_free_percent, options->max_free_percent)
            : options->min_free_percent;
    /* What awaits finalization occupies the heap, but is no reason for headroom. */
    size_t reachable = subtract_saturating(result->live, result->resurrected);
    size_t max_heap = options->max_heap;
    size_t min = MIN(get_capacity_for(reachable + history->cached_eden, free_percent), max_heap) +
                 result->resurrected;
    size_t max = MAX(MIN(get_capacity_for(reachable, options->max_free_percent), max_heap), min);
    /* These causes mean that the program wants its memory returned, or does not need it. */
    bool shrinks_at_once =
        result->event->cause == TN_CAUSE_EXPLICIT || result->event->cause == TN_CAUSE_PERIODIC;
    if (shrinks_at_once)
        history->capacity = MIN(history->capacity, max);
    size_t capacity = policy_shrink(policy, history->capacity, MAX(max, options->initial_heap));
    history->capacity =
        round_up(clamp(MAX(capacity, min), options->initial_heap, max_heap), REGION);
}

/* Free chunks beyond the headroom are never filled, and no large object fits in one. */
static size_t get_evacuation_budget(const sizing_policy *policy, heap_occupancy now)
{
    constexpr double GOAL_NS_PER_EVACUATED_BYTE = 3;
    size_t headroom = get_headroom(policy);
    bool is_fragmented = now.free_chunks > headroom + headroom / 4 ||
                         get_usable_bytes(policy, now) < get_free_bytes(policy, now) / 2;
    double budget = (double)policy->options->pause_goal_ns / GOAL_NS_PER_EVACUATED_BYTE;
    return is_fragmented && policy->may_move ? MIN((size_t)budget, now.footprint / 4) : 0;
}

static void after_old(sizing_policy *policy, const collection_result *result)
{
    adaptive_history *history = &policy->adaptive;
    if (result->event->kind == TN_COLLECT_FULL) {
        adaptive_record_time(history, result->mutator_ns + result->paused_ns);
        history->eden_limit += result->before.eden / ALLOCATED_PER_EDEN_BYTE;
        if (!policy->may_move && is_sample(result))
            adaptive_set_min_eden(policy, result);
        history->full_ns_per_live_byte =
            fmax((double)result->paused_ns / (double)MAX(result->live, 4 * MIB), MIN_FULL_COST);
    }
    size_t growth = subtract_saturating(get_used_bytes(result->before), history->live);
    history->large_growth =
        MIN(subtract_saturating(result->before.large_footprint, history->large_after_old), growth);
    history->small_growth = growth - history->large_growth;

    history->marking_ns = result->marking_ns;
    history->marking_cost =
        fmax((double)subtract_saturating(result->marking_ns, result->overhead_ns) /
                 (double)MAX(result->live, 4 * MIB),
             UNMEASURED_MARKING_COST);
    set_capacity(policy, result);

    history->live = result->live;
    history->footprint_after_old = result->after.footprint;
    history->large_after_old = result->after.large_footprint;
    history->soft_limit =
        result->live +
        get_soft_headroom(policy, result, (double)MAX(result->paused_ns, result->marking_ns));
    history->ns_since_old = history->chunk_count = 0;
    history->has_failed_promotion = false;
    history->old_cost =
        (double)result->paused_ns /
        (double)MAX(MAX(get_free_bytes(policy, result->after), get_headroom(policy) / 2), REGION);
    set_sizes(policy, result->after);
    policy->sizes.evacuation_budget = get_evacuation_budget(policy, result->after);
}

static void grow_to(sizing_policy *policy, heap_occupancy now)
{
    set_sizes(policy, now);
    policy->sizes.footprint = MIN(MAX(policy->sizes.footprint, now.footprint + policy->sizes.eden),
                                  policy->options->max_heap);
}

/* The heap grows before it breaks the pause goal; the next young collection then starts a cycle. */
static const allocation_fallback fallbacks[] = {
    {.request = {TN_COLLECT_YOUNG, TN_CAUSE_ALLOCATION}, .mode = MODE_EXCEED_EDEN},
    {.skips_collection = true, .mode = MODE_GROW_HEAP},
    {.request = {TN_COLLECT_CYCLE, TN_CAUSE_ALLOCATION}, .mode = MODE_GROW_HEAP},
    {.request = {TN_COLLECT_FULL, TN_CAUSE_ALLOCATION}, .mode = MODE_GROW_HEAP},
    {.request = {TN_COLLECT_FULL, TN_CAUSE_LAST_RESORT}, .mode = MODE_GROW_HEAP, .is_last = true}};

const policy_rules adaptive_rules = {fallbacks,     start,       get_budget, is_old_full,
                                     prefers_cycle, after_young, after_old,  grow_to};
