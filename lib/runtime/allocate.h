/* Allocation for the library's own objects. */
#pragma once

#include "runtime/heap.h"

/* The slow path, for arguments that are already checked. `size_field` is the value of
 * get_size_field(), or 0 if `cls` is not an array class. May collect. */
void *allocate_object(tn_thread *thread, const tn_class *cls, size_t size_field,
                      allocation_space space);
