/* What the life cycles of heaps and threads need from monitors. */
#pragma once

#include "gc/collector.h"
#include "runtime/parking.h"

typedef struct {
    root_provider provider;
    parking_lot lot;
    LIST_HEAD(, attachment) users; /* threads that have lock records; under the heap's lock */
} heap_monitors;

void monitors_init(tn_heap *heap);

/* For a running thread that is about to detach. */
void monitors_release_all(tn_thread *thread);

/* Requires the heap's lock. */
void monitors_remove_thread(tn_thread *thread);

/* In the child, before the other threads are dropped: releases their monitors. */
void monitors_after_fork(tn_heap *heap);
