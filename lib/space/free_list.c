#include "space/free_list.h"

#include "os/bitmap.h"
#include "os/poison.h"

void free_list_add(free_list *chunks, address_range range, size_t min_size)
{
    size_t size = get_range_size(range);
    fill_range(range);
    if (size < MAX(min_size, sizeof(free_chunk)))
        return;
    free_chunk *chunk = (free_chunk *)range.start;
    unsigned bin = find_highest_bit(size);
    chunk->next = chunks->bins[bin];
    chunks->tails[bin] = chunk->next ? chunks->tails[bin] : chunk;
    chunks->bins[bin] = chunk;
    chunks->max_sizes[bin] = MAX(chunks->max_sizes[bin], (uint32_t)size);
    chunks->bytes += size;
    poison(range.start + sizeof(free_chunk), size - sizeof(free_chunk));
}

/* Next fit: rotates `bin` until its first chunk has `size` bytes. With that, and the bound that a
 * failed search leaves, using up a bin does not take quadratic time. */
static bool rotate_to_fit(free_list *chunks, unsigned bin, size_t size)
{
    if (!chunks->bins[bin] || size > chunks->max_sizes[bin])
        return false;
    for (free_chunk *chunk = chunks->bins[bin]; chunk->next; chunk = chunk->next) {
        if (get_filler_size(chunk->next->filler) < size)
            continue;
        chunks->tails[bin]->next = chunks->bins[bin];
        chunks->bins[bin] = chunk->next;
        chunks->tails[bin] = chunk;
        chunk->next = nullptr;
        return true;
    }
    chunks->max_sizes[bin] = (uint32_t)size - 1;
    return false;
}

/* A bin whose first chunk has `size` bytes, or FREE_LIST_BINS. */
static unsigned find_bin(free_list *chunks, size_t size, bool exhaustive)
{
    unsigned first = find_highest_bit(size);
    for (unsigned bin = first; bin < FREE_LIST_BINS; bin++)
        if (chunks->bins[bin] && get_filler_size(chunks->bins[bin]->filler) >= size)
            return bin;
    return exhaustive && rotate_to_fit(chunks, first, size) ? first : FREE_LIST_BINS;
}

address_range free_list_remove(free_list *chunks, size_t size, bool exhaustive)
{
    unsigned bin = chunks->bytes < size ? FREE_LIST_BINS : find_bin(chunks, size, exhaustive);
    if (bin == FREE_LIST_BINS)
        return (address_range){};
    free_chunk *found = chunks->bins[bin];
    address_range range = {(char *)found, (char *)found + get_filler_size(found->filler)};
    chunks->bins[bin] = found->next;
    chunks->bytes -= get_range_size(range);
    unpoison(range.start, get_range_size(range));
    /* The next chunk is probably allocated next, and is not adjacent. */
    if (found->next)
        prefetch_for_writing(found->next, MIN((size_t)1 << bin, TN_PREFETCH_LEAD));
    return range;
}

void free_list_merge(free_list *into, free_list *from)
{
    if (!from->bytes)
        return;
    for (unsigned bin = 0; bin < FREE_LIST_BINS; bin++) {
        if (!from->bins[bin])
            continue;
        from->tails[bin]->next = into->bins[bin];
        into->tails[bin] = into->bins[bin] ? into->tails[bin] : from->tails[bin];
        into->bins[bin] = from->bins[bin];
        into->max_sizes[bin] = MAX(into->max_sizes[bin], from->max_sizes[bin]);
    }
    into->bytes += from->bytes;
    *from = (free_list){};
}
