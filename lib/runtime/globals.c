/* Global roots. */
#include "runtime/heap.h"

static void *allocate_global(tn_thread *thread, global_pool *pool, uint64_t word)
{
    if (!thread_may_call(thread, "tn_global_new"))
        return nullptr;
    heap_lock(thread->heap);
    uint64_t *slot = globals_allocate(pool, word);
    heap_unlock(thread->heap);
    if (!slot)
        fail(&thread->error, TN_OUT_OF_MEMORY, "C heap space: a global root");
    return slot;
}

static void free_global(tn_thread *thread, global_pool *pool, void *slot)
{
    if (!slot || !thread_may_call(thread, "tn_global_free"))
        return;
    heap_lock(thread->heap);
    bool was_in_use = globals_release(pool, slot);
    heap_unlock(thread->heap);
    if (!was_in_use)
        fail(&thread->error, TN_BAD_ARGUMENT,
             "tn_global_free: %p is not a global root of that kind, or has been freed", slot);
}

void **tn_global_new(tn_thread *thread, void *reference)
{
    return allocate_global(thread, &thread->world->references, (uintptr_t)reference);
}

void tn_global_free(tn_thread *thread, void **global)
{
    free_global(thread, &thread->world->references, global);
}

tn_value *tn_global_new_value(tn_thread *thread, tn_value value)
{
    if (thread->abi.encoding.address_mask)
        return allocate_global(thread, &thread->world->values, value);
    fail(&thread->error, TN_BAD_ARGUMENT, "tn_global_new_value: the heap has no encoding");
    return nullptr;
}

void tn_global_free_value(tn_thread *thread, tn_value *global)
{
    free_global(thread, &thread->world->values, global);
}
