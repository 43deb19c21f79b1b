/* A tn_thread as the runtime layer sees it, and its binding to an OS thread. */
#pragma once

#include "plan/plan.h"
#include "runtime/parking.h"

typedef struct attachment {
    plan_mutator mutator;
    thread_monitors monitors;
    const struct load_request *awaited_load; /* under the heap's lock */
    size_t attach_count;
    bool exiting;
    tn_thread *next; /* of the same OS thread, in another heap */
} attachment;

static inline attachment *get_attachment(const tn_thread *thread)
{
    return CONTAINER_OF(thread, attachment, mutator.thread);
}

/* Under the process's lock. Returns false if there is no thread-specific key to spare. */
bool attachments_init(void);

/* The calling thread's attachment to `heap`, or NULL. */
tn_thread *process_attachment(const tn_heap *heap);

/* Unbinds the caller from a heap that is about to be destroyed. Returns false, and sets the
 * caller's error, if another thread is bound to it or a callback is running. */
bool attachments_prepare_destroy(tn_heap *heap);

/* In the child of a fork. The second returns whether there were any; unbound tn_threads stay. */
void attachments_reset_after_fork(void);
bool attachments_drop_other_threads(tn_heap *heap);

/* Frees a thread that is off the heap's list, or whose heap is going. */
void thread_free(tn_thread *thread);
