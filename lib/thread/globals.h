/* Global roots: slots in chunks that never move. Guarded by the heap's lock. */
#pragma once

#include <sys/queue.h>

#include "object/slots.h"
#include "os/table.h"

typedef struct {
    TAILQ_HEAD(, global_chunk) chunks; /* those with a free slot come first */
    address_table index;               /* from the granule in which a chunk starts to the chunk */
} global_pool;

void globals_init(global_pool *pool);
void globals_free(global_pool *pool);

uint64_t *globals_allocate(global_pool *pool, uint64_t word); /* NULL if there is no memory */

/* Returns false if `slot` is not in use in this pool. */
bool globals_release(global_pool *pool, const uint64_t *slot);

/* Visits only the slots in use. */
void globals_visit(const global_pool *pool, tn_visitor *visitor, bool tagged);
