#include "gc/compact.h"
#include "gc/loaders.h"
#include "gc/mark.h"
#include "os/clock.h"

/* Makes each destination walkable, and frees its unused end. */
static void close_destinations(collector *gc)
{
    heap_spaces *spaces = gc->spaces;
    for (size_t index = 0; index < spaces->region_pool.end; index++) {
        heap_region *region = &spaces->regions[index];
        bool stayed = region->live && !gc->relocations[index].bases[0];
        if (stayed || !region->filled)
            continue;
        char *start = get_region_start(spaces, region);
        memset(region->block_offsets, 0, sizeof region->block_offsets);
        chunk_free(spaces, SPACE_OLD, (address_range){start + region->filled, start + REGION});
    }
}

static void sweep_regions(collector *gc)
{
    heap_spaces *spaces = gc->spaces;
    for (heap_region *region = spaces->regions; region < spaces->regions + spaces->region_pool.end;
         region++) {
        if (region->filled || region->is_mixed)
            region_make_old(spaces, region);
        if (region->live && gc->relocations[get_region_index(spaces, region)].is_preswept)
            sweep_presweep_region(spaces, region, gc->number);
        else if (region->live)
            region_clear_marks(spaces, region);
        if (!region->filled && get_region_state(spaces, region) != BLOCK_FREE)
            region_reclaim(spaces, region, gc->number);
        region->filled -= region->padding;
        region->padding = 0;
        spaces->old_used += region->filled;
        region->has_retained = region->traced = false;
    }
}

static void sweep_old_large(collector *gc)
{
    heap_spaces *spaces = gc->spaces;
    for (large_object *next = spaces->large.first.next; next;) {
        large_object *large = next;
        next = large->next;
        if (get_block_state(&spaces->map, large->start) & IS_YOUNG)
            continue;
        if (large->marked) {
            large->marked = false;
            spaces->old_used += large->size;
        } else {
            large_reclaim(spaces, large, gc->number);
        }
    }
}

static void sweep_young_large(collector *gc, size_t old_limit)
{
    heap_spaces *spaces = gc->spaces;
    for (large_object **link = &spaces->large.young; *link;) {
        large_object *large = *link;
        bool overflows = large->marked && spaces->old_used + large->size > old_limit;
        if (overflows)
            link = &large->next_young;
        else
            *link = large->next_young;
        if (!large->marked) {
            large_reclaim(spaces, large, gc->number);
            continue;
        }
        large->marked = false;
        large_set_state(spaces, large, overflows ? BLOCK_EDEN : BLOCK_OLD);
        *(overflows ? &spaces->eden_used : &spaces->old_used) += large->size;
    }
}

/* Under the fixed policy, what old cannot hold counts as Eden. */
static void overflow_into_eden(heap_spaces *spaces, size_t old_limit)
{
    while (spaces->old_used > old_limit && sweep_next_region(spaces))
        continue;
    for (size_t index = spaces->region_pool.end; index-- > 0 && spaces->old_used > old_limit;) {
        heap_region *region = &spaces->regions[index];
        if (!region->filled || region->fixed)
            continue;
        region_set_state(spaces, region, BLOCK_EDEN);
        region->next = spaces->eden;
        spaces->eden = region;
        spaces->old_used -= region->filled;
        spaces->eden_used += region->filled;
        spaces->old_chunks = (free_list){0}; /* [generation] */
    }
}

static void sweep_heap(collector *gc, full_parameters parameters)
{
    heap_spaces *spaces = gc->spaces;
    spaces->eden = spaces->survivors = nullptr;
    spaces->eden_used = spaces->survivor_used = spaces->old_used = 0;
    sweep_regions(gc);
    sweep_old_large(gc);
    sweep_young_large(gc, parameters.old_limit);
    overflow_into_eden(spaces, parameters.old_limit);
    /* References to what stayed in Eden are not remembered. */
    if (spaces->eden_used > 0)
        gc->remembered->state = REMEMBERED_OLD_OVERFLOWED;
    handles_sweep_all(spaces);
    for (class_roots **link = &gc->metaspace->young_roots; *link; *link = (*link)->next_young)
        (*link)->young = false;
    loaders_unload_unmarked(gc);
    roots_age(gc);
}

static void end_phase(tn_event *event, tn_phase phase, uint64_t *started)
{
    uint64_t now = get_time_ns();
    event->phase_ns[phase] = now - *started;
    *started = now;
}

void collect_full(collector *gc, full_parameters parameters, tn_event *event)
{
    heap_spaces *spaces = gc->spaces;
    uint64_t started = get_time_ns();
    cycle_reset(gc);
    remembered_clear(gc->remembered);
    spaces->eden_chunks = spaces->old_chunks = spaces->fixed_chunks = (free_list){0};
    collector_deepen_stacks(gc);
    loaders_begin(&gc->old_tracer);
    trace_begin(&gc->old_tracer, &marking_all, 0);
    weak_finish_tracing(&gc->old_tracer);
    collector_restore_stacks(gc);
    end_phase(event, TN_PHASE_MARK, &started);

    compaction work = relocation_plan(gc, parameters);
    end_phase(event, TN_PHASE_PLAN, &started);

    compact_roots(gc, work);
    end_phase(event, TN_PHASE_ROOTS, &started);

    compact_heap(gc, work);
    close_destinations(gc);
    compact_finish(gc, work);
    relocation_end(gc, work);
    sweep_heap(gc, parameters);
    trace_end(&gc->old_tracer);
    end_phase(event, TN_PHASE_MOVE, &started);
}
