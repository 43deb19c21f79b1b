/* The state of the whole process: its heaps, and its fork and exit handlers. */
#pragma once

#include "runtime/attachment.h"
#include "runtime/heap.h"

/* Fork handlers and thread exits reach the heaps that are listed here. */
bool process_add_heap(tn_heap *heap, tn_error *error);
void process_remove_heap(tn_heap *heap);

/* Tells the listeners of the heaps that were never destroyed. Runs by itself at exit(). */
void process_exiting(void);

/* The reservations of the other heaps, in native memory; or NULL. May be called inside a pause. */
address_range *process_other_heaps(const tn_heap *heap, size_t *count);
