/* The heap as a whole, and the argument checks that the public calls share. */
#pragma once

#include "os/siphash.h"
#include "plan/safepoint.h"
#include "runtime/class_load.h"
#include "runtime/direct.h"
#include "runtime/fiber.h"
#include "runtime/handle_index.h"
#include "runtime/intern.h"
#include "runtime/monitor.h"
#include "thread/fork.h"

/* Members that change are guarded by `world.lock`, unless they say otherwise. */
struct tn_heap {
    thread_world world;
    collector gc;
    heap_options options;
    tn_config config; /* without its flags, which the caller may have freed */
    heap_spaces spaces;
    remembered_set remembered;
    method_area metaspace;
    gc_plan plan;
    bool ended; /* the listeners have been notified of that */
    _Atomic uint64_t threads_ever;

    const tn_class *weak_class, *ephemeron_class;
    const tn_class *bytes_class; /* an array of bytes, with its length at offset 0 */

    hash_secret secret;
    intern_table strings;
    class_loading loading;
    direct_memory direct;
    heap_monitors monitors;
    heap_fibers fibers;
    handle_index handle_indexes[GENERATIONS];

    tn_heap *next; /* in the process */
    void *block;   /* the allocation that this struct is aligned within */
};

static inline void heap_lock(tn_heap *heap)
{
    pthread_mutex_lock(&heap->world.lock);
}

static inline void heap_unlock(tn_heap *heap)
{
    pthread_mutex_unlock(&heap->world.lock);
}

/* Runs `operation` in a pause of this thread's. May collect. */
static inline void heap_pause(tn_thread *thread, void (*operation)(void *), void *argument)
{
    plan_pause(&thread->heap->plan, thread, operation, argument);
}

/* The barrier for a reference that is held outside every object's slots. */
static inline void keep_alive_in_cycle(tn_thread *thread, void *reference)
{
    tn_heap *heap = thread->heap;
    if (!heap->spaces.is_marking)
        return;
    thread_begin_critical(thread);
    cycle_keep_alive(&heap->gc, get_object(&heap->spaces.map, reference));
    thread_end_critical(thread);
}

void heap_notify_ending(tn_heap *heap);

/* The object behind `reference`; or NULL, with TN_BAD_ARGUMENT and the name of `call`. */
object *require_object(tn_thread *thread, void *reference, const char *call);

/* The same for an object that must be of the class `cls`. */
void *require_instance(tn_thread *thread, void *reference, const tn_class *cls, const char *call);

/* As thread_may_call(), for a call that also needs a class of this heap. */
static inline bool class_may_use(tn_thread *thread, const tn_class *cls, const char *call)
{
    return thread_may_call(thread, call) &&
           ((cls && cls->heap == thread->heap) ||
            fail(&thread->error, TN_BAD_ARGUMENT, "%s: that is not a class of this heap", call));
}
