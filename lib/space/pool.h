/* A range of equal units, each in use or free: the regions, and the pages of handles. The
 * lowest free unit goes first, so that Eden reuses what is still in the cache and the heap stays
 * compact. */
#pragma once

#include "space/map.h"

constexpr size_t POOL_EMPTY = SIZE_MAX;

/* A one-byte thread identifier, not necessarily unique. */
typedef uint8_t pool_user;
constexpr pool_user ANY_USER = 0;
constexpr pool_user POOL_USERS = 127;

typedef struct {
    heap_spaces *spaces;
    char *base;
    size_t unit, count;
    uint64_t *in_use; /* a bit for each unit */
    uint8_t *users; /* for each unit, the pool_user that had it last, plus a flag once it is free */
    size_t used_count;
    size_t lowest_free; /* no unit below it is free */
    size_t end;     /* no unit from here on is in use; it falls only when memory is decommitted */
    size_t max_end; /* no unit from here on has ever been allocated */
} unit_pool;

/* Allocates and commits the lowest free unit from `first` on. POOL_EMPTY if there is none, or if
 * the kernel refuses the commit. */
size_t pool_allocate(unit_pool *pool, size_t first);

/* The same from the start, but a unit that `user` had before comes first: it is in that core's
 * cache, and fetching it from another's can cost more than filling it. */
size_t pool_allocate_for(unit_pool *pool, pool_user user);

void pool_free(unit_pool *pool, size_t index);

static inline char *get_unit_start(const unit_pool *pool, size_t index)
{
    return pool->base + index * pool->unit;
}
