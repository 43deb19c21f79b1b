/* Free chunks inside regions that are in use, sorted by size. Each is a filler, linked through its
 * second word. */
#pragma once

#include "object/header.h"

typedef struct {
    char *start, *end;
} address_range;

static inline size_t get_range_size(address_range range)
{
    return (uintptr_t)range.end - (uintptr_t)range.start;
}

static inline void fill_range(address_range range)
{
    if (range.start != range.end)
        write_filler(range.start, get_range_size(range));
}

/* Makes the padding at the start of `range` a filler and removes it. Returns its size. */
static inline size_t align_range(address_range *range, size_t max_padding)
{
    size_t padding = get_padding(range->start, max_padding);
    fill_range((address_range){range->start, range->start + padding});
    range->start += padding;
    return padding;
}

typedef struct free_chunk {
    header filler;
    struct free_chunk *next;
} free_chunk;

constexpr size_t FREE_LIST_BINS = 17; /* bin i holds sizes from 2^i */

/* All zero is valid. */
typedef struct {
    free_chunk *bins[FREE_LIST_BINS];
    free_chunk *tails[FREE_LIST_BINS];  /* of the bins that are not empty */
    uint32_t max_sizes[FREE_LIST_BINS]; /* no chunk in the bin is larger */
    size_t bytes;
} free_list;

/* Makes `range` a filler, and keeps it for reuse if it is at least `min_size` bytes. */
void free_list_add(free_list *chunks, address_range range, size_t min_size);

/* Removes a whole chunk of at least `size` bytes, preferring a small one. Empty if there is none
 * or, unless `exhaustive`, if finding one would take a search. */
address_range free_list_remove(free_list *chunks, size_t size, bool exhaustive);

void free_list_merge(free_list *into, free_list *from);
