#include "plan/plan.h"

#include "os/clock.h"

void plan_init(gc_plan *plan, collector *gc, bool (*verify)(gc_plan *, tn_error *))
{
    plan->gc = gc;
    plan->options = gc->spaces->options;
    plan->verify = verify;
    plan->created_ns = plan->resumed_ns = plan->last_old.end_ns = get_time_ns();
    plan->period_ns = MIN_PERIOD_NS;
    plan->metaspace_threshold = plan->options->metaspace_size;
    gc->spaces->may_move = !gc->config->scan_stacks || gc->config->allow_moving;
    gc->cycle.background_count =
        gc->config->concurrent_marking ? (unsigned)plan->options->concurrent_workers : 0;
    policy_init(&plan->policy, plan->options, gc->spaces->may_move, gc->cycle.background_count > 0);
    gc->spaces->min_preferred_chunk = plan->policy.sizes.min_preferred_chunk;
    external_reset(&plan->external, plan->policy.sizes.eden, true);
}

heap_occupancy plan_get_occupancy(const gc_plan *plan)
{
    const heap_spaces *spaces = plan->gc->spaces;
    return (heap_occupancy){
        .eden = spaces->eden_used,
        .survivor = spaces->survivor_used,
        .old = spaces->old_used,
        .footprint = get_footprint(spaces),
        .large_footprint = spaces->large.footprint,
        .free_chunks = get_free_chunk_bytes(spaces),
        .listed_chunks = get_free_chunk_bytes(spaces) - get_unlisted_bytes(spaces),
        .old_overflowed = plan->gc->remembered->state > REMEMBERED_BARRIER_DISABLED,
        .has_cycle = plan->gc->cycle.phase != CYCLE_IDLE};
}

size_t plan_count_young_cleanups(const gc_plan *plan)
{
    const weak_state *weak = &plan->gc->weak;
    return weak->destructible.count - weak->destructible.old_count + weak->finalizable.count -
           weak->finalizable.old_count +
           subtract_saturating(weak->queued_count, plan->last_young.queued_count);
}

cycle_progress plan_get_progress(const gc_plan *plan)
{
    cycle_progress progress = plan->cycle.progress;
    progress.phase = plan->gc->cycle.phase;
    progress.is_drained = plan->gc->cycle.is_drained;
    return progress;
}

heap_state plan_get_state(const gc_plan *plan)
{
    const collector *gc = plan->gc;
    return (heap_state){
        .remembered = gc->remembered->state,
        .occupancy = plan_get_occupancy(plan),
        .cycle = plan_get_progress(plan),
        .cleanups = {.untraced = plan->untraced_cleanups + plan_count_young_cleanups(plan),
                     .old = weak_count_old_cleanups(&gc->weak, plan->last_young.queued_count),
                     .old_after_collection = plan->last_old.cleanup_count},
        .metaspace_is_full = gc->metaspace->capacity > plan->metaspace_threshold,
        .external_is_full =
            external_get_old_growth(&plan->external) >
            external_get_old_allowance(&plan->external, plan->options, plan->last_old.used),
        .ns_since_old = subtract_saturating(MAX(gc->world->safepoint.start_ns, plan->resumed_ns),
                                            plan->last_old.end_ns),
        .last_old_ns = plan->last_old.cost_ns,
        .period_ns = plan->period_ns};
}

void plan_get_stats(const gc_plan *plan, tn_stats *stats)
{
    const heap_spaces *spaces = plan->gc->spaces;
    const heap_sizes *sizes = &plan->policy.sizes;
    *stats = plan->totals;
    stats->eden = (tn_space_stats){spaces->eden_used, MAX(sizes->eden, spaces->eden_used)};
    stats->survivor[0].capacity = stats->survivor[1].capacity = sizes->survivor;
    stats->survivor[stats->occupied_survivor] =
        (tn_space_stats){spaces->survivor_used, MAX(sizes->survivor, spaces->survivor_used)};
    stats->old = (tn_space_stats){spaces->old_used, MAX(sizes->old, spaces->old_used)};
    stats->metaspace = (tn_space_stats){plan->gc->metaspace->used, plan->gc->metaspace->capacity};
    stats->direct = (tn_space_stats){plan->external.direct_bytes, plan->options->max_direct};
    stats->pause_total_ns = get_total_pause_ns(stats);
    stats->allocated_bytes = spaces->allocated;
    stats->max_heap = plan->options->max_heap;
    stats->handle_bytes = get_handles_footprint(spaces);
    stats->external_bytes = (size_t)MAX(LOAD_RELAXED(&plan->external.bytes), 0);
    stats->loaded_classes = spaces->classes.loaded;
    stats->unloaded_classes = spaces->classes.unloaded;
    stats->tenuring_threshold = sizes->threshold;
}
