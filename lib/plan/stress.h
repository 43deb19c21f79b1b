/* -XX:+StressGC and -XX:PromotionFailureALotInterval: collections and failures at random. */
#pragma once

#include "plan/plan.h"

bool stress_init(gc_plan *plan, tn_error *error);
void stress_destroy(gc_plan *plan);

/* Counts one allocation. Runs the collection that becomes due, or defers it to a poll. */
void stress_count_allocation(gc_plan *plan, tn_thread *thread, bool may_collect);

/* At a poll: runs the collection that was deferred or that StressGCALot adds, if there is one. */
void stress_run_pending(gc_plan *plan, tn_thread *thread);

/* Lowers the budgets of a young collection that is to fail. */
void stress_limit_budgets(const gc_plan *plan, young_parameters *parameters);
