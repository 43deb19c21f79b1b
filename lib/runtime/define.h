/* Allocation in the method area. */
#pragma once

#include "runtime/heap.h"

/* Defines a class of the library's own, while the heap is being created. Adds `flags` to it. */
const tn_class *define_builtin(tn_heap *heap, const tn_layout *layout, class_flags flags);

/* Something that takes from the method area, under the heap's lock. It fails if that would pass
 * `limit`, and may then be run again. */
typedef bool metaspace_step(tn_heap *heap, void *context, size_t limit);

/* Runs `step`, collecting if it needs room. The loaders that `held` names are kept meanwhile. Sets
 * the thread's error on failure. */
bool metaspace_run(tn_thread *thread, const tn_layout *held, metaspace_step *step, void *context);
