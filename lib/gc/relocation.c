#include "gc/relocation.h"

constexpr size_t DENSE_REGION_BYTES =
    REGION / 8 * 7;                   /* moving a fuller region reclaims too little */
constexpr size_t MIN_GROUP_SIZE = 32; /* each group leaves one region partly empty */
constexpr size_t GROUPS_PER_WORKER = 8;
constexpr size_t LARGE_CHUNK_WORDS = 8; /* of the bitmap; a smaller chunk is cheaper to compact */
constexpr size_t MIN_PARALLEL_REGIONS = 64;

static void count_live(void *context, size_t index)
{
    collector *gc = context;
    heap_region *region = &gc->spaces->regions[index];
    relocation *move = &gc->relocations[index];
    size_t live = 0;
    size_t empty = 0;
    size_t zeros = 0;
    move->bases[0] = nullptr;
    move->is_preswept = false;
    if (get_region_state(gc->spaces, region) != BLOCK_FREE) {
        const uint64_t *marks = get_region_marks(gc->spaces, region);
        for (size_t word = 0; word < REGION_MARKS; word++) {
            move->live_before[word] = (uint16_t)live;
            live += count_bits(marks[word]);
            zeros = marks[word] ? 0 : zeros + 1;
            empty += zeros == LARGE_CHUNK_WORDS ? zeros : zeros > LARGE_CHUNK_WORDS;
        }
    }
    move->empty = empty * WORD_BITS * WORD;
    region->filled = region->live = (uint32_t)(live * WORD);
}

/* Lists the movable regions, and returns whether to compact. Any move costs a pass over every live
 * slot, about as much as marking, so it must add a large fraction to the free bytes. */
static bool choose_sparse(collector *gc, full_parameters parameters, size_t *count)
{
    heap_spaces *spaces = gc->spaces;
    bool move_all = parameters.last_resort || spaces->quarantine;
    size_t occupied = spaces->large.footprint;
    size_t waste = 0;
    size_t reusable = 0;
    for (heap_region *region = spaces->regions; region < spaces->regions + spaces->region_pool.end;
         region++) {
        occupied += region->live ? REGION : 0;
        if (region->live && !region->has_retained && !region->fixed &&
            (move_all || region->live < DENSE_REGION_BYTES)) {
            gc->sparse[(*count)++] = region;
            waste += REGION - region->live;
            reusable += gc->relocations[get_region_index(spaces, region)].empty;
        }
    }
    size_t free_bytes = subtract_saturating(parameters.capacity, occupied);
    if (parameters.reuses_chunks && !parameters.minimizes_waste &&
        (!parameters.needs_free_regions ||
         free_bytes * MIN_FREE_REGION_DIVISOR >= free_bytes + reusable)) {
        free_bytes += reusable;
        waste -= reusable;
    }
    size_t min_waste = parameters.minimizes_waste ? occupied / 16 : free_bytes / 2;
    return spaces->may_move && (move_all || waste >= MAX(min_waste, 2 * REGION));
}

static uint64_t *get_region_placement(const heap_spaces *spaces, const heap_region *region)
{
    return get_placement_bits(spaces) + get_region_index(spaces, region) * REGION_MARKS;
}

/* The bytes that move from the first `word_count` words of `region`. */
static size_t count_placed_bytes(const collector *gc, const heap_region *region, size_t word_count)
{
    if (word_count == 0)
        return 0;
    size_t index = (word_count - 1) / WORD_BITS;
    uint64_t bits = get_region_placement(gc->spaces, region)[index] &
                    get_first_word_mask(index * WORD_BITS, word_count);
    return (gc->relocations[get_region_index(gc->spaces, region)].live_before[index] +
            (size_t)count_bits(bits)) *
           WORD;
}

/* Fills the placement bitmap of `region`, and returns the greatest `max_padding` in it.
 *
 * The bytes that are dropped before an aligned object must be a multiple of its alignment, so the
 * last few are placed instead. An earlier object among those stays aligned: its count either was a
 * multiple of a greater alignment, and is unchanged, or becomes a multiple of this one. */
static size_t place_padding(const collector *gc, const heap_region *region)
{
    const heap_spaces *spaces = gc->spaces;
    const uint64_t *marks = get_region_marks(spaces, region);
    uint64_t *placement = get_region_placement(spaces, region);
    memcpy(placement, marks, REGION_MARKS * sizeof *marks);
    size_t max_padding = 0;
    size_t dropped = 0;
    for (size_t word, end = 0;
         (word = bitmap_find_next(marks, end, REGION_WORDS, true)) < REGION_WORDS;) {
        const object *obj = get_object_at(get_region_start(spaces, region) + word * WORD);
        const gc_descriptor *descriptor = get_descriptor(&spaces->classes, obj);
        dropped += (word - end) * WORD;
        end = word + get_object_size(obj, descriptor) / WORD;
        max_padding |= descriptor->max_padding;
        for (; dropped & descriptor->max_padding; dropped -= WORD) {
            word = bitmap_find_last_end(placement, 0, word, false) - 1;
            placement[word / WORD_BITS] |= get_bit_mask(word);
        }
    }
    uint16_t *live_before = gc->relocations[get_region_index(spaces, region)].live_before;
    for (size_t i = 1; i < REGION_MARKS; i++)
        live_before[i] = (uint16_t)(live_before[i - 1] + count_bits(placement[i - 1]));
    return max_padding;
}

