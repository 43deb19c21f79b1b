/* Marks class loaders in a collection of old, and unloads the unmarked ones. */
#pragma once

#include "gc/collector.h"

/* Marks the boot loader and those that calls in progress hold. The others are pending on their
 * objects and mirrors. */
void loaders_begin(gc_tracer *tracer);

void loaders_mark_held(gc_tracer *tracer);
void loaders_mark_layout(gc_tracer *tracer, const tn_layout *layout);

void loader_mark_slow(gc_tracer *tracer, tn_loader *loader);

/* Any thread may call it. `loader` may be NULL. */
static inline void loader_mark(gc_tracer *tracer, tn_loader *loader)
{
    if (loader && !LOAD_RELAXED(&loader->marked))
        loader_mark_slow(tracer, loader);
}

/* Visits the roots of the newly marked loaders, and returns whether there were any. */
bool loaders_trace_marked(gc_tracer *tracer);

bool loaders_has_unmarked(const collector *gc);

/* Whether an unmarked loader has an `unloaded` callback. The second runs each such callback, and
 * removes it. */
bool loaders_has_pending_callback(const collector *gc);
void loaders_notify_unmarked(collector *gc);

/* Nothing may read the header of an instance of their classes again. */
void loaders_unload_unmarked(collector *gc);
