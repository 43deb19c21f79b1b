/* Empties a bounded set of sparse regions at the end of a marking cycle.
 *
 * Marking and the barrier record each declared slot that refers into a candidate region; in handle
 * mode, its handle. Any other reference (a root, a pin, a traced or weak slot) cancels the region.
 * So the pause updates only the recorded slots and the copies. */
#pragma once

#include "gc/budget.h"
#include "gc/weak.h"

typedef struct {
    heap_region *candidates;
    size_t remaining_bytes; /* live bytes that further candidates may hold */
    slot_id *slots;
    size_t slot_capacity;
    _Atomic size_t slot_count; /* may exceed the capacity */
} evacuation_state;

/* Without memory for the slots, the cycle evacuates nothing. */
void evacuation_begin(collector *gc, size_t max_live_bytes);

/* Sweeps an unswept region and makes it a candidate, if it is sparse and within the budget. */
bool evacuation_try_add(collector *gc, heap_region *region);

/* These two run on any thread. `slot` refers to `target`, which is in a candidate. */
void evacuation_record(collector *gc, slot_id slot, const object *target);
void evacuation_cancel(collector *gc, const object *obj);

/* Once marking is complete: moves the candidates' marked objects, and then ends. */
void evacuation_run(collector *gc, work_budget *budget);
void evacuation_end(collector *gc);
