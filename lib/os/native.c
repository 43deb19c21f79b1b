#include "os/native.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdckdint.h>
#include <string.h>
#include <tenure/allocator.h>

#include "os/base.h"
#include "os/error.h"

/* Both default allocators give a block of this size or more the same alignment. */
constexpr size_t ALIGNMENT = 16;

/* ---- The default allocator ---- */

#ifdef TN_JEMALLOC

#include <jemalloc/jemalloc.h>

static void *allocate_default(size_t size, bool zeroed)
{
    return mallocx(size, zeroed ? MALLOCX_ZERO : 0);
}

static void *reallocate_default(void *block, size_t size)
{
    return rallocx(block, size, 0);
}

static void free_default(void *block)
{
    dallocx(block, 0);
}

#else

#include <stdlib.h>

static void *allocate_default(size_t size, bool zeroed)
{
    return zeroed ? calloc(1, size) : malloc(size);
}

static void *reallocate_default(void *block, size_t size)
{
    return realloc(block, size);
}

static void free_default(void *block)
{
    free(block);
}

#endif

/* ---- The runtime's allocator ---- */

/* Invariant: `custom` changes only while `block_count` is REPLACING, which it becomes only from 0.
 * So a block is always freed by the allocator that it came from. */
static tn_allocator custom;
static atomic_size_t block_count;
constexpr size_t REPLACING = ~(SIZE_MAX >> 1);

/* Precedes each block from `custom`, which is padded to ALIGNMENT. */
typedef struct {
    void *allocation;
    size_t size; /* of the block */
} block_header;

constexpr size_t BLOCK_OVERHEAD = sizeof(block_header) + ALIGNMENT - 1;

static block_header *get_block_header(void *block)
{
    return (block_header *)block - 1;
}

static void *allocate_custom(size_t size, bool zeroed)
{
    size_t padded_size;
    void *allocation = ckd_add(&padded_size, size, BLOCK_OVERHEAD)
                           ? nullptr
                           : custom.allocate(padded_size, custom.user);
    if (!allocation)
        return nullptr;
    void *block = (void *)round_up((uintptr_t)allocation + sizeof(block_header), ALIGNMENT);
    *get_block_header(block) = (block_header){allocation, size};
    return zeroed ? memset(block, 0, size) : block;
}

static void free_custom(void *block)
{
    const block_header *header = get_block_header(block);
    custom.deallocate(header->allocation, header->size + BLOCK_OVERHEAD, custom.user);
}

static void *reallocate_custom(void *block, size_t size)
{
    void *resized = allocate_custom(size, false);
    if (resized) {
        memcpy(resized, block, MIN(size, get_block_header(block)->size));
        free_custom(block);
    }
    return resized;
}

bool tn_set_allocator(const tn_allocator *allocator, tn_error *error)
{
    if (allocator && (!allocator->allocate || !allocator->deallocate))
        return fail(error, TN_BAD_ARGUMENT, "tn_set_allocator: %s is NULL",
                    allocator->allocate ? "deallocate" : "allocate");
    size_t count = 0;
    if (!atomic_compare_exchange_strong(&block_count, &count, REPLACING))
        return fail(error, TN_BAD_STATE,
                    "tn_set_allocator: the current allocator is in use; call it before "
                    "tn_heap_create, or after destroying every heap");
    custom = allocator ? *allocator : (tn_allocator){};
    block_count -= REPLACING;
    return true;
}

/* ---- Blocks ---- */

static void *allocate_block(size_t size, bool zeroed)
{
    for (size_t count = ++block_count; count >= REPLACING; count = block_count)
        sched_yield();
    void *block = custom.allocate ? allocate_custom(size, zeroed)
                                  : allocate_default(MAX(size, ALIGNMENT), zeroed);
    if (!block)
        block_count--;
    return block;
}

void *native_alloc(size_t size)
{
    return allocate_block(size, false);
}

void *native_alloc_zeroed(size_t size)
{
    return allocate_block(size, true);
}

void *native_realloc(void *block, size_t size)
{
    if (!block)
        return allocate_block(size, false);
    return custom.allocate ? reallocate_custom(block, size)
                           : reallocate_default(block, MAX(size, ALIGNMENT));
}

void native_free(void *block)
{
    if (!block)
        return;
    if (custom.allocate)
        free_custom(block);
    else
        free_default(block);
    block_count--;
}
