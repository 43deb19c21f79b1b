/* For pacing.c, whose cycles need young collections too. */
#pragma once

#include "plan/plan.h"

/* Inside a pause. Runs a young collection of `type` that leaves nothing young. */
void plan_empty_young(gc_plan *plan, collection_type type, tn_cause cause);

/* Precedes any collection work in a pause. Returns false if a root is missing, so none may run. */
[[nodiscard]] bool plan_prepare_roots(gc_plan *plan);
