/* The mutator's side of weak objects, ephemerons and finalizers. The collector's is gc/weak.c. */
#include "runtime/weak_objects.h"
#include "runtime/define.h"
#include "thread/entry.h"

bool weak_define_classes(tn_heap *heap)
{
    static const tn_field fields[] = {{"attachment", offsetof(weak_reference, base.value), TN_REF},
                                      TN_FIELD(weak_reference, next_cleared, TN_REF)};
    static const tn_layout weak = {.name = "tenure/Weak",
                                   .size = sizeof(weak_reference),
                                   .fields = fields,
                                   .field_count = COUNT_OF(fields)};
    static const tn_layout pair = {.name = "tenure/Ephemeron", .size = sizeof(ephemeron)};
    heap->weak_class = define_builtin(heap, &weak, CLASS_WEAK);
    heap->ephemeron_class = define_builtin(heap, &pair, CLASS_EPHEMERON);
    return heap->weak_class && heap->ephemeron_class;
}

static void *allocate_pair(tn_thread *thread, const tn_class *cls, void *target, void *value)
{
    void *reference = tn_new_keeping(thread, cls, &target, &value);
    if (reference)
        *(ephemeron *)tn_bytes_of(thread, reference) = (ephemeron){{.target = target}, value};
    return reference;
}

/* ---- Soft, weak and phantom references ---- */

static void *allocate_weak(tn_thread *thread, void *target, tn_strength strength, void *attachment,
                           bool queued)
{
    if (strength != TN_SOFT && strength != TN_WEAK && strength != TN_PHANTOM) {
        fail(&thread->error, TN_BAD_ARGUMENT, "tn_weak_new: %d is not a tn_strength",
             (int)strength);
        return nullptr;
    }
    void *reference = allocate_pair(thread, thread->heap->weak_class, target, attachment);
    if (!reference)
        return nullptr;
    weak_reference *weak = tn_bytes_of(thread, reference);
    weak->next_cleared = queued ? reference : nullptr;
    weak->last_used_ms = thread->heap->gc.weak.clock_ms;
    weak->strength = strength;
    if (queued && target) {
        heap_lock(thread->heap);
        thread->heap->gc.weak.queued_count++;
        plan_count_cleanup(&thread->heap->plan, thread);
        heap_unlock(thread->heap);
    }
    return reference;
}

RUNTIME_ENTRY(void *, tn_weak_new, (tn_thread * thread, void *target, tn_strength strength),
              (thread, target, strength))
{
    return allocate_weak(thread, target, strength, nullptr, false);
}

RUNTIME_ENTRY(void *, tn_weak_new_queued,
              (tn_thread * thread, void *target, tn_strength strength, void *attachment),
              (thread, target, strength, attachment))
{
    return allocate_weak(thread, target, strength, attachment, true);
}

void *tn_weak_get(tn_thread *thread, void *weak)
{
    weak_reference *self = require_instance(thread, weak, thread->heap->weak_class, "tn_weak_get");
    if (!self || self->strength == TN_PHANTOM)
        return nullptr;
    collector *gc = &thread->heap->gc;
    void *target = cycle_filter_weak(gc, LOAD_RELAXED(&self->base.node.target));
    if (self->strength == TN_SOFT) {
        STORE_RELAXED(&self->last_used_ms, gc->weak.clock_ms);
        keep_alive_in_cycle(thread, target); /* The cycle may have found it idle already. */
    }
    return target;
}

void *tn_weak_attachment(tn_thread *thread, void *weak)
{
    const weak_reference *self =
        require_instance(thread, weak, thread->heap->weak_class, "tn_weak_attachment");
    return self ? self->base.value : nullptr;
}

void tn_weak_clear(tn_thread *thread, void *weak)
{
    weak_reference *self =
        require_instance(thread, weak, thread->heap->weak_class, "tn_weak_clear");
    if (self)
        STORE_RELAXED(&self->base.node.target, nullptr);
}

void *tn_next_cleared(tn_thread *thread)
{
    if (!thread_may_call(thread, "tn_next_cleared"))
        return nullptr;
    heap_lock(thread->heap);
    void *reference = thread->heap->gc.weak.cleared;
    if (reference) {
        weak_reference *weak = tn_bytes_of(thread, reference);
        thread->heap->gc.weak.cleared = weak->next_cleared;
        STORE_RELAXED(&weak->next_cleared, nullptr);
    }
    heap_unlock(thread->heap);
    return reference;
}

/* ---- Ephemerons ---- */

RUNTIME_ENTRY(void *, tn_ephemeron_new, (tn_thread * thread, void *key, void *value),
              (thread, key, value))
{
    return allocate_pair(thread, thread->heap->ephemeron_class, key, key ? value : nullptr);
}

void *tn_ephemeron_key(tn_thread *thread, void *pair)
{
    const ephemeron *self =
        require_instance(thread, pair, thread->heap->ephemeron_class, "tn_ephemeron_key");
    return self ? cycle_filter_weak(&thread->heap->gc, self->node.target) : nullptr;
}

void *tn_ephemeron_value(tn_thread *thread, void *pair)
{
    const ephemeron *self =
        require_instance(thread, pair, thread->heap->ephemeron_class, "tn_ephemeron_value");
    return self && cycle_filter_weak(&thread->heap->gc, self->node.target)
               ? tn_load_volatile(&self->value)
               : nullptr;
}

void tn_ephemeron_set_value(tn_thread *thread, void *pair, void *value)
{
    ephemeron *self =
        require_instance(thread, pair, thread->heap->ephemeron_class, "tn_ephemeron_set_value");
    if (self && cycle_filter_weak(&thread->heap->gc, self->node.target))
        tn_store(thread, pair, &self->value, value);
}

/* ---- Finalizers ---- */

bool tn_finalize_later(tn_thread *thread, void *reference)
{
    if (!thread_may_call(thread, "tn_finalize_later") ||
        !require_object(thread, reference, "tn_finalize_later"))
        return false;
    weak_state *weak = &thread->heap->gc.weak;
    heap_lock(thread->heap);
    bool ready = reference_list_reserve(&weak->ready, 1);
    bool registered = ready && reference_list_reserve(&weak->finalizable, 1);
    if (registered)
        reference_list_add(&weak->finalizable, reference);
    else if (ready)
        weak->ready.reserved--;
    plan_count_cleanup(&thread->heap->plan, thread);
    heap_unlock(thread->heap);
    return registered ||
           fail(&thread->error, TN_OUT_OF_MEMORY, "C heap space: registering a finalizer");
}

void *tn_next_finalizable(tn_thread *thread)
{
    if (!thread_may_call(thread, "tn_next_finalizable"))
        return nullptr;
    heap_lock(thread->heap);
    void *reference = reference_list_pop(&thread->heap->gc.weak.ready);
    heap_unlock(thread->heap);
    return reference;
}
