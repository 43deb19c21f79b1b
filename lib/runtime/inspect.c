/* Verifying and walking the heap. */
#include "runtime/inspect.h"
#include "gc/verify.h"
#include "os/native.h"
#include "runtime/identity.h"
#include "runtime/process.h"
#include "thread/entry.h"

bool heap_verify_now(gc_plan *plan, tn_error *error)
{
    tn_heap *heap = CONTAINER_OF(plan, tn_heap, plan);
    foreign_heaps others = {0};
    others.ranges = process_other_heaps(heap, &others.count);
    bool valid = verify_heap(&heap->gc, others, error);
    native_free(others.ranges);
    return valid;
}

typedef struct {
    tn_thread *thread;
    bool valid;
} verify_request;

static void verify_in_pause(void *context)
{
    verify_request *request = context;
    tn_error error; /* A call that a callback makes is rejected, and sets thread->error. */
    request->valid = heap_verify_now(&request->thread->heap->plan, &error);
    if (!request->valid)
        request->thread->error = error;
}

RUNTIME_ENTRY(bool, tn_heap_verify, (tn_thread * thread), (thread))
{
    verify_request request = {thread, false};
    if (thread_may_call(thread, "tn_heap_verify"))
        heap_pause(thread, verify_in_pause, &request);
    return request.valid;
}

typedef struct {
    tn_heap *heap;
    void (*callback)(void *object, const tn_object_info *info, void *user);
    void *user;
} heap_walk;

static bool report_object(void *context, object *obj)
{
    const heap_walk *walk = context;
    tn_object_info info = heap_describe(walk->heap, obj);
    walk->callback(obj, &info, walk->user);
    return true;
}

static void walk_in_pause(void *context)
{
    heap_walk *walk = context;
    spaces_for_each_object(&walk->heap->spaces, report_object, walk);
}

RUNTIME_ENTRY(bool, tn_heap_walk,
              (tn_thread * thread,
               void (*each)(void *object, const tn_object_info *info, void *user), void *user),
              (thread, each, user))
{
    if (!thread_may_call(thread, "tn_heap_walk"))
        return false;
    if (!each)
        return fail(&thread->error, TN_BAD_ARGUMENT, "tn_heap_walk: the callback is NULL");
    heap_pause(thread, walk_in_pause, &(heap_walk){thread->heap, each, user});
    return true;
}
