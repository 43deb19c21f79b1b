/* The operations in which every workload is written. Each compiles to what a runtime written for
 * the selected collector would do by hand. The build selects the collector and the variant with
 * BENCH_BOEHM, BENCH_MALLOC, BENCH_HANDWRITTEN, BENCH_SCANNED, BENCH_TAGGED, BENCH_COMPRESSED or
 * TN_USE_HANDLES.
 *
 * A collector's header defines the type `ref_field` and these:
 *
 *   encode_ref, decode_ref   convert between a reference and the contents of a ref_field
 *   allocate, allocate_array never return NULL. References and values start as 0; other bytes are
 *                            unset
 *   allocate_keeping         also makes two variables roots for the call
 *   allocate_uninitialized, allocate_uninitialized_keeping
 *                            the same, but the caller then writes every field
 *   get_fields               the object's struct, until the next allocation
 *   store, store_value       assign to a slot of an object that is no longer new
 *   ROOT                     makes a variable a root until the end of its block
 *   release                  frees the object if FREES, and otherwise does nothing
 *
 * and, for objects that own memory outside the heap:
 *
 *   allocate_buffer, free_buffer
 *   visit_values             reports slots from a shape's trace callback
 *   touch_values             notifies that traced slots of an object were assigned plainly
 *   visit_range, touch_range the same with a dirty_range; optional, with BENCH_HAS_DIRTY_RANGES
 */
#ifndef BENCH_ADAPTER_H
#define BENCH_ADAPTER_H

#include "../harness/bench.h"
#include "../harness/support.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* A reference in a variable. One in an object is a ref_field, which may be narrower. */
typedef void *ref;

/* A number, or a reference with its bits unchanged: see value_encoding. */
typedef uint64_t boxed_value;

/* Tenure's type. The other collectors define it as they require. */
typedef struct tn_visitor slot_visitor;

typedef enum { NO_ELEMENTS, REF_ELEMENTS, VALUE_ELEMENTS, BYTE_ELEMENTS } element_kind;

/* Constant, so that an adapter sees each size at compile time. A struct has its ref_fields first,
 * and then its boxed_values. An array's struct ends with a size_t length. */
typedef struct {
    const char *name;
    size_t size;
    const void **class_record; /* set by define_shape() */
    size_t ref_count;
    element_kind elements;
    size_t value_count;
    void (*trace)(slot_visitor *, void *object);
    void (*destroy)(void *object, void *unused);
} object_shape;

/* Defines type##_shape. Further arguments are designated initializers. */
#define SHAPE(type, references, element_type, ...) \
    static const void *type##_class;               \
    static const object_shape type##_shape = {     \
        #type, sizeof(type), &type##_class, references, .elements = element_type, __VA_ARGS__}

#define NEW(m, type) allocate(m, &type##_shape)
#define NEW_KEEPING(m, type, first, second) allocate_keeping(m, &type##_shape, &(first), &(second))
#define NEW_ARRAY(m, type, length) allocate_array(m, &type##_shape, length)

/* Allocates, and then evaluates the initializers, which must not allocate. Writes every field. */
#define CONSTRUCT(m, type, ...) \
    INITIALIZE(type, allocate_uninitialized(m, &type##_shape), __VA_ARGS__)
#define CONSTRUCT_KEEPING(m, type, first, second, ...)                                      \
    INITIALIZE(type, allocate_uninitialized_keeping(m, &type##_shape, &(first), &(second)), \
               __VA_ARGS__)
#define INITIALIZE(type, allocation, ...)             \
    ({                                                \
        ref constructed = allocation;                 \
        *AS(type, constructed) = (type){__VA_ARGS__}; \
        constructed;                                  \
    })

#define AS(type, reference) ((type *)get_fields(reference))
#define LOAD(type, owner, member) decode_ref(AS(type, owner)->member)
#define STORE(m, type, owner, member, value) store(m, owner, &AS(type, owner)->member, value)

/* The workload defines the constant VALUE_ENCODING. */
#define STORE_VALUE(m, type, owner, member, value) \
    store_value(m, VALUE_ENCODING, owner, &AS(type, owner)->member, value)

/* Must precede the first allocation of `s` in each heap. */
void define_shape(mutator *m, const object_shape *s);

[[noreturn]] void report_out_of_memory(mutator *m);

/* Values outside the heap that are roots, such as the active part of the running fiber's stack. */
typedef struct {
    boxed_value *slots;
    size_t count;
} value_range;

extern value_range root_values;

/* A nonzero value is a reference if it has none of these bits. */
ALWAYS_INLINE uint64_t get_number_mask(value_encoding encoding)
{
    return encoding == NAN_BOXING ? UINT64_C(0xFFFE) << 48 : 1;
}

ALWAYS_INLINE bool has_references(const object_shape *s)
{
    return s->ref_count + s->value_count > 0 || s->elements == REF_ELEMENTS ||
           s->elements == VALUE_ELEMENTS;
}

/* Counts a reference element as a word. */
ALWAYS_INLINE size_t get_array_size(const object_shape *s, size_t length)
{
    return s->size + length * (s->elements == BYTE_ELEMENTS ? 1 : sizeof(ref));
}

#ifdef BENCH_BOEHM
#include "with_boehm.h"
#elifdef BENCH_MALLOC
#include "with_malloc.h"
#elifdef BENCH_HANDWRITTEN
#include "with_handwritten.h"
#else
#include "with_tenure.h"
#endif

#if !defined(BENCH_HAS_DIRTY_RANGES) && !defined(BENCH_MALLOC)

/* Unused, but objects have the same size for every collector. */
typedef struct {
    size_t start, end;
} dirty_range;

ALWAYS_INLINE void touch_range(mutator *m, ref owner, dirty_range *, boxed_value *slots,
                               size_t index, size_t count)
{
    touch_values(m, owner, slots + index, count);
}

ALWAYS_INLINE void visit_range(slot_visitor *visitor, boxed_value *slots, size_t count,
                               dirty_range *)
{
    visit_values(visitor, slots, count);
}

#endif

typedef struct {
    size_t length;
    ref_field at[];
} ref_array;

typedef struct {
    size_t length;
    uint8_t at[];
} byte_array;

/* Reads a slot that another thread may be storing to. */
ALWAYS_INLINE ref load_acquire(const ref_field *slot)
{
    return decode_ref((ref_field){__atomic_load_n(&slot->bits, __ATOMIC_ACQUIRE)});
}

/* Live data is counted in one layout whatever the collector, so that all get the same limit: a
 * header of 8 bytes, references of 8, padding to 8, and in handle mode the handle. */
ALWAYS_INLINE size_t get_footprint(const object_shape *s, size_t length)
{
    size_t widening = s->ref_count * sizeof(ref) - (s->ref_count * sizeof(ref_field) + 7) / 8 * 8;
    return 8 + (get_array_size(s, length) + widening + 7) / 8 * 8 + HANDLE_BYTES;
}

#endif
