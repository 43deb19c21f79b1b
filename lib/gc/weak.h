/* The weak phase, in the order that <tenure/weak.h> gives. Weak objects are found by tracing, so a
 * young collection spends nothing on old ones. */
#pragma once

#include "gc/budget.h"
#include "gc/reference_list.h"
#include "thread/world.h"

typedef struct collector collector;
typedef struct gc_tracer gc_tracer;
typedef struct gc_worker gc_worker;

/* With this much heap for each bucket, a heap full of ephemerons has short chains. */
constexpr size_t HEAP_BYTES_PER_BUCKET = 256;

/* Nodes whose targets are unmarked, by the target's address. */
typedef struct {
    weak_node **buckets;
    unsigned bits;
    size_t count;
    size_t cursor; /* while it is being emptied: the buckets before this one are */
} pending_table;

/* What one traversal has discovered. */
typedef struct {
    pending_table pending;
    weak_node *undecided, *phantoms;
    tn_loader *_Atomic marked_loaders; /* not yet traced */
    bool resurrecting;
    size_t queued_count; /* of the references that it has processed */
} weak_discovery;

typedef struct {
    uint64_t clock_ms;     /* advanced by collections only; mutators read it */
    uint64_t soft_life_ms; /* a soft reference that has been idle for longer is cleared */
    bool clear_soft;

    /* Mutators use these under the heap's lock. */
    void *cleared; /* the queue of cleared weak objects */
    reference_list destructible, finalizable, ready;
    size_t queued_count; /* about how many queued references have a target */
} weak_state;

/* The old objects that need clean-up, given `queued_count` after the last young collection. */
static inline size_t weak_count_old_cleanups(const weak_state *weak, size_t queued_count)
{
    return weak->destructible.old_count + weak->finalizable.old_count +
           MIN(queued_count, weak->queued_count);
}

/* Tracing has reached a weak object or an ephemeron. */
void weak_discover(gc_worker *worker, object *obj);

/* Tracing has reached an object, cleared its HEADER_PENDING_KEY, and perhaps moved it. */
void weak_release_pending(gc_worker *worker, const object *from, const object *to);

/* Marks the loader once the object or mirror in `roots` is marked. */
void weak_discover_loader(gc_worker *worker, class_roots *roots);

/* Traces, also through ephemerons and loaders. Returns true once nothing more is reached. */
bool weak_trace_to_fixed_point(gc_tracer *tracer, work_budget *budget);

/* The end of a marking cycle. The first does what cannot wait for the other two, which return
 * whether they are complete. `*cursor` starts at 0. */
void weak_finish_cycle(gc_tracer *tracer);
bool weak_clear_dead(gc_tracer *tracer, work_budget *budget);
bool weak_destroy_dead(collector *gc, size_t *cursor, work_budget *budget);

/* Forgets what the tracer has discovered, and clears nothing. */
void weak_abandon(gc_tracer *tracer);

/* Sweeps the providers' tables and the runtime's, after a traversal whose addresses are final. */
void weak_sweep_tables(gc_tracer *tracer);

/* Traces until nothing more is reached, clears what must be cleared, and runs destructors. */
void weak_finish_tracing(gc_tracer *tracer);

/* Moves the thread's new destructible objects to the reference list. Under the heap's lock. */
void weak_adopt_destructibles(collector *gc, tn_thread *thread);

/* Runs the destructors of all objects, live or dead. */
void weak_destroy_all(collector *gc);

void weak_sweep_providers(collector *gc, tn_visitor *visitor);

/* What tn_visit() means in sweep_weak, when it is too late to keep anything alive. */
void weak_visit_in_sweep(tn_visitor *visitor, slot_id slot);
