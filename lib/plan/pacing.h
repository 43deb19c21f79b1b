/* Spreads incremental work over time: the steps of a marking cycle, and returning free pages. */
#pragma once

#include "plan/plan.h"

/* ---- Inside a pause ---- */

/* After a young collection. The next TLAB refill finds its first step due. */
void pacing_start_cycle(gc_plan *plan, tn_cause cause);

/* Runs steps of the cycle in progress until `budget` is used up. The step that ends the marking may
 * go on until `finish_deadline_ns`, since another attempt must visit the roots again. */
void pacing_run_steps(gc_plan *plan, work_budget *budget, uint64_t finish_deadline_ns);

/* The same within the pause goal. */
void pacing_run_slice(gc_plan *plan);

/* Ends the marking, if it is in progress, with nothing freed. */
void pacing_abandon_cycle(gc_plan *plan);

/* Around every pause and fork. */
void pacing_suspend_background(gc_plan *plan);
void pacing_resume_background(gc_plan *plan);

/* ---- Under the heap's lock ---- */

/* Returns free pages to the kernel, down to `plan->trim.target`. */
void pacing_trim(gc_plan *plan, work_budget *budget);

/* `thread` has been given memory. Requests a step, or trims, if either is due. */
void pacing_count_allocation(gc_plan *plan, tn_thread *thread);
