/* Generators on makecontext. Each is a heap object that owns a fiber, so one that is abandoned
 * halfway is collected with its stack and its locals. */
#include <stdio.h>
#include <stdlib.h>
#include <tenure.h>
#include <ucontext.h>

#include "check_result.h"

enum { STACK_SIZE = 128 * 1024 };

typedef struct {
    void *previous;
    long value;
} cell;

/* Outside the heap, since a ucontext_t must not move. */
typedef struct {
    tn_fiber *fiber, *caller_fiber;
    ucontext_t context, caller_context;
    void *output; /* a reference, but only until the caller is resumed */
    char stack[STACK_SIZE];
} coroutine;

typedef struct {
    void *fiber_object; /* keeps the fiber alive */
    coroutine *state;
} generator;

static const tn_class *cell_class, *generator_class;
static coroutine *starting_coroutine;
static int destroyed_count;

static void switch_to_coroutine(void *argument)
{
    coroutine *state = starting_coroutine = argument;
    swapcontext(&state->caller_context, &state->context);
}

static void switch_to_caller(void *argument)
{
    coroutine *state = argument;
    swapcontext(&state->context, &state->caller_context);
}

static void yield_value(coroutine *state, void *value)
{
    state->output = value;
    check_result(tn_fiber_switch(thread, state->caller_fiber, switch_to_caller, state));
}

static void *get_next_value(void *reference)
{
    coroutine *state = ((generator *)tn_deref(reference))->state;
    state->caller_fiber = tn_fiber_current(thread);
    check_result(tn_fiber_switch(thread, state->fiber, switch_to_coroutine, state));
    return state->output;
}

/* Yields ever longer lists of squares. `list` is a root while the fiber is suspended too. */
static void generate_squares(void)
{
    coroutine *state = starting_coroutine;
    void *list = NULL;
    TN_ROOT(thread, list);
    for (long number = 1;; number++) {
        void *head = check_result(tn_new(thread, cell_class));
        *(cell *)tn_deref(head) = (cell){list, number * number};
        list = head;
        yield_value(state, list);
    }
}

static void destroy_generator(void *object, void *user)
{
    (void)user;
    free(((generator *)object)->state);
    destroyed_count++;
}

static void *create_generator(void (*body)(void))
{
    coroutine *state = malloc(sizeof *state);
    if (!state || getcontext(&state->context) != 0)
        abort();
    state->context.uc_stack = (stack_t){.ss_sp = state->stack, .ss_size = STACK_SIZE};
    state->context.uc_link = NULL;
    makecontext(&state->context, body, 0);

    state->fiber = check_result(tn_fiber_new(thread, state->stack, STACK_SIZE));
    void *reference = check_result(tn_new(thread, generator_class));
    generator *self = tn_deref(reference);
    self->state = state;
    tn_fiber_set_owner(thread, state->fiber, reference, &self->fiber_object);
    return reference;
}

static long sum_list(void *list)
{
    long sum = 0;
    for (; list; list = ((cell *)tn_deref(list))->previous)
        sum += ((cell *)tn_deref(list))->value;
    return sum;
}

static void run_generators(void)
{
    void *squares = create_generator(generate_squares);
    TN_ROOT(thread, squares);
    for (int round = 0; round < 4; round++) {
        get_next_value(create_generator(generate_squares));
        tn_collect(thread, TN_COLLECT_FULL);
        long sum = sum_list(get_next_value(squares));
        printf("sum of squares: %ld; generators collected: %d\n", sum, destroyed_count);
    }
}

int main(void)
{
    static const tn_field cell_fields[] = {TN_FIELD(cell, previous, TN_REF)};
    static const tn_field generator_fields[] = {TN_FIELD(generator, fiber_object, TN_REF)};
    tn_error error;
    tn_heap *heap = tn_heap_create(NULL, &error);
    if (!heap) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    thread = check_result(tn_attach(heap));
    cell_class = check_result(tn_class_define(
        thread, &(tn_layout){TN_TYPE(cell), .fields = cell_fields, .field_count = 1}));
    generator_class = check_result(
        tn_class_define(thread, &(tn_layout){TN_TYPE(generator), .fields = generator_fields,
                                             .field_count = 1, .destroy = destroy_generator}));
    run_generators();
    tn_heap_destroy(heap);
}
