/* Marking, for a full collection, a marking cycle, and a young collection that moves nothing. A
 * small object is marked by setting the bit of each of its words, so that counting bits gives
 * sizes; a large one by a flag in its record. */
#pragma once

#include "gc/collector.h"

/* The second and third mark one generation, and count the other as live. */
extern const trace_operations marking_all, marking_young, marking_old;

/* Adds the targets in task `index` of the remembered set's `draining` log to the worker's work. */
void mark_scan_remembered(gc_worker *worker, size_t index);

/* Runs the trace callbacks that background workers have deferred. Returns whether all are done. */
bool mark_scan_deferred(gc_tracer *tracer, work_budget *budget);
