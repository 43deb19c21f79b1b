/* A full collection: mark, plan, move, and then count the survivors as old. */
#pragma once

#include "gc/collector.h"

/* However wide the chunks, compaction can make this fraction of the free bytes whole regions. */
constexpr size_t MIN_FREE_REGION_DIVISOR = 64;

typedef struct {
    size_t capacity;      /* compaction must repay its cost in the free bytes that this leaves, */
    bool minimizes_waste; /* unless the caller wants memory returned, */
    bool last_resort;     /* or needs every byte */
    bool reuses_chunks;   /* wide free chunks will be filled, so they are no reason to compact */
    bool needs_free_regions; /* for large objects or handles: see MIN_FREE_REGION_DIVISOR */
    size_t old_limit;        /* what old cannot hold stays in Eden */
} full_parameters;

void collect_full(collector *gc, full_parameters parameters, tn_event *event);
