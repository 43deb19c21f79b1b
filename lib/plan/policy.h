/* Sizing policies. Each is a pure function of the given statistics, and reads no clock. */
#pragma once

#include "gc/full.h"

/* What the policy has decided, for allocation and the next collection to follow. */
typedef struct {
    size_t eden, survivor, old; /* capacities; there are two survivor spaces */
    size_t footprint;           /* allocation collects rather than exceed this */
    size_t resident;            /* pages are kept up to this, even beyond the capacities */
    size_t max_old;
    size_t max_young_object; /* a larger one is pretenured */
    size_t desired_survivor;
    unsigned threshold;
    bool promotes_in_place;     /* if allocation causes the next collection, it traces nothing */
    bool reuses_chunks;         /* a full collection may leave wide free chunks uncompacted */
    size_t min_preferred_chunk; /* Eden uses old's free chunks of this size before free regions */
    narrow_limits narrow_limits;
    size_t evacuation_budget; /* live bytes that the next marking cycle moves */
    size_t poll_reserve;      /* bytes of -Xmx that polls keep free. The plan sets it. */
} heap_sizes;

typedef struct {
    size_t eden, survivor, old; /* bytes in use */
    size_t footprint, large_footprint;
    size_t free_chunks;   /* bytes of the footprint that small objects can reuse */
    size_t listed_chunks; /* of those, the ones that have been swept */
    bool old_overflowed;  /* a full collection left survivors in Eden */
    bool has_cycle;       /* a marking cycle is in progress */
} heap_occupancy;

static inline size_t get_used_bytes(heap_occupancy now)
{
    return now.footprint - now.free_chunks;
}

typedef struct {
    heap_occupancy before, after;
    const tn_event *event;
    uint64_t mutator_ns; /* since the previous young or full collection */

    bool eden_was_full;   /* so the collection is a fair sample of its cost */
    uint64_t overhead_ns; /* the part of the pause that no smaller Eden would shorten */

    /* Young collections */
    size_t promoted;
    bool retained_pins;
    size_t chunk_count; /* that old objects had divided Eden into */
    size_t allocators;  /* threads */
    size_t max_request; /* the largest allocation since the previous one */

    /* Full collections and whole marking cycles */
    uint64_t paused_ns, marking_ns;
    size_t live;        /* of `after`'s used bytes, those that marking found */
    size_t resurrected; /* of those, the bytes that only finalizers keep */
} collection_result;

typedef enum : uint8_t {
    COLLECTION_YOUNG,
    COLLECTION_PROMOTE_IN_PLACE,
    COLLECTION_FULL,
    /* The steps of a marking cycle */
    COLLECTION_CYCLE_START,
    COLLECTION_CYCLE_MARK,
    COLLECTION_CYCLE_FINISH,
    COLLECTION_CYCLE_SWEEP,
    COLLECTION_CYCLE_ABANDON
} collection_type;

typedef struct {
    tn_collection kind;
    tn_cause cause;
} collection_request;

static inline bool is_last_resort(tn_cause cause)
{
    return cause == TN_CAUSE_LAST_RESORT || cause == TN_CAUSE_METADATA_LAST_RESORT;
}

typedef enum : uint8_t {
    MODE_WITHIN_CAPACITY,
    MODE_EXCEED_EDEN,     /* one object may exceed Eden's capacity */
    MODE_GROW_HEAP,       /* in any space, up to its maximum */
    MODE_DEFER_COLLECTION /* no collection can run yet, so only -Xmx limits it */
} allocation_mode;

/* A collection, and the attempt that follows it. TN_COLLECT_CYCLE completes a cycle that has begun
 * to mark. The last row of a table is a TN_COLLECT_FULL. */
typedef struct {
    collection_request request;
    allocation_mode mode;
    bool skips_collection;
    bool is_last;
} allocation_fallback;

/* The bytes that an allocation may add to each space, and the footprint that it may reach. */
typedef struct {
    size_t eden, old, footprint;
} allocation_budget;

typedef struct {
    double promoted_average, promoted_deviation;
    uint64_t samples;
} fixed_history;

