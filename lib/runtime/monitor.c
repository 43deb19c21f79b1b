/* Monitors. The lock is one bit of the header. Only the owner knows the recursion depth, from its
 * lock records, which are roots. Threads that must wait do so in parking.c.
 *
 * Invariant [listed]: a record is listed before its lock is acquired, and until after it is
 * released. So the child of a fork finds every lock of the threads that it loses, wherever they
 * were.
 *
 * Order [monitor]: setting the bit acquires what clearing it released. Every other change to a
 * header is a read-modify-write, which carries the release along. */
#include "runtime/monitor.h"

#include <sys/single_threaded.h>

#include "os/clock.h"
#include "os/native.h"
#include "runtime/attachment.h"
#include "runtime/heap.h"
#include "thread/entry.h"

constexpr size_t INITIAL_RECORD_CAPACITY = 8;
constexpr unsigned SPINS_BEFORE_PARKING = 64;

/* ---- The lock ---- */

static ALWAYS_INLINE bool try_lock(object *obj)
{
    if (!__libc_single_threaded) /* [monitor]; the release keeps [listed] */
        return !(__atomic_fetch_or(get_header_address(obj), HEADER_LOCKED, __ATOMIC_ACQ_REL) &
                 HEADER_LOCKED);
    header word = get_header(obj);
    set_header(obj, word | HEADER_LOCKED);
    return !(word & HEADER_LOCKED);
}

/* Returns whether a successor must be woken. */
static ALWAYS_INLINE bool unlock(object *obj)
{
    if (!__libc_single_threaded) /* [monitor]; the acquire keeps [listed] */
        return __atomic_fetch_sub(get_header_address(obj), HEADER_LOCKED, __ATOMIC_ACQ_REL) &
               HEADER_PARKED;
    header word = get_header(obj);
    set_header(obj, word - HEADER_LOCKED);
    return word & HEADER_PARKED;
}

static ALWAYS_INLINE object *get_locked_object(const tn_thread *thread, const lock_record *record)
{
    return thread->abi.mode == TN_HANDLE_REFERENCES ? *(object **)record->reference
                                                    : record->reference;
}

static void release_monitor(tn_thread *thread, const lock_record *record)
{
    if (unlock(get_locked_object(thread, record)))
        parking_wake_successor(thread, record->reference);
}

/* The owner may be the one that is stopping the world, so this stops too. */
static bool spin_for_lock(tn_thread *thread, const lock_record *record)
{
    for (unsigned steps = 0; steps < SPINS_BEFORE_PARKING; back_off(&steps)) {
        object *obj = get_locked_object(thread, record);
        if (!(get_header(obj) & HEADER_LOCKED) && try_lock(obj))
            return true;
        world_yield(thread);
    }
    return false;
}

static void acquire_monitor(tn_thread *thread, const lock_record *record, bool is_successor)
{
    while (!spin_for_lock(thread, record))
        is_successor |= parking_await_release(thread, record);
    if (is_successor)
        set_header_flag(get_locked_object(thread, record), HEADER_PARKED); /* [successor] */
}

/* ---- Lock records ---- */

/* Monitors nest, so it is nearly always the last. */
static lock_record *find_record(const thread_monitors *monitors, const void *reference)
{
    for (lock_record *record = monitors->top; record != monitors->records;)
        if ((--record)->reference == reference)
            return record;
    return nullptr;
}

static lock_record *require_record(tn_thread *thread, void *reference, const char *call)
{
    if (!thread_may_call(thread, call) || !require_object(thread, reference, call))
        return nullptr;
    lock_record *record = find_record(&get_attachment(thread)->monitors, reference);
    if (!record)
        fail(&thread->error, TN_BAD_STATE, "%s: this thread does not hold the monitor", call);
    return record;
}

/* The heap's lock keeps a fork from seeing the records half reallocated. */
static bool grow_records(tn_thread *thread)
{
    thread_monitors *monitors = &get_attachment(thread)->monitors;
    size_t count = monitors->records ? (size_t)(monitors->top - monitors->records) : 0;
    size_t capacity = MAX(2 * count, INITIAL_RECORD_CAPACITY);
    heap_lock(thread->heap);
    lock_record *records = native_realloc(monitors->records, capacity * sizeof *records);
    if (records) {
        if (!monitors->records)
            LIST_INSERT_HEAD(&thread->heap->monitors.users, get_attachment(thread),
                             monitors.user_link);
        monitors->records = records;
        monitors->top = records + count;
        monitors->end = records + capacity;
    }
    heap_unlock(thread->heap);
    return records || fail(&thread->error, TN_OUT_OF_MEMORY, "C heap space: a lock record");
}

static ALWAYS_INLINE lock_record *push_record(thread_monitors *monitors, void *reference)
{
    lock_record *record = monitors->top;
    *record = (lock_record){reference, 1};
    release_fence(); /* [listed] */
    monitors->top = record + 1;
    return record;
}

static void visit_records(root_provider *provider, tn_visitor *visitor)
{
    const tn_heap *heap = CONTAINER_OF(provider, tn_heap, monitors.provider);
    const attachment *user = nullptr;
    LIST_FOREACH (user, &heap->monitors.users, monitors.user_link)
        for (lock_record *record = user->monitors.records; record != user->monitors.top; record++)
            visitor->visit(visitor, make_ref_slot(&record->reference));
}

void monitors_init(tn_heap *heap)
{
    parking_init(&heap->monitors.lot);
    heap->monitors.provider.visit_roots = visit_records;
    collector_add_provider(&heap->gc, &heap->monitors.provider);
}

