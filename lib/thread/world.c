/* Order [stop]: a thread that starts to run stores its state and then loads `stopping`; a thread
 * that stops the world stores `stopping` and then loads each state. All are sequentially
 * consistent, so at least one sees the other. The same accesses carry a mutator's writes to the
 * collector, and the collector's back. */
#include "thread/world.h"

#include "os/clock.h"
#include "thread/fork.h"

void world_init(thread_world *world, heap_spaces *spaces, bool scan_stacks)
{
    world->spaces = spaces;
    world->scan_stacks = scan_stacks;
    lock_init(&world->lock);
    lock_init(&world->list_lock);
    lock_init(&world->poll_lock);
    globals_init(&world->references);
    globals_init(&world->values);
}

/* ---- The lists of threads ---- */

static void lock_lists(thread_world *world)
{
    pthread_mutex_lock(&world->list_lock);
    pthread_mutex_lock(&world->lock);
    pthread_mutex_lock(&world->poll_lock);
}

static void unlock_lists(thread_world *world)
{
    pthread_mutex_unlock(&world->poll_lock);
    pthread_mutex_unlock(&world->lock);
    pthread_mutex_unlock(&world->list_lock);
}

static void reset_poll(tn_thread *thread)
{
    const thread_world *world = thread->world;
    STORE_RELAXED(&thread->abi.poll, world->polls_requested || thread->poll_requested);
}

static void add_to_active(tn_thread *thread)
{
    LIST_INSERT_HEAD(&thread->world->active, thread, activity_link);
    atomic_store(&thread->state, THREAD_BLOCKED);
    reset_poll(thread);
}

static NEVER_INLINE void reactivate_thread(tn_thread *thread)
{
    lock_lists(thread->world);
    LIST_REMOVE(thread, activity_link);
    add_to_active(thread);
    unlock_lists(thread->world);
}

/* Its buffers are already retired. */
static void deactivate_if_blocked(tn_thread *thread)
{
    thread_world *world = thread->world;
    thread_state blocked = THREAD_BLOCKED;
    if (atomic_load(&thread->state) != blocked || thread->destructible_count ||
        !thread_has_complete_roots(thread) ||
        !atomic_compare_exchange_strong(&thread->state, &blocked, THREAD_IDLE))
        return;
    bool has_roots =
        world->scan_stacks || thread->abi.root_count || thread->abi.links || thread->fiber;
    thread_list *list = has_roots ? &world->idle_with_roots : &world->idle_without_roots;
    thread->tlab.next_size /= 4;
    LIST_REMOVE(thread, activity_link);
    LIST_INSERT_HEAD(list, thread, activity_link);
}

static void link_and_unblock(void *context)
{
    tn_thread *thread = context;
    thread_world *world = thread->world;
    lock_lists(world);
    thread->next = world->threads;
    if (thread->next)
        thread->next->previous = thread;
    world->threads = thread;
    STORE_RELAXED(&world->thread_count, world->thread_count + 1);
    add_to_active(thread);
    unlock_lists(world);
    thread_unblock(thread);
}

/* The registers are saved before the thread is listed, since a collection may scan it at once. */
void world_join(thread_world *world, tn_thread *thread)
{
    thread->world = world;
    call_with_saved_registers(thread->stack, link_and_unblock, thread);
}

void world_unlink(tn_thread *thread)
{
    *(thread->previous ? &thread->previous->next : &thread->world->threads) = thread->next;
    if (thread->next)
        thread->next->previous = thread->previous;
    LIST_REMOVE(thread, activity_link);
    STORE_RELAXED(&thread->world->thread_count, thread->world->thread_count - 1);
}

void world_leave(tn_thread *thread)
{
    thread_block(thread);
    lock_lists(thread->world);
    world_unlink(thread);
    unlock_lists(thread->world);
}

void world_request_polls(thread_world *world)
{
    pthread_mutex_lock(&world->poll_lock);
    world->polls_requested = true;
    FOR_EACH_THREAD (thread, &world->active)
        __atomic_store_n(&thread->abi.poll, 1, __ATOMIC_SEQ_CST);
    pthread_mutex_unlock(&world->poll_lock);
}

/* ---- Stopping and running ---- */

void thread_block(tn_thread *thread)
{
    tlab_disable_inline_path(thread); /* An allocation while blocked must reach the check. */
    atomic_store_explicit(&thread->state, THREAD_BLOCKED, memory_order_release);
}

static void set_running(tn_thread *thread)
{
    for (;;) {
        thread_state state = atomic_load_explicit(&thread->state, memory_order_relaxed);
        if (state == THREAD_IDLE)
            reactivate_thread(thread);
        else if (atomic_compare_exchange_weak(&thread->state, &state, THREAD_RUNNING))
            return;
    }
}

