/* The heap objects that represent fibers. See thread/fiber.h. */
#pragma once

#include "gc/collector.h"

typedef struct {
    const tn_class *cls;
    root_provider provider;
    /* The fibers that have no owner are a list in the heap, so that the old ones cost a young
     * collection nothing. Guarded by the heap's lock. */
    void *first_rooted;
} heap_fibers;

bool fibers_init(tn_heap *heap);
