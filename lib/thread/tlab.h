/* Thread-local allocation buffers. */
#pragma once

#include "space/chunk_cache.h"

/* abi.cursor <= abi.limit <= zeroed <= end, except that abi.limit may be lowered at any time to
 * send the next allocation to the slow path. */
typedef struct {
    char *start, *zeroed, *end;
    chunk_cache fragments; /* an object lies within one region, so a longer TLAB is in fragments */
    size_t reserved_bytes; /* counted as used in Eden, but free and outside [start, end) */
    size_t next_size;
    struct {
        char *cursor;
        uint64_t free_handles;
    } checkpoint;             /* before the latest inline allocations: see thread/fork.h */
    size_t short_ranges_left; /* see tlab_segregate() */
    bool refilled;            /* since the last pause */
} tlab;

/* Replaces the TLAB with one of `size` to `max_size` bytes of Eden. Requires the heap's lock.
 * Returns false if the footprint would exceed `limit`. */
bool tlab_refill(tn_thread *thread, size_t size, size_t max_size, size_t limit);

/* Zeroes the next few ranges for tlab_use_zeroed_range(), if there are any. */
void tlab_zero_ranges(tn_thread *thread);

/* Keeps wide and narrow objects apart, if the current range is unused. A wide next object of `size`
 * bytes gets only its own bytes, and the narrow ones after it get a short range from the end. */
void tlab_segregate(tn_thread *thread, size_t size);

/* Skips the padding that the next object needs. The TLAB must have `max_padding` bytes free. */
void tlab_align(tn_thread *thread, size_t max_padding);

/* Makes abi.cursor current if a tn_cursor has not been released, and sends that one's next
 * allocation to its slow path. Must precede any use of abi.cursor while abi.limit is NULL. */
void tlab_revoke_cursor(tn_thread *thread);

/* Sends the next allocation to the slow path. */
void tlab_disable_inline_path(tn_thread *thread);

/* Releases the thread's TLAB, handles and remembered-set chunk. Requires the heap's lock. */
void thread_retire_buffers(tn_thread *thread);
