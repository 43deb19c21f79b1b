/* What the adapters of Boehm's collector and malloc share: nothing moves, and there is no barrier.
 * The including file defines allocate_bytes() and register_destructor(). */
#ifndef BENCH_NONMOVING_H
#define BENCH_NONMOVING_H

#include "wide_fields.h"

#define HANDLE_BYTES 0

ALWAYS_INLINE ref allocate(mutator *m, const object_shape *s)
{
    ref object = allocate_bytes(m, s->size, has_references(s));
    register_destructor(object, s);
    return object;
}

ALWAYS_INLINE ref allocate_keeping(mutator *m, const object_shape *s, ref *first, ref *second)
{
    (void)first;
    (void)second;
    return allocate(m, s);
}

#define allocate_uninitialized allocate
#define allocate_uninitialized_keeping allocate_keeping

ALWAYS_INLINE ref allocate_array(mutator *m, const object_shape *s, size_t length)
{
    size_t *array = allocate_bytes(m, get_array_size(s, length), has_references(s));
    array[s->size / sizeof length - 1] = length;
    return array;
}

ALWAYS_INLINE void *get_fields(ref reference)
{
    return reference;
}

/* The release lets threads share what they store, as Tenure's does. */
ALWAYS_INLINE void store(mutator *m, ref owner, ref_field *slot, ref value)
{
    (void)m;
    (void)owner;
    __atomic_store_n(&slot->bits, value, __ATOMIC_RELEASE);
}

#define ROOT(m, local) (void)0

#endif
