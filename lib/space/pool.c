#include "space/pool.h"

#include <string.h>

#include "os/bitmap.h"
#include "space/resident.h"

constexpr pool_user FREED = POOL_USERS + 1;
constexpr size_t MAX_SEARCHED_UNITS = 2048;

size_t pool_allocate(unit_pool *pool, size_t first)
{
    size_t index =
        bitmap_find_next(pool->in_use, MAX(first, pool->lowest_free), pool->count, false);
    if (index == pool->count || !resident_commit(pool->spaces, get_unit_start(pool, index + 1) - 1))
        return POOL_EMPTY;
    pool->in_use[index / WORD_BITS] |= get_bit_mask(index);
    pool->users[index] = ANY_USER;
    pool->used_count++;
    pool->end = MAX(pool->end, index + 1);
    pool->max_end = MAX(pool->max_end, pool->end);
    if (first <= pool->lowest_free)
        pool->lowest_free = index + 1;
    return index;
}

size_t pool_allocate_for(unit_pool *pool, pool_user user)
{
    pool->lowest_free = bitmap_find_next(pool->in_use, pool->lowest_free, pool->count, false);
    size_t searched = MIN(subtract_saturating(pool->end, pool->lowest_free), MAX_SEARCHED_UNITS);
    const uint8_t *own =
        user ? memchr(pool->users + pool->lowest_free, user | FREED, searched) : nullptr;
    size_t index = pool_allocate(pool, own ? (size_t)(own - pool->users) : 0);
    if (index != POOL_EMPTY)
        pool->users[index] = user;
    return index;
}

void pool_free(unit_pool *pool, size_t index)
{
    pool->in_use[index / WORD_BITS] &= ~get_bit_mask(index);
    pool->users[index] |= FREED;
    pool->used_count--;
    pool->lowest_free = MIN(pool->lowest_free, index);
}
