/* Scheme-style code with tagged integers. A step composes closures that capture a mutable variable,
 * and maps the result over a list. Some are retained as handlers, and later calls of those assign
 * new objects to their old variables. */
#include "../workload.h"

constexpr value_encoding VALUE_ENCODING = TAGGED_INTEGERS;
#include "runtime.h"

enum { STEPS = 800000, HANDLER_COUNT = 150000, RETAIN_EVERY = 4, LIST_LENGTH = 6 };
enum { ADDER_CLASS = FIRST_WORKLOAD_CLASS, RECORDER_CLASS, COMPOSITION_CLASS, VARIABLE_CLASS };
enum { NUMBER_MASK = 0xFFFFF };

/* Its class selects its code. */
typedef struct {
    ref_field class;
    boxed_value first, second;
} closure;

typedef struct {
    ref_field class;
    boxed_value contents;
} variable;

SHAPE(closure, 1, NO_ELEMENTS, .value_count = 2);
SHAPE(variable, 1, NO_ELEMENTS, .value_count = 1);

/* Returns (compose (lambda (x) (+ x addend)) (lambda (x) (+ x (swap! variable (list x))))). */
static ref create_handler(const runtime *vm, int64_t addend)
{
    mutator *m = vm->m;
    ref list = create_pair(vm, 0, nullptr);
    ref captured =
        CONSTRUCT_KEEPING(m, variable, list, list, get_class(vm, VARIABLE_CLASS), box_ref(list));
    ref recorder = CONSTRUCT_KEEPING(m, closure, captured, captured, get_class(vm, RECORDER_CLASS),
                                     box_ref(captured), NIL);
    ref adder = CONSTRUCT_KEEPING(m, closure, recorder, recorder, get_class(vm, ADDER_CLASS),
                                  box_number(addend), NIL);
    return CONSTRUCT_KEEPING(m, closure, adder, recorder, get_class(vm, COMPOSITION_CLASS),
                             box_ref(adder), box_ref(recorder));
}

static int64_t call_closure(const runtime *vm, ref callee, int64_t argument)
{
    uint64_t class_id = get_class_id(callee);
    if (class_id == ADDER_CLASS)
        return (argument + unbox_number(AS(closure, callee)->first)) & NUMBER_MASK;
    ROOT(vm->m, callee);
    if (class_id == COMPOSITION_CLASS) {
        int64_t inner = call_closure(vm, unbox_ref(AS(closure, callee)->second), argument);
        return call_closure(vm, unbox_ref(AS(closure, callee)->first), inner);
    }
    ref list = create_pair(vm, argument, nullptr);
    ref captured = unbox_ref(AS(closure, callee)->first);
    ref previous = unbox_ref(AS(variable, captured)->contents);
    STORE_VALUE(vm->m, variable, captured, contents, box_ref(list));
    return argument + unbox_number(AS(pair, previous)->first);
}

/* `*function` is a root. */
static ref map_list(const runtime *vm, const ref *function, ref list)
{
    if (!list)
        return nullptr;
    ROOT(vm->m, list);
    int64_t result = call_closure(vm, *function, unbox_number(AS(pair, list)->first));
    return create_pair(vm, result, map_list(vm, function, unbox_ref(AS(pair, list)->second)));
}

static uint64_t run(mutator *m, const job *j)
{
    OPEN_RUNTIME(vm, m);
    define_shape(m, &closure_shape);
    define_shape(m, &variable_shape);
    size_t handler_count = scale_count(j, HANDLER_COUNT);
    ref handlers = create_instance(&vm, ARRAY_CLASS, handler_count);
    ref handler = nullptr;
    ref list = nullptr;
    ROOT(m, handlers);
    ROOT(m, handler);
    ROOT(m, list);
    for (size_t i = 0; i < handler_count; i++) {
        handler = create_handler(&vm, (int64_t)i);
        STORE_VALUE(m, instance, handlers, at[i], box_ref(handler));
    }
    for (int i = 0; i < LIST_LENGTH; i++)
        list = create_pair(&vm, i, list);
    uint64_t checksum = 0;
    for (size_t step = scale_count(j, STEPS); step > 0; step--) {
        handler = create_handler(&vm, (int64_t)step);
        list = map_list(&vm, &handler, list);
        checksum = mix_checksum(checksum, (uint64_t)unbox_number(AS(pair, list)->first));
        if (step % RETAIN_EVERY != 0)
            continue;
        ref old =
            unbox_ref(AS(instance, handlers)->at[next_random_below(&vm.random, handler_count)]);
        checksum = mix_checksum(checksum, (uint64_t)call_closure(&vm, old, (int64_t)step));
        size_t index = next_random_below(&vm.random, handler_count);
        STORE_VALUE(m, instance, handlers, at[index], box_ref(handler));
    }
    return checksum;
}

static size_t get_live_bytes(const job *j)
{
    size_t count = scale_count(j, HANDLER_COUNT);
    return get_footprint(&instance_shape, count) +
           count * (3 * get_footprint(&closure_shape, 0) + get_footprint(&variable_shape, 0) +
                    get_footprint(&pair_shape, 0));
}

const workload VARIANT(closures) = {
    "closures",     "interpreter", "closures and captured variables",
    get_live_bytes, run,           VALUE_ENCODING};
