/* The roots of threads: local roots, stacks and the fibers that they run. */
#include "os/error.h"
#include "os/native.h"
#include "thread/fork.h"

constexpr size_t MIN_ROOT_CAPACITY = 16;

/* A push cannot fail, so without memory it is only counted: see world_has_complete_roots(). */
void tn_root_push_slow(tn_thread *thread, uintptr_t slot)
{
    tn_thread_abi *abi = &thread->abi;
    if (abi->root_count != abi->root_capacity)
        return;
    size_t capacity = MAX(2 * abi->root_capacity, MIN_ROOT_CAPACITY);
    thread_begin_critical(thread);
    uintptr_t *roots = native_realloc(abi->roots, capacity * sizeof *roots);
    if (roots) {
        roots[abi->root_count] = slot;
        abi->roots = roots;
        abi->root_capacity = capacity;
    }
    thread_end_critical(thread);
}

static local_roots get_local_roots(const tn_thread *thread)
{
    const tn_thread_abi *abi = &thread->abi;
    return (local_roots){abi->links, abi->roots, abi->root_count, abi->root_capacity};
}

void thread_switch_context(tn_thread *thread, tn_fiber *fiber)
{
    thread_get_context(thread)->roots = get_local_roots(thread);
    thread->fiber = fiber;
    execution_context *context = thread_get_context(thread);
    thread->stack = &context->stack;
    thread->abi.links = context->roots.links;
    thread->abi.roots = context->roots.slots;
    thread->abi.root_count = context->roots.count;
    thread->abi.root_capacity = context->roots.capacity;
}

void thread_drop_roots(tn_thread *thread)
{
    if (thread->fiber)
        thread->fiber->state = FIBER_FINISHED;
    thread_switch_context(thread, nullptr);
    thread->abi.root_count = 0;
    thread->abi.links = nullptr;
    thread->stack->saved_stack_pointer = nullptr;
}

void thread_visit_roots(const tn_thread *thread, tn_visitor *visitor)
{
    visit_local_roots(get_local_roots(thread), visitor);
    if (thread->fiber) {
        visitor->visit(visitor, make_ref_slot(&thread->fiber->reference));
        visit_local_roots(thread->own_context.roots, visitor);
    }
}

bool world_has_complete_roots(const thread_world *world)
{
    FOR_EACH_THREAD (thread, &world->active) {
        if (thread->abi.root_count > PTRDIFF_MAX)
            fatal("tn_root_pop: a thread popped more roots than it pushed");
        if (!thread_has_complete_roots(thread))
            return false;
    }
    return true;
}

/* An idle thread's roots are visited even if they were all old the last time, since another thread
 * may store to them with no barrier, as a worker does to return its result. */
void world_visit_roots(const thread_world *world, tn_visitor *visitor)
{
    FOR_EACH_THREAD (thread, &world->active)
        thread_visit_roots(thread, visitor);
    FOR_EACH_THREAD (thread, &world->idle_with_roots)
        thread_visit_roots(thread, visitor);
    globals_visit(&world->references, visitor, false);
    globals_visit(&world->values, visitor, true);
}

static void for_each_word_of_threads(const thread_list *list, words_action *action, void *context)
{
    FOR_EACH_THREAD (thread, list) {
        stack_for_each_word(&thread->own_context.stack, action, context);
        if (thread->fiber)
            stack_for_each_word(thread->stack, action, context);
    }
}

void world_for_each_stack_word(const thread_world *world, bool full, words_action *action,
                               void *context)
{
    if (!world->scan_stacks)
        return;
    for_each_word_of_threads(&world->active, action, context);
    for_each_word_of_threads(&world->idle_with_roots, action, context);
    for (const tn_fiber *fiber = LIST_FIRST(&world->recent_fibers); fiber && !full;
         fiber = LIST_NEXT(fiber, recent_link))
        if (fiber->state == FIBER_SUSPENDED)
            stack_for_each_word(&fiber->context.stack, action, context);
}
