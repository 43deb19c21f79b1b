/* A stack machine that uses the fast paths: a cursor, a constant encoding and a dirty range. */
#include <stdio.h>
#include <stdlib.h>
#include <tenure.h>

/* A value with a low bit of 1 is an integer. */
static const tn_encoding encoding = {.tag_mask = 1, .address_mask = UINT64_MAX};

typedef struct {
    tn_value first, second;
} pair;

enum { STACK_CAPACITY = 8192, PAIR_COUNT = 5000 };

typedef struct {
    tn_thread *thread;
    const tn_class *pair_class;
    size_t depth;
    tn_dirty_range dirty;
    tn_value stack[STACK_CAPACITY];
} machine;

typedef enum { PUSH_ONE, MAKE_PAIR, INCREMENT_FIRST, HALT } opcode;

static void visit_stack(tn_visitor *visitor, void *user)
{
    machine *vm = user;
    tn_visit_value_range(visitor, vm->stack, vm->depth, &vm->dirty);
}

static void push_value(machine *vm, tn_value value)
{
    vm->stack[vm->depth] = value;
    tn_touch_range(vm->thread, NULL, &vm->dirty, vm->depth++, 1);
}

static void *check_result(const machine *vm, void *result)
{
    if (!result) {
        fprintf(stderr, "%s\n", vm->thread ? tn_last_error(vm->thread)->message : "out of memory");
        exit(1);
    }
    return result;
}

static void run_code(machine *vm, const opcode *code)
{
    tn_thread *thread = vm->thread;
    tn_cursor cursor = TN_CURSOR_INIT;
    for (; *code != HALT; code++) {
        if (*code == PUSH_ONE) {
            push_value(vm, 1 << 1 | 1);
        } else if (*code == MAKE_PAIR) {
            void *created = check_result(vm, tn_cursor_new(thread, &cursor, vm->pair_class));
            vm->depth -= 2;
            *(pair *)tn_deref(created) = (pair){vm->stack[vm->depth], vm->stack[vm->depth + 1]};
            push_value(vm, (uintptr_t)created);
        } else {
            void *owner = (void *)vm->stack[vm->depth - 1];
            pair *fields = tn_deref(owner);
            tn_store_encoded(thread, owner, &fields->first, (fields->first + 2) | 1, &encoding);
        }
    }
    tn_cursor_release(thread, &cursor);
}

int main(void)
{
    static machine vm;
    static const tn_field fields[] = {TN_FIELD(pair, first, TN_VALUE),
                                      TN_FIELD(pair, second, TN_VALUE)};
    static const tn_layout layout = {TN_TYPE(pair), .fields = fields, .field_count = 2};
    tn_config config = {.encoding = encoding, .visit_roots = visit_stack, .user = &vm};
    tn_error error;
    tn_heap *heap = tn_heap_create(&config, &error);
    if (!heap) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    vm.thread = check_result(&vm, tn_attach(heap));
    vm.pair_class = check_result(&vm, (void *)tn_class_define(vm.thread, &layout));

    static const opcode code[] = {PUSH_ONE, PUSH_ONE, MAKE_PAIR, INCREMENT_FIRST, HALT};
    for (size_t i = 0; i < PAIR_COUNT; i++)
        run_code(&vm, code);
    uint64_t sum = 0;
    for (size_t i = 0; i < vm.depth; i++)
        sum += ((pair *)tn_deref((void *)vm.stack[i]))->first >> 1;
    printf("%zu pairs, whose first fields add up to %llu\n", vm.depth, (unsigned long long)sum);
    tn_heap_destroy(heap);
    return 0;
}
