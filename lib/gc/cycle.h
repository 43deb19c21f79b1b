/* The marking cycle, which collects old in short steps while young collections go on.
 *
 *   IDLE -> PREPARING -> MARKING -> RECLAIMING -> IDLE
 *                           `-----> CLEARING ---> IDLE   (abandoned)
 *
 * It uses incremental update. A snapshot at the beginning would need a barrier on overwritten
 * references, which programs may overwrite unseen: with NULL, or before a tn_touch().
 *
 * Invariant [marking]: while MARKING, at a safepoint, if a slot of a marked old object refers to an
 * unmarked old object, then that target is shaded (on a stack, queue or bitmap of the old tracer),
 * or the slot or its object is in the remembered set or queued for scanning. Kept by
 * cycle_record_store() and cycle_scan_remembered(). Checked by the verifier.
 *
 * Young objects and roots are not covered: cycle_finish() runs when young is empty, and visits the
 * roots again. Promoted objects are unmarked, and are traced if they are reached. */
#pragma once

#include "gc/budget.h"
#include "gc/evacuation.h"

typedef enum : uint8_t {
    CYCLE_IDLE,
    CYCLE_PREPARING, /* sweeping the regions that the previous cycle left to allocation */
    CYCLE_MARKING,
    CYCLE_RECLAIMING,
    CYCLE_CLEARING /* clearing the marks of an abandoned cycle */
} cycle_phase;

typedef struct {
    cycle_phase phase;
    bool is_drained;           /* the latest marking step ran out of work */
    bool has_dead_references;  /* weak objects and weak tables may still refer to dead objects */
    unsigned background_count; /* threads that mark between pauses */
    evacuation_state evacuation;

    /* The progress of RECLAIMING and CLEARING */
    size_t stage, cursor;
    large_object *large_cursor;
    size_t old_used_at_finish, live_bytes;
} cycle_state;

/* ---- In a pause. Those that return a bool return whether their phase's work is complete. ---- */

/* `evacuation_budget` bounds the live bytes of the sparse regions that the cycle will empty. */
void cycle_begin(collector *gc, size_t evacuation_budget);

/* Once complete, it has visited the roots and the phase is MARKING. */
bool cycle_prepare(collector *gc, work_budget *budget);

bool cycle_mark(collector *gc, work_budget *budget);

/* Young must be empty. Visits the roots, and marks for at most `max_marking_ns` of the budget; if
 * that completes, starts RECLAIMING. */
bool cycle_finish(collector *gc, work_budget *budget, uint64_t max_marking_ns);

/* For RECLAIMING and CLEARING. */
bool cycle_sweep(collector *gc, work_budget *budget);

/* Ends MARKING with nothing freed. */
void cycle_abandon(collector *gc);

/* Ends any phase at once, and leaves every region swept and every mark clear. */
void cycle_reset(collector *gc);

/* Ends a young collection, once its log is `draining` and the survivors have their generations. */
void cycle_scan_remembered(collector *gc);

/* ---- Under the heap's lock: background threads run only between pauses ---- */

/* Returns for how long they have marked. */
uint64_t cycle_suspend_background(collector *gc);
void cycle_resume_background(collector *gc);

/* Whether the background threads have stopped, and a pause must continue their work. */
bool cycle_needs_pause(const collector *gc);

/* ---- Barriers, on a running mutator. They do nothing unless MARKING. ---- */

/* `slot`, a declared slot of an old object, now refers to the old object `target`. */
void cycle_record_store(collector *gc, slot_id slot, object *target);

/* Keeps `obj`, which may be young or NULL, alive and in place through the cycle. */
void cycle_keep_alive(collector *gc, object *obj);

/* Keeps alive the loaders that `layout` names. */
void cycle_keep_loaders(collector *gc, const tn_layout *layout);

/* `reference`, read from a weak slot; or NULL if it is dead and the cycle has yet to clear it. */
void *cycle_filter_weak(const collector *gc, void *reference);
