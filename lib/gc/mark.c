/* Marks large objects, and the targets of roots and callbacks. */
#include "gc/loaders.h"
#include "gc/marker.h"

static void notify_marked(gc_worker *worker, object *obj, const gc_descriptor *descriptor)
{
    if (get_header(obj) & HEADER_PENDING_KEY && clear_header_flag(obj, HEADER_PENDING_KEY))
        weak_release_pending(worker, obj, obj);
    if (worker->visitor.full)
        loader_mark(worker->tracer, descriptor->cls->layout.loader);
}

/* Returns true for the one caller that marks it. */
static bool try_mark_large(gc_worker *worker, large_object *large)
{
    if (LOAD_RELAXED(&large->marked) || __atomic_exchange_n(&large->marked, true, __ATOMIC_RELAXED))
        return false;
    object *obj = get_object_at(large->start);
    notify_marked(worker, obj, get_descriptor(&worker->gc->spaces->classes, obj));
    worker->resurrected_bytes += worker->tracer->discovery.resurrecting ? large->size : 0;
    return true;
}

void mark_large(gc_worker *worker, object *obj)
{
    heap_spaces *spaces = worker->gc->spaces;
    large_object *large = find_large_object(spaces, obj);
    if (try_mark_large(worker, large) && get_descriptor(&spaces->classes, obj)->has_slots)
        trace_queue_large(worker->tracer, large);
}

/* A running mutator may free or resize the buffers that a trace callback reads. */
void mark_scan_indirect(gc_worker *worker, object *obj, const gc_descriptor *descriptor)
{
    if (descriptor->flags & CLASS_ANY_WEAK) {
        if (worker->tracer->operations->scope == BLOCK_OLD)
            evacuation_cancel(worker->gc, obj); /* It is about to be on a list. */
        weak_discover(worker, obj);
    }
    if (descriptor->flags & CLASS_TRACED && worker->tracer->is_background)
        worker->deferred[worker->deferred_count++] = obj;
    else if (descriptor->flags & CLASS_TRACED)
        visit_traced_slots(&worker->visitor, obj, descriptor);
}

void mark_scan_special(gc_worker *worker, object *obj, const gc_descriptor *descriptor)
{
    notify_marked(worker, obj, descriptor);
    mark_scan_indirect(worker, obj, descriptor);
}

/* A barrier queues a large object without marking it. */
void mark_scan_slice(gc_worker *worker, large_object *large, address_range slice)
{
    marker state = make_generic_marker(worker);
    object *obj = get_object_at(large->start);
    const gc_descriptor *descriptor = get_descriptor(&worker->gc->spaces->classes, obj);
    if (worker->visitor.full)
        try_mark_large(worker, large);
    bool is_first =
        for_each_slot_in_slice(obj, descriptor, slice.start, slice.end, push_target, &state);
    worker->top = state.top;
    if (is_first)
        mark_scan_indirect(worker, obj, descriptor);
}

/* ---- The visitor ---- */

/* Only a slot that the marker reads itself can be recorded for evacuation. */
static bool claim_for_scope(gc_worker *worker, const object *obj)
{
    block_state scope = worker->tracer->operations->scope;
    if (!obj || (scope && !(get_object_state(&worker->gc->spaces->map, obj) & scope))) {
        worker->idle_visit_count++;
        return false;
    }
    evacuation_cancel(worker->gc, obj);
    return true;
}

static void pin(gc_worker *worker, object *obj)
{
    heap_spaces *spaces = worker->gc->spaces;
    if (!worker->tracer->operations->scope && is_in_regions(&spaces->map, obj))
        STORE_RELAXED(&get_region(spaces, obj)->has_retained, true);
    if (claim_for_scope(worker, obj))
        mark_push_object(worker, obj);
}

static object *get_target(tn_visitor *visitor, slot_id slot)
{
    const heap_map *map = &get_worker(visitor)->gc->spaces->map;
    return get_object(map, load_reference(map, slot));
}

static void visit(tn_visitor *visitor, slot_id slot)
{
    object *obj = get_target(visitor, slot);
    if (claim_for_scope(get_worker(visitor), obj))
        mark_push_object(get_worker(visitor), obj);
}

static bool survives(tn_visitor *visitor, slot_id slot)
{
    const object *obj = get_target(visitor, slot);
    return !claim_for_scope(get_worker(visitor), obj) ||
           is_marked(get_worker(visitor)->gc->spaces, obj);
}

bool mark_scan_deferred(gc_tracer *tracer, work_budget *budget)
{
    const class_table *classes = &tracer->gc->spaces->classes;
    for (size_t i = 1; i < tracer->gc->pool.size; i++) {
        for (gc_worker *worker = get_worker_at(tracer, i); worker->deferred_count > 0;) {
            object *obj = worker->deferred[--worker->deferred_count];
            visit_traced_slots(&tracer->workers->visitor, obj, get_descriptor(classes, obj));
            if (!budget_charge_item(budget, worker->deferred_count + 1))
                return false;
        }
    }
    return true;
}

#define MARKING_OPERATIONS(is_full)               \
    .visitor = {.visit = visit,                   \
                .survives = survives,             \
                .visit_words = trace_visit_words, \
                .full = (is_full)},               \
    .pin = pin, .scan_slice = mark_scan_slice

const trace_operations marking_all = {MARKING_OPERATIONS(true), .drain = mark_drain_all};
const trace_operations marking_old = {MARKING_OPERATIONS(true), .drain = mark_drain_scoped,
                                      .scope = BLOCK_OLD};
const trace_operations marking_young = {MARKING_OPERATIONS(false), .drain = mark_drain_scoped,
                                        .run_task = mark_scan_remembered, .scope = BLOCK_EDEN};
