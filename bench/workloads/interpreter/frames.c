/* A Smalltalk-style bytecode interpreter with tagged integers. Every call allocates a frame in the
 * heap, and every push is a store with a barrier. The program builds and counts trees of pairs. */
#include "../workload.h"

constexpr value_encoding VALUE_ENCODING = TAGGED_INTEGERS;
#include "runtime.h"

enum { STEPS = 6000, RETAINED_COUNT = 800, RETAIN_EVERY = 2, TREE_DEPTH = 8, FRAME_SLOTS = 4 };
enum { FRAME_CLASS = FIRST_WORKLOAD_CLASS };

typedef struct {
    ref_field class, caller;
    uint32_t return_address, top;
    size_t length;
    boxed_value at[]; /* the argument, and then the operand stack */
} frame;

SHAPE(frame, 2, VALUE_ELEMENTS);

typedef enum : int8_t {
    ARGUMENT,
    NUMBER,
    PUSH_NIL,
    ADD,
    IF_ZERO,
    IF_NIL,
    FIELD,
    PAIR,
    CALL,
    RETURN,
    HALT
} opcode;

enum { BUILD = 1, BUILD_LEAF = 13, COUNT = 17, COUNT_LEAF = 30 };

// clang-format off
static const struct { opcode opcode; int8_t operand; } program[] = {
    {HALT, 0},
    /* build(depth) = depth == 0 ? pair(nil, nil) : pair(build(depth - 1), build(depth - 1)) */
    [BUILD] = {ARGUMENT, 0}, {IF_ZERO, BUILD_LEAF},
    {ARGUMENT, 0}, {NUMBER, -1}, {ADD, 0}, {CALL, BUILD},
    {ARGUMENT, 0}, {NUMBER, -1}, {ADD, 0}, {CALL, BUILD}, {PAIR, 0}, {RETURN, 0},
    [BUILD_LEAF] = {PUSH_NIL, 0}, {PUSH_NIL, 0}, {PAIR, 0}, {RETURN, 0},
    /* count(tree) = tree.first == nil ? 1 : count(tree.first) + count(tree.second) + 1 */
    [COUNT] = {ARGUMENT, 0}, {FIELD, 0}, {IF_NIL, COUNT_LEAF},
    {ARGUMENT, 0}, {FIELD, 0}, {CALL, COUNT},
    {ARGUMENT, 0}, {FIELD, 1}, {CALL, COUNT}, {ADD, 0}, {NUMBER, 1}, {ADD, 0}, {RETURN, 0},
    [COUNT_LEAF] = {NUMBER, 1}, {RETURN, 0},
};
// clang-format on

ALWAYS_INLINE void push_value(mutator *m, ref active, boxed_value value)
{
    uint32_t index = AS(frame, active)->top++;
    STORE_VALUE(m, frame, active, at[index], value);
}

ALWAYS_INLINE boxed_value pop_value(ref active)
{
    return AS(frame, active)->at[--AS(frame, active)->top];
}

ALWAYS_INLINE boxed_value peek_value(ref active, uint32_t depth)
{
    return AS(frame, active)->at[AS(frame, active)->top - 1 - depth];
}

/* Pops the argument from the frame in the root `*active`, and replaces that with its callee. */
ALWAYS_INLINE void enter_frame(const runtime *vm, ref *active, uint32_t return_address)
{
    ref callee = NEW_ARRAY(vm->m, frame, FRAME_SLOTS);
    frame *fields = get_fields(callee);
    fields->class = get_class(vm, FRAME_CLASS);
    fields->caller = encode_ref(*active);
    fields->return_address = return_address;
    fields->top = 1;
    fields->at[0] = pop_value(*active);
    *active = callee;
}

/* An object of another class reads as nil. */
ALWAYS_INLINE boxed_value read_field(ref receiver, int index)
{
    if (get_class_id(receiver) != PAIR_CLASS)
        return NIL;
    return index ? AS(pair, receiver)->second : AS(pair, receiver)->first;
}

/* Replaces the top value of the frame `active` with the result of the method at `pc` for it. */
static void call_method(const runtime *vm, ref active, uint32_t pc)
{
    mutator *m = vm->m;
    ROOT(m, active);
    enter_frame(vm, &active, 0);
    for (;;) {
        int operand = (int)program[pc].operand;
        switch (program[pc++].opcode) {
        case ARGUMENT:
            push_value(m, active, AS(frame, active)->at[0]);
            break;
        case NUMBER:
            push_value(m, active, box_number(operand));
            break;
        case PUSH_NIL:
            push_value(m, active, NIL);
            break;
        case ADD: {
            int64_t right = unbox_number(pop_value(active));
            push_value(m, active, box_number(unbox_number(pop_value(active)) + right));
            break;
        }
        case IF_ZERO:
            pc = pop_value(active) == box_number(0) ? (uint32_t)operand : pc;
            break;
        case IF_NIL:
            pc = pop_value(active) == NIL ? (uint32_t)operand : pc;
            break;
        case FIELD:
            push_value(m, active, read_field(unbox_ref(pop_value(active)), operand));
            break;
        case PAIR: {
            ref created = CONSTRUCT(m, pair, get_class(vm, PAIR_CLASS), peek_value(active, 1),
                                    peek_value(active, 0));
            AS(frame, active)->top -= 2;
            push_value(m, active, box_ref(created));
            break;
        }
        case CALL:
            enter_frame(vm, &active, pc);
            pc = (uint32_t)operand;
            break;
        case RETURN: {
            boxed_value result = pop_value(active);
            pc = AS(frame, active)->return_address;
            active = LOAD(frame, active, caller);
            push_value(m, active, result);
            break;
        }
        case HALT:
            return;
        }
    }
}

static uint64_t run(mutator *m, const job *j)
{
    OPEN_RUNTIME(vm, m);
    define_shape(m, &frame_shape);
    size_t retained_count = scale_count(j, RETAINED_COUNT);
    ref retained = create_instance(&vm, ARRAY_CLASS, retained_count);
    ROOT(m, retained);
    ref bottom = NEW_ARRAY(m, frame, FRAME_SLOTS);
    AS(frame, bottom)->class = get_class(&vm, FRAME_CLASS);
    AS(frame, bottom)->top = 0;
    ROOT(m, bottom);
    uint64_t checksum = 0;
    for (size_t step = scale_count(j, STEPS); step > 0; step--) {
        push_value(m, bottom, box_number(TREE_DEPTH));
        call_method(&vm, bottom, BUILD);
        if (step % RETAIN_EVERY == 0) {
            size_t index = next_random_below(&vm.random, retained_count);
            STORE_VALUE(m, instance, retained, at[index], peek_value(bottom, 0));
        }
        call_method(&vm, bottom, COUNT);
        checksum = mix_checksum(checksum, (uint64_t)unbox_number(pop_value(bottom)));
    }
    return checksum;
}

static size_t get_live_bytes(const job *j)
{
    return (scale_count(j, RETAINED_COUNT) + 2) * count_tree_nodes(TREE_DEPTH) *
           get_footprint(&pair_shape, 0);
}

const workload VARIANT(frames) = {
    "frames",       "interpreter", "bytecode with heap-allocated frames",
    get_live_bytes, run,           VALUE_ENCODING};
