#include "space/metaspace.h"

#include "os/native.h"

/* Chunks grow with their arena, so that a loader of one class stays small. */
constexpr size_t MIN_CHUNK_SIZE = 1024;
constexpr size_t MAX_CHUNK_SIZE = 32768;

typedef struct arena_chunk {
    struct arena_chunk *next;
    char bytes[];
} arena_chunk;

static char *add_chunk(method_area *metaspace, arena *to, size_t size)
{
    arena_chunk *chunk = native_alloc_zeroed(sizeof *chunk + size);
    if (!chunk)
        return nullptr;
    chunk->next = to->chunks;
    to->chunks = chunk;
    to->capacity += size;
    metaspace->capacity += size;
    return chunk->bytes;
}

void *metaspace_allocate(method_area *metaspace, arena *from, size_t size, size_t limit)
{
    if (size > PTRDIFF_MAX / 2)
        return nullptr;
    size = round_up(MAX(size, 1), WORD);
    char *start = from->cursor;
    size_t remaining = (uintptr_t)from->end - (uintptr_t)from->cursor;
    if (size <= remaining) {
        from->cursor += size;
    } else {
        size_t available = subtract_saturating(limit, metaspace->capacity);
        size_t preferred_size =
            clamp(from->capacity, MIN_CHUNK_SIZE, MAX_CHUNK_SIZE) - sizeof(arena_chunk);
        size_t chunk_size = MAX(size, MIN(preferred_size, available));
        start = size <= available ? add_chunk(metaspace, from, chunk_size) : nullptr;
        if (!start)
            return nullptr;
        if (chunk_size - size > remaining) {
            from->cursor = start + size;
            from->end = start + chunk_size;
        }
    }
    from->used += size;
    metaspace->used += size;
    return start;
}

bool loader_add_dependency(method_area *metaspace, tn_loader *loader, tn_loader *needed,
                           size_t limit)
{
    if (!needed || needed == loader)
        return true;
    loader = get_loader_or_boot(metaspace, loader);
    if (loader->dependencies && loader->dependencies->loader == needed)
        return true;
    loader_dependency *dependency =
        metaspace_allocate(metaspace, &loader->metadata, sizeof *dependency, limit);
    if (!dependency)
        return false;
    *dependency = (loader_dependency){needed, loader->dependencies};
    loader->dependencies = dependency;
    return true;
}

void list_class_roots_as_young(method_area *metaspace, class_roots *roots)
{
    if (roots->young)
        return;
    STORE_RELAXED(&roots->young, true); /* The barrier for statics reads it unlocked. */
    roots->next_young = metaspace->young_roots;
    metaspace->young_roots = roots;
}

void loader_unload(method_area *metaspace, class_table *classes, tn_loader *loader)
{
    if (loader->unloaded)
        loader->unloaded(loader->data);
    for (const class_roots *roots = loader->class_roots.next; roots; roots = roots->next)
        class_table_remove(classes, roots->cls);
    metaspace->used -= loader->metadata.used;
    metaspace->capacity -= loader->metadata.capacity;
    /* The loader itself lies in one of these. */
    for (arena_chunk *next = loader->metadata.chunks; next;) {
        arena_chunk *chunk = next;
        next = chunk->next;
        native_free(chunk);
    }
}
