/* Fibers with NaN boxing, whose stacks are buffers that a trace callback reports. A resumed fiber
 * pops and pushes a few values without a barrier, and the scheduler touches it when it yields. */
#include "../workload.h"

constexpr value_encoding VALUE_ENCODING = NAN_BOXING;
#include "runtime.h"

enum { SLICES = 500000, FIBER_COUNT = 2000, MAX_INITIAL_DEPTH = 512, EXIT_EVERY = 256 };
enum { MAX_MOVEMENT = 8, TEMPORARY_COUNT = 12, FIBER_CLASS = FIRST_WORKLOAD_CLASS };

typedef struct {
    ref_field class;
    boxed_value *stack;
    size_t depth, capacity;
    dirty_range dirty;
} fiber;

static void trace_fiber(slot_visitor *visitor, void *object)
{
    fiber *traced = object;
    visit_range(visitor, traced->stack, traced->depth, &traced->dirty);
}

static void destroy_fiber(void *object, [[maybe_unused]] void *user)
{
    fiber *destroyed = object;
    free_buffer(destroyed->stack, destroyed->capacity * sizeof(boxed_value), true);
}

SHAPE(fiber, 1, NO_ELEMENTS, .trace = trace_fiber, .destroy = destroy_fiber);

static void grow_stack(mutator *m, ref growing, size_t capacity)
{
    boxed_value *stack = allocate_buffer(m, capacity * sizeof *stack, true);
    fiber *fields = get_fields(growing);
    if (fields->stack) {
        memcpy(stack, fields->stack, fields->depth * sizeof *stack);
        free_buffer(fields->stack, fields->capacity * sizeof *stack, true);
    }
    fields->stack = stack;
    fields->capacity = capacity;
    touch_range(m, growing, &fields->dirty, stack, 0, fields->depth);
}

/* Pushes numbers and pairs in turn. Until the fiber yields, the new slots are roots. */
static void push_values(const runtime *vm, ref running, size_t count, int64_t number)
{
    ROOT(vm->m, running);
    size_t base = AS(fiber, running)->depth;
    if (base + count > AS(fiber, running)->capacity)
        grow_stack(vm->m, running, (base + count) * 3 / 2);
    boxed_value *slots = AS(fiber, running)->stack + base;
    root_values.slots = slots;
    for (size_t i = 0; i < count; i++) {
        slots[i] = (base + i) % 2 ? box_number(number) : box_ref(create_pair(vm, number, nullptr));
        root_values.count = i + 1;
    }
    root_values.count = 0;
    fiber *fields = get_fields(running);
    fields->depth = base + count;
    touch_range(vm->m, running, &fields->dirty, fields->stack, base, count);
}

static uint64_t pop_values(ref running, size_t count)
{
    fiber *fields = get_fields(running);
    uint64_t sum = 0;
    for (; count > 0 && fields->depth > 0; count--) {
        boxed_value value = fields->stack[--fields->depth];
        fields->stack[fields->depth] = NIL; /* for collectors that scan the whole buffer */
        sum += (uint64_t)unbox_number(is_number(value) ? value : AS(pair, unbox_ref(value))->first);
    }
    return sum;
}

/* `*fibers` is a root. */
static void spawn_fiber(runtime *vm, const ref *fibers, size_t index)
{
    ref spawned = CONSTRUCT(vm->m, fiber, .class = get_class(vm, FIBER_CLASS));
    STORE_VALUE(vm->m, instance, *fibers, at[index], box_ref(spawned));
    push_values(vm, spawned, 1 + next_random_below(&vm->random, MAX_INITIAL_DEPTH), (int64_t)index);
}

static uint64_t compute_with_temporaries(const runtime *vm, size_t seed)
{
    ref list = nullptr;
    for (size_t i = 0; i < TEMPORARY_COUNT; i++)
        list = create_pair(vm, (int64_t)(seed ^ i), list);
    uint64_t sum = 0;
    for (; list; list = unbox_ref(AS(pair, list)->second))
        sum += (uint64_t)unbox_number(AS(pair, list)->first);
    return sum;
}

static uint64_t run(mutator *m, const job *j)
{
    OPEN_RUNTIME(vm, m);
    define_shape(m, &fiber_shape);
    size_t fiber_count = scale_count(j, FIBER_COUNT);
    ref fibers = create_instance(&vm, ARRAY_CLASS, fiber_count);
    ROOT(m, fibers);
    for (size_t i = 0; i < fiber_count; i++)
        spawn_fiber(&vm, &fibers, i);
    uint64_t checksum = 0;
    for (size_t slice = scale_count(j, SLICES); slice > 0; slice--) {
        size_t index = next_random_below(&vm.random, fiber_count);
        uint64_t result = compute_with_temporaries(&vm, slice);
        ref running = unbox_ref(AS(instance, fibers)->at[index]);
        checksum = mix_checksum(
            checksum, pop_values(running, 1 + next_random_below(&vm.random, MAX_MOVEMENT)));
        push_values(&vm, running, 1 + next_random_below(&vm.random, MAX_MOVEMENT), (int64_t)result);
        if (slice % EXIT_EVERY == 0)
            spawn_fiber(&vm, &fibers, index);
    }
    return checksum;
}

/* The expected size, stacks included: the depths are random. */
static size_t get_live_bytes(const job *j)
{
    size_t mean_depth = MAX_INITIAL_DEPTH / 2;
    return scale_count(j, FIBER_COUNT) *
           (get_footprint(&fiber_shape, 0) + mean_depth * 3 / 2 * sizeof(boxed_value) +
            mean_depth / 2 * get_footprint(&pair_shape, 0));
}

const workload VARIANT(fibers) = {"fibers",       "interpreter", "fibers with traced stacks",
                                  get_live_bytes, run,           VALUE_ENCODING};
