#include "runtime/fiber.h"

#include "os/native.h"
#include "runtime/attachment.h"
#include "runtime/define.h"
#include "thread/entry.h"
#include "thread/fork.h"

constexpr size_t MIN_STACK_SIZE = 256;

typedef struct {
    void *owner;           /* NULL: it is on the rooted list, or freed */
    void *previous, *next; /* on that list */
    tn_fiber *fiber;       /* NULL once it is freed */
} fiber_object;

/* ---- The class ---- */

static void report_words(void *context, const uintptr_t *words, size_t count)
{
    tn_visitor *visitor = context;
    visitor->visit_words(visitor, words, count);
}

static void trace_fiber(tn_visitor *visitor, void *bytes)
{
    tn_fiber *fiber = ((fiber_object *)bytes)->fiber;
    if (!fiber)
        return;
    tn_visit(visitor, &fiber->reference);
    if (atomic_load_explicit(&fiber->state, memory_order_relaxed) != FIBER_SUSPENDED)
        return;
    visit_local_roots(fiber->context.roots, visitor);
    if (visitor->visit_words && fiber->world->scan_stacks)
        stack_for_each_word(&fiber->context.stack, report_words, visitor);
}

/* Requires the heap's lock. */
static void destroy_fiber(void *bytes, void *)
{
    fiber_object *self = bytes;
    if (!self->fiber)
        return;
    fiber_remove_from_recent(self->fiber);
    native_free(self->fiber->context.roots.slots);
    native_free(self->fiber);
    self->fiber = nullptr;
}

static void visit_rooted_list(root_provider *provider, tn_visitor *visitor)
{
    tn_visit(visitor, &CONTAINER_OF(provider, heap_fibers, provider)->first_rooted);
}

bool fibers_init(tn_heap *heap)
{
    static const tn_field fields[] = {TN_FIELD(fiber_object, owner, TN_REF),
                                      TN_FIELD(fiber_object, previous, TN_REF),
                                      TN_FIELD(fiber_object, next, TN_REF)};
    static const tn_layout layout = {.name = "tenure/Fiber",
                                     .size = sizeof(fiber_object),
                                     .fields = fields,
                                     .field_count = COUNT_OF(fields),
                                     .trace = trace_fiber,
                                     .destroy = destroy_fiber};
    heap->fibers.provider.visit_roots = visit_rooted_list;
    collector_add_provider(&heap->gc, &heap->fibers.provider);
    heap->fibers.cls = define_builtin(heap, &layout, 0);
    return heap->fibers.cls != nullptr;
}

/* ---- Creating, owning and freeing ---- */

static void lock_fibers(tn_thread *thread)
{
    thread_begin_critical(thread);
    heap_lock(thread->heap);
}

static void unlock_fibers(tn_thread *thread)
{
    heap_unlock(thread->heap);
    thread_end_critical(thread);
}

static fiber_object *get_fiber_object(tn_thread *thread, void *reference)
{
    return tn_bytes_of(thread, reference);
}

static void link_rooted(tn_thread *thread, void *previous, void *next)
{
    if (previous)
        tn_store(thread, previous, &get_fiber_object(thread, previous)->next, next);
    else
        thread->heap->fibers.first_rooted = next;
    if (next)
        tn_store(thread, next, &get_fiber_object(thread, next)->previous, previous);
}

static void remove_from_rooted(tn_thread *thread, fiber_object *self)
{
    if (self->owner)
        return;
    link_rooted(thread, self->previous, self->next);
    STORE_RELAXED(&self->previous, nullptr);
    STORE_RELAXED(&self->next, nullptr);
}

RUNTIME_ENTRY(tn_fiber *, tn_fiber_new, (tn_thread * thread, void *stack, size_t size),
              (thread, stack, size))
{
    if (!thread_may_call(thread, "tn_fiber_new"))
        return nullptr;
    if ((uintptr_t)stack > UINTPTR_MAX - size ||
        (thread->world->scan_stacks && (!stack || size < MIN_STACK_SIZE))) {
        fail(&thread->error, TN_BAD_ARGUMENT, "tn_fiber_new: %zu bytes at %p are not a stack", size,
             stack);
        return nullptr;
    }
    void *reference = tn_new(thread, thread->heap->fibers.cls);
    tn_fiber *fiber = reference ? native_alloc(sizeof *fiber) : nullptr;
    if (!fiber) {
        if (reference)
            fail(&thread->error, TN_OUT_OF_MEMORY, "C heap space: a fiber");
        return nullptr;
    }
    *fiber = (tn_fiber){
        .context.stack = {.low = stack, .high = (char *)round_down((uintptr_t)stack + size, WORD)},
        .reference = reference,
        .world = thread->world};
    lock_fibers(thread);
    get_fiber_object(thread, reference)->fiber = fiber;
    link_rooted(thread, reference, thread->heap->fibers.first_rooted);
    link_rooted(thread, nullptr, reference);
    unlock_fibers(thread);
    return fiber;
}

static bool fiber_may_use(tn_thread *thread, const tn_fiber *fiber, const char *call)
{
    return thread_may_call(thread, call) &&
           ((fiber && fiber->world == thread->world) ||
            fail(&thread->error, TN_BAD_ARGUMENT, "%s: that is not a fiber of this heap", call));
}

bool tn_fiber_set_owner(tn_thread *thread, tn_fiber *fiber, void *owner, void *slot)
{
    const char *call = "tn_fiber_set_owner";
    if (!fiber_may_use(thread, fiber, call) || !require_object(thread, owner, call))
        return false;
    if (!slot)
        return fail(&thread->error, TN_BAD_ARGUMENT, "%s: the slot is NULL", call);
    fiber_object *self = get_fiber_object(thread, fiber->reference);
    lock_fibers(thread);
    tn_store(thread, owner, slot, fiber->reference);
    remove_from_rooted(thread, self);
    tn_store(thread, fiber->reference, &self->owner, owner);
    unlock_fibers(thread);
    return true;
}

