/* Describes classes in an HPROF file, and writes the field values of their instances.
 *
 * HPROF knows Java's objects: an instance has a fixed size, and an array has nothing but elements.
 * So an object that is more than either becomes an instance whose fields <elements>, <raw> and
 * <traced> lead to arrays that exist only in the file. */
#pragma once

#include "observe/hprof_record.h"

/* Per class: a TN_VALUE field is written as two, and a field count has 15 bits. */
constexpr size_t MAX_NAMED_FIELDS = 16000;

/* Whether its instances have a <traced> field. */
static inline bool has_unnamed_slots(const tn_class *cls)
{
    for (; cls; cls = cls->layout.super)
        if (cls->layout.trace || cls->layout.field_count > MAX_NAMED_FIELDS)
            return true;
    return false;
}

/* It holds a length and references, as Java's arrays do. */
static inline bool is_plain_array(const tn_class *cls)
{
    return is_slot_kind(cls->layout.element) && cls->layout.size == WORD && !cls->layout.trace;
}

static inline bool has_elements_field(const tn_class *cls)
{
    return cls && cls->layout.element != TN_NONE && !is_plain_array(cls);
}

void hprof_for_each_class(hprof_writer *out, void (*visit)(hprof_writer *, const tn_class *));

/* Writes the string and load records of all classes. They must precede the first entry. */
void hprof_write_names(hprof_writer *out);

/* Writes an entry for each class. */
void hprof_write_classes(hprof_writer *out);

/* Writes the entry of `obj`, but not the arrays that its synthetic fields lead to. */
void hprof_write_instance(hprof_writer *out, const tn_class *cls, const object *obj);

/* The id of Object[], which is the class of the arrays that exist only in the file. */
hprof_id hprof_get_array_class(void);
