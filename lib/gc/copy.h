/* The tracing of a young collection: depth-first copying out of Eden and one survivor space. */
#pragma once

#include "gc/collector.h"

extern const trace_operations copying;

/* Schedules the old objects in the `draining` log's dirty regions for scanning. Must come before
 * any copying, which would put new objects into the free chunks that it walks over. */
void copy_prepare_remembered(collector *gc);
