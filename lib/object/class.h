/* Classes and loaders, and the compact GC descriptors that the collectors read instead. */
#pragma once

#include <string.h>

#include "object/header.h"
#include "object/weak.h"

constexpr int MAX_SMALL = 8192;  /* bytes, header included; anything longer is a large object */
constexpr int BITMAP_WORDS = 64; /* how many slots a descriptor's bitmap covers */
constexpr uint32_t NEVER_FITS = 1 << 30;

/* What makes a class more than a bitmap and a size. */
typedef enum : uint16_t {
    CLASS_ARRAY = 1 << 0,
    CLASS_REFS32 = 1 << 1, /* it has TN_REF32 fields */
    CLASS_TRACED = 1 << 2, /* it has a trace callback, or slots beyond the bitmaps */
    CLASS_MOVED = 1 << 3,
    CLASS_WEAK = 1 << 4,
    CLASS_EPHEMERON = 1 << 5,
    CLASS_UNLOADABLE = 1 << 6,
    CLASS_VALUES = 1 << 7,    /* it has TN_VALUE fields */
    CLASS_ALIGNED = 1 << 8,   /* to more than a word */
    CLASS_SIZED = 1 << 9,     /* an array with a raw part after its elements */
    CLASS_ONE_LINK = 1 << 10, /* its bitmaps have one slot, a TN_REF or a TN_REF32 */
    CLASS_ANY_WEAK = CLASS_WEAK | CLASS_EPHEMERON
} class_flags;

typedef struct {
    uint64_t refs, values; /* the get_slot_bit() of each TN_REF, and of each TN_VALUE */
    uint64_t refs32;       /* the get_ref32_bit() of each TN_REF32 */
    uint32_t size;         /* of an instance; for an array, the base of get_array_size() */
    uint32_t length_offset, elements_offset;
    uint32_t size_field_offset; /* see get_size_field() */
    class_flags flags;
    uint8_t element; /* a tn_kind */
    uint8_t element_shift, size_field_shift;
    uint8_t max_padding; /* the alignment less one word: see get_padding() */
    bool has_slots;
    const tn_class *cls; /* NULL: the number is unused */
} gc_descriptor;

/* The references that a loader or one of its classes holds from outside the heap. */
typedef struct class_roots {
    weak_node node; /* the loader's object or the class's mirror, which keeps the loader in turn */
    tn_loader *loader;
    const tn_class *cls;      /* whose statics go with it; NULL for the loader's own roots */
    struct class_roots *next; /* of the same loader */
    struct class_roots *next_young;
    bool young; /* it may refer to young objects, and is on the list of those that do */
} class_roots;

/* What a slot holds. It fits in the two bits that the alignment of every slot leaves free. */
typedef enum : unsigned {
    SLOT_REF,
    SLOT_VALUE = TN_VALUE_SLOT,
    SLOT_REF32 = TN_REF32_SLOT,
    SLOT_OBJECT /* no slot: on a stack or in a log, the address of a whole object */
} slot_kind;

/* Offsets of slots, each with its slot_kind added. */
typedef struct {
    uint32_t *offsets;
    size_t count;
} slot_list;

typedef struct {
    const tn_class **at;
    size_t count;
} class_list;

struct tn_class {
    tn_class_abi abi;
    gc_descriptor gc_descriptor;
    tn_layout layout; /* a deep copy, with the callbacks in force */
    const tn_heap *heap;
    size_t
        destructible_size; /* its instance_size, if only a destructor rules out the inline path */
    slot_list far_slots;   /* those beyond the bitmaps, inherited ones included */
    slot_list static_slots;
    class_list implemented; /* all that its own interfaces lead to, once each */
    void *statics;
    class_roots class_roots;
};

typedef struct loader_dependency {
    tn_loader *loader;
    struct loader_dependency *next;
} loader_dependency;

