/* The operations on a TLAB that take no lock. In a fragmented heap they run every few objects, so
 * they are inline. */
#pragma once

#include <string.h>

#include "thread/world.h"

/* Keeping less than this for a later object would cost more time than collecting it again. */
constexpr size_t MAX_ABANDONED_BYTES = 128;

/* The rest of the current range is walkable. */
static ALWAYS_INLINE void tlab_set_range(tn_thread *thread, address_range range)
{
    tlab *buffer = &thread->tlab;
    buffer->reserved_bytes += get_tlab_free_bytes(thread) - get_range_size(range);
    thread->allocated = get_allocated_bytes(thread);
    thread->abi.cursor = buffer->start = range.start;
    buffer->end = range.end;
}

/* The rest of the current range becomes a fragment, if it is large enough. */
static ALWAYS_INLINE void tlab_switch_range(tn_thread *thread, address_range range)
{
    chunk_cache_add(&thread->tlab.fragments, (address_range){thread->abi.cursor, thread->tlab.end});
    tlab_set_range(thread, range);
    thread->abi.limit = nullptr;
    thread->tlab.zeroed = range.start;
}

/* Whether what is left of the current range may be abandoned as it is: zero words are fillers. */
static ALWAYS_INLINE bool tlab_is_range_used_up(const tn_thread *thread)
{
    return thread->abi.limit == thread->tlab.end &&
           get_tlab_free_bytes(thread) < MAX_ABANDONED_BYTES;
}

/* Switches to the next zeroed range of at least `size` bytes, unless that would abandon a wide one.
 * Requires tlab_is_range_used_up(). */
static ALWAYS_INLINE bool tlab_use_zeroed_range(tn_thread *thread, size_t size)
{
    chunk_cache *cache = &thread->tlab.fragments;
    for (; chunk_cache_has_zeroed(cache); chunk_cache_pop_zeroed(cache)) {
        size_t range_size = get_range_size(chunk_cache_peek_zeroed(cache));
        if (LIKELY(range_size >= size)) {
            tlab_set_range(thread, chunk_cache_pop_zeroed(cache));
            thread->abi.limit = thread->tlab.zeroed = thread->tlab.end;
            if (thread->world->scan_stacks)
                record_object_start(thread->world->spaces, thread->abi.cursor);
            return true;
        }
        if (range_size >= MAX_ABANDONED_BYTES)
            break;
    }
    return false;
}

/* Switches to a fragment of at least `size` bytes, if there is one. */
static ALWAYS_INLINE bool tlab_use_fragment(tn_thread *thread, size_t size)
{
    address_range range = chunk_cache_remove(&thread->tlab.fragments, size);
    if (range.start)
        tlab_switch_range(thread, range);
    return range.start != nullptr;
}

/* Zeroes at least `size` bytes at the cursor, which the TLAB must have free. */
static ALWAYS_INLINE void tlab_prepare(tn_thread *thread, size_t size)
{
    tlab *buffer = &thread->tlab;
    uintptr_t required_end = (uintptr_t)thread->abi.cursor + size;
    /* A slow path that refills handles also zeroes enough to last until the next refill. */
    if (required_end <= (uintptr_t)buffer->zeroed && thread->abi.mode == TN_HANDLE_REFERENCES)
        required_end += ZEROING_STRIDE / 2;
    if (required_end > (uintptr_t)buffer->zeroed) {
        char *end = (char *)MIN(round_up(required_end, ZEROING_STRIDE), (uintptr_t)buffer->end);
        /* In halves, since beyond 2 KiB glibc uses an instruction that is slow to start. */
        size_t length = get_range_size((address_range){buffer->zeroed, end});
        size_t half = length > ZEROING_STRIDE / 2 ? length / 2 : 0;
        if (half)
            memset(buffer->zeroed, 0, half);
        memset(buffer->zeroed + half, 0, length - half);
        buffer->zeroed = end;
        /* The inline path prefetches one line for each object, which is too few for these. */
        if (size > 2 * (size_t)CACHE_LINE)
            prefetch_for_writing(end + TN_PREFETCH_LEAD, ZEROING_STRIDE);
        if (thread->world->scan_stacks)
            record_object_start(thread->world->spaces, thread->abi.cursor);
    }
}
