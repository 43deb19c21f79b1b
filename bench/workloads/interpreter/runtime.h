/* The object model of the interpreter workloads. Every object refers to a shared class object, and
 * slots hold boxed values. The including file first defines the constant VALUE_ENCODING.
 * Interpreter.java is the twin. */
#ifndef BENCH_RUNTIME_H
#define BENCH_RUNTIME_H

#include "../../adapter/adapter.h"

/* ---- Values ---- */

constexpr boxed_value NIL = 0;

/* As in JavaScriptCore, doubles are offset and references are unchanged, which a conservative
 * collector requires. */
constexpr uint64_t DOUBLE_OFFSET = UINT64_C(1) << 49;

/* `number` is below 2^53, so that both encodings are exact. */
ALWAYS_INLINE boxed_value box_number(int64_t number)
{
    if (VALUE_ENCODING == TAGGED_INTEGERS)
        return (uint64_t)number << 1 | 1;
    union {
        double number;
        uint64_t bits;
    } boxed = {(double)number};
    return boxed.bits + DOUBLE_OFFSET;
}

ALWAYS_INLINE int64_t unbox_number(boxed_value value)
{
    if (VALUE_ENCODING == TAGGED_INTEGERS)
        return (int64_t)value >> 1;
    union {
        uint64_t bits;
        double number;
    } boxed = {value - DOUBLE_OFFSET};
    return (int64_t)boxed.number;
}

ALWAYS_INLINE bool is_number(boxed_value value)
{
    return (value & get_number_mask(VALUE_ENCODING)) != 0;
}

ALWAYS_INLINE boxed_value box_ref(ref reference)
{
    return (boxed_value)reference;
}

ALWAYS_INLINE ref unbox_ref(boxed_value value)
{
    return (ref)value;
}

/* ---- Objects ---- */

enum { CLASS_COUNT = 16 };

typedef struct {
    ref_field superclass;
    uint64_t id;
} class_object;

/* What every object starts with. */
typedef struct {
    ref_field class;
} object_base;

typedef struct {
    ref_field class;
    boxed_value first, second;
} pair;

/* An instance with `length` fields, or the storage of a collection. */
typedef struct {
    ref_field class;
    size_t length;
    boxed_value at[];
} instance;

SHAPE(class_object, 1, NO_ELEMENTS);
SHAPE(pair, 1, NO_ELEMENTS, .value_count = 2);
SHAPE(instance, 1, VALUE_ELEMENTS);
SHAPE(ref_array, 0, REF_ELEMENTS);

/* A workload numbers its own classes from FIRST_WORKLOAD_CLASS. */
enum { OBJECT_CLASS, PAIR_CLASS, ARRAY_CLASS, FIRST_WORKLOAD_CLASS };

typedef struct {
    mutator *m;
    ref classes; /* a root */
    uint64_t random;
} runtime;

/* Declares the runtime `name`, and roots its classes. */
#define OPEN_RUNTIME(name, thread)        \
    runtime name = {thread, .random = 1}; \
    ROOT(thread, (name).classes);         \
    create_classes(&(name))

ALWAYS_INLINE ref_field get_class(const runtime *vm, size_t id)
{
    return AS(ref_array, vm->classes)->at[id];
}

ALWAYS_INLINE uint64_t get_class_id(ref object)
{
    return AS(class_object, LOAD(object_base, object, class))->id;
}

static inline void create_classes(runtime *vm)
{
    define_shape(vm->m, &class_object_shape);
    define_shape(vm->m, &pair_shape);
    define_shape(vm->m, &instance_shape);
    define_shape(vm->m, &ref_array_shape);
    vm->classes = NEW_ARRAY(vm->m, ref_array, CLASS_COUNT);
    for (size_t id = 0; id < CLASS_COUNT; id++) {
        ref created = CONSTRUCT(vm->m, class_object, get_class(vm, OBJECT_CLASS), id);
        STORE(vm->m, ref_array, vm->classes, at[id], created);
    }
}

ALWAYS_INLINE ref create_instance(const runtime *vm, size_t class_id, size_t length)
{
    ref created = NEW_ARRAY(vm->m, instance, length);
    AS(instance, created)->class = get_class(vm, class_id);
    return created;
}

/* A pair of a number and a reference, which may be NULL. */
ALWAYS_INLINE ref create_pair(const runtime *vm, int64_t number, ref rest)
{
    return CONSTRUCT_KEEPING(vm->m, pair, rest, rest, get_class(vm, PAIR_CLASS), box_number(number),
                             box_ref(rest));
}

#endif
