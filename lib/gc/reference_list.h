/* A list of references with the old ones first, so that a young collection reads only the rest.
 * Capacity is reserved, since a collection must be able to add without allocating. */
#pragma once

#include "space/map.h"

/* All zero is valid. */
typedef struct {
    void **references;
    size_t old_count, count;
    size_t reserved, capacity; /* count + reserved <= capacity */
} reference_list;

bool reference_list_reserve(reference_list *list, size_t count);

/* Both consume reserved entries. */
void reference_list_add_all(reference_list *list, void *const *references, size_t count);

static inline void reference_list_add(reference_list *list, void *reference)
{
    reference_list_add_all(list, &reference, 1);
}

/* NULL if the list is empty. */
void *reference_list_pop(reference_list *list);

/* Covers only the young part, unless the visitor is a full collection's. */
void reference_list_visit(const reference_list *list, tn_visitor *visitor);

/* Passes each entry from `first` on to `retain`, an ALWAYS_INLINE function that may update it, and
 * drops those for which that returns false. */
static ALWAYS_INLINE void reference_list_filter(reference_list *list, size_t first,
                                                bool (*retain)(void *context, void **reference),
                                                void *context)
{
    void **output = list->references + first;
    for (void **entry = output, **end = list->references + list->count; entry < end; entry++)
        if (retain(context, entry))
            *output++ = *entry;
    list->count = (size_t)(output - list->references);
    list->old_count = MIN(list->old_count, list->count);
}

/* Moves what has become old to the old part. */
void reference_list_age(reference_list *list, const heap_map *map);

/* The last old entry takes its place. */
void reference_list_remove_old(reference_list *list, size_t index);

void reference_list_free(reference_list *list);
