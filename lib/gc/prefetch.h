/* How marking and copying hide cache misses. */
#pragma once

#include <inttypes.h>

#include "object/header.h"

/* Entries whose objects are far from the previous one are queued while they are prefetched. Near
 * ones are processed first, which preserves locality. */
constexpr size_t PREFETCH_DEPTH = 16;
constexpr size_t NEAR_DISTANCE = 4096;

/* Bytes prefetched at the start of a walk, and prefetch distances during it. */
constexpr ptrdiff_t MAX_PREFETCH_BYTES = 1536;
constexpr ptrdiff_t PREFETCH_LEAD = 2048;
constexpr ptrdiff_t MAX_PREFETCH_LEAD = 4096;

typedef struct {
    uintptr_t *entries; /* PREFETCH_DEPTH long; separate, so that the counts stay in registers */
    size_t push_count, pop_count;
} prefetch_queue;

static ALWAYS_INLINE bool is_near(const void *address, const void *last)
{
    return (uintptr_t)address - (uintptr_t)last + NEAR_DISTANCE <= 2 * (uintptr_t)NEAR_DISTANCE;
}

static ALWAYS_INLINE bool queue_is_empty(const prefetch_queue *queue)
{
    return queue->pop_count == queue->push_count;
}

/* 0 if it is empty. */
static ALWAYS_INLINE uintptr_t queue_pop(prefetch_queue *queue)
{
    return queue_is_empty(queue) ? 0 : queue->entries[queue->pop_count++ % PREFETCH_DEPTH];
}

/* Pushes `entry`. Returns the oldest entry if the queue is then full, or else 0. */
static ALWAYS_INLINE uintptr_t queue_exchange(prefetch_queue *queue, uintptr_t entry)
{
    queue->entries[queue->push_count++ % PREFETCH_DEPTH] = entry;
    return queue->push_count - queue->pop_count < PREFETCH_DEPTH ? 0 : queue_pop(queue);
}

/* Pushes the queued entries back on the stack, and returns the new top. */
static ALWAYS_INLINE uintptr_t *queue_flush(prefetch_queue *queue, uintptr_t *top)
{
    while (!queue_is_empty(queue))
        *top++ = queue->entries[--queue->push_count % PREFETCH_DEPTH];
    return top;
}

/* A direct-mapped cache of targets that were reached a second time. One that many objects share,
 * such as a class object, would otherwise pass through the queue for each, and end every walk. */
constexpr size_t VISITED_CACHE_ENTRIES = 512;

typedef struct {
    uintptr_t entries[VISITED_CACHE_ENTRIES];
} visited_cache;

static ALWAYS_INLINE size_t get_visited_index(uintptr_t target)
{
    return target / MIN_OBJECT % VISITED_CACHE_ENTRIES;
}

static ALWAYS_INLINE bool is_visited(const visited_cache *cache, uintptr_t target)
{
    return cache->entries[get_visited_index(target)] == target;
}

/* Has no branch, since `was_visited` is unpredictable in a graph. */
static ALWAYS_INLINE void record_visited(visited_cache *cache, uintptr_t target, bool was_visited)
{
    uintptr_t *entry = &cache->entries[get_visited_index(target)];
    *entry ^= (*entry ^ target) & -(uintptr_t)was_visited;
}

/* Objects that were allocated together are reached together. A walk is a run of near objects after
 * a far one, and recent walks predict how much to prefetch for the next. All zero is valid. */
typedef struct {
    const object *start, *last;
    ptrdiff_t mean_length; /* moving average in bytes; negative for descending addresses */
    size_t count;
} walk_history;

static ALWAYS_INLINE ptrdiff_t get_walk_length(const walk_history *walk, ptrdiff_t max)
{
    return MAX(-max, MIN((intptr_t)walk->last - (intptr_t)walk->start, max));
}

/* Prefetches as far beyond `obj` as the walk has already advanced. */
static ALWAYS_INLINE void extend_walk(walk_history *walk, const object *obj)
{
    walk->last = obj;
    __builtin_prefetch((const char *)obj + get_walk_length(walk, MAX_PREFETCH_LEAD));
}

/* Prefetches for a walk that is sampled once per `stride` bytes. Returns the prefetched address. */
static ALWAYS_INLINE const object *prefetch_stride(const walk_history *walk, const object *obj,
                                                   ptrdiff_t stride)
{
    ptrdiff_t distance = (intptr_t)obj - (intptr_t)walk->start;
    if (imaxabs(distance) < stride / 2)
        return obj;
    const char *ahead =
        get_object_start(obj) + (distance > 0 ? PREFETCH_LEAD : -PREFETCH_LEAD - stride);
    prefetch_for_reading(ahead, (size_t)stride);
    return get_object_at(ahead);
}

/* The same where that would fetch mostly garbage: it extrapolates the latest step. */
static ALWAYS_INLINE const object *prefetch_sparse(const walk_history *walk, const object *obj)
{
    constexpr uintptr_t STEPS_AHEAD = 8;
    const char *ahead = (const char *)((uintptr_t)get_object_start(obj) +
                                       STEPS_AHEAD * ((uintptr_t)obj - (uintptr_t)walk->last));
    prefetch_for_reading(ahead - CACHE_LINE / 2, 2 * CACHE_LINE);
    return get_object_at(ahead);
}

static ALWAYS_INLINE void begin_walk(walk_history *walk, const object *obj)
{
    walk->mean_length +=
        (get_walk_length(walk, MAX_PREFETCH_BYTES) * 3 / 2 - walk->mean_length) / 4;
    walk->start = walk->last = obj;
    walk->count++;
}

static ALWAYS_INLINE void prefetch_walk(const walk_history *walk, const object *obj)
{
    ptrdiff_t end = MAX(walk->mean_length, 0) + 4 * (ptrdiff_t)WORD;
    for (ptrdiff_t offset = MIN(walk->mean_length, 0); offset < end; offset += CACHE_LINE)
        __builtin_prefetch(get_object_start(obj) + offset);
    __builtin_prefetch(get_object_start(obj) + end);
}

/* Slots are processed in order, unless the `last` target is adjacent to `obj` and `first` is not,
 * as in a tree built bottom-up. Processing `last` first then accesses memory sequentially. */
static ALWAYS_INLINE bool is_last_adjacent(const object *obj, uintptr_t last, uintptr_t first)
{
    constexpr intptr_t ADJACENT_BYTES = 256;
    intptr_t to_last = imaxabs((intptr_t)(last - (uintptr_t)obj));
    return to_last < ADJACENT_BYTES && imaxabs((intptr_t)(first - (uintptr_t)obj)) > to_last;
}
