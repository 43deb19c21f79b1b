/* Changes an array's length, in place if the memory after it and the collectors allow. */
#include "plan/allocation.h"
#include "runtime/clone.h"
#include "thread/entry.h"

typedef struct {
    tn_thread *thread;
    void *reference; /* a root */
    const gc_descriptor *descriptor;
    size_t old_length, length;
    size_t old_size, size;
    char *zero_from; /* the array's memory is already zero from here on */
} resize_request;

static object *get_array(const resize_request *request)
{
    return get_object(&request->thread->heap->spaces.map, request->reference);
}

/* A marking cycle reads the lengths of old arrays, and counts on their sizes until they are swept.
 * The remembered set may name any slot of one, so it cannot lose slots. */
static bool may_resize_in_place(const resize_request *request)
{
    const tn_heap *heap = request->thread->heap;
    const heap_spaces *spaces = &heap->spaces;
    const object *obj = get_array(request);
    if (get_header(obj) & HEADER_INTERNED ||
        (request->size > MAX_SMALL) != (request->old_size > MAX_SMALL))
        return false;
    return get_object_state(&spaces->map, obj) & IS_YOUNG ||
           (heap->gc.cycle.phase == CYCLE_IDLE &&
            (request->size > MAX_SMALL || !is_unswept(spaces, get_region(spaces, obj))) &&
            (request->length > request->old_length || !is_slot_kind(request->descriptor->element)));
}

static bool is_in_own_tlab(const tn_thread *thread, const char *start)
{
    return start >= thread->tlab.start && start < thread->abi.cursor;
}

static bool shrink_array(const resize_request *request)
{
    tn_thread *thread = request->thread;
    heap_spaces *spaces = &thread->heap->spaces;
    object *obj = get_array(request);
    char *start = get_object_start(obj);
    block_state state = get_object_state(&spaces->map, obj);
    bool is_large = request->size > MAX_SMALL;
    heap_lock(thread->heap);
    /* Another thread's inline allocations must stay contiguous: see thread/fork.h. */
    bool may_shrink = is_large || state != BLOCK_EDEN || is_in_own_tlab(thread, start) ||
                      thread->world->thread_count == 1;
    if (may_shrink) {
        if (is_large)
            large_resize(spaces, find_large_object(spaces, obj), request->size, SIZE_MAX);
        else
            fill_range((address_range){start + request->size, start + request->old_size});
        *get_used_counter(spaces, state) -= request->old_size - request->size;
    }
    heap_unlock(thread->heap);
    return may_shrink;
}

/* Only the latest object of a TLAB has free memory after it. */
static bool grow_small_array(const resize_request *request)
{
    tn_thread *thread = request->thread;
    char *start = get_object_start(get_array(request));
    if (!is_in_own_tlab(thread, start) || start + request->old_size != thread->abi.cursor ||
        request->size - request->old_size > get_tlab_free_bytes(thread))
        return false;
    thread->abi.cursor = start + request->size;
    thread->tlab.zeroed = MAX(thread->tlab.zeroed, thread->abi.cursor);
    if (thread->abi.limit)
        thread->abi.limit = MAX(thread->abi.limit, thread->abi.cursor);
    return true;
}

/* Returns false only if a collection might help. `zero_from` is set if the array has grown. */
static bool attempt_large_growth(void *context, allocation_mode mode)
{
    resize_request *request = context;
    gc_plan *plan = &request->thread->heap->plan;
    large_object *large = find_large_object(plan->gc->spaces, get_array(request));
    if (!may_resize_in_place(request) || !plan_may_grow_large(plan, large, request->size))
        return true;
    request->zero_from = plan_grow_large(plan, request->thread, large, request->size, mode);
    return request->zero_from != nullptr;
}

static bool grow_large_array(resize_request *request)
{
    tn_thread *thread = request->thread;
    gc_plan *plan = &thread->heap->plan;
    request->zero_from = nullptr;
    return (attempt_with_lock(thread, attempt_large_growth, request, MODE_WITHIN_CAPACITY) ||
            (plan_may_collect(plan) &&
             satisfy_failed_allocation(plan, thread, plan->policy.rules->fallbacks,
                                       attempt_large_growth, request))) &&
           request->zero_from;
}

static bool resize_in_place(resize_request *request)
{
    if (!may_resize_in_place(request))
        return false;
    request->zero_from = get_object_start(get_array(request)) + request->size;
    if (request->size < request->old_size && !shrink_array(request))
        return false;
    if (request->size > request->old_size &&
        !(request->size > MAX_SMALL ? grow_large_array(request) : grow_small_array(request)))
        return false;
    object *obj = get_array(request);
    char *end = get_array_elements(obj, request->descriptor) +
                (MIN(request->length, request->old_length) << request->descriptor->element_shift);
    memset(end, 0, get_range_size((address_range){end, request->zero_from}));
    set_array_length(obj, request->descriptor, request->length);
    return true;
}

RUNTIME_ENTRY(void *, tn_array_resize, (tn_thread * thread, void *array, size_t length),
              (thread, array, length))
{
    const char *call = "tn_array_resize";
    const object *obj = require_copyable(thread, array, call);
    if (!obj)
        return nullptr;
    const tn_class *cls = get_descriptor(&thread->heap->spaces.classes, obj)->cls;
    const gc_descriptor *descriptor = &cls->gc_descriptor;
    if ((descriptor->flags & (CLASS_ARRAY | CLASS_SIZED)) != CLASS_ARRAY) {
        fail(&thread->error, TN_BAD_ARGUMENT, "%s: '%.60s' %s", call, cls->layout.name,
             descriptor->flags & CLASS_SIZED ? "has a raw part" : "is not an array class");
        return nullptr;
    }
    resize_request request = {.thread = thread,
                              .reference = array,
                              .descriptor = descriptor,
                              .old_length = get_array_length(obj, descriptor),
                              .length = length,
                              .old_size = get_object_size(obj, descriptor),
                              .size = get_array_size(descriptor, length)};
    if (length == request.old_length)
        return array;
    TN_ROOT_AT(thread, &request.reference, 0, array);
    thread_begin_critical(thread);
    tlab_revoke_cursor(thread);
    bool is_resized = length <= thread->heap->options.max_heap >> descriptor->element_shift &&
                      resize_in_place(&request);
    thread_end_allocation(thread);
    return is_resized ? request.reference : clone_object(thread, request.reference, length);
}
