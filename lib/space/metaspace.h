/* The method area: native memory that belongs to loaders. Guarded by the heap's lock. */
#pragma once

#include "object/class_table.h"

typedef struct {
    tn_loader boot; /* stands for the NULL loader; the others follow it in a list */
    class_roots *young_roots;
    size_t used, capacity;
} method_area;

static inline tn_loader *get_loader_or_boot(method_area *metaspace, tn_loader *loader)
{
    return loader ? loader : &metaspace->boot;
}

/* Zeroed memory, aligned to 8. NULL if the capacity would exceed `limit`, or malloc fails. */
void *metaspace_allocate(method_area *metaspace, arena *from, size_t size, size_t limit);

/* Makes `loader` keep `needed` alive. Either may be NULL. Fails as metaspace_allocate() does. */
bool loader_add_dependency(method_area *metaspace, tn_loader *loader, tn_loader *needed,
                           size_t limit);

/* Makes young collections visit `roots` until they refer to nothing young. */
void list_class_roots_as_young(method_area *metaspace, class_roots *roots);

/* Frees the loader, its classes and their numbers. The caller removes it from the list. */
void loader_unload(method_area *metaspace, class_table *classes, tn_loader *loader);
