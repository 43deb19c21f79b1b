/* Where compaction puts each object, computed from the marks alone. With a running count for each
 * word of the bitmap, a new address is a base plus a population count (the Compressor's method). No
 * forwarding address is stored, so moving and updating are one pass. */
#pragma once

#include "gc/full.h"

/* With aligned classes the count is taken in the placement bitmap instead. It has the marks of each
 * region that moves, and also those dead words that must move too for [aligned] to hold. */
static inline uint64_t *get_placement_bits(const heap_spaces *spaces)
{
    return spaces->classes.flags_seen & CLASS_ALIGNED ? spaces->overflow_bits[GENERATION_OLD]
                                                      : spaces->marks;
}

/* A region's live objects keep their order, and go to at most two other regions. */
typedef struct relocation {
    char *bases[2]; /* of the objects before `split`, and of the rest; NULL: the region stays */
    size_t split;   /* in words from the region's start */
    size_t empty;   /* bytes in large free chunks, counted in whole words of the bitmap */
    uint16_t live_before[REGION_MARKS]; /* words, in the placement bitmap */
    bool is_preswept;                   /* it stays, and its free ranges are too many to list */
} relocation;

/* Sparse regions slide in groups that share no region, so that workers need not wait for each
 * other. Within one, a region becomes a destination only after its own objects have left. */
typedef struct {
    size_t sparse_count; /* listed in the collector's `sparse`; 0: nothing moves */
    size_t group_size, group_count;
    bool is_parallel;
    bool presweeps; /* fragmented regions, since none can be compacted */
} compaction;

/* Counts each region's live bytes, and decides what moves and where. */
compaction relocation_plan(collector *gc, full_parameters parameters);

/* Once no address needs forwarding: clears the placement bitmap. */
void relocation_end(const collector *gc, compaction work);

/* What the hot loops need of the plan. */
typedef struct {
    heap_map map;
    const uint64_t *placement_bits;
    const relocation *relocations;
} relocator;

static inline relocator make_relocator(const collector *gc)
{
    return (relocator){gc->spaces->map, get_placement_bits(gc->spaces), gc->relocations};
}

/* The new address of a marked object. Anything outside the regions stays where it is. */
static ALWAYS_INLINE object *get_forwarding_address(const relocator *plan, object *obj)
{
    if (!is_in_regions(&plan->map, obj))
        return obj;
    size_t bit = get_mark_bit_index(&plan->map, get_object_start(obj));
    const relocation *move = &plan->relocations[bit / REGION_WORDS];
    if (!move->bases[0])
        return obj;
    size_t word = bit % REGION_WORDS;
    size_t live_before =
        move->live_before[word / WORD_BITS] +
        count_bits(plan->placement_bits[bit / WORD_BITS] & (get_bit_mask(bit) - 1));
    return get_object_at(move->bases[word >= move->split] + live_before * WORD);
}
