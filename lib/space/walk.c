/* Finds and enumerates objects. */
#include "space/sweep.h"

/* A TLAB records an object's start about this often. */
constexpr size_t MAX_PREFETCHED_WALK = 4 * KIB;

typedef struct {
    header cached_header; /* an object with this header, unless it is 0, */
    size_t size;          /* has this size */
} size_cache;

/* As get_extent(). Consecutive objects of one class cost a predicted branch, and no load chain. */
static ALWAYS_INLINE size_t get_cached_extent(size_cache *cache, const class_table *classes,
                                              const object *obj)
{
    header word = get_header(obj);
    if (word != cache->cached_header || !word) {
        bool varies = is_filler(word) || get_header_descriptor(classes, word)->flags & CLASS_ARRAY;
        *cache = (size_cache){varies ? 0 : word, get_extent(classes, obj)};
    }
    return cache->size;
}

/* The offset of an object that starts at or below `offset`. Each entry is loaded once, since other
 * workers that scan fibers' stacks may replace it. */
static size_t find_block_offset(const heap_region *region, size_t offset)
{
    for (size_t stride = offset / BLOCK_OFFSET_STRIDE; stride > 0; stride--) {
        size_t recorded = LOAD_RELAXED(&region->block_offsets[stride]);
        if (recorded && recorded <= offset)
            return recorded;
    }
    return 0;
}

/* Walks from the nearest block offset and records more, so that many lookups cost one walk. */
object *region_find_object(heap_spaces *spaces, char *min_start, const char *address)
{
    const heap_region *region = get_region(spaces, address);
    if (get_region_state(spaces, region) == BLOCK_FREE)
        return nullptr;
    char *start =
        get_region_start(spaces, region) + find_block_offset(region, (uintptr_t)address % REGION);
    start = MAX(start, min_start);
    /* A stack leads to older objects next, which mostly lie lower. */
    size_t distance = MIN((size_t)(address - start), MAX_PREFETCHED_WALK);
    prefetch_for_reading(start, distance);
    prefetch_for_reading(start - MAX_PREFETCHED_WALK, MIN(distance, BLOCK_OFFSET_STRIDE));
    live_map live = get_live_map(spaces, region);
    if (live.bits) { /* The class of a dead object may be gone. */
        size_t bit = (uintptr_t)address % REGION / WORD;
        if (bitmap_get(live.bits, bit) != live.live_value)
            return nullptr;
        start = get_region_start(spaces, region) +
                bitmap_find_last_end(live.bits, (uintptr_t)start % REGION / WORD, bit,
                                     !live.live_value) *
                    WORD;
    }
    for (size_cache cache = {0};;) {
        char *end = start + get_cached_extent(&cache, &spaces->classes, get_object_at(start));
        if (end > address)
            return is_filler(get_header(get_object_at(start))) ? nullptr : get_object_at(start);
        if ((uintptr_t)start / BLOCK_OFFSET_STRIDE != (uintptr_t)end / BLOCK_OFFSET_STRIDE)
            record_object_start(spaces, end);
        start = end;
    }
}

object *spaces_find_object(heap_spaces *spaces, const char *address)
{
    if (is_in_regions(&spaces->map, address))
        return region_find_object(spaces, nullptr, address);
    const large_object *large =
        is_in_heap(&spaces->map, address) ? find_large_object(spaces, address) : nullptr;
    return large && !is_dead(spaces, get_object_at(large->start)) ? get_object_at(large->start)
                                                                  : nullptr;
}

bool region_for_each_object(heap_spaces *spaces, const heap_region *region, object_action *action,
                            void *context)
{
    char *start = get_region_start(spaces, region);
    for (size_t offset = region_skip_dead(spaces, region, 0); offset < REGION;) {
        object *obj = get_object_at(start + offset);
        if (!is_filler(get_header(obj)) && !action(context, obj))
            return false;
        offset = region_skip_dead(spaces, region, offset + get_extent(&spaces->classes, obj));
    }
    return true;
}

bool spaces_for_each_object(heap_spaces *spaces, object_action *action, void *context)
{
    for (size_t i = 0; i < spaces->region_pool.end; i++)
        if (get_region_state(spaces, &spaces->regions[i]) != BLOCK_FREE &&
            !region_for_each_object(spaces, &spaces->regions[i], action, context))
            return false;
    for (const large_object *large = spaces->large.first.next; large; large = large->next)
        if (!is_dead(spaces, get_object_at(large->start)) &&
            !action(context, get_object_at(large->start)))
            return false;
    return true;
}
