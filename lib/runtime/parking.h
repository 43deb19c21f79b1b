/* The queues of threads that wait for monitors. They are found by the object's identity hash, which
 * survives moves, and run through the threads themselves, so an idle monitor uses no memory.
 *
 * Invariant [successor]: while threads are queued to enter a monitor, either its header has PARKED
 * and whoever releases it will wake one, or one has been woken and will set PARKED again. So only
 * one successor is awake at a time, however often the monitor changes owner meanwhile. */
#pragma once

#include "thread/thread.h"

constexpr size_t PARKING_BUCKET_COUNT = 64;

typedef struct {
    void *reference;
    size_t depth;
} lock_record;

typedef struct {
    lock_record *records, *top, *end; /* a stack of the monitors that it owns or waits for */
    LIST_ENTRY(attachment) user_link; /* while it has `records` */

    /* While it is queued, these are guarded by the queue's lock. */
    const lock_record *awaited_record;
    struct thread_queue *queue;
    TAILQ_ENTRY(attachment) link;
} thread_monitors;

/* Only a running thread takes the lock, and it does not stop while it holds it. */
typedef struct {
    pthread_mutex_t lock;
    TAILQ_HEAD(thread_queue, attachment) entry_list, wait_set;
} parking_bucket;

typedef struct {
    parking_bucket buckets[PARKING_BUCKET_COUNT];
} parking_lot;

/* Also empties it, in the child of a fork. */
void parking_init(parking_lot *lot);

/* Sleeps until it is this thread's turn to try for the monitor. Returns false at once if that is
 * free already. May collect. */
bool parking_await_release(tn_thread *thread, const lock_record *record);

/* The thread has released a monitor whose header had PARKED. */
void parking_wake_successor(tn_thread *thread, void *reference);

/* The two halves of a wait, between which the thread releases the monitor. The second ends early
 * for an interrupt or the deadline, and returns whether the thread was notified. It may collect. */
void parking_join_wait_set(tn_thread *thread, const lock_record *record);
bool parking_await_notification(tn_thread *thread, uint64_t deadline_ns);

/* Moves waiters to the entry list, so that none wakes before the caller releases the monitor. */
void parking_notify(tn_thread *thread, void *reference, size_t max_count);
