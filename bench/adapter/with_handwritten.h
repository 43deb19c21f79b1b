/* The fast paths of the collector that an interpreter's author might write: see handwritten.c.
 * Sizes and the value encoding are compile-time constants, and there is one thread. */
#ifndef BENCH_WITH_HANDWRITTEN_H
#define BENCH_WITH_HANDWRITTEN_H

#include <string.h>

#include "wide_fields.h"

#define FREES false
#define HANDLE_BYTES 0

/* The word before an object holds the address of its shape, plus these bits. */
enum : uintptr_t {
    HEADER_FORWARDED = 1, /* the rest of the word is the address of the copy */
    HEADER_UNLOGGED = 2,  /* old, and not in the remembered set */
    HEADER_MARKED = 4,
    HEADER_BITS = 7
};

enum { MAX_NURSERY_OBJECT_BYTES = 64 * KIB };

typedef struct root_link {
    struct root_link *outer;
    void *slot;
} root_link;

struct mutator {
    char *cursor, *limit;
    root_link *roots;
    uintptr_t nursery_start, nursery_bytes;
};

/* Returns `size` bytes, header included. `rooted` has two references, or is NULL. */
char *allocate_slow(mutator *m, size_t size, ref *rooted);
void register_destructor(ref object);
void remember_store(ref owner, void *slot);
void remember_object(ref owner);

void *allocate_buffer(mutator *m, size_t size, bool has_values);
void free_buffer(void *buffer, size_t size, bool has_values);
void visit_values(slot_visitor *visitor, boxed_value *slots, size_t count);

ALWAYS_INLINE uintptr_t *get_header(ref object)
{
    return (uintptr_t *)object - 1;
}

ALWAYS_INLINE size_t get_cell_size(const object_shape *s, size_t length)
{
    return (sizeof(uintptr_t) + get_array_size(s, length) + 7) / 8 * 8;
}

ALWAYS_INLINE ref allocate_object(mutator *m, const object_shape *s, size_t size, ref *first,
                                  ref *second)
{
    char *cell = m->cursor;
    if (__builtin_expect(size <= MAX_NURSERY_OBJECT_BYTES && cell + size <= m->limit, 1)) {
        m->cursor = cell + size;
        __builtin_prefetch(cell + 256, 1);
    } else if (first) {
        ref rooted[2] = {*first, *second};
        cell = allocate_slow(m, size, rooted);
        *first = rooted[0];
        *second = rooted[1];
    } else {
        cell = allocate_slow(m, size, nullptr);
    }
    *(uintptr_t *)cell = (uintptr_t)s;
    ref object = cell + sizeof(uintptr_t);
    if (s->destroy)
        register_destructor(object);
    return object;
}

ALWAYS_INLINE ref allocate_uninitialized_keeping(mutator *m, const object_shape *s, ref *first,
                                                 ref *second)
{
    return allocate_object(m, s, get_cell_size(s, 0), first, second);
}

ALWAYS_INLINE ref allocate_uninitialized(mutator *m, const object_shape *s)
{
    return allocate_uninitialized_keeping(m, s, nullptr, nullptr);
}

ALWAYS_INLINE ref allocate_keeping(mutator *m, const object_shape *s, ref *first, ref *second)
{
    return memset(allocate_uninitialized_keeping(m, s, first, second), 0, s->size);
}

ALWAYS_INLINE ref allocate(mutator *m, const object_shape *s)
{
    return allocate_keeping(m, s, nullptr, nullptr);
}

ALWAYS_INLINE ref allocate_array(mutator *m, const object_shape *s, size_t length)
{
    char *array = allocate_object(m, s, get_cell_size(s, length), nullptr, nullptr);
    memset(array, 0, s->size);
    memcpy(array + s->size - sizeof length, &length, sizeof length);
    if (s->elements != BYTE_ELEMENTS)
        memset(array + s->size, 0, length * sizeof(ref));
    return array;
}

ALWAYS_INLINE void *get_fields(ref reference)
{
    return reference;
}

ALWAYS_INLINE bool is_in_nursery(const mutator *m, uintptr_t address)
{
    return address - m->nursery_start < m->nursery_bytes;
}

ALWAYS_INLINE bool is_unlogged(ref owner)
{
    return __builtin_expect((*get_header(owner) & HEADER_UNLOGGED) != 0, 0);
}

ALWAYS_INLINE void store(mutator *m, ref owner, ref_field *slot, ref value)
{
    *slot = encode_ref(value);
    if (is_unlogged(owner) && is_in_nursery(m, (uintptr_t)value))
        remember_store(owner, slot);
}

ALWAYS_INLINE void store_value(mutator *m, value_encoding encoding, ref owner, boxed_value *slot,
                               boxed_value value)
{
    *slot = value;
    if (is_unlogged(owner) && !(value & get_number_mask(encoding)) && is_in_nursery(m, value))
        remember_store(owner, slot);
}

ALWAYS_INLINE void touch_values([[maybe_unused]] mutator *m, ref owner,
                                [[maybe_unused]] boxed_value *slots, [[maybe_unused]] size_t count)
{
    if (is_unlogged(owner))
        remember_object(owner);
}

ALWAYS_INLINE void release([[maybe_unused]] ref object)
{
}

typedef struct {
    mutator *m;
    root_link *outer;
} root_scope;

ALWAYS_INLINE root_scope push_root(mutator *m, root_link *link, void *slot)
{
    *link = (root_link){m->roots, slot};
    m->roots = link;
    return (root_scope){m, link->outer};
}

ALWAYS_INLINE void pop_root(const root_scope *scope)
{
    scope->m->roots = scope->outer;
}

#define ROOT(m, local) ROOT_NUMBERED(m, local, __COUNTER__)
#define ROOT_NUMBERED(m, local, id) ROOT_NAMED(m, local, id)
#define ROOT_NAMED(m, local, id)                                             \
    root_link link_##id;                                                     \
    __attribute__((cleanup(pop_root), unused)) const root_scope scope_##id = \
        push_root(m, &link_##id, &(local))

#endif
