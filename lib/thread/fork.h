/* What makes the heap consistent in the child of a fork, wherever the other threads were.
 *
 * fork() is not a call that may collect, so it cannot stop the world. Instead:
 *   - it holds the heap's lock, which excludes pauses and changes to shared structures;
 *   - it waits until no thread is in a critical section. A thread enters one for any update of
 *     several words that it makes without that lock, such as allocating outside its TLAB;
 *   - the child discards an inline allocation that a thread had not completed.
 *
 * A thread that is stopped or blocked is consistent, even inside a critical section.
 *
 * Order [critical]: a thread stores its depth and then loads `suspension_count`; the forking thread
 * increments that and then loads each depth. Its process-wide barrier fences both sides. */
#pragma once

#include "thread/world.h"

void thread_wait_for_suspension(tn_thread *thread);

/* They nest. The outermost begins before the heap's lock is acquired, or else inside a pause. */
static ALWAYS_INLINE void thread_begin_critical(tn_thread *thread)
{
    unsigned depth = thread->critical_depth;
    STORE_RELAXED(&thread->critical_depth, depth + 1);
    atomic_signal_fence(memory_order_seq_cst); /* [critical] */
    if (UNLIKELY(atomic_load_explicit(&thread->world->suspension_count, memory_order_acquire)) &&
        depth == 0)
        thread_wait_for_suspension(thread);
}

static ALWAYS_INLINE void thread_end_critical(tn_thread *thread)
{
    __atomic_store_n(&thread->critical_depth, thread->critical_depth - 1, __ATOMIC_RELEASE);
}

/* Ends a critical section that may have changed the TLAB or the thread's handles. Every such change
 * but an inline allocation lies in one. */
static ALWAYS_INLINE void thread_end_allocation(tn_thread *thread)
{
    thread->tlab.checkpoint.cursor = thread->abi.cursor;
    thread->tlab.checkpoint.free_handles = thread->abi.free_cells;
    thread_end_critical(thread);
}

/* Returns with the heap's lock held, and no other thread in a critical section. It is no safepoint,
 * and several threads may call it at once. */
void world_suspend_critical_sections(thread_world *world);
void world_resume_critical_sections(thread_world *world);

/* In the child. The lock stays held, and the other threads stay listed. */
void world_repair_after_fork(thread_world *world);
