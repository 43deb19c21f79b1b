/* Local roots, globals and the root callback. */
#include <setjmp.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/encodings.h"
#include "support/fixture.h"
#include "support/mutators.h"

SUITE(roots);

Test(roots, a_local_is_kept_and_updated_until_it_is_popped)
{
    open_heap(MOVING_HEAP);
    void *local = new_mortal(1), *empty = NULL;
    const void *place = tn_deref(local);
    tn_root_push(self, &local);
    tn_root_push(self, &empty);
    cr_assert_eq(tn_root_depth(self), 2);
    collect_young();
    cr_assert(id_of(local) == 1 && tn_deref(local) != place && !empty);
    collect_full();
    cr_assert(id_of(local) == 1 && death_count() == 0);
    tn_root_pop(self, 2);
    collect_full();
    cr_assert(tn_root_depth(self) == 0 && death_count() == 1);
}

Test(roots, the_stack_of_locals_grows)
{
    enum { DEPTH = 300000 };
    open_heap("-Xmx32m");
    void **locals = calloc(DEPTH, sizeof *locals);
    for (size_t i = 0; i < DEPTH; i++) {
        locals[i] = new_node(i);
        tn_root_push(self, &locals[i]);
    }
    collect_full();
    for (size_t i = 0; i < DEPTH; i++)
        cr_assert_eq(id_of(locals[i]), i);
    tn_root_pop(self, DEPTH);
    free(locals);
}

Test(roots, a_scope_pops_on_every_way_out)
{
    open_heap("-Xmx8m");
    void *local = NULL;
    for (size_t i = 0;; i++) {
        cr_assert_eq(tn_root_depth(self), 0);
        TN_ROOT_SCOPE(self);
        tn_root_push(self, &local);
        {
            TN_ROOT_SCOPE(self);
            tn_root_push(self, &local);
        }
        cr_assert_eq(tn_root_depth(self), 1);
        if (i == 0)
            continue;
        if (i == 2)
            break;
    }
    cr_assert_eq(tn_root_depth(self), 0);
}

Test(roots, a_linked_local_is_kept_and_updated_until_its_block_ends)
{
    const value_style *style = &value_styles[VALUE_STYLES - 1];
    open_heap_with((tn_config){.flags = MOVING_HEAP, .encoding = style->encoding});
    void *outer = new_mortal(0);
    TN_ROOT(self, outer);
    for (size_t i = 0;; i++) {
        tn_value inner = box(style, new_mortal(1), i);
        tn_value number = lookalike(style, outer, i), number_before = number;
        TN_ROOT_VALUE(self, inner);
        TN_ROOT_VALUE(self, number);
        const void *place = tn_deref(outer);
        tn_collect(self, i ? TN_COLLECT_FULL : TN_COLLECT_YOUNG);
        cr_assert(id_of(outer) == 0 && tn_deref(outer) != place && death_count() == i);
        cr_assert(id_of(unbox(style, inner)) == 1 && number == number_before);
        if (i == 0)
            continue;
        if (i == 2)
            break;
    }
    collect_full();
    cr_assert(id_of(outer) == 0 && death_count() == 3);
}

Test(roots, a_push_outlasts_the_block_of_a_linked_local)
{
    open_heap(MOVING_HEAP);
    void *pushed = NULL;
    TN_ROOT_SCOPE(self);
    {
        void *linked = new_mortal(0);
        TN_ROOT(self, linked);
        cr_assert_eq(tn_root_depth(self), 0);
        tn_root_push(self, &pushed);
        pushed = new_mortal(1);
    }
    collect_full();
    cr_assert(id_of(pushed) == 1 && death_count() == 1);
}

/* ---- Constructors ---- */

Test(roots, a_constructor_keeps_its_two_arguments_for_the_call_alone)
{
    enum { LENGTH = 300 };
    open_heap("-Xmx32m -XX:+StressGC -XX:StressInterval=2");
    void *list = NULL;
    for (size_t id = 0; id < LENGTH; id++) {
        void *leaf = tn_new_keeping(self, mortal_class, &list, &list);
        void *spine = tn_new_keeping(self, node_class, &list, &leaf);
        *as_node(spine) = (node){.next = list, .other = leaf, .id = id};
        list = spine;
    }
    assert_list(list, LENGTH);
    for (; list; list = as_node(list)->next)
        cr_assert_eq(tn_class_of(self, as_node(list)->other), mortal_class);
    cr_assert(collection_count() > LENGTH / 2 && death_count() == 0);
    collect_full();
    cr_assert_eq(death_count(), LENGTH);
}

