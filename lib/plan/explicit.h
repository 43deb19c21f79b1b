/* The work that a program orders, beyond one collection. Each may collect. */
#pragma once

#include "plan/plan.h"

/* Runs a whole marking cycle that starts after the call, in pauses that meet the goal. */
void explicit_run_cycle(gc_plan *plan, tn_thread *thread);

/* Does the work that is due or soon will be, for about `budget_ns`. Returns whether any is left. */
bool explicit_run_step(gc_plan *plan, tn_thread *thread, uint64_t budget_ns);

/* Collects everything, and returns every free page to the kernel. */
void explicit_trim(gc_plan *plan, tn_thread *thread);
