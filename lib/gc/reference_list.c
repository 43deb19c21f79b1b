#include "gc/reference_list.h"

#include "os/native.h"

bool reference_list_reserve(reference_list *list, size_t count)
{
    size_t needed = list->count + list->reserved + count;
    if (needed > list->capacity) {
        void **grown = native_realloc(list->references, 2 * needed * sizeof *grown);
        if (!grown)
            return false;
        list->references = grown;
        list->capacity = 2 * needed;
    }
    list->reserved += count;
    return true;
}

void reference_list_add_all(reference_list *list, void *const *references, size_t count)
{
    if (count > 0)
        memcpy(list->references + list->count, references, count * sizeof *references);
    list->reserved -= count;
    list->count += count;
}

void *reference_list_pop(reference_list *list)
{
    if (list->count == 0)
        return nullptr;
    list->count--;
    list->old_count = MIN(list->old_count, list->count);
    return list->references[list->count];
}

void reference_list_remove_old(reference_list *list, size_t index)
{
    list->references[index] = list->references[--list->old_count];
    list->references[list->old_count] = list->references[--list->count];
}

void reference_list_visit(const reference_list *list, tn_visitor *visitor)
{
    for (size_t i = visitor->full ? 0 : list->old_count; i < list->count; i++)
        visitor->visit(visitor, make_ref_slot(&list->references[i]));
}

void reference_list_age(reference_list *list, const heap_map *map)
{
    for (size_t i = list->old_count; i < list->count; i++) {
        void *reference = list->references[i];
        if (refers_to_young(map, make_ref_slot(&reference)))
            continue;
        list->references[i] = list->references[list->old_count];
        list->references[list->old_count++] = reference;
    }
}

void reference_list_free(reference_list *list)
{
    native_free(list->references);
}