Test(roots, a_constructor_keeps_tagged_arguments_and_leaves_numbers_alone)
{
    for (const value_style *style = value_styles; style < value_styles + VALUE_STYLES; style++) {
        open_heap_with((tn_config){.flags = "-Xmx32m -XX:+StressGC -XX:StressInterval=1",
                                   .encoding = style->encoding});
        void *target = new_mortal(7);
        const tn_value number = lookalike(style, target, 0);
        tn_value words[] = {box(style, target, 1), number};
        for (size_t i = 0; i < 2; i++)
            cr_assert_not_null(tn_new_keeping_values(self, node_class, &words[i], &words[!i]));
        cr_assert(id_of(unbox(style, words[0])) == 7 && words[1] == number && death_count() == 0);
        cr_assert_eq(words[0], box(style, unbox(style, words[0]), 1));
    }
}

Test(roots, a_constructor_that_finds_no_room_still_updates_its_arguments)
{
    open_heap("-Xmx8m");
    const tn_class *huge = define_class((tn_layout){.name = "huge", .size = 5 * MIB});
    keep(tn_new(self, huge));
    make_garbage(100 * KIB);
    void *list = new_list(2), *tail = as_node(list)->next;
    cr_assert_null(tn_new_keeping(self, huge, &list, &tail));
    assert_error(TN_OUT_OF_MEMORY, "Java heap space");
    assert_list(list, 2);
    cr_assert_eq(as_node(list)->next, tail);
}

static sem_t ready, proceed;

static void *construct_while_blocked(void *unused)
{
    for (size_t i = 0; i < 100000; i++)
        cr_assert_null(tn_new_keeping(self, mortal_class, &unused, &unused));
    sem_post(&proceed);
    return unused;
}

static void collect_until_told(size_t index)
{
    (void)index;
    do
        collect_young();
    while (sem_trywait(&proceed) != 0);
}

Test(roots, a_constructor_that_is_refused_shows_a_collection_no_roots)
{
    open_heap("-Xmx8m");
    sem_init(&proceed, 0, 0);
    pthread_t collector = start_mutator(collect_until_told, 0);
    tn_blocking(self, construct_while_blocked, NULL);
    join_thread(collector);
    assert_error(TN_BAD_STATE, "tn_new_keeping was called while the thread is blocked");
}

/* ---- Frames that go without returning ---- */

static jmp_buf handler;

static void descend_and_throw(size_t depth)
{
    if (depth == 0)
        longjmp(handler, 1);
    void *local = new_mortal(depth);
    tn_root_push(self, &local);
    void (*volatile descend)(size_t) = descend_and_throw; /* keeps the frames apart */
    descend(depth - 1);
    tn_root_pop(self, 1);
}

Test(roots, locals_unwind_after_longjmp)
{
    open_heap(MOVING_HEAP);
    static void *outer;
    outer = new_mortal(0);
    tn_root_push(self, &outer);
    const size_t depth = tn_root_depth(self);
    if (setjmp(handler) == 0)
        descend_and_throw(1000);
    cr_assert_eq(tn_root_depth(self), depth + 1000);
    tn_root_pop(self, tn_root_depth(self) - depth);
    collect_full();
    cr_assert(death_count() == 1000 && id_of(outer) == 0);
    tn_root_pop(self, 1);
}

static void link_and_throw(size_t depth)
{
    void *local = new_mortal(depth);
    TN_ROOT(self, local);
    void (*volatile descend)(size_t) = depth > 1 ? link_and_throw : descend_and_throw;
    descend(depth > 1 ? depth - 1 : 100);
}

Test(roots, a_scope_unwinds_both_kinds_of_local_after_longjmp)
{
    open_heap(MOVING_HEAP);
    static void *outer;
    outer = new_mortal(0);
    TN_ROOT(self, outer);
    const tn_root_scope scope = tn_root_scope_begin(self);
    if (setjmp(handler) == 0)
        link_and_throw(100);
    tn_root_scope_end(&scope);
    collect_full();
    cr_assert(death_count() == 200 && id_of(outer) == 0 && tn_root_depth(self) == 0);
}

static void hold_and_wait(size_t index)
{
    void *local = new_mortal(index);
    TN_ROOT(self, local);
    sem_post(&ready);
    await(&proceed);
    cr_assert_eq(id_of(local), index);
}

Test(roots, a_forked_child_keeps_the_linked_locals_of_its_own_thread_only)
{
    open_heap(MOVING_HEAP " -XX:ParallelGCThreads=1");
    sem_init(&ready, 0, 0);
    sem_init(&proceed, 0, 0);
    void *local = new_mortal(1);
    TN_ROOT(self, local);
    pthread_t other = start_mutator(hold_and_wait, 2);
    await(&ready);
    pid_t child = fork();
    collect_full();
    if (child == 0)
        _exit(id_of(local) != 1 || death_count() != 1);
    int status = -1;
    cr_assert(waitpid(child, &status, 0) == child && status == 0);
    cr_assert(id_of(local) == 1 && death_count() == 0);
    sem_post(&proceed);
    join_thread(other);
}

