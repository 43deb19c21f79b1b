/* Finds the object around an address while other threads run.
 *
 * A pause could move that object, so it only suspends critical sections (thread/fork.h). The heap
 * is then [walkable] outside TLABs and their unlisted chunks, and other threads change it only by
 * inline allocation. */
#include "runtime/heap.h"

/* The object at `address` is complete, and so are all before it in its TLAB. */
static object *find_in_tlab(const tn_thread *owner, const char *address, size_t *inline_count)
{
    bool is_allocating = may_allocate_inline(owner);
    /* A tn_cursor may have allocated beyond either. */
    char *start = is_allocating ? owner->tlab.checkpoint.cursor : owner->abi.cursor;
    if (address >= owner->tlab.zeroed)
        return nullptr;
    heap_spaces *spaces = owner->world->spaces;
    if (address < start)
        return region_find_object(spaces, owner->tlab.start, address);
    while (get_header(get_object_at(start))) {
        object *obj = get_object_at(start);
        *inline_count += is_allocating;
        start += get_extent(&spaces->classes, obj);
        if (start > address)
            return obj;
    }
    return nullptr;
}

/* Inline allocation uses the free handles in ascending order. */
static void *get_inline_handle(const tn_thread *owner, size_t inline_count)
{
    uint64_t handles = owner->tlab.checkpoint.free_handles;
    while (--inline_count)
        handles &= handles - 1;
    return handles ? owner->abi.cells + find_lowest_bit(handles) : nullptr;
}

/* Returns the thread whose TLAB holds `address`. If there is none, raises `*walk_start` past the
 * TLABs that precede `address`. */
static const tn_thread *find_tlab_owner(const thread_world *world, const char *address,
                                        char **walk_start)
{
    FOR_EACH_THREAD (thread, &world->active) {
        if (thread->tlab.end <= address)
            *walk_start = MAX(*walk_start, thread->tlab.end);
        else if (thread->tlab.start <= address)
            return thread;
    }
    return nullptr;
}

static void *find_reference(tn_heap *heap, const char *address)
{
    const thread_world *world = &heap->world;
    heap_spaces *spaces = world->spaces;
    FOR_EACH_THREAD (thread, &world->active)
        if ((uintptr_t)address - (uintptr_t)thread->tlab.fragments.region_start < REGION)
            chunk_cache_list_all(&thread->tlab.fragments);
    char *walk_start = nullptr;
    size_t inline_count = 0;
    const tn_thread *owner = find_tlab_owner(world, address, &walk_start);
    object *obj = owner ? find_in_tlab(owner, address, &inline_count)
                  : is_in_regions(&spaces->map, address)
                      ? region_find_object(spaces, walk_start, address)
                      : spaces_find_object(spaces, address);
    if (!obj || address < (char *)obj)
        return nullptr;
    if (spaces->map.mode == TN_DIRECT_REFERENCES)
        return obj;
    return inline_count ? get_inline_handle(owner, inline_count)
                        : find_handle(heap->handle_indexes, world, obj);
}

void *tn_find_object(tn_thread *thread, const void *address)
{
    if (!thread_may_call(thread, "tn_find_object") ||
        !is_in_heap(&thread->heap->spaces.map, address))
        return nullptr;
    world_suspend_critical_sections(thread->world);
    void *reference = find_reference(thread->heap, address);
    world_resume_critical_sections(thread->world);
    return reference;
}