/* A bump allocator whose memory is freed all at once. All zero is valid. */
typedef struct {
    struct arena_chunk *chunks;
    char *cursor, *end;
    size_t used, capacity;
} arena;

struct tn_loader {
    class_roots class_roots; /* the first of a list that goes on through its classes */
    arena metadata;
    loader_dependency *dependencies; /* the loaders that it keeps alive */
    struct class_names *names;       /* what tn_class_load() has recorded, in `metadata` */
    void (*unloaded)(void *data);
    void *data;
    const tn_heap *heap;
    tn_loader *next;
    tn_loader *next_marked;
    bool marked; /* by the full collection in progress */
};

static inline bool class_list_has(class_list list, const tn_class *cls)
{
    for (size_t i = 0; i < list.count; i++)
        if (list.at[i] == cls)
            return true;
    return false;
}

/* Reversed, so that the last slot is pushed first and copies lie in the order of their fields. */
static inline uint64_t get_slot_bit(size_t offset)
{
    return (uint64_t)1 << (BITMAP_WORDS - 1 - offset / WORD);
}

static inline uint64_t get_ref32_bit(size_t offset)
{
    return get_slot_bit(offset / sizeof(tn_ref32) * WORD);
}

static inline bool is_slot_kind(tn_kind kind)
{
    return kind == TN_REF || kind == TN_VALUE || kind == TN_REF32;
}

/* `kind` satisfies is_slot_kind(). */
static inline slot_kind to_slot_kind(tn_kind kind)
{
    return kind == TN_REF32 ? SLOT_REF32 : kind == TN_VALUE ? SLOT_VALUE : SLOT_REF;
}

/* `descriptor` has CLASS_ARRAY. */
static inline size_t get_array_length(const object *obj, const gc_descriptor *descriptor)
{
    return *(const size_t *)((const char *)obj + descriptor->length_offset);
}

static inline void set_array_length(object *obj, const gc_descriptor *descriptor, size_t length)
{
    *(size_t *)((char *)obj + descriptor->length_offset) = length;
}

static inline char *get_array_elements(const object *obj, const gc_descriptor *descriptor)
{
    return (char *)obj + descriptor->elements_offset;
}

/* The field that determines an array's size: its length or, with CLASS_SIZED, its byte size. */
static inline size_t get_size_field(const object *obj, const gc_descriptor *descriptor)
{
    return *(const size_t *)((const char *)obj + descriptor->size_field_offset);
}

static inline size_t get_array_size(const gc_descriptor *descriptor, size_t size_field)
{
    return round_down(descriptor->size + (size_field << descriptor->size_field_shift), WORD);
}

/* Header and padding included. */
static inline size_t get_object_size(const object *obj, const gc_descriptor *descriptor)
{
    return descriptor->flags & CLASS_ARRAY
               ? get_array_size(descriptor, get_size_field(obj, descriptor))
               : descriptor->size;
}

/* MIN_OBJECT bytes at any address. */
typedef char __attribute__((vector_size(2 * sizeof(header)), aligned(1), may_alias)) object_chunk;

/* As memmove, for one or more objects. Most are short enough for a load from each end. */
static ALWAYS_INLINE void move_object(char *to, const char *from, size_t size)
{
    if (size > 4 * sizeof(object_chunk)) {
        memmove(to, from, size);
        return;
    }
    object_chunk first = *(const object_chunk *)from;
    object_chunk last = ((const object_chunk *)(from + size))[-1];
    if (size > 2 * sizeof(object_chunk)) {
        object_chunk second = ((const object_chunk *)from)[1];
        object_chunk next_to_last = ((const object_chunk *)(from + size))[-2];
        ((object_chunk *)to)[1] = second;
        ((object_chunk *)(to + size))[-2] = next_to_last;
    }
    *(object_chunk *)to = first;
    ((object_chunk *)(to + size))[-1] = last;
}

size_t get_kind_size(tn_kind kind);
