/* Heap verification. */
#pragma once

#include "runtime/heap.h"

/* Inside a pause. Fails with TN_CORRUPT_HEAP. */
bool heap_verify_now(gc_plan *plan, tn_error *error);
