/* What the heap reports about itself: its sizes now, and an event for each collection. */
#ifndef TENURE_EVENT_H
#define TENURE_EVENT_H

#include <tenure/base.h>

TN_BEGIN_DECLS

typedef struct {
    size_t used, capacity; /* bytes, now */
} tn_space_stats;

typedef struct {
    tn_space_stats eden, survivor[2], old, metaspace, direct;
    uint64_t young_collections, full_collections, pause_total_ns, pause_max_ns;
    uint64_t allocated_bytes, promoted_bytes;
    uint64_t young_pause_ns, full_pause_ns, cycle_pause_ns; /* the parts of pause_total_ns */
    uint64_t cycles, cycle_pauses; /* marking cycles that finished; pauses of all cycles */
    size_t max_heap;               /* -Xmx, as given or derived */
    size_t handle_bytes;           /* the handle pool, which counts against max_heap */
    size_t external_bytes;         /* the sum of tn_external_bytes() */
    uint64_t loaded_classes, unloaded_classes;
    unsigned occupied_survivor;  /* the index of the survivor space that holds objects */
    unsigned tenuring_threshold; /* the age at which the next young collection promotes */
} tn_stats;

typedef enum {
    TN_COLLECT_YOUNG,
    TN_COLLECT_FULL,
    TN_COLLECT_CYCLE /* a marking cycle, which collects old in many short pauses */
} tn_collection;

/* What one pause of a marking cycle did. */
typedef enum {
    TN_CYCLE_NONE,   /* the event is not a cycle's */
    TN_CYCLE_START,  /* visited the roots, and began to mark */
    TN_CYCLE_MARK,   /* marked */
    TN_CYCLE_FINISH, /* completed the marking: what is unmarked is dead */
    TN_CYCLE_SWEEP,  /* freed dead objects or cleared marks, before or after the marking */
    TN_CYCLE_ABANDON /* gave up a speculative cycle. A full collection also ends a cycle. */
} tn_cycle_step;

typedef enum {
    TN_CAUSE_ALLOCATION,
    TN_CAUSE_EXPLICIT,    /* tn_collect() */
    TN_CAUSE_LAST_RESORT, /* before out-of-memory: clears soft references, compacts everything */
    TN_CAUSE_METADATA,
    TN_CAUSE_METADATA_LAST_RESORT,
    TN_CAUSE_EXTERNAL, /* external bytes or direct memory */
    TN_CAUSE_HEAP_DUMP,
    TN_CAUSE_INSPECTION,
    TN_CAUSE_STRESS,
    TN_CAUSE_CLEANUP, /* objects with destructors, finalizers or queued references accumulated */
    TN_CAUSE_PERIODIC /* a search for dead old objects, while old does not grow */
} tn_cause;

enum { TN_MAX_AGE = 15 };

typedef enum { TN_PHASE_MARK, TN_PHASE_PLAN, TN_PHASE_ROOTS, TN_PHASE_MOVE, TN_PHASES } tn_phase;

typedef struct {
    uint64_t number; /* from 0, over all kinds */
    tn_collection kind;
    tn_cause cause;
    uint64_t start_ns; /* since the heap was created */
    uint64_t pause_ns;
    unsigned workers; /* the threads that took part */
    tn_stats before, after;

    /* Young collections */
    bool tenured_in_place; /* everything young became old, untraced */
    bool promotion_failed;
    size_t desired_survivor_bytes;
    size_t bytes_by_age[TN_MAX_AGE + 1]; /* of what stayed young */

    /* Full collections */
    uint64_t phase_ns[TN_PHASES];

    /* Marking cycles. `after.old.used` falls at the last step, where `after.cycles` rises. */
    tn_cycle_step cycle_step;
} tn_event;

/* Any thread may call this, attached or not, but no trace or moved callback may. The TLABs of
 * other threads count as used. */
TN_API void tn_heap_stats(tn_heap *heap, tn_stats *stats);

TN_END_DECLS

#endif
