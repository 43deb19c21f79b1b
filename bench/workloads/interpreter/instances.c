/* Trees of instances of many classes and sizes, with NaN-boxed fields, as a script builds a syntax
 * tree or a document. Leaves hold numbers and shared constants. Half of the trees are retained. */
#include "../workload.h"

constexpr value_encoding VALUE_ENCODING = NAN_BOXING;
#include "runtime.h"

enum { STEPS = 24000, RETAINED_COUNT = 2000, RETAIN_EVERY = 2, TREE_DEPTH = 5 };
enum { MIN_FIELD_COUNT = 2, FIELD_COUNTS = 3, NODE_CLASS_COUNT = 12, CONSTANT_COUNT = 256 };

/* As a constructor does, allocates the instance and then assigns each field. */
static ref build_tree(runtime *vm, const ref *constants, int depth)
{
    size_t kind = next_random_below(&vm->random, NODE_CLASS_COUNT);
    size_t field_count = MIN_FIELD_COUNT + kind % FIELD_COUNTS;
    ref node = create_instance(vm, FIRST_WORKLOAD_CLASS + kind, field_count);
    if (depth == 0) {
        boxed_value shared_value =
            AS(instance, *constants)->at[next_random_below(&vm->random, CONSTANT_COUNT)];
        STORE_VALUE(vm->m, instance, node, at[0], shared_value);
        for (size_t i = 1; i < field_count; i++)
            STORE_VALUE(vm->m, instance, node, at[i], box_number((int64_t)(kind + i)));
        return node;
    }
    ROOT(vm->m, node);
    for (size_t i = 0; i < field_count; i++) {
        ref child = build_tree(vm, constants, depth - 1);
        STORE_VALUE(vm->m, instance, node, at[i], box_ref(child));
    }
    return node;
}

/* Follows one path to a number. */
static uint64_t sample_tree(runtime *vm, boxed_value value)
{
    uint64_t sum = 0;
    while (!is_number(value)) {
        const instance *node = get_fields(unbox_ref(value));
        sum += get_class_id(unbox_ref(value));
        value = node->at[next_random_below(&vm->random, node->length)];
    }
    return sum + (uint64_t)unbox_number(value);
}

static uint64_t run(mutator *m, const job *j)
{
    OPEN_RUNTIME(vm, m);
    ref constants = create_instance(&vm, ARRAY_CLASS, CONSTANT_COUNT);
    ROOT(m, constants);
    for (size_t i = 0; i < CONSTANT_COUNT; i++) {
        ref constant = create_instance(&vm, OBJECT_CLASS, 1);
        AS(instance, constant)->at[0] = box_number((int64_t)i);
        STORE_VALUE(m, instance, constants, at[i], box_ref(constant));
    }
    size_t retained_count = scale_count(j, RETAINED_COUNT);
    ref retained = create_instance(&vm, ARRAY_CLASS, retained_count);
    ROOT(m, retained);
    uint64_t checksum = 0;
    for (size_t step = scale_count(j, STEPS); step > 0; step--) {
        boxed_value tree_value = box_ref(build_tree(&vm, &constants, TREE_DEPTH));
        checksum = mix_checksum(checksum, sample_tree(&vm, tree_value));
        if (step % RETAIN_EVERY != 0)
            continue;
        size_t index = next_random_below(&vm.random, retained_count);
        if (AS(instance, retained)->at[index] != NIL)
            checksum = mix_checksum(checksum, sample_tree(&vm, AS(instance, retained)->at[index]));
        STORE_VALUE(m, instance, retained, at[index], tree_value);
    }
    return checksum;
}

/* The expected size: the trees are random. */
static size_t get_live_bytes(const job *j)
{
    size_t mean_field_count = MIN_FIELD_COUNT + FIELD_COUNTS / 2;
    size_t node_count = 1;
    for (int depth = 0; depth < TREE_DEPTH; depth++)
        node_count = 1 + mean_field_count * node_count;
    return (scale_count(j, RETAINED_COUNT) + 1) * node_count *
           get_footprint(&instance_shape, mean_field_count);
}

const workload VARIANT(instances) = {
    "instances",    "interpreter", "trees of objects of many classes",
    get_live_bytes, run,           VALUE_ENCODING};