bool tn_fiber_free(tn_thread *thread, tn_fiber *fiber)
{
    if (!fiber)
        return true;
    if (!fiber_may_use(thread, fiber, "tn_fiber_free"))
        return false;
    if (fiber->state == FIBER_RUNNING)
        return fail(&thread->error, TN_BAD_STATE, "tn_fiber_free: the fiber is running");
    fiber_object *self = get_fiber_object(thread, fiber->reference);
    lock_fibers(thread);
    remove_from_rooted(thread, self);
    STORE_RELAXED(&self->owner, nullptr);
    destroy_fiber(self, nullptr);
    unlock_fibers(thread);
    return true;
}

/* ---- Switching ---- */

/* The write barrier for a fiber's roots and stack. Requires a critical section. */
static void touch_fiber(tn_thread *thread, tn_fiber *fiber)
{
    tn_touch(thread, fiber->reference);
    if (!thread->world->scan_stacks || fiber->is_recent)
        return;
    heap_lock(thread->heap);
    if (!atomic_exchange(&fiber->is_recent, true)) /* [recent-fibers] */
        LIST_INSERT_HEAD(&thread->world->recent_fibers, fiber, recent_link);
    heap_unlock(thread->heap);
}

void tn_fiber_touch(tn_thread *thread, tn_fiber *fiber)
{
    if (!fiber_may_use(thread, fiber, "tn_fiber_touch"))
        return;
    thread_begin_critical(thread);
    touch_fiber(thread, fiber);
    thread_end_critical(thread);
}

tn_fiber *tn_fiber_current(const tn_thread *thread)
{
    return thread->fiber;
}

static bool check_suspendable(tn_thread *thread)
{
    if (!thread_has_complete_roots(thread))
        return fail(&thread->error, TN_OUT_OF_MEMORY,
                    "C heap space: no fiber can be suspended until the latest local roots are "
                    "popped");
    return !thread->world->scan_stacks ||
           stack_contains(thread->stack, __builtin_frame_address(0)) ||
           fail(&thread->error, TN_BAD_STATE,
                "tn_fiber_switch was called on a stack that is not that of %s",
                thread->fiber ? "the current fiber" : "the thread");
}

static bool claim_fiber(tn_thread *thread, tn_fiber *fiber)
{
    fiber_state state = FIBER_SUSPENDED;
    if (!atomic_compare_exchange_strong(&fiber->state, &state, FIBER_RUNNING))
        return fail(&thread->error, TN_BAD_STATE, "tn_fiber_switch: the fiber %s",
                    state == FIBER_RUNNING ? "is already running" : "has finished");
    if (fiber->requires_same_thread && fiber->thread != thread) {
        fiber->state = FIBER_SUSPENDED;
        return fail(&thread->error, TN_BAD_STATE,
                    "tn_fiber_switch: the fiber was suspended inside TN_ROOT or tn_blocking, so "
                    "only the same tn_thread can resume it");
    }
    fiber->thread = thread;
    return true;
}

typedef struct {
    tn_thread *thread;
    tn_fiber *target;
    void (*switch_stacks)(void *);
    void *argument;
} switch_request;

/* The thread reaches no safepoint between the two switches, so no collection sees them differ. */
static void suspend_and_switch(void *context)
{
    const switch_request *request = context;
    tn_thread *thread = request->thread;
    tn_fiber *suspended = thread->fiber;
    thread_switch_context(thread, request->target);
    if (suspended) {
        touch_fiber(thread, suspended);
        atomic_store_explicit(&suspended->state, FIBER_SUSPENDED, memory_order_release);
    }
    thread_end_critical(thread);
    request->switch_stacks(request->argument);
}

/* Control came back with no tn_fiber_switch(), as through uc_link: the other fiber has returned. */
static NEVER_INLINE tn_thread *finish_other_fiber(tn_heap *heap, tn_fiber *resumed)
{
    tn_thread *thread = process_attachment(heap);
    thread_begin_critical(thread);
    if (thread->fiber)
        thread->fiber->state = FIBER_FINISHED;
    thread_switch_context(thread, resumed);
    if (resumed) {
        resumed->thread = thread;
        resumed->state = FIBER_RUNNING;
    }
    thread_end_critical(thread);
    return thread;
}

RUNTIME_ENTRY(tn_thread *, tn_fiber_switch,
              (tn_thread * thread, tn_fiber *target, void (*switch_stacks)(void *), void *argument),
              (thread, target, switch_stacks, argument))
{
    const char *call = "tn_fiber_switch";
    if (!(target ? fiber_may_use(thread, target, call) : thread_may_call(thread, call)) ||
        !check_suspendable(thread))
        return nullptr;
    if (!switch_stacks || (!target && !thread->fiber)) {
        fail(&thread->error, TN_BAD_ARGUMENT, "%s: %s", call,
             switch_stacks ? "the thread is already on its own stack" : "the callback is NULL");
        return nullptr;
    }
    thread_begin_critical(thread);
    if (target && !claim_fiber(thread, target)) {
        thread_end_critical(thread);
        return nullptr;
    }
    tn_heap *heap = thread->heap;
    tn_fiber *self = thread->fiber;
    if (self)
        self->requires_same_thread = thread->abi.links || thread->stack->saved_stack_pointer;
    call_with_saved_registers(thread->stack, suspend_and_switch,
                              &(switch_request){thread, target, switch_stacks, argument});
    if (self ? self->state != FIBER_RUNNING : thread->fiber != nullptr)
        return finish_other_fiber(heap, self);
    return self ? self->thread : thread;
}