void monitors_release_all(tn_thread *thread)
{
    for (thread_monitors *monitors = &get_attachment(thread)->monitors;
         monitors->top != monitors->records; monitors->top--)
        release_monitor(thread, monitors->top - 1);
}

void monitors_remove_thread(tn_thread *thread)
{
    if (get_attachment(thread)->monitors.records)
        LIST_REMOVE(get_attachment(thread), monitors.user_link);
}

static void set_lock_bits(const tn_thread *thread, header lock)
{
    const thread_monitors *monitors = &get_attachment(thread)->monitors;
    for (lock_record *record = monitors->records; record != monitors->top; record++) {
        object *obj = get_locked_object(thread, record);
        set_header(obj, (get_header(obj) & ~(header)(HEADER_LOCKED | HEADER_PARKED)) | lock);
    }
}

/* Other threads also list monitors that they only wait for, which a remaining thread may own. */
void monitors_after_fork(tn_heap *heap)
{
    parking_init(&heap->monitors.lot);
    for (const tn_thread *thread = heap->world.threads; thread; thread = thread->next)
        set_lock_bits(thread, 0);
    for (const tn_thread *thread = heap->world.threads; thread; thread = thread->next)
        if (thread_is_current(thread) || !thread->owner)
            set_lock_bits(thread, HEADER_LOCKED);
}

/* ---- Entering and leaving ---- */

INTERNAL_ENTRY bool monitor_enter_slow(tn_thread *thread, void *reference);

RUNTIME_ENTRY(bool, monitor_enter_slow, (tn_thread * thread, void *reference), (thread, reference))
{
    thread_monitors *monitors = &get_attachment(thread)->monitors;
    if (!thread_may_call(thread, "tn_monitor_enter"))
        return false;
    const object *obj = require_object(thread, reference, "tn_monitor_enter");
    if (!obj)
        return false;
    lock_record *record =
        get_header(obj) & HEADER_LOCKED ? find_record(monitors, reference) : nullptr;
    if (record)
        record->depth++;
    else if (monitors->top != monitors->end || grow_records(thread))
        acquire_monitor(thread, push_record(monitors, reference), false);
    else
        return false;
    return true;
}

bool tn_monitor_enter(tn_thread *thread, void *reference)
{
    thread_monitors *monitors = &get_attachment(thread)->monitors;
    object *obj = get_object(&thread->heap->spaces.map, reference);
    if (LIKELY(obj && thread_is_usable(thread) && monitors->top != monitors->end)) {
        lock_record *record = push_record(monitors, reference);
        if (LIKELY(try_lock(obj)))
            return true;
        monitors->top = record;
    }
    return monitor_enter_slow(thread, reference);
}

static NEVER_INLINE bool exit_slow_path(tn_thread *thread, void *reference)
{
    thread_monitors *monitors = &get_attachment(thread)->monitors;
    lock_record *record = require_record(thread, reference, "tn_monitor_exit");
    if (record && --record->depth == 0) {
        release_monitor(thread, record);
        *record = monitors->top[-1];
        release_fence(); /* [listed] */
        monitors->top--;
    }
    return record != nullptr;
}

bool tn_monitor_exit(tn_thread *thread, void *reference)
{
    thread_monitors *monitors = &get_attachment(thread)->monitors;
    if (UNLIKELY(!thread_is_usable(thread) || monitors->top == monitors->records))
        return exit_slow_path(thread, reference);
    lock_record *record = monitors->top - 1;
    if (UNLIKELY(record->reference != reference || record->depth != 1))
        return exit_slow_path(thread, reference);
    bool parked = unlock(get_locked_object(thread, record));
    monitors->top = record;
    if (UNLIKELY(parked))
        parking_wake_successor(thread, reference);
    return true;
}

bool tn_monitor_held(tn_thread *thread, void *reference)
{
    return thread_may_call(thread, "tn_monitor_held") &&
           find_record(&get_attachment(thread)->monitors, reference);
}

/* ---- Waiting ---- */

static bool notify_waiters(tn_thread *thread, void *reference, size_t max_count, const char *call)
{
    if (!require_record(thread, reference, call))
        return false;
    parking_notify(thread, reference, max_count);
    return true;
}

bool tn_monitor_notify(tn_thread *thread, void *reference)
{
    return notify_waiters(thread, reference, 1, "tn_monitor_notify");
}

bool tn_monitor_notify_all(tn_thread *thread, void *reference)
{
    return notify_waiters(thread, reference, SIZE_MAX, "tn_monitor_notify_all");
}

static bool check_not_interrupted(tn_thread *thread)
{
    return !tn_interrupted(thread) ||
           fail(&thread->error, TN_INTERRUPTED, "tn_monitor_wait was interrupted");
}

/* A thread that is both notified and interrupted returns as notified, and keeps the interrupt. */
RUNTIME_ENTRY(bool, tn_monitor_wait, (tn_thread * thread, void *reference, uint64_t timeout_ns),
              (thread, reference, timeout_ns))
{
    const lock_record *record = require_record(thread, reference, "tn_monitor_wait");
    if (!record || !check_not_interrupted(thread))
        return false;
    uint64_t now = get_time_ns();
    parking_join_wait_set(thread, record);
    release_monitor(thread, record);
    bool notified = parking_await_notification(thread, now + MIN(timeout_ns, TN_FOREVER - now));
    acquire_monitor(thread, record, notified);
    return notified || check_not_interrupted(thread);
}

void tn_interrupt(tn_thread *target)
{
    parker_post(&target->parker, SIGNAL_INTERRUPT);
}

bool tn_interrupted(tn_thread *thread)
{
    return parker_consume(&thread->parker, SIGNAL_INTERRUPT);
}
