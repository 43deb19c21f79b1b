/* A tracer distributes the work of one traversal, for copying and marking alike. The young and the
 * old generation have one each, so that a young collection can run while old is being marked.
 *
 * Each worker drains a private stack, with no atomics. Between batches it publishes part of the
 * stack if another worker is idle. A large object is never on a stack: it is queued, and scanned in
 * slices. When a stack is full, objects overflow into a bitmap, which cannot fill up. */
#pragma once

#include "gc/budget.h"
#include "gc/prefetch.h"
#include "gc/weak.h"
#include "space/region.h"

/* The maximum entry count that one small object, slice or remembered set chunk can push. */
constexpr size_t STACK_RESERVE = MAX_SMALL_SLOTS + 4 * (size_t)BITMAP_WORDS;
/* One block, or none if all zero. It has a size, since a slot may hold any word. */
typedef struct {
    uintptr_t start;
    size_t size;
} optional_block;

static ALWAYS_INLINE optional_block get_block_if(bool condition, const void *address)
{
    return (optional_block){round_down((uintptr_t)address, BLOCK), condition ? BLOCK : 0};
}

static ALWAYS_INLINE bool is_in_block(optional_block block, const void *address)
{
    return (uintptr_t)address - block.start < block.size;
}

constexpr size_t SHARED_QUEUE_ENTRIES = 256;

/* Entries that a worker has published for idle ones to steal. */
typedef struct {
    alignas(CACHE_LINE) pthread_mutex_t lock;
    _Atomic size_t count;
    uintptr_t entries[SHARED_QUEUE_ENTRIES];
} shared_queue;

/* A background worker stops once it has deferred this many objects; one batch may add the rest. */
constexpr size_t MAX_DEFERRED = 4096;
constexpr size_t DEFERRED_CAPACITY = 4 * MAX_DEFERRED;

struct gc_worker {
    /* Its private stack. A zero lies below `bottom`, and STACK_RESERVE entries above `limit`. */
    uintptr_t *top, *bottom, *limit;
    collector *gc;
    gc_tracer *tracer;
    bool shared; /* other workers may be touching objects */
    tn_visitor visitor;
    weak_node *discovered;
    walk_history walk;
    shared_queue *queue;
    size_t idle_visit_count; /* slots that callbacks and roots reported with nothing to trace */

    size_t pin_count; /* pins, and ambiguous words that led to an object */

    /* Marking */
    object **deferred; /* marked in the background, and awaiting their trace callbacks */
    size_t deferred_count;
    size_t resurrected_bytes;

    visited_cache visited; /* exact for marking; for copying, a hint that may be stale */
};

typedef void slice_action(gc_worker *worker, large_object *large, address_range slice);

/* What distinguishes copying from marking. */
typedef struct {
    tn_visitor visitor;
    /* Keeps the object alive and in place. Called before anything moves. */
    void (*pin)(gc_worker *worker, object *obj);
    /* Processes the stack for about `steps`, and returns the steps taken. */
    size_t (*drain)(gc_worker *worker, size_t steps);
    /* Scans part of a large object: the fixed part too, if the slice starts with it. */
    slice_action *scan_slice;
    /* Runs one of the `task_count` initial tasks. */
    void (*run_task)(gc_worker *worker, size_t index);
    block_state scope;      /* marking: the state of the objects that it marks; 0 for all */
    uintptr_t overflow_tag; /* added to an overflowed object when it returns to a stack */
} trace_operations;

struct gc_tracer {
    collector *gc;
    heap_generation generation; /* selects its links in regions, large objects and weak objects */
    gc_worker *workers;         /* the first; get_worker_at() finds the others */
    size_t worker_stride;
    uint64_t *overflow_bits; /* a bit for each word of the regions */
    const trace_operations *operations;
    size_t task_count;
    bool is_parallel;     /* the pool's threads may join this run */
    bool scattered;       /* ... and until then, objects were seldom near the previous one */
    bool overflowed;      /* `overflow_bits` has been written */
    bool has_leftovers;   /* a run was interrupted, so any worker may have work */
    bool was_interrupted; /* by its budget */
    bool is_background;   /* mutators are running */
    unsigned background_count;
    uint64_t background_ns;
    work_budget *budget;
    weak_discovery discovery;
    uint64_t roots_end_ns; /* when trace_begin() returned; a stack scan includes some tracing */

    alignas(CACHE_LINE) _Atomic unsigned active; /* workers that have work; or EXCLUSIVE */
    _Atomic unsigned idle;
    atomic_bool done; /* the run has terminated, or is being interrupted */
    _Atomic size_t next_task;
    large_object *_Atomic queued;
    heap_region *_Atomic overflowed_regions;
};

/* Starts a traversal: pins what must stay, and then visits the roots. */
void trace_begin(gc_tracer *tracer, const trace_operations *operations, size_t task_count);

/* Visits the roots again. */
void trace_roots(gc_tracer *tracer);

/* Returns true when no work is left, or false when `budget` is used up; a later run continues.
 * Worker 0 is the caller, and others join if there is enough. */
bool trace_run(gc_tracer *tracer, work_budget *budget);

/* Continues on workers 1 to `thread_count` while mutators run, until it is stopped. */
void trace_start_background(gc_tracer *tracer, unsigned thread_count);

/* Returns the time that worker 1 has spent. */
uint64_t trace_stop_background(gc_tracer *tracer);

/* Discards the remaining work. */
void trace_abandon(gc_tracer *tracer);

/* Releases the overflow bitmap's pages. */
void trace_end(gc_tracer *tracer);

/* A worker's tn_visitor.visit_dirty. */
tn_dirty_range trace_visit_dirty(tn_visitor *visitor, slot_id first, tn_dirty_range range);

/* On any thread: adds `obj` to the work. */
void trace_shade(gc_tracer *tracer, object *obj);

/* A visitor's `visit_words`, for a traversal that moves nothing. */
void trace_visit_words(tn_visitor *visitor, const uintptr_t *words, size_t count);

/* `obj` is small. */
void trace_overflow(gc_worker *worker, object *obj);

/* If it is queued already, its scan starts again. */
void trace_queue_large(gc_tracer *tracer, large_object *large);

/* Calls `action` for each live old large object that overlaps the block at `start`. */
void trace_scan_dirty_block(gc_worker *worker, char *start, slice_action *action);

static inline gc_worker *get_worker(tn_visitor *visitor)
{
    return CONTAINER_OF(visitor, gc_worker, visitor);
}

static inline gc_worker *get_worker_at(const gc_tracer *tracer, size_t index)
{
    return (gc_worker *)((char *)tracer->workers + index * tracer->worker_stride);
}
