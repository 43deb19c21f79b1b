#include "runtime/parking.h"

#include "runtime/attachment.h"
#include "runtime/heap.h"

void parking_init(parking_lot *lot)
{
    for (parking_bucket *bucket = lot->buckets; bucket < lot->buckets + PARKING_BUCKET_COUNT;
         bucket++) {
        lock_init(&bucket->lock);
        TAILQ_INIT(&bucket->entry_list);
        TAILQ_INIT(&bucket->wait_set);
    }
}

static parking_bucket *lock_bucket(tn_thread *thread, void *reference)
{
    uint32_t hash = tn_identity_hash(thread, reference);
    parking_bucket *bucket = &thread->heap->monitors.lot.buckets[hash % PARKING_BUCKET_COUNT];
    pthread_mutex_lock(&bucket->lock);
    return bucket;
}

static void enqueue_thread(struct thread_queue *queue, attachment *waiter)
{
    TAILQ_INSERT_TAIL(queue, waiter, monitors.link);
    waiter->monitors.queue = queue;
}

static void dequeue_thread(attachment *waiter)
{
    TAILQ_REMOVE(waiter->monitors.queue, waiter, monitors.link);
    waiter->monitors.queue = nullptr;
}

/* The first in a queue, from `waiter` on, that waits for this monitor. */
static attachment *find_waiter(attachment *waiter, const void *reference)
{
    while (waiter && waiter->monitors.awaited_record->reference != reference)
        waiter = TAILQ_NEXT(waiter, monitors.link);
    return waiter;
}

bool parking_await_release(tn_thread *thread, const lock_record *record)
{
    object *obj = tn_bytes_of(thread, record->reference);
    parking_bucket *bucket = lock_bucket(thread, record->reference);
    header word = get_header(obj);
    while (word & HEADER_LOCKED && !replace_header(obj, &word, word | HEADER_PARKED))
        continue;
    bool locked = word & HEADER_LOCKED;
    if (locked) {
        get_attachment(thread)->monitors.awaited_record = record;
        enqueue_thread(&bucket->entry_list, get_attachment(thread));
    }
    pthread_mutex_unlock(&bucket->lock);
    if (locked)
        thread_park(thread, SIGNAL_WOKEN, TN_FOREVER);
    return locked && parker_consume(&thread->parker, SIGNAL_WOKEN);
}

void parking_wake_successor(tn_thread *thread, void *reference)
{
    parking_bucket *bucket = lock_bucket(thread, reference);
    attachment *successor = find_waiter(TAILQ_FIRST(&bucket->entry_list), reference);
    clear_header_flag(tn_bytes_of(thread, reference), HEADER_PARKED);
    if (successor) {
        dequeue_thread(successor);
        parker_post(&successor->mutator.thread.parker, SIGNAL_WOKEN);
    }
    pthread_mutex_unlock(&bucket->lock);
}

void parking_join_wait_set(tn_thread *thread, const lock_record *record)
{
    parking_bucket *bucket = lock_bucket(thread, record->reference);
    get_attachment(thread)->monitors.awaited_record = record;
    enqueue_thread(&bucket->wait_set, get_attachment(thread));
    pthread_mutex_unlock(&bucket->lock);
}

bool parking_await_notification(tn_thread *thread, uint64_t deadline_ns)
{
    thread_park(thread, SIGNAL_WOKEN | SIGNAL_INTERRUPT, deadline_ns);
    if (parker_consume(&thread->parker, SIGNAL_WOKEN))
        return true;
    /* A notification may have come since, and must not be lost. */
    parking_bucket *bucket =
        lock_bucket(thread, get_attachment(thread)->monitors.awaited_record->reference);
    bool notified = get_attachment(thread)->monitors.queue != &bucket->wait_set;
    if (!parker_consume(&thread->parker, SIGNAL_WOKEN))
        dequeue_thread(get_attachment(thread));
    pthread_mutex_unlock(&bucket->lock);
    return notified;
}

void parking_notify(tn_thread *thread, void *reference, size_t max_count)
{
    object *obj = tn_bytes_of(thread, reference);
    if (get_hash(get_header(obj)) == 0) /* No thread has ever waited on it. */
        return;
    parking_bucket *bucket = lock_bucket(thread, reference);
    attachment *next = TAILQ_FIRST(&bucket->wait_set);
    for (attachment *waiter; max_count > 0 && (waiter = find_waiter(next, reference));
         max_count--) {
        next = TAILQ_NEXT(waiter, monitors.link);
        dequeue_thread(waiter);
        enqueue_thread(&bucket->entry_list, waiter);
        set_header_flag(obj, HEADER_PARKED); /* [successor] */
    }
    pthread_mutex_unlock(&bucket->lock);
}
