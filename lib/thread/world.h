/* The threads of one heap, and the safepoints at which they stop. No signals are used: a running
 * thread stops at its next poll or allocation slow path, which is at most a few KiB away.
 *
 * Invariant [lock-order]: the library's locks are acquired in this order:
 *   1. the process's lock (runtime/process.c), which a pause only ever tries
 *   2. `list_lock`
 *   3. the beginning of a critical section (thread/fork.h)
 *   4. `lock`, which is "the heap's lock". Only a fork holds those of several heaps
 *   5. leaves, which do not nest: `poll_lock`, a parking bucket's, the GC workers', an observer's
 *   6. the locks inside the native allocator
 * A running thread may hold 4 or 5, but does not stop meanwhile. A pause holds 2 and 4, and
 * acquires 4 only once all threads have stopped.
 *
 * A stopped thread may hold any lock of the runtime, of stdio or of the dynamic linker. So under
 * these locks the library waits for none of those ([no-foreign-lock] lists the functions), and runs
 * only the allocator and the callbacks that are documented to run in a pause. */
#pragma once

#include "thread/globals.h"
#include "thread/thread.h"

typedef struct {
    uint64_t start_ns, reached_ns; /* when it was requested, and when the last thread stopped */
    pid_t last_thread;             /* the kernel's id of that thread; 0 if none was running */
    size_t threads, allocators; /* attached; and those that refilled a TLAB since the last pause */
} safepoint_record;

typedef LIST_HEAD(, tn_thread) thread_list;

// NOLINTBEGIN(bugprone-macro-parentheses): `thread` is a declarator
#define FOR_EACH_THREAD(thread, list) \
    for (tn_thread *thread = LIST_FIRST(list); thread; thread = LIST_NEXT(thread, activity_link))
// NOLINTEND(bugprone-macro-parentheses)

typedef struct thread_world {
    heap_spaces *spaces;
    bool scan_stacks;
    atomic_bool stopping;
    _Atomic unsigned suspension_count; /* of critical sections: see thread/fork.h */
    event_count resumed;               /* parked threads wait on this, */
    event_count admitted;              /* and those beyond their limit on this */
    _Atomic unsigned parked_count;

    _Alignas(CACHE_LINE) pthread_mutex_t lock;
    pthread_mutex_t list_lock; /* the lists of threads change only under all three locks */
    pthread_mutex_t poll_lock;
    bool polls_requested; /* under `poll_lock` */
    tn_thread *threads;
    size_t thread_count;
    /* Each thread is on one of these too. A safepoint does not touch the idle ones, which are
     * blocked and have no buffers. */
    thread_list active, idle_with_roots, idle_without_roots;
    LIST_HEAD(, tn_fiber) recent_fibers; /* [recent-fibers] */
    global_pool references, values;
    safepoint_record safepoint; /* of the pause in progress */
} thread_world;

/* ---- world.c ---- */

void world_init(thread_world *world, heap_spaces *spaces, bool scan_stacks);

/* The thread joins as running. It leaves with its buffers already retired. */
void world_join(thread_world *world, tn_thread *thread);
void world_leave(tn_thread *thread);

/* Removes a thread from the lists without locking, as the child of a fork must. */
void world_unlink(tn_thread *thread);

/* Stops every other thread, retires all buffers, and calls `work` with the heap's lock held.
 * Returns false without doing so if another thread's pause came first, once that one has ended. */
bool world_pause(tn_thread *thread, void (*work)(void *), void *argument);

/* Waits for the end of the requested pause, if there is one. */
void world_yield(tn_thread *thread);

/* Sends every thread's next poll and allocation slow path the slow way. Any thread may call it,
 * with or without the heap's lock. The request lasts until the next pause starts. */
void world_request_polls(thread_world *world);

void thread_block(tn_thread *thread);

/* Makes the thread run, after any pause in progress. */
void thread_unblock(tn_thread *thread);

/* ---- blocking.c ---- */

/* Calls `call` while blocked. It must not be a cancellation point: see tn_blocking(). */
void thread_run_blocked(tn_thread *thread, void (*call)(void *), void *argument);

/* Waits, blocked, as parker_wait() does. */
void thread_park(tn_thread *thread, thread_signal flags, uint64_t deadline_ns);

/* Both set the thread's error, from any thread, and return false. */
bool thread_reject_call(tn_thread *thread, const char *call);
bool thread_reject_call_for(tn_thread *thread, const char *call, const char *reason);

/* Relaxed: only the thread itself leaves the running state. */
static inline bool thread_is_usable(const tn_thread *thread)
{
    return atomic_load_explicit(&thread->state, memory_order_relaxed) == THREAD_RUNNING &&
           thread_is_current(thread);
}

/* Returns whether the caller may use `thread` now, and sets its error if not. */
static inline bool thread_may_call(tn_thread *thread, const char *call)
{
    return thread_is_usable(thread) || thread_reject_call(thread, call);
}

/* ---- roots.c ---- */

/* Makes the stack and local roots of `fiber`, or the thread's own for NULL, the current ones. */
void thread_switch_context(tn_thread *thread, tn_fiber *fiber);

/* For a thread whose frames are gone. The fiber that it was running is finished. */
void thread_drop_roots(tn_thread *thread);

void thread_visit_roots(const tn_thread *thread, tn_visitor *visitor);

/* False if a thread has local roots that there was no memory to record: nothing may move or die. */
bool world_has_complete_roots(const thread_world *world);

/* Local and global roots. */
void world_visit_roots(const thread_world *world, tn_visitor *visitor);

/* The ambiguous roots, if the heap scans stacks. Called before anything moves. With `full`,
 * suspended fibers are left to their objects' trace callback. */
void world_for_each_stack_word(const thread_world *world, bool full, words_action *action,
                               void *context);
