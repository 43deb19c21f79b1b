/* Pin counts, which keep objects alive and at their addresses. */
#include "runtime/heap.h"

bool tn_pin(tn_thread *thread, void *reference)
{
    tn_heap *heap = thread->heap;
    const object *obj = get_object(&heap->spaces.map, reference);
    if (!thread_may_call(thread, "tn_pin"))
        return false;
    if (!obj)
        return true;
    bool old = get_object_state(&heap->spaces.map, obj) & IS_OLD;
    heap_lock(heap);
    table_entry *pin = table_insert(old ? &heap->gc.old_pins : &heap->gc.young_pins, reference);
    if (pin)
        pin->value++;
    heap_unlock(heap);
    return pin || fail(&thread->error, TN_OUT_OF_MEMORY, "C heap space: a pin table entry");
}

static bool decrement_pin(address_table *pins, const void *reference)
{
    table_entry *pin = table_find(pins, reference);
    if (pin && --pin->value == 0)
        table_remove(pins, pin);
    return pin != nullptr;
}

void tn_unpin(tn_thread *thread, void *reference)
{
    tn_heap *heap = thread->heap;
    if (!thread_may_call(thread, "tn_unpin") || !get_object(&heap->spaces.map, reference))
        return;
    heap_lock(heap);
    bool was_pinned = decrement_pin(&heap->gc.young_pins, reference) ||
                      decrement_pin(&heap->gc.old_pins, reference);
    heap_unlock(heap);
    if (!was_pinned)
        fail(&thread->error, TN_BAD_ARGUMENT, "tn_unpin: the object is not pinned");
}
