#include "space/region.h"

#include <string.h>

#include "os/poison.h"

/* The number of free regions that are allocated, under quarantine, before one is reused. */
constexpr size_t QUARANTINE_REGIONS = 128;

static size_t allocate_region_index(heap_spaces *spaces)
{
    unit_pool *pool = &spaces->region_pool;
    size_t index = POOL_EMPTY;
    if (spaces->quarantine && spaces->last_allocated < 2 * pool->used_count + QUARANTINE_REGIONS)
        index = pool_allocate(pool, spaces->last_allocated + 1);
    if (index == POOL_EMPTY)
        index = pool_allocate_for(pool, spaces->allocating_user);
    spaces->last_allocated = index;
    return index;
}

heap_region *region_allocate(heap_spaces *spaces, block_state state, size_t limit)
{
    size_t index =
        get_footprint(spaces) + REGION <= limit ? allocate_region_index(spaces) : POOL_EMPTY;
    if (index == POOL_EMPTY)
        return nullptr;
    heap_region *region = &spaces->regions[index];
    char *start = get_region_start(spaces, region);
    *region = (heap_region){.sweep_epoch = spaces->sweep_epoch};
    region_set_state(spaces, region, state);
    resident_claim(spaces, (address_range){start, start + REGION});
    unpoison(start, REGION);
    return region;
}

void region_set_state(heap_spaces *spaces, const heap_region *region, block_state state)
{
    static_assert(REGION / BLOCK == sizeof(block_states));
    STORE_RELAXED((block_states *)spaces->map.states + get_region_index(spaces, region),
                  encode_block_state(spaces, state) * EACH_BLOCK);
}

void region_make_old(heap_spaces *spaces, heap_region *region)
{
    if (region->is_mixed)
        memset(get_region_young_bits(spaces, region), 0, REGION_MARKS * sizeof(uint64_t));
    region->is_mixed = false;
    region_set_state(spaces, region, BLOCK_OLD);
}

void write_tombstones(heap_spaces *spaces, address_range range, uint64_t collection)
{
    for (char *start = range.start; spaces->quarantine && start < range.end;) {
        object *obj = get_object_at(start);
        header word = get_header(obj);
        const object *original = word & HEADER_FORWARDED ? get_forwardee(word) : obj;
        size_t size = get_extent(&spaces->classes, original);
        if (!is_filler(get_header(original)))
            write_tombstone(obj, get_header(original), size, collection);
        start += size;
    }
}

void region_reclaim(heap_spaces *spaces, heap_region *region, uint64_t collection)
{
    char *start = get_region_start(spaces, region);
    write_tombstones(spaces, (address_range){start, start + REGION}, collection);
    poison(start, REGION);
    region_set_state(spaces, region, BLOCK_FREE);
    pool_free(&spaces->region_pool, get_region_index(spaces, region));
}
