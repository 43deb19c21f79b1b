#include "space/chunks.h"

#include "os/error.h"

/* Bounds on the work that one allocation does under the heap's lock. */
constexpr size_t MAX_SWEPT_REGIONS = 4;
constexpr size_t MAX_FRAGMENTS = 64;

static free_list *get_free_list(heap_spaces *spaces, allocation_space space)
{
    return space == SPACE_EDEN  ? &spaces->eden_chunks
           : space == SPACE_OLD ? &spaces->old_chunks
                                : &spaces->fixed_chunks;
}

/* With no region to be had, failure costs a collection, which justifies any search. */
static bool is_heap_full(const heap_spaces *spaces)
{
    return get_footprint(spaces) + spaces->large_reserve + REGION > spaces->options->max_heap;
}

/* ---- Mixed regions ---- */

/* Relaxed: barriers and the marker may be reading these for old objects, whose answer is the same
 * before and after. A young object's are published with the object. */
static void make_region_mixed(heap_spaces *spaces, heap_region *region)
{
    if (region->is_mixed)
        return;
    region->is_mixed = true;
    region->next = spaces->eden;
    spaces->eden = region;
    region_set_state(spaces, region, BLOCK_MIXED);
}

void make_range_young(heap_spaces *spaces, address_range range)
{
    make_region_mixed(spaces, get_region(spaces, range.start));
    publish_young_bits(spaces, range);
    for (char *block = (char *)round_up((uintptr_t)range.start, BLOCK); block + BLOCK <= range.end;
         block += BLOCK)
        set_block_state(spaces, block, BLOCK_EDEN);
}

/* Returns `chunk`, which has been removed from a list of old, or else an empty range. */
static address_range adopt_chunk(heap_spaces *spaces, address_range chunk)
{
    if (chunk.start && get_region(spaces, chunk.start)->has_free_bits) {
        sweep_absorb_chunk(spaces, chunk);
        return (address_range){};
    }
    if (chunk.start)
        make_range_young(spaces, chunk);
    return chunk;
}

/* `cache` has no unlisted bytes. */
static void claim_region(heap_spaces *spaces, chunk_cache *cache, heap_region *region)
{
    constexpr size_t WORDS_PER_BLOCK = BLOCK / WORD / WORD_BITS;
    sweep_claim_region(spaces, region);
    make_region_mixed(spaces, region);
    cache->region_start = get_region_start(spaces, region);
    memcpy(cache->free_bits, get_region_young_bits(spaces, region), sizeof cache->free_bits);
    cache->next_word = 0;
    cache->unlisted_bytes = REGION - region->live;
    for (size_t block = 0; block < REGION / BLOCK; block++) {
        uint64_t all_free = UINT64_MAX;
        for (size_t word = block * WORDS_PER_BLOCK; word < (block + 1) * WORDS_PER_BLOCK; word++)
            all_free &= cache->free_bits[word];
        if (all_free == UINT64_MAX)
            set_block_state(spaces, cache->region_start + block * BLOCK, BLOCK_EDEN);
    }
}

void chunk_cache_flush(heap_spaces *spaces, chunk_cache *cache)
{
    while (cache->unlisted_bytes)
        chunk_free(spaces, SPACE_EDEN, chunk_cache_pop_unlisted(cache));
    free_list_merge(&spaces->eden_chunks, &cache->listed);
}

/* ---- The sources of memory ---- */

static address_range find_old_chunk(heap_spaces *spaces, size_t size, bool exhaustive)
{
    address_range range = free_list_remove(&spaces->old_chunks, size, exhaustive);
    for (size_t count = 0;
         !range.start &&
         (exhaustive || (count < MAX_SWEPT_REGIONS && get_unlisted_bytes(spaces))) &&
         sweep_next_region(spaces);
         count++)
        range = free_list_remove(&spaces->old_chunks, size, false);
    return range;
}

static address_range find_any_chunk(heap_spaces *spaces, size_t size)
{
    bool exhaustive = is_heap_full(spaces);
    address_range range = find_old_chunk(spaces, size, exhaustive);
    if (!range.start)
        range = free_list_remove(&spaces->old_chunks, size, exhaustive);
    return range.start ? range : free_list_remove(&spaces->fixed_chunks, size, exhaustive);
}

static address_range allocate_whole_region(heap_spaces *spaces, allocation_space space,
                                           size_t limit)
{
    heap_region *region =
        region_allocate(spaces, space == SPACE_EDEN ? BLOCK_EDEN : BLOCK_OLD, limit);
    if (!region)
        return (address_range){};
    if (space == SPACE_EDEN) {
        region->next = spaces->eden;
        spaces->eden = region;
    }
    char *start = get_region_start(spaces, region);
    return (address_range){start, start + REGION};
}

/* Returns an empty range only if old lists no more chunks of `size`. */
static address_range adopt_listed_chunk(heap_spaces *spaces, size_t size)
{
    address_range range = {};
    for (address_range chunk;
         !range.start && (chunk = free_list_remove(&spaces->old_chunks, size, false)).start;)
        range = adopt_chunk(spaces, chunk);
    return range;
}

static address_range find_wide_chunk(heap_spaces *spaces, size_t size)
{
    address_range range = adopt_listed_chunk(spaces, size);
    for (size_t count = 0;
         !range.start && count < MAX_SWEPT_REGIONS && sweep_next_wide_region(spaces); count++)
        range = adopt_listed_chunk(spaces, size);
    return range;
}

