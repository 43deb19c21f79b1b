/* Regions: the units of memory for small objects. */
#pragma once

#include "space/spaces.h"

constexpr size_t REGION_WORDS = REGION / WORD;
constexpr size_t REGION_MARKS = REGION_WORDS / WORD_BITS; /* bitmap words per region */
constexpr size_t BLOCK_OFFSET_STRIDE = 1024;
constexpr size_t MIN_USEFUL_CHUNK = 256; /* smaller chunks are left for compaction, if it applies */

struct heap_region {
    struct heap_region *next; /* in Eden, a survivor space, or a list of the marking cycle */
    struct {
        struct heap_region *next;
        bool is_listed;
    } overflow[GENERATIONS]; /* that tracer's list of regions with bits in its overflow bitmap */
    bool has_retained;       /* this collection leaves some of its objects in place */
    bool is_mixed;           /* it is old, and Eden uses some of its chunks */
    bool has_free_bits;      /* its young bits mark its free ranges: see sweep.h */
    bool fixed;              /* it is for objects that never move */
    bool traced;             /* compaction left shadow addresses in slots of its objects */
    sweep_epoch sweep_epoch;
    uint32_t recorded_slot_count; /* while it is a candidate for evacuation */
    uint32_t live;                /* bytes that marking found */
    uint32_t filled;              /* bytes that compaction puts here, */
    uint32_t padding;             /* and how many of those are between objects */
    /* An object or filler starts at each of these offsets, one to a stride. 0 always does. */
    uint16_t block_offsets[REGION / BLOCK_OFFSET_STRIDE];
};

static inline heap_region *get_region(const heap_spaces *spaces, const void *address)
{
    return &spaces->regions[get_heap_offset(&spaces->map, address) / REGION];
}

static inline size_t get_region_index(const heap_spaces *spaces, const heap_region *region)
{
    return (size_t)(region - spaces->regions);
}

static inline char *get_region_start(const heap_spaces *spaces, const heap_region *region)
{
    return spaces->map.base + get_region_index(spaces, region) * REGION;
}

static inline block_state get_region_state(const heap_spaces *spaces, const heap_region *region)
{
    return get_block_state(&spaces->map, get_region_start(spaces, region));
}

static inline uint64_t *get_region_marks(const heap_spaces *spaces, const heap_region *region)
{
    return spaces->marks + get_region_index(spaces, region) * REGION_MARKS;
}

static inline uint64_t *get_region_young_bits(const heap_spaces *spaces, const heap_region *region)
{
    return spaces->map.young_bits + get_region_index(spaces, region) * REGION_MARKS;
}

/* The bit that corresponds to `address` in `marks` and `overflow_bits`. An object's is that of its
 * header. */
static inline size_t get_mark_bit_index(const heap_map *map, const char *address)
{
    return get_heap_offset(map, address) / WORD;
}

static inline void publish_young_bits(const heap_spaces *spaces, address_range range)
{
    bitmap_publish(spaces->map.young_bits, get_mark_bit_index(&spaces->map, range.start),
                   get_mark_bit_index(&spaces->map, range.end));
}

static inline void record_object_start(heap_spaces *spaces, const char *start)
{
    size_t offset = (uintptr_t)start % REGION;
    /* Relaxed: two TLABs may share a stride, and either offset is valid. */
    STORE_RELAXED(&get_region(spaces, start)->block_offsets[offset / BLOCK_OFFSET_STRIDE],
                  (uint16_t)offset);
}

/* A free region in `state`, not yet walkable. NULL if the footprint would exceed `limit`. */
heap_region *region_allocate(heap_spaces *spaces, block_state state, size_t limit);
void region_set_state(heap_spaces *spaces, const heap_region *region, block_state state);

/* Frees a region that collection number `collection` has emptied. */
void region_reclaim(heap_spaces *spaces, heap_region *region, uint64_t collection);

/* Everything young in the region becomes old. The caller removes it from its list. */
void region_make_old(heap_spaces *spaces, heap_region *region);

/* Calls `action`, an ALWAYS_INLINE function, on each range of objects that `marks` has for the
 * region at `start`, and prefetches the lines of those that follow. */
static ALWAYS_INLINE void for_each_marked_range(char *start, const uint64_t *marks,
                                                void (*action)(void *context, address_range range),
                                                void *context)
{
    constexpr size_t PREFETCH_WORDS = 8;
    constexpr size_t BYTES_PER_MARK_WORD = WORD_BITS * WORD;
    size_t prefetched = 0;
    for (size_t first, end = 0;
         (first = bitmap_find_next(marks, end, REGION_WORDS, true)) < REGION_WORDS;) {
        end = bitmap_find_next(marks, first, REGION_WORDS, false);
        prefetched = MAX(prefetched, subtract_saturating(end / WORD_BITS, PREFETCH_WORDS));
        for (; prefetched < MIN(end / WORD_BITS + PREFETCH_WORDS, REGION_MARKS); prefetched++)
            for (size_t line = 0; marks[prefetched] && line < BYTES_PER_MARK_WORD;
                 line += CACHE_LINE)
                __builtin_prefetch((uint8_t)(marks[prefetched] >> line / WORD)
                                       ? start + prefetched * BYTES_PER_MARK_WORD + line
                                       : (const char *)marks);
        action(context, (address_range){start + first * WORD, start + end * WORD});
    }
}

static ALWAYS_INLINE void
region_for_each_marked_range(const heap_spaces *spaces, const heap_region *region,
                             void (*action)(void *context, address_range range), void *context)
{
    for_each_marked_range(get_region_start(spaces, region), get_region_marks(spaces, region),
                          action, context);
}

/* spaces_find_object() in the regions. It reads nothing before `min_start`, which is the start of
 * an object or filler, or lies below the region. */
object *region_find_object(heap_spaces *spaces, char *min_start, const char *address);

bool region_for_each_object(heap_spaces *spaces, const heap_region *region, object_action *action,
                            void *context);

/* Under quarantine, a reclaimed object keeps its class in its header and the number of the
 * collection in its hash field, and every word of its bytes is this. */
constexpr uint64_t TOMBSTONE_WORD = 0xDEADDEADDEADDEADU;

static inline void write_tombstone(object *obj, header original, size_t size, uint64_t collection)
{
    set_header(obj, add_hash(make_header(get_class_number(original)), collection));
    for (size_t i = 0; i < size / WORD - 1; i++)
        ((slot_word *)obj)[i] = TOMBSTONE_WORD;
}

/* Does nothing unless under quarantine. `range` is walkable. */
void write_tombstones(heap_spaces *spaces, address_range range, uint64_t collection);
