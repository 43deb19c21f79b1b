/* What follows an out-of-memory error, if flags request more than the error. */
#pragma once

#include "runtime/heap.h"

/* Follows fail() with TN_OUT_OF_MEMORY: tells the listeners, and obeys ExitOnOutOfMemoryError. */
void heap_report_out_of_memory(tn_thread *thread);

/* Only the second of those, for direct memory, whose lack calls for no heap dump. */
void heap_exit_if_asked(const tn_thread *thread);
