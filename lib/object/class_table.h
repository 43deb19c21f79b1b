/* From the class number in a header to the class's GC descriptor. */
#pragma once

#include "object/class.h"

/* The table doubles, and retired arrays are freed only with it, so reading it needs no lock.
 * Changing it needs the heap's. */
typedef struct {
    gc_descriptor *descriptors;
    const tn_class **classes; /* for tn_class_of(); in the same allocation */
    gc_descriptor *retired[32];
    size_t capacity;
    class_number end;        /* no number from here on has been used */
    class_number first_free; /* a list through the `size` of unused descriptors; 0 ends it */
    uint64_t loaded, unloaded;
    class_flags flags_seen; /* in any class so far */
} class_table;

/* Gives the class its number and header. False if numbers or memory have run out. */
bool class_table_add(class_table *table, tn_class *cls);
void class_table_remove(class_table *table, const tn_class *cls);
void class_table_free(class_table *table);

/* Order [descriptors]: the acquire pairs with the release that publishes a grown table. */
static inline const gc_descriptor *get_header_descriptor(const class_table *table, header word)
{
    return &__atomic_load_n(&table->descriptors, __ATOMIC_ACQUIRE)[get_class_number(word)];
}

static inline const gc_descriptor *get_descriptor(const class_table *table, const object *obj)
{
    return get_header_descriptor(table, get_header(obj));
}

/* The size of an object or a filler: the step of a walk through a region. */
static inline size_t get_extent(const class_table *table, const object *obj)
{
    header word = get_header(obj);
    return is_filler(word) ? get_filler_size(word)
                           : get_object_size(obj, get_header_descriptor(table, word));
}
