/* With collect_only_at_polls, a poll keeps free twice the most that has recently been allocated
 * between two polls, so that allocation does not fail with TN_NEEDS_POLL. */
#pragma once

#include "plan/plan.h"

/* `thread` is taking memory from the heap. Makes its next poll take the slow path. */
void poll_reserve_start_burst(tn_thread *thread);

/* At that poll. May collect. */
void poll_reserve_end_burst(gc_plan *plan, tn_thread *thread);