/* Costs are in nanoseconds for each byte that is allocated, unless their names state otherwise. */
typedef struct {
    /* Young collections */
    size_t cached_eden, desired_eden;
    size_t eden_limit;                          /* see ALLOCATED_PER_EDEN_BYTE */
    size_t min_eden;                            /* repays the overhead of a pause */
    size_t max_request;                         /* of recent allocations */
    uint64_t last_overhead_ns, max_overhead_ns; /* the second decays */
    double copy_cost;
    double filtered_pause_ns;
    double losing_survival; /* in the last copy, if that cost more than in-place promotion; or 0 */
    double exploration_ns;  /* what may still be spent on such copies */
    uint64_t in_place_ns;   /* until the next sample copy; 0: not promoting in place */
    uint64_t sample_count;  /* since in-place promotion began */
    unsigned unaged_count;  /* of the next collections, those whose threshold is 0 */
    bool retains_pins;

    /* Collections of old */
    size_t capacity, soft_limit; /* of the used bytes; more than the second gains no speed */
    size_t live, footprint_after_old, large_after_old;
    size_t small_growth, large_growth; /* of old, between the last two */
    double old_cost;                   /* of those that a promoted byte causes */
    double full_ns_per_live_byte;
    double marking_cost; /* for each live byte, without the roots */

    uint64_t marking_ns, ns_since_old;
    uint64_t chunk_count;      /* the sum over the young collections since then */
    bool has_failed_promotion; /* in one of them */
} adaptive_history;

typedef struct {
    const heap_options *options;
    const struct policy_rules *rules;
    bool may_move, is_concurrent;
    heap_sizes sizes;
    /* For policy_get_large_reserve(). The plan sets them. */
    bool has_large_objects, follows_last_resort;
    size_t live_after_old;
    unsigned shrink_step; /* consecutive collections of old that found the heap too empty */
    union {
        fixed_history fixed;
        adaptive_history adaptive;
    };
} sizing_policy;

typedef struct policy_rules {
    const allocation_fallback *fallbacks;
    void (*start)(sizing_policy *policy);
    allocation_budget (*get_budget)(const sizing_policy *policy, heap_occupancy now, size_t size,
                                    allocation_mode mode);
    /* Whether old is too full to wait for another Eden. */
    bool (*is_old_full)(const sizing_policy *policy, heap_occupancy now);
    /* Whether old is to be collected by a marking cycle, and not by a full collection. */
    bool (*prefers_cycle)(const sizing_policy *policy, heap_occupancy now);
    /* Returns whether a full collection must follow at once. */
    bool (*after_young)(sizing_policy *policy, const collection_result *result);
    void (*after_old)(sizing_policy *policy, const collection_result *result);
    /* An allocation has had to exceed the capacities. */
    void (*grow_to)(sizing_policy *policy, heap_occupancy now);
} policy_rules;

extern const policy_rules fixed_rules, adaptive_rules;

void policy_init(sizing_policy *policy, const heap_options *options, bool may_move,
                 bool is_concurrent);

/* Whether the policy ever runs marking cycles. */
static inline bool policy_has_cycles(const sizing_policy *policy)
{
    return policy->options->adaptive && policy->options->pause_goal_ns;
}

/* The bytes that old can still grow by while a cycle runs: within the capacity, and at most. */
typedef struct {
    size_t free_bytes, max_free_bytes;
} cycle_runway;

cycle_runway policy_get_runway(const sizing_policy *policy, heap_occupancy now);

/* Whether a full Eden gets a full collection, as one that costs little more than a young one. */
bool policy_replaces_young(const sizing_policy *policy, heap_occupancy now);

/* For a policy that has cycles: the time that the next one will mark for. */
uint64_t policy_estimate_marking_ns(const sizing_policy *policy, heap_occupancy now);

/* ---- Shared by the two ---- */

/* Where survivors stay in place, Eden must reuse the chunks between them, or each collection would
 * use up regions. Smaller chunks than this would slow allocation. */
constexpr size_t MIN_EDEN_CHUNK = 4 * KIB;

/* Regions that cannot be compacted may never be available to large objects again. So small objects
 * leave these bytes of -Xmx, except after a last-resort collection. */
size_t policy_get_large_reserve(const sizing_policy *policy);

/* Sets the threshold to the first age at which the running sum of survivors exceeds `desired`. */
void policy_set_threshold(sizing_policy *policy, const size_t *bytes_by_age, size_t desired);

/* The capacity that leaves `free_percent` of itself free, or SIZE_MAX. */
size_t get_capacity_for(size_t used, size_t free_percent);

/* The next capacity on the way down to `target`: HotSpot's steps of 0, 10, 40 and 100%. */
size_t policy_shrink(sizing_policy *policy, size_t capacity, size_t target);
