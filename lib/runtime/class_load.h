/* The calls of tn_class_load() that are in progress. Guarded by the heap's lock. */
#pragma once

#include "gc/collector.h"

typedef struct {
    root_provider provider;
    struct load_request *requests;
} class_loading;

void class_loading_init(tn_heap *heap);

/* Ends the calls that a thread will never return from, so that others may try those names. */
void class_loading_abandon(tn_thread *thread);
