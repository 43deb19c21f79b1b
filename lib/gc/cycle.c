/* The marking phases of a cycle, and its barriers. reclaim.c has the phases that follow. */
#include "gc/loaders.h"
#include "gc/mark.h"
#include "space/handles.h"

/* Makes stores of old references reach tn_remember_store(), or no longer. */
static void set_marking(collector *gc, cycle_phase phase)
{
    ASSERT((gc->cycle.phase == CYCLE_MARKING) != (phase == CYCLE_MARKING));
    gc->cycle.phase = phase;
    gc->cycle.stage = gc->cycle.cursor = 0;
    gc->cycle.large_cursor = &gc->spaces->large.first;
    spaces_set_marking(gc->spaces, phase == CYCLE_MARKING);
}

void cycle_begin(collector *gc, size_t evacuation_budget)
{
    ASSERT(gc->cycle.phase == CYCLE_IDLE);
    gc->cycle.phase = CYCLE_PREPARING;
    evacuation_begin(gc, evacuation_budget);
}

bool cycle_prepare(collector *gc, work_budget *budget)
{
    ASSERT(gc->cycle.phase == CYCLE_PREPARING && gc->remembered->state == REMEMBERED_COMPLETE);
    heap_spaces *spaces = gc->spaces;
    while (spaces->unswept.first) {
        heap_region *region = sweep_pop_region(spaces);
        if (!evacuation_try_add(gc, region))
            sweep_presweep_region(spaces, region, gc->number);
        if (spaces->unswept.first && !budget_charge_batch(budget))
            return false;
    }
    set_marking(gc, CYCLE_MARKING);
    gc->cycle.is_drained = false;
    collector_deepen_stacks(gc);
    loaders_begin(&gc->old_tracer);
    trace_begin(&gc->old_tracer, &marking_old, 0);
    return true;
}

bool cycle_mark(collector *gc, work_budget *budget)
{
    ASSERT(gc->cycle.phase == CYCLE_MARKING);
    return gc->cycle.is_drained = weak_trace_to_fixed_point(&gc->old_tracer, budget);
}

bool cycle_finish(collector *gc, work_budget *budget, uint64_t max_marking_ns)
{
    heap_spaces *spaces = gc->spaces;
    gc_tracer *tracer = &gc->old_tracer;
    ASSERT(!spaces->eden && !spaces->survivors && !spaces->large.young);
    remembered_clear(gc->remembered);
    cycle_scan_remembered(gc);
    /* Objects that were allocated in old are still on the lists of young ones. */
    handles_sweep_young(spaces, false);
    roots_age(gc);
    trace_roots(tracer);
    loaders_mark_held(tracer);
    if (!cycle_mark(
            gc, budget ? &(work_budget){MIN(budget->deadline_ns, get_time_ns() + max_marking_ns),
                                        budget->batch_count}
                       : nullptr))
        return false;

    weak_finish_cycle(tracer);
    remembered_clear(gc->remembered);
    evacuation_run(gc, budget);
    collector_restore_stacks(gc);
    set_marking(gc, CYCLE_RECLAIMING);

    /* Sweeping rebuilds the lists, and joins each chunk to its dead neighbours. */
    spaces->sweep_epoch++;
    gc->cycle.has_dead_references = true;
    spaces->old_chunks = spaces->fixed_chunks = (free_list){};
    spaces->preswept = spaces->narrow = (region_queue){};
    spaces->handles.open = nullptr;
    gc->cycle.old_used_at_finish = spaces->old_used;
    gc->cycle.live_bytes = 0;
    return true;
}

void cycle_abandon(collector *gc)
{
    evacuation_end(gc);
    weak_abandon(&gc->old_tracer);
    trace_abandon(&gc->old_tracer);
    collector_restore_stacks(gc);
    set_marking(gc, CYCLE_CLEARING);
}

void cycle_reset(collector *gc)
{
    if (gc->cycle.phase == CYCLE_MARKING)
        cycle_abandon(gc);
    if (gc->cycle.phase == CYCLE_PREPARING)
        evacuation_end(gc);
    else if (gc->cycle.phase != CYCLE_IDLE)
        cycle_sweep(gc, nullptr);
    while (sweep_next_region(gc->spaces))
        continue;
    gc->cycle.phase = CYCLE_IDLE;
}

void cycle_scan_remembered(collector *gc)
{
    if (gc->cycle.phase != CYCLE_MARKING)
        return;
    gc_worker *worker = gc->old_tracer.workers;
    worker->visitor.visit_dirty = trace_visit_dirty;
    for (size_t index = 0; index < count_remembered_tasks(gc->remembered); index++)
        mark_scan_remembered(worker, index);
    worker->visitor.visit_dirty = nullptr;
    for (class_roots *roots = gc->metaspace->young_roots; roots; roots = roots->next_young)
        visit_class_roots(roots, &worker->visitor);
}

/* ---- Background threads ---- */

uint64_t cycle_suspend_background(collector *gc)
{
    return trace_stop_background(&gc->old_tracer);
}

void cycle_resume_background(collector *gc)
{
    if (gc->cycle.phase == CYCLE_MARKING && gc->cycle.background_count)
        trace_start_background(&gc->old_tracer, gc->cycle.background_count);
}

bool cycle_needs_pause(const collector *gc)
{
    return !gc->old_tracer.is_background || gc->old_tracer.done || !gc->pool.started;
}

/* ---- Barriers ---- */

static void shade_object(collector *gc, object *obj)
{
    if (!is_marked(gc->spaces, obj))
        trace_shade(&gc->old_tracer, obj);
}

void cycle_record_store(collector *gc, slot_id slot, object *target)
{
    if (gc->cycle.phase != CYCLE_MARKING)
        return;
    if (get_block_state(&gc->spaces->map, target) & IS_EVACUATING)
        evacuation_record(gc, slot, target);
    shade_object(gc, target);
}

void cycle_keep_alive(collector *gc, object *obj)
{
    if (gc->cycle.phase != CYCLE_MARKING || !has_object_state(&gc->spaces->map, obj, IS_OLD))
        return;
    evacuation_cancel(gc, obj);
    shade_object(gc, obj);
}

void cycle_keep_loaders(collector *gc, const tn_layout *layout)
{
    if (gc->cycle.phase == CYCLE_MARKING)
        loaders_mark_layout(&gc->old_tracer, layout);
}

void *cycle_filter_weak(const collector *gc, void *reference)
{
    const object *obj =
        gc->cycle.has_dead_references ? get_object(&gc->spaces->map, reference) : nullptr;
    return obj && is_dead(gc->spaces, obj) ? nullptr : reference;
}
