#include "space/chunk_cache.h"

#include "os/poison.h"

address_range chunk_cache_pop_unlisted(chunk_cache *cache)
{
    if (chunk_cache_has_zeroed(cache))
        return chunk_cache_pop_zeroed(cache);
    size_t first = bitmap_find_next(cache->free_bits, cache->next_word, REGION_WORDS, true);
    cache->next_word = bitmap_find_next(cache->free_bits, first, REGION_WORDS, false);
    address_range range = {cache->region_start + first * WORD,
                           cache->region_start + cache->next_word * WORD};
    cache->unlisted_bytes -= get_range_size(range);
    unpoison(range.start, get_range_size(range));
    return range;
}

/* Stores the indices in the next stride where a free range starts or ends. Returns the count. */
static size_t find_edges(chunk_cache *cache)
{
    size_t first = cache->next_word / WORD_BITS;
    size_t end = MIN(first + ZEROING_STRIDE / WORD / WORD_BITS, REGION_MARKS);
    uint64_t mask = UINT64_MAX << cache->next_word % WORD_BITS;
    uint64_t carry = 0;
    size_t count = 0;
    for (size_t word = first; word < end; word++, mask = UINT64_MAX) {
        uint64_t bits = cache->free_bits[word] & mask;
        for (uint64_t edges = get_edge_bits(bits, carry); edges; edges &= edges - 1)
            cache->zeroed_edges[count++] = (uint16_t)(word * WORD_BITS + find_lowest_bit(edges));
        carry = bits >> (WORD_BITS - 1);
    }
    /* A range that goes on beyond the stride is left for later. */
    cache->next_word = carry ? cache->zeroed_edges[--count] : end * WORD_BITS;
    return count;
}

/* Most ranges are short, and memset() would mispredict more branches to choose a method. */
static ALWAYS_INLINE void zero_words(address_range range)
{
    constexpr size_t STEP = 2 * sizeof(object_chunk);
    if (UNLIKELY(get_range_size(range) < STEP)) {
        memset(range.start, 0, get_range_size(range));
        return;
    }
    for (char *next = range.start; next < range.end - STEP; next += STEP) {
        __asm__("" : "+r"(next)); /* Keeps the loop from becoming a call. */
        memset(next, 0, STEP);
    }
    memset(range.end - STEP, 0, STEP);
}

void chunk_cache_zero_stride(chunk_cache *cache)
{
    size_t count = find_edges(cache);
    /* The inline path prefetches a line for each new object, and so misses those after old ones. */
    prefetch_for_writing(cache->region_start + cache->next_word * WORD + TN_PREFETCH_LEAD,
                         ZEROING_STRIDE);
    for (cache->edge_index = 0; cache->edge_index < count; cache->edge_index += 2) {
        address_range range = chunk_cache_peek_zeroed(cache);
        unpoison(range.start, get_range_size(range));
        zero_words(range);
    }
    cache->edge_index = 0;
    cache->edge_count = count;
}
