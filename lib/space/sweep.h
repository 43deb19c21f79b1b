/* Turns the unmarked parts of regions into free chunks.
 *
 * A marking cycle sweeps lazily. When its marking ends, the heap's `sweep_epoch` advances, and so
 * every region, large object and handle page becomes unswept at once. An unswept region breaks
 * [walkable]: its unmarked objects are intact but dead, so a walk follows its marks.
 *
 * Eden fills a region's free ranges in address order, from a bitmap and not from a list. So a
 * region may be only preswept: it keeps that bitmap in its young bits, which no barrier reads until
 * it is mixed, and a walk follows those. That frees its marks for the next marking.
 *
 * A region is narrow if filling its free ranges would take longer than collecting as many bytes
 * again. Those do not count as free, and the objects between them get time to die together. */
#pragma once

#include "space/region.h"

/* Allocating from a smaller chunk costs more than compacting it away, or waiting for it to grow. */
constexpr size_t MIN_SWEPT_CHUNK = 32;

/* Where a later cycle will find the same memory again, only chunks of this size are listed. */
constexpr size_t MIN_LISTED_CHUNK = 64;

/* A region with no more live bytes than this may be evacuated, and is never narrow. */
constexpr size_t MAX_SPARSE_LIVE_BYTES = REGION / 2;

/* `region` is in use. */
static inline bool is_unswept(const heap_spaces *spaces, const heap_region *region)
{
    return region->sweep_epoch != spaces->sweep_epoch;
}

/* `obj` is in the heap, at the address that it had during marking. Relaxed: a barrier that misses
 * a new mark only shades the object again. */
static inline bool is_marked(const heap_spaces *spaces, const object *obj)
{
    if (!is_in_regions(&spaces->map, obj))
        return LOAD_RELAXED(&find_large_object(spaces, obj)->marked);
    size_t bit = get_mark_bit_index(&spaces->map, get_object_start(obj));
    return LOAD_RELAXED(&spaces->marks[bit / WORD_BITS]) & get_bit_mask(bit);
}

/* Whether a marking cycle has found `obj` unreachable, and has yet to free it. */
static inline bool is_dead(const heap_spaces *spaces, const object *obj)
{
    sweep_epoch epoch = is_in_regions(&spaces->map, obj)
                            ? get_region(spaces, obj)->sweep_epoch
                            : find_large_object(spaces, obj)->sweep_epoch;
    return epoch != spaces->sweep_epoch && !is_marked(spaces, obj);
}

/* A walk may read a region's words whose bit is `live_value`, or all if `bits` is NULL. */
typedef struct {
    const uint64_t *bits;
    bool live_value;
} live_map;

static inline live_map get_live_map(const heap_spaces *spaces, const heap_region *region)
{
    if (is_unswept(spaces, region))
        return (live_map){get_region_marks(spaces, region), true};
    return (live_map){region->has_free_bits ? get_region_young_bits(spaces, region) : nullptr,
                      false};
}

/* For a walk: the first offset from `offset` on that is not dead, or REGION. */
static inline size_t region_skip_dead(const heap_spaces *spaces, const heap_region *region,
                                      size_t offset)
{
    live_map live = get_live_map(spaces, region);
    return live.bits
               ? bitmap_find_next(live.bits, offset / WORD, REGION_WORDS, live.live_value) * WORD
               : offset;
}

/* The free bytes that are on no list yet, except in narrow regions. */
static inline size_t get_unlisted_bytes(const heap_spaces *spaces)
{
    return spaces->unswept.free_bytes + spaces->preswept.free_bytes;
}

size_t region_count_marked_bytes(const heap_spaces *spaces, const heap_region *region);

/* Whether its marks leave too many free ranges for a free list to be fast. */
bool region_is_fragmented(const heap_spaces *spaces, const heap_region *region);

void region_clear_marks(const heap_spaces *spaces, const heap_region *region);

/* Makes each unmarked range a filler, and adds those of at least `min_size` bytes to `chunks`.
 * `collection` is the number that tombstones get. */
void region_sweep(heap_spaces *spaces, heap_region *region, free_list *chunks, size_t min_size,
                  uint64_t collection);

typedef struct {
    size_t promoted_bytes;
    size_t chunk_count; /* roughly, between the old objects of a mixed region */
} young_sweep;

/* The same for the young part of a region, whose marked objects become old and unmarked. A region
 * with many free ranges is only preswept. If the caller will make the words in `staying` young
 * again, the free ranges are added to those and listed for Eden, so that they can join when these
 * die. */
young_sweep region_sweep_young(heap_spaces *spaces, heap_region *region, uint64_t *staying,
                               uint64_t collection);

/* Lists an unswept region, which has `live_bytes` marked, for allocation to sweep on demand. */
void sweep_defer_region(heap_spaces *spaces, heap_region *region, size_t live_bytes,
                        uint64_t collection);

/* Removes the first region from that list, or else a preswept or a narrow one. NULL if there is
 * none. */
heap_region *sweep_pop_region(heap_spaces *spaces);

/* The next three take an unswept or preswept region that is on no list. */

/* Sweeps it into `chunks`. */
void sweep_finish_region(heap_spaces *spaces, heap_region *region, free_list *chunks,
                         uint64_t collection);

/* Lists it as preswept. It has its marks, and `live` bytes of them. */
void sweep_presweep_region(heap_spaces *spaces, heap_region *region, uint64_t collection);

/* Makes its young bits those of its free ranges. The caller makes it mixed and walkable. */
void sweep_claim_region(heap_spaces *spaces, heap_region *region);

/* A young collection may presweep a region that still has chunks on old's list. Eden cannot use
 * one of those by itself, so this adds it to the region's free ranges. */
void sweep_absorb_chunk(heap_spaces *spaces, address_range chunk);

/* Discards a preswept region's bitmap. Does nothing to any other. */
void region_clear_free_bits(const heap_spaces *spaces, heap_region *region);

/* Sweeps the first listed region into old's free list. Returns false if there is none. */
bool sweep_next_region(heap_spaces *spaces);

/* The same for the first unswept region, which is only preswept if it has many free ranges. */
bool sweep_next_wide_region(heap_spaces *spaces);
