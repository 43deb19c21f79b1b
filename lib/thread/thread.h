/* A mutator thread's own state. Others touch it only while it is stopped or blocked. */
#pragma once

#include <sys/queue.h>
#include <sys/types.h>

#include "space/handles.h"
#include "space/remembered.h"
#include "thread/fiber.h"
#include "thread/tlab.h"

typedef enum : uint32_t {
    THREAD_RUNNING,
    THREAD_BLOCKED,
    THREAD_IDLE,      /* blocked, and off the list of threads that a safepoint visits */
    THREAD_PARKED,    /* runnable, and waiting for the end of the pause */
    THREAD_COLLECTING /* it has stopped the others, so any call that it makes is from a callback */
} thread_state;

constexpr size_t RECENT_SLOTS = 64;
constexpr size_t DESTRUCTIBLE_BATCH = 256;

typedef enum : uint32_t { SIGNAL_WOKEN = 1 << 0, SIGNAL_INTERRUPT = 1 << 1 } thread_signal;

struct tn_thread {
    tn_thread_abi abi;
    tn_heap *heap;
    struct thread_world *world;
    _Atomic thread_state state;
    unsigned critical_depth;   /* see thread/fork.h */
    const void *_Atomic owner; /* the identity of its OS thread; NULL while it is unbound */
    LIST_ENTRY(tn_thread) activity_link;
    tn_fiber *fiber; /* the one that it is running, or NULL */
    c_stack *stack;  /* that fiber's, or its own */
    execution_context own_context;
    tlab tlab;
    handle_cursor handles;
    pool_user pool_user;
    remembered_writer remembered;

    uint64_t allocated;    /* bytes, excluding those in the current TLAB */
    uint64_t next_sample;  /* the allocation that crosses this byte count is sampled */
    bool poll_requested;   /* by itself, so other threads' pauses leave `abi.poll` set */
    const tn_layout *held; /* a call in progress roots its loader, superclass and interfaces */
    uint64_t random;

    /* New objects with destructors. The heap's list has `destructible_capacity` reserved. */
    size_t destructible_count, destructible_capacity;
    void *destructibles[DESTRUCTIBLE_BATCH];

    slot_id recent[RECENT_SLOTS]; /* slots known to be remembered, by their low bits */

    parker parker;
    pid_t kernel_id;
    tn_thread *previous, *next; /* in the heap */
    tn_error error;
    atomic_bool rejecting; /* thread_reject_call() is writing `error`, on any thread */
};

typedef struct {
    tn_thread *thread;
    void (*call)(void *);
    void *argument;
} thread_operation;

/* As unique as pthread_self(), without a call. */
static inline const void *get_thread_identity(void)
{
    return __builtin_thread_pointer();
}

/* Relaxed: only the calling thread stores its own identity. */
static inline bool thread_is_current(const tn_thread *thread)
{
    return atomic_load_explicit(&thread->owner, memory_order_relaxed) == get_thread_identity();
}

static inline bool thread_is_blocked(const tn_thread *thread)
{
    thread_state state = atomic_load(&thread->state);
    return state == THREAD_BLOCKED || state == THREAD_IDLE;
}

static inline execution_context *thread_get_context(tn_thread *thread)
{
    return thread->fiber ? &thread->fiber->context : &thread->own_context;
}

static inline bool thread_has_complete_roots(const tn_thread *thread)
{
    return thread->abi.root_count <= thread->abi.root_capacity;
}

/* On the thread itself. */
static inline void thread_request_poll(tn_thread *thread)
{
    thread->poll_requested = true;
    STORE_RELAXED(&thread->abi.poll, 1);
}

/* While it is disabled every owner seems young, so that the barrier's one branch is predictable. */
static inline void thread_set_barrier(tn_thread_abi *abi, const heap_spaces *spaces,
                                      bool is_enabled)
{
    abi->watched_blocks = is_enabled ? abi->block_count : 0;
    abi->biased_map =
        (uintptr_t)(is_enabled ? spaces->map.states : spaces->zero_states) - abi->heap_base / BLOCK;
}

static inline size_t get_tlab_free_bytes(const tn_thread *thread)
{
    return get_range_size((address_range){thread->abi.cursor, thread->tlab.end});
}

static inline uint64_t get_allocated_bytes(const tn_thread *thread)
{
    return thread->allocated +
           get_range_size((address_range){thread->tlab.start, thread->abi.cursor});
}
