/* Locks and waiting. Pauses last microseconds, so everything spins briefly before it sleeps. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

/* For a value that threads race on by design, where it orders nothing else. */
#define LOAD_RELAXED(address) __atomic_load_n((address), __ATOMIC_RELAXED)
#define STORE_RELAXED(address, value) __atomic_store_n((address), (value), __ATOMIC_RELAXED)

/* ThreadSanitizer does not model fences, and gcc warns of each one. */
#ifdef __SANITIZE_THREAD__
#define release_fence() atomic_signal_fence(memory_order_release)
#else
#define release_fence() atomic_thread_fence(memory_order_release)
#endif

static inline void lock_init(pthread_mutex_t *lock)
{
    pthread_mutexattr_t spinning;
    pthread_mutexattr_init(&spinning);
    pthread_mutexattr_settype(&spinning, PTHREAD_MUTEX_ADAPTIVE_NP);
    pthread_mutex_init(lock, &spinning);
    pthread_mutexattr_destroy(&spinning);
}

/* One step of a wait for a thread that is busy and will not signal: it spins at first, then
 * yields, then sleeps. `*steps` starts at 0. */
void back_off(unsigned *steps);

/* Has the effect of a sequentially consistent fence in every thread of the process. */
void fence_all_threads(void);

/* A counter that threads can sleep on. All zero is valid. */
typedef struct {
    _Atomic uint32_t value;
    _Atomic uint32_t sleepers;
} event_count;

/* Waits until the value is not `observed`. Acquires what event_count_advance() released. */
void event_count_wait(event_count *event, uint32_t observed);
void event_count_sleep(event_count *event, uint32_t observed); /* without spinning first */
void event_count_advance(event_count *event);

/* Wakes one sleeper. The others sleep on until the next advance. */
void event_count_advance_one(event_count *event);

/* Flags that any thread may post and one may sleep on. The top bit is reserved. Zero is valid. */
typedef struct {
    _Atomic uint32_t flags;
} parker;

/* The owner may free the parker as soon as it has seen the flag, even before this returns. */
void parker_post(parker *target, uint32_t flag);

/* Returns once one of `flags` is posted, or get_time_ns() reaches the deadline. Clears none. */
void parker_wait(parker *target, uint32_t flags, uint64_t deadline_ns);

/* Clears the flag and returns whether it was posted. Acquires what parker_post() released. */
bool parker_consume(parker *target, uint32_t flag);
