/* What happens to a whole process: it forks or exits. Those handlers take no argument, so this file
 * holds the list of all heaps. */
#include "runtime/process.h"

#include "os/native.h"
#include "plan/pacing.h"
#include "thread/fork.h"

constexpr time_t EXIT_LOCK_TIMEOUT_S = 5;

static struct {
    pthread_mutex_t lock;
    bool has_fork_handlers;
    tn_heap *heaps;
} process = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* ---- fork: see thread/fork.h ---- */

static void before_fork(void)
{
    pthread_mutex_lock(&process.lock);
    for (tn_heap *heap = process.heaps; heap; heap = heap->next) {
        world_suspend_critical_sections(&heap->world);
        pacing_suspend_background(&heap->plan); /* The next pause resumes it. */
    }
}

static void after_fork_in_parent(void)
{
    for (tn_heap *heap = process.heaps; heap; heap = heap->next)
        world_resume_critical_sections(&heap->world);
    pthread_mutex_unlock(&process.lock);
}

/* Another thread may not yet have remembered its latest store, so the next collection is full. */
static void after_fork_in_child(void)
{
    attachments_reset_after_fork();
    for (tn_heap *heap = process.heaps; heap; heap = heap->next) {
        world_repair_after_fork(&heap->world);
        monitors_after_fork(heap);
        if (attachments_drop_other_threads(heap) &&
            heap->remembered.state != REMEMBERED_OLD_OVERFLOWED)
            heap->remembered.state = REMEMBERED_FORKED;
        worker_pool_reset_after_fork(&heap->gc.pool);
        heap_unlock(heap);
        for (heap_listener *listener = heap->plan.listeners; listener; listener = listener->next)
            if (listener->forked)
                listener->forked(listener);
    }
    pthread_mutex_unlock(&process.lock);
}

/* Prepare handlers run in reverse order of registration, which must be [lock-order]: the host's
 * first, and the native allocator's last. So this runs before the host's constructors, and after
 * the allocator has registered its own, as it does on its first use. */
[[gnu::constructor(101)]] static void register_fork_handlers(void)
{
    if (process.has_fork_handlers)
        return;
    native_free(native_alloc(1));
    process.has_fork_handlers =
        pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0;
}

/* ---- exit ---- */

/* A destructor runs after the host's atexit handlers, which may yet use or destroy a heap. exit()
 * from a signal handler may have interrupted the holder of a lock, so each wait is bounded. */
__attribute__((destructor)) void process_exiting(void)
{
    struct timespec deadline = {.tv_sec = time(nullptr) + EXIT_LOCK_TIMEOUT_S};
    if (pthread_mutex_timedlock(&process.lock, &deadline) != 0)
        return;
    for (tn_heap *heap = process.heaps; heap; heap = heap->next) {
        const tn_thread *caller = process_attachment(heap);
        if (caller && caller->state == THREAD_COLLECTING) {
            heap_notify_ending(heap);
        } else if (heap->plan.listeners &&
                   pthread_mutex_timedlock(&heap->world.lock, &deadline) == 0) {
            heap_notify_ending(heap);
            heap_unlock(heap);
        }
    }
    pthread_mutex_unlock(&process.lock);
}

bool process_add_heap(tn_heap *heap, tn_error *error)
{
    pthread_mutex_lock(&process.lock);
    register_fork_handlers();
    bool ready = attachments_init() && process.has_fork_handlers;
    if (ready) {
        heap->next = process.heaps;
        process.heaps = heap;
    }
    pthread_mutex_unlock(&process.lock);
    return ready || fail(error, TN_OUT_OF_MEMORY, "C heap space: thread-exit and fork handlers");
}

/* It does not wait for the lock: a fork takes that first, and then the one that a pause holds. */
address_range *process_other_heaps(const tn_heap *heap, size_t *count)
{
    *count = 0;
    if (pthread_mutex_trylock(&process.lock) != 0)
        return nullptr;
    size_t other_count = 0;
    for (const tn_heap *other = process.heaps; other; other = other->next)
        other_count += other != heap;
    address_range *ranges = other_count ? native_alloc(other_count * sizeof *ranges) : nullptr;
    for (const tn_heap *other = process.heaps; ranges && other; other = other->next) {
        char *start = other->spaces.reservation;
        if (other != heap)
            ranges[(*count)++] = (address_range){start, start + other->spaces.reservation_size};
    }
    pthread_mutex_unlock(&process.lock);
    return ranges;
}

void process_remove_heap(tn_heap *heap)
{
    pthread_mutex_lock(&process.lock);
    tn_heap **link = &process.heaps;
    while (*link != heap)
        link = &(*link)->next;
    *link = heap->next;
    pthread_mutex_unlock(&process.lock);
}
