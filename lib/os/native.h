/* Native memory: from the allocator given to tn_set_allocator(); by default from the private
 * jemalloc where it is linked, and otherwise from the host's malloc.
 * Blocks are aligned to 16. NULL means no memory, and a size of 0 is allowed. */
#pragma once

#include <stddef.h>

void *native_alloc(size_t size);
void *native_alloc_zeroed(size_t size);
void *native_realloc(void *block, size_t size); /* `block` may be NULL; untouched on failure */
void native_free(void *block);                  /* NULL is ignored */
