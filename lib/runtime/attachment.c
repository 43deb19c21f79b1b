/* Attaching and detaching, moving a tn_thread between OS threads, and the exit of a thread. */
#include "runtime/attachment.h"

#include <unistd.h>

#include "gc/weak.h"
#include "os/native.h"
#include "os/random.h"
#include "runtime/heap.h"
#include "thread/fork.h"

static bool has_key;
static pthread_key_t attachments_key; /* the head of an OS thread's list */

static thread_local pid_t cached_kernel_id;
static thread_local tn_error unattached_error; /* of calls that have no tn_thread */

tn_thread *process_attachment(const tn_heap *heap)
{
    tn_thread *thread = pthread_getspecific(attachments_key);
    while (thread && thread->heap != heap)
        thread = get_attachment(thread)->next;
    return thread;
}

const tn_error *tn_last_error(const tn_thread *thread)
{
    return thread ? &thread->error : &unattached_error;
}

/* ---- Binding ---- */

/* Returns NULL, or what there was no memory for. */
static const char *add_attachment(tn_thread *thread, c_stack *stack)
{
    if (thread->heap->config.scan_stacks && !stack_init(stack))
        return "the bounds of the thread's stack";
    get_attachment(thread)->next = pthread_getspecific(attachments_key);
    return pthread_setspecific(attachments_key, thread) == 0 ? nullptr : "thread-specific data";
}

static void remove_attachment(const tn_thread *thread)
{
    tn_thread *first = pthread_getspecific(attachments_key);
    tn_thread **link = &first;
    while (*link != thread)
        link = &get_attachment(*link)->next;
    *link = get_attachment(thread)->next;
    pthread_setspecific(attachments_key, first);
}

static pid_t get_kernel_id(void)
{
    if (!cached_kernel_id)
        cached_kernel_id = gettid();
    return cached_kernel_id;
}

bool tn_thread_unbind(tn_thread *thread)
{
    if (!thread_may_call(thread, "tn_thread_unbind"))
        return false;
    if (thread->fiber || thread->stack->saved_stack_pointer)
        return fail(&thread->error, TN_BAD_STATE, "tn_thread_unbind was called %s",
                    thread->fiber ? "on a fiber" : "inside tn_blocking");
    remove_attachment(thread);
    thread_block(thread);
    atomic_store_explicit(&thread->owner, nullptr, memory_order_release);
    return true;
}

/* An unbound thread has no saved stack pointer, so no collection reads the bounds of its stack. */
bool tn_thread_bind(tn_thread *thread)
{
    const char *call = "tn_thread_bind";
    const void *unbound = nullptr;
    if (process_attachment(thread->heap))
        return thread_reject_call_for(thread, call, "by a thread that is attached to the heap");
    if (!atomic_compare_exchange_strong(&thread->owner, &unbound, get_thread_identity()))
        return thread_reject_call_for(thread, call, "with a tn_thread that is already bound");
    c_stack stack = {};
    const char *missing = add_attachment(thread, &stack);
    if (missing) {
        fail(&thread->error, TN_OUT_OF_MEMORY, "C heap space: %s", missing);
        atomic_store(&thread->owner, nullptr);
        return false;
    }
    thread_unblock(thread);
    *thread->stack = stack;
    STORE_RELAXED(&thread->kernel_id, get_kernel_id());
    return true;
}

/* ---- Attaching ---- */

static tn_thread_abi make_thread_abi(const heap_spaces *spaces)
{
    const heap_map *map = &spaces->map;
    size_t blocks = (map->objects_size + map->handles_size) / BLOCK;
    tn_thread_abi abi = {.heap_base = (uintptr_t)map->base,
                         .block_count = blocks,
                         .map = map->states,
                         .encoding = map->encoding,
                         .classes = &spaces->classes.classes,
                         .mode = map->mode};
    thread_set_barrier(&abi, spaces, true);
    return abi;
}

static void init_thread(tn_thread *thread, tn_heap *heap)
{
    uint64_t number = atomic_fetch_add_explicit(&heap->threads_ever, 1, memory_order_relaxed);
    uint64_t seed = heap->options.stress_seed + (number << 32);
    *thread = (tn_thread){.abi = make_thread_abi(&heap->spaces),
                          .heap = heap,
                          .owner = get_thread_identity(),
                          .stack = &thread->own_context.stack,
                          .pool_user = (pool_user)(1 + number % POOL_USERS),
                          .next_sample = UINT64_MAX,
                          .random = random_next(&seed),
                          .kernel_id = get_kernel_id()};
    get_attachment(thread)->attach_count = 1;
}

