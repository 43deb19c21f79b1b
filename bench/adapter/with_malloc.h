/* The adapter for malloc and free, which the build takes from jemalloc. */
#ifndef BENCH_WITH_MALLOC_H
#define BENCH_WITH_MALLOC_H

#include <stdlib.h>
#include <string.h>

#define FREES true

ALWAYS_INLINE void *allocate_bytes(mutator *m, size_t size, bool cleared)
{
    void *object = malloc(size);
    if (!object)
        report_out_of_memory(m);
    if (cleared) {
        __asm__("" : "+r"(object)); /* or the compiler would call calloc, which is slower */
        memset(object, 0, size);
    }
    return object;
}

ALWAYS_INLINE void release(ref reference)
{
    free(reference);
}

ALWAYS_INLINE void register_destructor([[maybe_unused]] ref object,
                                       [[maybe_unused]] const object_shape *s)
{
}

#include "nonmoving.h"

#endif
