/* The free chunks of Eden that one thread has reserved, and allocates from with no lock. */
#pragma once

#include "space/sweep.h"

constexpr size_t ZEROING_STRIDE = 4 * KIB; /* small enough to be still in L1 when it is used */

/* All zero is valid. */
typedef struct {
    free_list listed;

    /* The free ranges of one claimed region: first those in `zeroed_edges`, and then those from
     * `next_word` on, which still hold dead objects. */
    char *region_start;

    size_t next_word, unlisted_bytes;
    size_t edge_index, edge_count;
    uint16_t zeroed_edges[ZEROING_STRIDE / WORD]; /* word indices: the start and the end of each */
    uint64_t free_bits[REGION_MARKS]; /* a copy, since other threads may add young bits */
} chunk_cache;

static inline size_t get_cached_bytes(const chunk_cache *cache)
{
    return cache->listed.bytes + cache->unlisted_bytes;
}

static ALWAYS_INLINE bool chunk_cache_has_zeroed(const chunk_cache *cache)
{
    return cache->edge_index < cache->edge_count;
}

static ALWAYS_INLINE address_range chunk_cache_peek_zeroed(const chunk_cache *cache)
{
    const uint16_t *edges = cache->zeroed_edges + cache->edge_index;
    return (address_range){cache->region_start + edges[0] * (size_t)WORD,
                           cache->region_start + edges[1] * (size_t)WORD};
}

static ALWAYS_INLINE address_range chunk_cache_pop_zeroed(chunk_cache *cache)
{
    address_range range = chunk_cache_peek_zeroed(cache);
    cache->edge_index += 2;
    cache->unlisted_bytes -= get_range_size(range);
    return range;
}

/* Zeroes the free ranges that lie within the next ZEROING_STRIDE bytes: together, that takes a
 * fraction of the time. There may be none. Requires that none are zeroed yet. */
void chunk_cache_zero_stride(chunk_cache *cache);

/* `unlisted_bytes` is not 0. */
address_range chunk_cache_pop_unlisted(chunk_cache *cache);

/* Makes `range` a filler, and keeps it if it is worth a slow path of its own. */
static ALWAYS_INLINE void chunk_cache_add(chunk_cache *cache, address_range range)
{
    if (get_range_size(range) < MIN_LISTED_CHUNK)
        fill_range(range);
    else
        free_list_add(&cache->listed, range, MIN_LISTED_CHUNK);
}

/* A chunk of at least `size` bytes; empty if there is none. */
static ALWAYS_INLINE address_range chunk_cache_remove(chunk_cache *cache, size_t size)
{
    address_range range = cache->listed.bytes < size
                              ? (address_range){}
                              : free_list_remove(&cache->listed, size, false);
    while (!range.start && cache->unlisted_bytes) {
        address_range next = chunk_cache_pop_unlisted(cache);
        if (get_range_size(next) >= size)
            return next;
        chunk_cache_add(cache, next);
    }
    return range;
}

/* Makes the claimed region [walkable], outside the TLAB's current range. */
static inline void chunk_cache_list_all(chunk_cache *cache)
{
    while (cache->unlisted_bytes)
        chunk_cache_add(cache, chunk_cache_pop_unlisted(cache));
}