static address_range find_chunk_in_order(heap_spaces *spaces, chunk_cache *cache, size_t size)
{
    address_range range = adopt_listed_chunk(spaces, size);
    for (size_t count = 0; !range.start && get_unlisted_bytes(spaces) && count < MAX_SWEPT_REGIONS;
         count++) {
        claim_region(spaces, cache, sweep_pop_region(spaces));
        range = chunk_cache_remove(cache, size);
    }
    return range;
}

/* A chunk of old that Eden is to use before it takes a whole region. */
static address_range find_preferred_chunk(heap_spaces *spaces, chunk_cache *cache, size_t size)
{
    if (spaces->min_preferred_chunk == 0)
        return find_chunk_in_order(spaces, cache, size);
    return spaces->min_preferred_chunk > REGION
               ? (address_range){}
               : find_wide_chunk(spaces, MAX(size, spaces->min_preferred_chunk));
}

static address_range allocate_for_eden(heap_spaces *spaces, chunk_cache *cache, size_t size,
                                       size_t limit)
{
    address_range range = free_list_remove(&spaces->eden_chunks, size, is_heap_full(spaces));
    if (!range.start)
        range = find_preferred_chunk(spaces, cache, size);
    if (!range.start)
        range = allocate_whole_region(spaces, SPACE_EDEN, limit);
    if (!range.start && spaces->min_preferred_chunk > 0)
        range = find_chunk_in_order(spaces, cache, size);
    for (address_range chunk; !range.start && (chunk = find_any_chunk(spaces, size)).start;)
        range = adopt_chunk(spaces, chunk);
    return range;
}

/* Fixed objects are kept together, since their regions cannot be compacted. */
static address_range allocate_for_old(heap_spaces *spaces, allocation_space space, size_t size,
                                      size_t preferred_size, size_t limit)
{
    address_range range = space == SPACE_FIXED
                              ? free_list_remove(&spaces->fixed_chunks, size, false)
                              : find_old_chunk(spaces, preferred_size, false);
    if (!range.start)
        range = allocate_whole_region(spaces, space, limit);
    if (!range.start)
        range = find_any_chunk(spaces, size);
    if (range.start && space == SPACE_FIXED)
        get_region(spaces, range.start)->fixed = true;
    return range;
}

/* Frees what `range` has beyond `max_size` bytes. */
static address_range trim_chunk(heap_spaces *spaces, allocation_space space, address_range range,
                                size_t max_size)
{
    if (get_range_size(range) > max_size) {
        chunk_free(spaces, space, (address_range){range.start + max_size, range.end});
        range.end = range.start + max_size;
    }
    return range;
}

address_range chunk_allocate(heap_spaces *spaces, allocation_space space, size_t min_size,
                             size_t max_size, size_t limit)
{
    ASSERT(space != SPACE_EDEN);
    if (!spaces->may_move)
        space = SPACE_OLD;
    size_t preferred_size = clamp(MIN_LISTED_CHUNK, min_size, max_size);
    return trim_chunk(spaces, space,
                      allocate_for_old(spaces, space, min_size, preferred_size, limit), max_size);
}

void chunk_free(heap_spaces *spaces, allocation_space space, address_range remainder)
{
    free_list_add(get_free_list(spaces, space), remainder,
                  space == SPACE_FIXED ? MIN_OBJECT : MIN_SWEPT_CHUNK);
}

/* Adds up to `max_size` bytes to the empty `cache`, for a TLAB whose first chunk is `first`. */
static void fill_cache(heap_spaces *spaces, chunk_cache *cache, address_range first,
                       size_t object_size, size_t max_size, size_t limit)
{
    bool is_mixed = get_region(spaces, first.start)->is_mixed;
    if (is_mixed && spaces->eden_chunks.bytes && spaces->eden_chunks.bytes <= max_size) {
        free_list_merge(&cache->listed, &spaces->eden_chunks);
        return;
    }
    /* The rest of a whole region is left whole, for the thread that has it in its cache. Narrow
     * chunks would only be returned again by a thread that allocates wide objects. */
    size_t min_size = MAX_SMALL;
    if (is_mixed)
        min_size = object_size >= MIN_USEFUL_CHUNK ? object_size
                                                   : MIN(get_range_size(first), MIN_LISTED_CHUNK);
    address_range range = first;
    for (size_t count = 0; count < MAX_FRAGMENTS && !cache->unlisted_bytes &&
                           cache->listed.bytes + min_size <= max_size;
         count++) {
        if (!range.start ||
            !(get_range_size(range) == REGION || get_region(spaces, range.start)->is_mixed))
            return;
        range = allocate_for_eden(spaces, cache, min_size, limit);
        if (cache->listed.bytes + get_range_size(range) > max_size) {
            chunk_free(spaces, SPACE_EDEN, range); /* A pin at a cut would divide it for good. */
            return;
        }
        free_list_add(&cache->listed, range, MIN_OBJECT);
    }
}

address_range chunk_allocate_for_tlab(heap_spaces *spaces, chunk_cache *cache, size_t min_size,
                                      size_t max_size, size_t limit)
{
    address_range first =
        trim_chunk(spaces, SPACE_EDEN, allocate_for_eden(spaces, cache, min_size, limit), max_size);
    size_t remaining_size = first.start ? max_size - get_range_size(first) : 0;
    if (get_cached_bytes(cache) > remaining_size)
        chunk_cache_flush(spaces, cache);
    if (!get_cached_bytes(cache) && remaining_size >= MIN_USEFUL_CHUNK)
        fill_cache(spaces, cache, first, min_size, remaining_size, limit);
    if (get_cached_bytes(cache) > remaining_size)
        chunk_cache_flush(spaces, cache);
    return first;
}