/* Every thread that resumes must be scheduled again before the next pause can start. So a pause
 * resumes only about as many as the cores can run. The rest sleep, blocked, in a FIFO queue, and
 * each that gets a core wakes the next. Those still queued at the next pause cost it nothing.
 * A thread queues only once, so that it cannot starve. */
void thread_unblock(tn_thread *thread)
{
    thread_world *world = thread->world;
    bool has_queued = false;
    for (;;) {
        uint32_t resumed_epoch = atomic_load(&world->resumed.value);
        uint32_t admitted_epoch = atomic_load(&world->admitted.value);
        set_running(thread);
        if (LIKELY(!atomic_load(&world->stopping))) {
            if (has_queued)
                event_count_advance_one(&world->admitted);
            break;
        }
        unsigned max_parked = 2 * world->spaces->options->workers;
        if (!has_queued && atomic_fetch_add(&world->parked_count, 1) >= max_parked) {
            has_queued = true;
            atomic_store(&thread->state, THREAD_BLOCKED);
            event_count_sleep(&world->admitted, admitted_epoch);
            continue;
        }
        atomic_store(&thread->state, THREAD_PARKED);
        event_count_wait(&world->resumed, resumed_epoch);
        if (atomic_load(&thread->state) == THREAD_RUNNING)
            break;
    }
    if (thread->critical_depth)
        thread_wait_for_suspension(thread);
}

static void unblock_callback(void *thread)
{
    thread_unblock(thread);
}

void world_yield(tn_thread *thread)
{
    if (atomic_load(&thread->world->stopping))
        call_with_saved_registers(thread->stack, unblock_callback, thread);
}

static void stop_others(tn_thread *self)
{
    thread_world *world = self->world;
    safepoint_record record = {.start_ns = get_time_ns()};
    atomic_store(&self->state, THREAD_COLLECTING);
    pthread_mutex_lock(&world->list_lock);
    FOR_EACH_THREAD (thread, &world->active)
        STORE_RELAXED(&thread->abi.poll, 1);
    FOR_EACH_THREAD (thread, &world->active)
        for (unsigned steps = 0; atomic_load(&thread->state) == THREAD_RUNNING; back_off(&steps))
            record.last_thread = LOAD_RELAXED(&thread->kernel_id);
    pthread_mutex_lock(&world->lock);
    record.reached_ns = record.last_thread ? get_time_ns() : record.start_ns;
    record.threads = world->thread_count;
    pthread_mutex_lock(&world->poll_lock);
    world->polls_requested = false;
    for (tn_thread *next = LIST_FIRST(&world->active); next;) {
        tn_thread *thread = next;
        next = LIST_NEXT(thread, activity_link);
        bool has_allocated = thread->tlab.refilled;
        record.allocators += has_allocated;
        thread_retire_buffers(thread);
        if (!has_allocated)
            deactivate_if_blocked(thread);
    }
    pthread_mutex_unlock(&world->poll_lock);
    world->safepoint = record;
}

/* A parked thread is made to run here, not when it wakes. The next pause must then wait for it, so
 * a thread that collects in a loop cannot starve the others. */
static void resume_others(tn_thread *self)
{
    thread_world *world = self->world;
    pthread_mutex_lock(&world->poll_lock);
    FOR_EACH_THREAD (thread, &world->active) {
        reset_poll(thread);
        thread_state parked = THREAD_PARKED;
        if (atomic_load_explicit(&thread->state, memory_order_relaxed) == parked)
            atomic_compare_exchange_strong(&thread->state, &parked, THREAD_RUNNING);
    }
    atomic_store(&self->state, THREAD_RUNNING);
    atomic_store_explicit(&world->parked_count, 0, memory_order_relaxed);
    unlock_lists(world);
    atomic_store(&world->stopping, false);
    event_count_advance(&world->resumed);
    for (unsigned i = 0; i < world->spaces->options->workers; i++)
        event_count_advance_one(&world->admitted);
}

static void run_paused(void *context)
{
    const thread_operation *operation = context;
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    stop_others(operation->thread);
    operation->call(operation->argument);
    resume_others(operation->thread);
    pthread_setcancelstate(cancel_state, &cancel_state);
}

bool world_pause(tn_thread *thread, void (*work)(void *), void *argument)
{
    if (atomic_exchange(&thread->world->stopping, true)) {
        world_yield(thread);
        return false;
    }
    thread_begin_critical(thread);
    call_with_saved_registers(thread->stack, run_paused,
                              &(thread_operation){thread, work, argument});
    thread_end_allocation(thread);
    return true;
}
