#include "object/slots.h"

static void report_slot(void *context, void *address, slot_kind kind)
{
    tn_visitor *visitor = context;
    visitor->visit(visitor, make_slot(address, kind));
}

void visit_every_slot(tn_visitor *visitor, object *obj, const gc_descriptor *descriptor)
{
    for_each_slot(obj, descriptor, report_slot, visitor);
    for_each_slot_in_bitmap(obj, get_weak_slots(descriptor), SLOT_REF, report_slot, visitor);
    visit_traced_slots(visitor, obj, descriptor);
}

void tn_visit(tn_visitor *visitor, void *slot)
{
    visitor->visit(visitor, make_ref_slot(slot));
}

static void visit_buffer(tn_visitor *visitor, slot_id first, size_t count, tn_dirty_range *dirty)
{
    if (!visitor->visit_dirty) {
        for (size_t i = 0; i < count; i++)
            visitor->visit(visitor, first + i * WORD);
        return;
    }
    /* Relaxed: two workers may trace one object, but any mix of their bounds covers its young
     * references. */
    tn_dirty_range range = {LOAD_RELAXED(&dirty->start), LOAD_RELAXED(&dirty->end)};
    range =
        visitor->visit_dirty(visitor, first, (tn_dirty_range){range.start, MIN(range.end, count)});
    STORE_RELAXED(&dirty->start, range.start);
    STORE_RELAXED(&dirty->end, range.end);
}

void tn_visit_values(tn_visitor *visitor, tn_value *slots, size_t count)
{
    visit_buffer(visitor, make_value_slot(slots), count, &(tn_dirty_range){0, count});
}

void tn_visit_range(tn_visitor *visitor, void *slots, size_t count, tn_dirty_range *dirty)
{
    visit_buffer(visitor, make_ref_slot(slots), count, dirty);
}

void tn_visit_value_range(tn_visitor *visitor, tn_value *slots, size_t count, tn_dirty_range *dirty)
{
    visit_buffer(visitor, make_value_slot(slots), count, dirty);
}

bool tn_survives(tn_visitor *visitor, void *slot)
{
    return !visitor->survives || visitor->survives(visitor, make_ref_slot(slot));
}

bool tn_value_survives(tn_visitor *visitor, tn_value *slot)
{
    return !visitor->survives || visitor->survives(visitor, make_value_slot(slot));
}

bool tn_is_full_collection(const tn_visitor *visitor)
{
    return visitor->full;
}
