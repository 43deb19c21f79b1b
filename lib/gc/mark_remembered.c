/* Scans the old objects and slots that the remembered set lists as changed. */
#include "gc/marker.h"

/* A young collection scans them all. A cycle will scan an unmarked one when it reaches it. */
static bool needs_scan(const gc_worker *worker, const void *address)
{
    const heap_spaces *spaces = worker->gc->spaces;
    if (!worker->visitor.full)
        return true;
    return is_in_regions(&spaces->map, address)
               ? bitmap_get(spaces->marks, get_mark_bit_index(&spaces->map, address))
               : find_large_object(spaces, address)->marked;
}

static marker begin_scan(gc_worker *worker)
{
    mark_reserve_stack(worker);
    return make_generic_marker(worker);
}

static bool rescan_object(void *context, object *obj)
{
    gc_worker *worker = context;
    const heap_spaces *spaces = worker->gc->spaces;
    const gc_descriptor *descriptor = get_descriptor(&spaces->classes, obj);
    /* A marked object may share a traced slot with this one, as an open upvalue does. */
    if (!(get_object_state(&spaces->map, obj) & IS_OLD) ||
        !(needs_scan(worker, obj) || descriptor->flags & CLASS_TRACED))
        return true;
    if (!is_in_regions(&spaces->map, obj)) {
        trace_queue_large(worker->tracer, find_large_object(spaces, obj));
        return true;
    }
    marker state = begin_scan(worker);
    for_each_slot(obj, descriptor, push_target, &state);
    worker->top = state.top;
    mark_scan_indirect(worker, obj, descriptor);
    return true;
}

static void rescan_chunk(gc_worker *worker, const uintptr_t *first, size_t capacity)
{
    marker state = begin_scan(worker);
    const uintptr_t *end = first;
    for (; end < first + capacity && *end; end++)
        __builtin_prefetch(get_slot_address(*end));
    for (const uintptr_t *entry = first; entry < end; entry++)
        if (!is_object_entry(*entry) && needs_scan(worker, get_slot_address(*entry)))
            push_target(&state, get_slot_address(*entry), get_slot_kind(*entry));
    worker->top = state.top;
    for (const uintptr_t *entry = first;
         worker->gc->remembered->draining->has_objects && entry < end; entry++)
        if (is_object_entry(*entry))
            rescan_object(worker, get_entry_object(*entry));
}

static void rescan_slice(gc_worker *worker, large_object *large, address_range slice)
{
    if (!needs_scan(worker, large->start))
        return;
    begin_scan(worker);
    mark_scan_slice(worker, large, slice);
}

void mark_scan_remembered(gc_worker *worker, size_t index)
{
    const remembered_set *set = worker->gc->remembered;
    char *dirty = get_dirty_block(set, index);
    if (!dirty)
        rescan_chunk(worker, get_remembered_chunk(set, set->draining, index), set->chunk_entries);
    else if (is_in_regions(&set->spaces->map, dirty))
        region_for_each_object(set->spaces, get_region(set->spaces, dirty), rescan_object, worker);
    else
        trace_scan_dirty_block(worker, dirty, rescan_slice);
}
