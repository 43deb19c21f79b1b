/* The heap, its classes, and the making of objects. */
#include <string.h>

#include "scheme.h"

interpreter vm = {.defined = NIL, .top = vm.stack};

static const tn_field pair_fields[] = {TN_FIELD(pair, car, TN_VALUE),
                                       TN_FIELD(pair, cdr, TN_VALUE)};
static const tn_field symbol_fields[] = {TN_FIELD(symbol, name, TN_VALUE),
                                         TN_FIELD(symbol, global, TN_VALUE)};
static const tn_field closure_fields[] = {TN_FIELD(closure, parameters, TN_VALUE),
                                          TN_FIELD(closure, body, TN_VALUE),
                                          TN_FIELD(closure, scope, TN_VALUE)};
static const tn_field scope_fields[] = {TN_FIELD(scope, bindings, TN_VALUE),
                                        TN_FIELD(scope, parent, TN_VALUE)};

#define FIELDS(array) .fields = (array), .field_count = COUNT_OF(array)

static const tn_layout layouts[] = {
    [PAIR] = {TN_TYPE(pair), FIELDS(pair_fields)},
    [STRING] = {TN_ARRAY_TYPE(string, chars), .element = TN_I8},
    [SYMBOL] = {TN_TYPE(symbol), FIELDS(symbol_fields)},
    [VECTOR] = {TN_ARRAY_TYPE(vector, items), .element = TN_VALUE},
    [CLOSURE] = {TN_TYPE(closure), FIELDS(closure_fields)},
    [SCOPE] = {TN_TYPE(scope), FIELDS(scope_fields)},
};

static void visit_roots(tn_visitor *visitor, void *user)
{
    interpreter *self = user;
    tn_visit_values(visitor, &self->defined, 1);
    tn_visit_values(visitor, self->stack, (size_t)(self->top - self->stack));
}

bool open_heap(tn_error *error)
{
    tn_config config = {
        .encoding = encoding,
        .visit_roots = visit_roots,
        .sweep_weak = sweep_symbols,
        .user = &vm,
    };
    vm.heap = tn_heap_create(&config, error);
    if (!vm.heap)
        return false;
    vm.thread = tn_attach(vm.heap);
    if (!vm.thread) {
        *error = (tn_error){TN_OUT_OF_MEMORY, "no memory to attach to the heap"};
        return false;
    }
    for (type kind = PAIR; kind <= SCOPE; kind++) {
        tn_layout layout = layouts[kind];
        layout.modifiers = kind; /* for type_of() */
        vm.classes[kind] = tn_class_define(vm.thread, &layout);
        if (!vm.classes[kind]) {
            *error = *tn_last_error(vm.thread);
            return false;
        }
    }
    return true;
}

void close_heap(void)
{
    tn_heap_destroy(vm.heap);
    free_symbols();
}

/* ---- Types ---- */

type type_of(value v)
{
    switch (v & TAG_MASK) {
    case 0:
        return tn_class_layout(tn_class_of(vm.thread, reference_of(v)))->modifiers;
    case TAG_CONSTANT:
        return CONSTANT;
    case TAG_PRIMITIVE:
        return PRIMITIVE;
    case TAG_KEYWORD:
        return KEYWORD;
    default:
        return INTEGER;
    }
}

static const char *get_type_name(type kind)
{
    return kind == INTEGER ? "number" : kind == CLOSURE ? "procedure" : layouts[kind].name;
}

value expect(type expected, value v)
{
    if (type_of(v) != expected)
        fail(v, "not a %s", get_type_name(expected));
    return v;
}

value integer(int64_t number)
{
    if (number < INT64_MIN / 2 || number > INT64_MAX / 2)
        fail(ABSENT, "integer overflow");
    return (value)number << 1 | 1;
}

ptrdiff_t list_length(value list)
{
    ptrdiff_t length = 0;
    for (value tortoise = list; type_of(list) == PAIR;) {
        list = cdr(list);
        if (++length % 2 == 0)
            tortoise = cdr(tortoise);
        if (list == tortoise)
            return -1;
    }
    return list == NIL ? length : -1;
}

/* ---- Making objects ---- */

static value allocated(void *reference)
{
    if (!reference)
        fail(ABSENT, "out of memory (%s)", tn_last_error(vm.thread)->message);
    return (uintptr_t)reference;
}

/* Makes an object whose struct is `count` values, and keeps them meanwhile. */
static value new_record(type kind, value *fields, size_t count)
{
    TN_ROOT_SCOPE(vm.thread);
    for (size_t i = 0; i < count; i++)
        tn_root_push_value(vm.thread, &fields[i]);
    value record = allocated(tn_new(vm.thread, vm.classes[kind]));
    memcpy(tn_deref(reference_of(record)), fields, count * sizeof *fields); /* new: no barrier */
    return record;
}

value cons(value first, value rest)
{
    return new_record(PAIR, (value[]){first, rest}, 2);
}

value new_symbol(value name)
{
    return new_record(SYMBOL, (value[]){name, ABSENT}, 2);
}

value new_closure(value parameters, value body, value outer)
{
    return new_record(CLOSURE, (value[]){parameters, body, outer}, 3);
}

value new_scope(value parent)
{
    return new_record(SCOPE, (value[]){NIL, parent}, 2);
}

value new_string(const char *chars, size_t length)
{
    value text = allocated(tn_new_array(vm.thread, vm.classes[STRING], length));
    if (chars)
        memcpy(as_string(text)->chars, chars, length);
    return text;
}

value new_vector(size_t length, value fill)
{
    TN_ROOT_VALUE(vm.thread, fill);
    value items = allocated(tn_new_array(vm.thread, vm.classes[VECTOR], length));
    tn_array_fill(vm.thread, reference_of(items), 0, length, &fill);
    return items;
}
