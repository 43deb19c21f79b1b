/* The end of a marking cycle, in resumable stages. No memory is reused until everything that can
 * still read a dead object is done with it. */
#include "gc/loaders.h"
#include "space/handles.h"

/* Allocation sweeps the regions that have at least this much to gain. */
constexpr size_t MIN_DEFERRED_FREE_BYTES = REGION / 16;

/* Returns whether the stage is complete. It continues from `cursor`, which starts at 0. */
typedef bool sweep_stage(collector *gc, work_budget *budget);

static bool clear_weak_objects(collector *gc, work_budget *budget)
{
    return weak_clear_dead(&gc->old_tracer, budget);
}

static bool sweep_weak_tables(collector *gc, work_budget *budget)
{
    for (root_provider *provider = gc->providers; provider; provider = provider->next)
        if (provider->remove_dead && !provider->remove_dead(provider, budget))
            return false;
    gc->cycle.has_dead_references = false;
    return true;
}

static bool run_destructors(collector *gc, work_budget *budget)
{
    return weak_destroy_dead(gc, &gc->cycle.cursor, budget);
}

static bool sweep_handles(collector *gc, work_budget *budget)
{
    while (gc->cycle.cursor < gc->spaces->handles.pool.end)
        if (handles_sweep_page(gc->spaces, gc->cycle.cursor++) && !budget_charge_batch(budget))
            return false;
    return true;
}

/* The cursor rests only on old objects, which nothing else frees. */
static bool sweep_large_objects(collector *gc, work_budget *budget)
{
    heap_spaces *spaces = gc->spaces;
    cycle_state *cycle = &gc->cycle;
    size_t count = 0;
    for (large_object *large, *next = cycle->large_cursor->next; (large = next);) {
        next = large->next;
        if (get_block_state(&spaces->map, large->start) & IS_YOUNG)
            continue;
        if (is_dead(spaces, get_object_at(large->start))) {
            large_reclaim(spaces, large, gc->number);
        } else {
            cycle->live_bytes += large->marked ? large->size : 0;
            large->marked = false;
            large->sweep_epoch = spaces->sweep_epoch;
            cycle->large_cursor = large;
        }
        if (!budget_charge_item(budget, ++count))
            return false;
    }
    return true;
}

static void classify_region(collector *gc, heap_region *region)
{
    heap_spaces *spaces = gc->spaces;
    size_t live_bytes = region_count_marked_bytes(spaces, region);
    gc->cycle.live_bytes += live_bytes;
    region_clear_free_bits(spaces, region);
    if (live_bytes == 0)
        region_reclaim(spaces, region, gc->number);
    else if (region->fixed)
        sweep_finish_region(spaces, region, &spaces->fixed_chunks, gc->number);
    else if (REGION - live_bytes < MIN_DEFERRED_FREE_BYTES)
        sweep_finish_region(spaces, region, &spaces->old_chunks, gc->number);
    else
        sweep_defer_region(spaces, region, live_bytes, gc->number);
}

/* In descending order, so that allocation gets the lowest regions first, and those that are left
 * for evacuation are the highest. */
static bool classify_regions(collector *gc, work_budget *budget)
{
    heap_spaces *spaces = gc->spaces;
    size_t *cursor = &gc->cycle.cursor; /* one past the latest index */
    for (size_t index = *cursor ? *cursor - 1 : spaces->region_pool.end; index-- > 0;) {
        heap_region *region = &spaces->regions[index];
        *cursor = index + 1;
        if (get_region_state(spaces, region) != BLOCK_FREE && is_unswept(spaces, region))
            classify_region(gc, region);
        if (!budget_charge_item(budget, index))
            return false;
    }
    spaces->old_used -= gc->cycle.old_used_at_finish - gc->cycle.live_bytes;
    return true;
}

static bool unload_classes(collector *gc, work_budget *)
{
    /* A tombstone is made from the dead object's class. */
    if (gc->spaces->quarantine && loaders_has_unmarked(gc))
        while (sweep_next_region(gc->spaces))
            continue;
    loaders_unload_unmarked(gc);
    return true;
}

static bool clear_region_marks(collector *gc, work_budget *budget)
{
    const heap_spaces *spaces = gc->spaces;
    while (gc->cycle.cursor < spaces->region_pool.end) {
        const heap_region *region = &spaces->regions[gc->cycle.cursor++];
        if (region_count_marked_bytes(spaces, region))
            region_clear_marks(spaces, region);
        if (!budget_charge_item(budget, gc->cycle.cursor))
            return false;
    }
    return true;
}

bool cycle_sweep(collector *gc, work_budget *budget)
{
    static sweep_stage *const reclaiming[] = {
        clear_weak_objects,  sweep_weak_tables, run_destructors, sweep_handles,
        sweep_large_objects, classify_regions,  unload_classes,  nullptr};
    /* No large object is dead then, so its sweep only clears marks. */
    static sweep_stage *const clearing[] = {sweep_large_objects, clear_region_marks, nullptr};
    cycle_state *cycle = &gc->cycle;
    ASSERT(cycle->phase == CYCLE_RECLAIMING || cycle->phase == CYCLE_CLEARING);
    sweep_stage *const *stages = cycle->phase == CYCLE_RECLAIMING ? reclaiming : clearing;
    for (; stages[cycle->stage]; cycle->stage++, cycle->cursor = 0)
        if (!stages[cycle->stage](gc, budget))
            return false;
    cycle->phase = CYCLE_IDLE;
    return true;
}
