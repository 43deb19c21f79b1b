/* The counts are relaxed, so that they order nothing that the library should. */
#include "allocator.h"

#include <stdlib.h>
#include <string.h>

/* Returns dirty memory at `misalignment` past an aligned address, with its size before it. */
static void *allocate_block(size_t size, void *user)
{
    counting_allocator *state = user;
    char *start = atomic_fetch_sub_explicit(&state->allowed_count, 1, memory_order_relaxed) > 0
                      ? malloc(16 + state->misalignment + size)
                      : nullptr;
    if (!start)
        return nullptr;
    memcpy(start, &size, sizeof size);
    atomic_fetch_add_explicit(&state->live_bytes, size, memory_order_relaxed);
    return memset(start + 16 + state->misalignment, 0xAB, size);
}

static void free_block(void *block, size_t size, void *user)
{
    counting_allocator *state = user;
    char *start = (char *)block - 16 - state->misalignment;
    if (memcmp(start, &size, sizeof size) != 0)
        abort();
    atomic_fetch_sub_explicit(&state->live_bytes, size, memory_order_relaxed);
    free(start);
}

tn_allocator make_counting_allocator(counting_allocator *state, size_t misalignment,
                                     long allowed_count)
{
    state->misalignment = misalignment;
    state->allowed_count = allowed_count;
    return (tn_allocator){allocate_block, free_block, state};
}
