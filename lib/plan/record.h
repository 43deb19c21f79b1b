/* Times each collection or cycle step, and reports it to the policy and the listeners. All of it
 * runs inside a pause. */
#pragma once

#include "plan/plan.h"

typedef struct {
    tn_event event;
    collection_result result;
    uint64_t verify_ns; /* before the collection */
    uint64_t start_ns;  /* of the pause, plus verify_ns */
} collection_record;

/* These three are called in order, around the work and then around the policy's update. */
void record_start(gc_plan *plan, collection_record *record, collection_request request);
void record_stop(gc_plan *plan, collection_record *record);
void record_publish(gc_plan *plan, collection_record *record);

/* Between the last two: a full collection or a whole marking cycle has ended. */
void record_old_collection(gc_plan *plan, collection_result *result);

/* When the pause in progress began, by get_time_ns(). */
static inline uint64_t get_pause_start_ns(const gc_plan *plan)
{
    return plan->gc->world->safepoint.start_ns;
}
