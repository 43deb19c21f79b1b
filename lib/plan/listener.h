/* Notifications for the layers above. Any function may be NULL. */
#pragma once

#include "thread/world.h"

typedef struct heap_listener heap_listener;

struct heap_listener {
    /* These run inside a pause. At the start of a collection, its event has only `number`, `kind`,
     * `cause`, `start_ns` and `before`. */
    void (*collection_starts)(heap_listener *, const tn_event *event);
    void (*collection_ends)(heap_listener *, const tn_event *event);
    void (*resuming)(heap_listener *, const safepoint_record *record);

    /* On the running thread that failed, whose error says why. May collect. */
    void (*out_of_memory)(heap_listener *, tn_thread *thread);

    /* Inside a pause, just before the process is aborted. */
    void (*corrupt)(heap_listener *, const tn_error *fault);

    /* On the running thread, for the allocation that took it past its `next_sample`, which this
     * call moves on. `reference` is NULL when the thread has just attached. Must not collect. */
    void (*sampled)(heap_listener *, tn_thread *thread, void *reference, size_t size);

    /* In the child, where only the forking thread exists. */
    void (*forked)(heap_listener *);

    /* Once: the heap is about to be destroyed, or the process is exiting. In the second case the
     * heap's lock is held, and other threads may still be running. */
    void (*ending)(heap_listener *);

    /* The heap is being destroyed, and is still whole. The listener frees itself. */
    void (*closing)(heap_listener *);

    tn_heap *heap;
    heap_listener *next;
};

/* Implemented above this layer: adds the listeners that the options ask for, to a heap that is
 * otherwise ready. Those that were added before a failure are closed with the heap. */
bool observers_start(tn_heap *heap, tn_error *error);

#define NOTIFY_LISTENERS(plan, call, ...)                                  \
    for (heap_listener *each = (plan)->listeners; each; each = each->next) \
        if (each->call)                                                    \
    each->call(each, __VA_ARGS__)
