/* The heap as an HPROF 1.0.2 file, which Java's heap analysers read. */
#pragma once

#include "runtime/heap.h"

/* Inside a pause. Returns 0 or an errno value. */
[[nodiscard]] int hprof_write(tn_heap *heap, int descriptor);
