/* The chunks that TLABs, PLABs and pretenured objects are allocated from. Any space can use a free
 * chunk of any region, so a pinned or fixed object costs only its own bytes. */
#pragma once

#include "space/chunk_cache.h"

typedef enum : uint8_t { SPACE_EDEN, SPACE_OLD, SPACE_FIXED } allocation_space;

/* Between `min_size` and `max_size` bytes from a free chunk or a new region. Empty if the footprint
 * would exceed `limit`. The caller makes it walkable, and frees what it does not use. */
address_range chunk_allocate(heap_spaces *spaces, allocation_space space, size_t min_size,
                             size_t max_size, size_t limit);
void chunk_free(heap_spaces *spaces, allocation_space space, address_range remainder);

/* As chunk_allocate() for Eden, but the rest of the `max_size` bytes go to the empty `cache`. */
address_range chunk_allocate_for_tlab(heap_spaces *spaces, chunk_cache *cache, size_t min_size,
                                      size_t max_size, size_t limit);

/* Returns the chunks of `cache` to Eden's free list. */
void chunk_cache_flush(heap_spaces *spaces, chunk_cache *cache);

/* `range` is part of an old or mixed region that is not preswept. */
void make_range_young(heap_spaces *spaces, address_range range);

/* The bytes inside regions that can be allocated. */
static inline size_t get_free_chunk_bytes(const heap_spaces *spaces)
{
    return spaces->eden_chunks.bytes + spaces->old_chunks.bytes + spaces->fixed_chunks.bytes +
           get_unlisted_bytes(spaces);
}