/* ---- Globals and the callback ---- */

enum { GLOBALS = 5000 };
static void **globals[GLOBALS];

static void free_odd_globals(size_t index)
{
    for (size_t i = 1 + 2 * index; i < GLOBALS; i += 4)
        tn_global_free(self, globals[i]);
}

Test(roots, a_global_lasts_until_any_thread_frees_it)
{
    open_heap(MOVING_FIXED_HEAP);
    for (size_t i = 0; i < GLOBALS; i++)
        globals[i] = keep(new_mortal(i));
    cr_assert_eq(collection_count(), 0);
    run_mutators(2, free_odd_globals);
    collect_young();
    cr_assert_eq(death_count(), GLOBALS / 2);
    for (size_t i = 1; i < GLOBALS; i += 2)
        globals[i] = keep(new_node(i));
    collect_full();
    for (size_t i = 0; i < GLOBALS; i++)
        cr_assert_eq(id_of(*globals[i]), i);
}

Test(roots, a_global_is_assigned_without_a_barrier)
{
    open_heap(MOVING_HEAP);
    void **global = keep(new_node(0));
    make_old(global);
    *global = new_node(1);
    collect_young();
    cr_assert_eq(id_of(*global), 1);
}

enum { FRAME_SLOTS = 2000 };

/* A runtime's own stack, with raw words between its references. */
typedef struct {
    struct {
        void *reference;
        uintptr_t raw;
        void *weak;
    } slots[FRAME_SLOTS];
    size_t young_visits, full_visits;
} vm_stack;

static void visit_stack_twice(tn_visitor *visitor, void *user)
{
    vm_stack *stack = user;
    ++*(tn_is_full_collection(visitor) ? &stack->full_visits : &stack->young_visits);
    for (size_t i = 0; i < 2 * FRAME_SLOTS; i++)
        tn_visit(visitor, &stack->slots[i % FRAME_SLOTS].reference);
}

static void sweep_stack_twice(tn_visitor *visitor, void *user)
{
    vm_stack *stack = user;
    for (size_t i = 0; i < 2 * FRAME_SLOTS; i++)
        if (!tn_survives(visitor, &stack->slots[i % FRAME_SLOTS].weak))
            stack->slots[i % FRAME_SLOTS].weak = NULL;
}

Test(roots, the_callback_knows_the_kind_of_collection)
{
    static vm_stack stack;
    open_heap_with(
        (tn_config){.flags = "-Xmx8m", .visit_roots = visit_stack_twice, .user = &stack});
    collect_young();
    cr_assert(stack.young_visits > 0 && stack.full_visits == 0);
    stack.young_visits = 0;
    collect_full();
    cr_assert(stack.young_visits == 0 && stack.full_visits > 0);
}

Test(roots, a_slot_reported_several_times_is_moved_once)
{
    static vm_stack stack;
    open_heap_with((tn_config){.flags = "-Xmx32m -Xmn8m",
                               .visit_roots = visit_stack_twice,
                               .sweep_weak = sweep_stack_twice,
                               .user = &stack});
    /* Large enough that compacting them is worth while. */
    const tn_class *wide_class = define_class((tn_layout){.name = "wide", .size = 1000});
    for (size_t i = 0; i < FRAME_SLOTS; i++) {
        stack.slots[i].weak = stack.slots[i].reference = tn_new(self, wide_class);
        as_node(stack.slots[i].reference)->id = i;
        stack.slots[i].raw = (uintptr_t)stack.slots[i].reference;
        tn_root_push(self, &stack.slots[i].reference);
        tn_root_push(self, &stack.slots[i].reference);
    }
    uintptr_t raw = stack.slots[0].raw;
    collect_young();

    /* Each round halves the objects, so that the rest slide onto the places of others. */
    for (size_t stride = 2; stride <= 16; stride *= 2) {
        for (size_t i = stride / 2; i < FRAME_SLOTS; i += stride)
            stack.slots[i].reference = NULL;
        collect_full();
        for (size_t i = 0; i < FRAME_SLOTS; i += stride)
            cr_assert_eq(as_node(stack.slots[i].reference)->id, i);
        for (size_t i = 0; i < FRAME_SLOTS; i++)
            cr_assert_eq(stack.slots[i].weak, stack.slots[i].reference);
    }
    cr_assert_eq(stack.slots[0].raw, raw);
    tn_root_pop(self, 2 * FRAME_SLOTS);
}
