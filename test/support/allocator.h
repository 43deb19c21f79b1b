/* A native allocator that counts its bytes, and aborts if a block is freed with the wrong size. */
#pragma once

#include <stdatomic.h>
#include <tenure.h>

typedef struct {
    size_t misalignment;
    atomic_long allowed_count; /* allocations fail once this is used up */
    atomic_size_t live_bytes;
} counting_allocator;

tn_allocator make_counting_allocator(counting_allocator *state, size_t misalignment,
                                     long allowed_count);