/* The first word of the first object of `region` that would exceed `free_bytes` of placed data.
 * The marks do not show where one object ends and the next begins, so it walks, but only
 * from the last dead word before that point. */
static size_t find_split(const collector *gc, const heap_region *region, size_t free_bytes)
{
    const heap_spaces *spaces = gc->spaces;
    const relocation *move = &gc->relocations[get_region_index(spaces, region)];
    const uint64_t *marks = get_region_marks(spaces, region);
    size_t index = 0;
    while (index + 1 < REGION_MARKS && move->live_before[index + 1] * (size_t)WORD <= free_bytes)
        index++;
    size_t word = bitmap_find_last_end(marks, 0, index * WORD_BITS, false);
    for (;;) {
        word = bitmap_find_next(marks, word, REGION_WORDS, true);
        size_t size = get_extent(&spaces->classes,
                                 get_object_at(get_region_start(spaces, region) + word * WORD));
        if (count_placed_bytes(gc, region, word) + size > free_bytes)
            return word;
        word += size / WORD;
    }
}

/* Under stress it prefers fresh regions, so that every address changes. */
static heap_region *get_next_destination(collector *gc, heap_region *const **next_own)
{
    heap_spaces *spaces = gc->spaces;
    heap_region *fresh = nullptr;
    if (spaces->quarantine) {
        pthread_mutex_lock(&gc->lock);
        fresh = region_allocate(spaces, BLOCK_OLD, spaces->options->max_heap);
        pthread_mutex_unlock(&gc->lock);
    }
    if (!fresh)
        return *(*next_own)++;
    gc->relocations[get_region_index(spaces, fresh)].bases[0] = nullptr;
    return fresh;
}

typedef struct {
    collector *gc;
    compaction work;
} planning_job;

/* Each source opens at most one destination, so destinations never overtake sources. */
static void plan_group(void *context, size_t index)
{
    const planning_job *job = context;
    collector *gc = job->gc;
    heap_region *const *first = gc->sparse + index * job->work.group_size;
    heap_region *const *end =
        gc->sparse + MIN((index + 1) * job->work.group_size, job->work.sparse_count);
    const heap_spaces *spaces = gc->spaces;
    heap_region *const *next_own = first;
    heap_region *destination = nullptr;
    for (heap_region *const *source = first; source < end; source++) {
        heap_region *region = *source;
        relocation *move = &gc->relocations[get_region_index(spaces, region)];
        region->filled = 0;
        if (!destination)
            destination = get_next_destination(gc, &next_own);
        size_t max_padding =
            spaces->classes.flags_seen & CLASS_ALIGNED ? place_padding(gc, region) : 0;
        size_t size = count_placed_bytes(gc, region, REGION_WORDS);
        size_t offset = round_up(destination->filled, max_padding + WORD);
        move->bases[0] = move->bases[1] = get_region_start(spaces, destination) + offset;
        move->split = REGION_WORDS;
        if (offset + size > REGION) {
            move->split = find_split(gc, region, REGION - offset);
            size_t first_part_end =
                bitmap_find_last_end(get_region_marks(spaces, region), 0, move->split, true);
            if (first_part_end > 0)
                destination->filled =
                    (uint32_t)(offset + count_placed_bytes(gc, region, first_part_end));
            destination = get_next_destination(gc, &next_own);
            size_t skipped = count_placed_bytes(gc, region, move->split) & ~max_padding;
            move->bases[1] = get_region_start(spaces, destination) - skipped;
            destination->filled = (uint32_t)(size - skipped);
        } else {
            destination->filled = (uint32_t)(offset + size);
        }
    }
}

compaction relocation_plan(collector *gc, full_parameters parameters)
{
    const heap_spaces *spaces = gc->spaces;
    bool stress = spaces->quarantine;
    compaction work = {
        .presweeps = !spaces->may_move && !parameters.last_resort,
        .is_parallel =
            stress || (gc->pool.started && spaces->region_pool.used_count >= MIN_PARALLEL_REGIONS)};
    worker_pool_run_tasks(&gc->pool, spaces->region_pool.end, work.is_parallel, count_live, gc);
    size_t count = 0;
    if (!choose_sparse(gc, parameters, &count))
        return work;

    size_t groups =
        parameters.last_resort || gc->pool.size == 1 ? 1 : gc->pool.size * GROUPS_PER_WORKER;
    work.sparse_count = count;
    work.group_size = MAX(count / groups + 1, stress && groups > 1 ? 2 : MIN_GROUP_SIZE);
    work.group_count = (count + work.group_size - 1) / work.group_size;
    worker_pool_run_tasks(&gc->pool, work.group_count, work.is_parallel, plan_group,
                          &(planning_job){gc, work});
    return work;
}

void relocation_end(const collector *gc, compaction work)
{
    if (!(gc->spaces->classes.flags_seen & CLASS_ALIGNED))
        return;
    for (size_t i = 0; i < work.sparse_count; i++)
        memset(get_region_placement(gc->spaces, gc->sparse[i]), 0, REGION_MARKS * sizeof(uint64_t));
}
