/* Fibers: stacks and local roots that a thread switches between.
 *
 * A fiber is represented by a heap object whose trace callback reports its roots while it is
 * suspended. So it is traced like any other object: lazily, and not at all once it is old, until it
 * runs again. The words of its stack are the exception, since a young collection must pin their
 * targets before anything moves.
 *
 * Invariant [recent-fibers]: under scan_stacks, a suspended fiber whose stack may refer to a young
 * object, or whose own object is young, is on the world's `recent_fibers`. */
#pragma once

#include <stdatomic.h>
#include <sys/queue.h>

#include "object/slots.h"
#include "thread/stack.h"

/* The members of tn_thread_abi that belong to one stack. */
typedef struct {
    const tn_root_link *links;
    uintptr_t *slots;
    size_t count, capacity;
} local_roots;

typedef struct {
    c_stack stack;
    local_roots roots; /* while it is suspended; otherwise they are in the thread */
} execution_context;

typedef enum : uint8_t { FIBER_SUSPENDED, FIBER_RUNNING, FIBER_FINISHED } fiber_state;

struct tn_fiber {
    execution_context context;
    void *reference; /* its heap object, whose trace callback updates this */
    struct thread_world *world;
    tn_thread *thread; /* the last that ran it */
    _Atomic fiber_state state;
    bool requires_same_thread; /* its frames hold `thread` */
    atomic_bool is_recent;     /* this and the link change under the heap's lock */
    LIST_ENTRY(tn_fiber) recent_link;
};

static inline void visit_local_roots(local_roots roots, tn_visitor *visitor)
{
    for (size_t i = 0; i < MIN(roots.count, roots.capacity); i++)
        visitor->visit(visitor, roots.slots[i]);
    for (const tn_root_link *link = roots.links; link; link = link->outer)
        visitor->visit(visitor, link->slot);
}

/* Requires the heap's lock. */
static inline void fiber_remove_from_recent(tn_fiber *fiber)
{
    if (atomic_exchange(&fiber->is_recent, false))
        LIST_REMOVE(fiber, recent_link);
}