tn_thread *tn_attach(tn_heap *heap)
{
    if (!heap) {
        fail(&unattached_error, TN_BAD_ARGUMENT, "tn_attach: the heap is NULL");
        return nullptr;
    }
    tn_thread *thread = process_attachment(heap);
    if (thread) {
        get_attachment(thread)->attach_count++;
        return thread;
    }
    thread = native_alloc_zeroed(sizeof(attachment));
    if (thread)
        init_thread(thread, heap);
    const char *missing = thread ? add_attachment(thread, thread->stack) : "a tn_thread";
    if (missing) {
        native_free(thread);
        fail(&unattached_error, TN_OUT_OF_MEMORY, "C heap space: %s", missing);
        return nullptr;
    }
    world_join(&heap->world, thread);
    NOTIFY_LISTENERS(&heap->plan, sampled, thread, nullptr, 0);
    return thread;
}

/* ---- Detaching ---- */

void thread_free(tn_thread *thread)
{
    native_free(get_attachment(thread)->monitors.records);
    native_free(thread->abi.roots);
    native_free(thread);
}

/* Requires the heap's lock. */
static void release_resources(tn_thread *thread)
{
    collector *gc = &thread->heap->gc;
    thread_drop_roots(thread);
    monitors_remove_thread(thread);
    class_loading_abandon(thread);
    thread_retire_buffers(thread);
    weak_adopt_destructibles(gc, thread);
    gc->weak.destructible.reserved -= thread->destructible_capacity;
    thread->destructible_capacity = 0;
}

static void detach_thread(tn_thread *thread)
{
    if (thread_is_blocked(thread))
        thread_unblock(thread);
    monitors_release_all(thread);
    heap_lock(thread->heap);
    release_resources(thread);
    heap_unlock(thread->heap);
    remove_attachment(thread);
    world_leave(thread);
    thread_free(thread);
}

void tn_detach(tn_thread *thread)
{
    if (!thread)
        return;
    if (!thread_is_current(thread) || thread->state == THREAD_COLLECTING)
        thread_reject_call(thread, "tn_detach");
    else if (--get_attachment(thread)->attach_count == 0)
        detach_thread(thread);
}

/* The runtime's own destructors may yet use or detach the thread. So the first round only drops the
 * roots, whose frames are gone, and setting the key again requests a second. */
static void detach_at_exit(void *first)
{
    pthread_setspecific(attachments_key, first);
    bool first_round = true;
    for (tn_thread *thread = first; thread; thread = get_attachment(thread)->next) {
        if (thread_is_blocked(thread))
            thread_unblock(thread);
        thread_begin_critical(thread);
        thread_drop_roots(thread);
        thread_end_critical(thread);
        first_round &= !get_attachment(thread)->exiting;
        get_attachment(thread)->exiting = true;
    }
    if (first_round)
        return;
    for (tn_thread *thread; (thread = pthread_getspecific(attachments_key));)
        detach_thread(thread);
}

bool attachments_init(void)
{
    has_key = has_key || pthread_key_create(&attachments_key, detach_at_exit) == 0;
    return has_key;
}

/* During a pause the caller may be a GC worker, which must not wait for the lock. */
static bool has_other_threads(tn_heap *heap, const tn_thread *caller)
{
    if (atomic_load(&heap->world.stopping))
        return true;
    bool found = false;
    heap_lock(heap);
    for (const tn_thread *thread = heap->world.threads; thread; thread = thread->next)
        found |= thread != caller && thread->owner;
    heap_unlock(heap);
    return found;
}

bool attachments_prepare_destroy(tn_heap *heap)
{
    tn_thread *caller = process_attachment(heap);
    if (caller && caller->state == THREAD_COLLECTING)
        return thread_reject_call(caller, "tn_heap_destroy");
    if (has_other_threads(heap, caller))
        return fail(caller ? &caller->error : &unattached_error, TN_BAD_STATE,
                    "tn_heap_destroy: other threads are still attached");
    if (caller)
        remove_attachment(caller);
    for (tn_thread *thread = heap->world.threads; thread; thread = thread->next)
        thread_drop_roots(thread);
    return true;
}

void attachments_reset_after_fork(void)
{
    cached_kernel_id = 0;
}

bool attachments_drop_other_threads(tn_heap *heap)
{
    size_t thread_count = heap->world.thread_count;
    for (tn_thread *next = heap->world.threads; next;) {
        tn_thread *thread = next;
        next = thread->next;
        if (thread_is_current(thread)) {
            thread->kernel_id = get_kernel_id();
        } else if (thread->owner) {
            release_resources(thread);
            world_unlink(thread);
            thread_free(thread);
        }
    }
    return heap->world.thread_count < thread_count;
}
