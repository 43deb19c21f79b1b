#include "object/class_table.h"

#include "os/bitmap.h"
#include "os/native.h"

constexpr size_t MIN_CAPACITY = 64;

static bool grow_table(class_table *table)
{
    size_t capacity = MAX(2 * table->capacity, MIN_CAPACITY);
    constexpr size_t ENTRY_SIZE = sizeof(gc_descriptor) + sizeof(tn_class *);
    gc_descriptor *descriptors =
        capacity <= CLASS_NUMBERS ? native_alloc_zeroed(capacity * ENTRY_SIZE) : nullptr;
    if (!descriptors)
        return false;
    const tn_class **classes = (const tn_class **)(descriptors + capacity);
    for (size_t i = 0; i < table->capacity; i++) {
        descriptors[i] = table->descriptors[i];
        classes[i] = table->classes[i];
    }
    table->end = MAX(table->end, 1); /* 0 is the filler */
    table->retired[find_lowest_bit(capacity)] = table->descriptors;
    table->capacity = capacity;
    __atomic_store_n(&table->descriptors, descriptors, __ATOMIC_RELEASE); /* [descriptors] */
    __atomic_store_n(&table->classes, classes, __ATOMIC_RELEASE);
    return true;
}

bool class_table_add(class_table *table, tn_class *cls)
{
    class_number number = table->first_free;
    if (number)
        table->first_free = table->descriptors[number].size;
    else if (table->end < table->capacity || grow_table(table))
        number = table->end++;
    else
        return false;
    table->descriptors[number] = cls->gc_descriptor;
    table->classes[number] = cls;
    table->loaded++;
    table->flags_seen |= cls->gc_descriptor.flags;
    cls->abi.header = make_header(number);
    return true;
}

void class_table_remove(class_table *table, const tn_class *cls)
{
    class_number number = get_class_number(cls->abi.header);
    table->descriptors[number] = (gc_descriptor){.size = table->first_free};
    table->classes[number] = nullptr;
    table->first_free = number;
    table->unloaded++;
}

void class_table_free(class_table *table)
{
    for (size_t i = 0; i < COUNT_OF(table->retired); i++)
        native_free(table->retired[i]);
    native_free(table->descriptors);
}
