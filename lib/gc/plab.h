/* Promotion-local allocation buffers (PLABs): where a worker copies survivors to, within the
 * budgets of the young collection. */
#pragma once

#include "gc/collector.h"

typedef struct {
    alignas(CACHE_LINE) gc_worker base;
    address_range survivor, old; /* the unused parts of its PLABs */
    size_t old_padding;          /* bytes of `old` that went to alignment */
    unsigned threshold;          /* the collection's, or 0 once the survivor space is full */
    atomic_bool *held_block;     /* one of the collector's `block_locks` */
    bool promotion_failed;
    bool saw_young; /* the visitor has left a slot referring to a young object */
    remembered_writer remembered;
    handle_marks handles;
    size_t bytes_by_age[TN_MAX_AGE + 1];
} copy_worker;

/* `worker` belongs to the young tracer. */
static inline copy_worker *as_copy_worker(gc_worker *worker)
{
    return CONTAINER_OF(worker, copy_worker, base);
}

/* Returns the PLAB that now has `size` free bytes, [aligned] at its start: the old one if the
 * survivor space is full. NULL if promotion has failed. */
address_range *plab_prepare(copy_worker *worker, size_t size, size_t max_padding, bool stays_young);

/* Accounts for an object that is not copied. `word` is the header that it had. */
void plab_count_retained(copy_worker *worker, object *obj, header word);

/* Frees the unused parts of the worker's PLABs, and publishes its other buffers. */
void plab_retire(copy_worker *worker);
