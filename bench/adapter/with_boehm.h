/* The adapter for Boehm's collector. Small objects come inline from the thread's own free lists, as
 * in <gc/gc_inline.h> but without its call for manual dirty bits, which are off. */
#ifndef BENCH_WITH_BOEHM_H
#define BENCH_WITH_BOEHM_H

#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS
#include <gc/gc_inline.h>
#include <stdlib.h>

#define FREES false

struct mutator {
    void *free_lists[2][GC_TINY_FREELISTS]; /* by kind, then by granules */
    bool attached, registered;
    char padding[64]; /* against false sharing with the next thread's lists */
};

ALWAYS_INLINE void *allocate_bytes(mutator *m, size_t size, bool scanned)
{
    int kind = scanned ? GC_I_NORMAL : GC_I_PTRFREE;
    size_t granules = (size + GC_GRANULE_BYTES - 1) / GC_GRANULE_BYTES;
    if (granules >= GC_TINY_FREELISTS) {
        void *large = GC_malloc_kind(size, kind);
        if (!large)
            report_out_of_memory(m);
        return large;
    }
    void **list = &m->free_lists[kind][granules];
    if (__builtin_expect(!*list, 0)) {
        GC_generic_malloc_many(granules * GC_GRANULE_BYTES, kind, list);
        if (!*list)
            report_out_of_memory(m);
    }
    void **object = *list;
    *list = *object;
    __builtin_prefetch(*list, 1);
    /* A signal may stop this thread anywhere: the link must be cleared only after the object is
     * unlinked. */
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (scanned)
        *object = NULL;
    return object;
}

ALWAYS_INLINE void release(ref reference)
{
    (void)reference;
}

ALWAYS_INLINE void store_value([[maybe_unused]] mutator *m,
                               [[maybe_unused]] value_encoding encoding,
                               [[maybe_unused]] ref object, boxed_value *slot, boxed_value value)
{
    *slot = value;
}

/* This collector has no trace callbacks, so a buffer of values is a collected object. */
ALWAYS_INLINE void *allocate_buffer(mutator *m, size_t size, bool has_values)
{
    return has_values ? allocate_bytes(m, size, true) : checked(malloc(size));
}

ALWAYS_INLINE void free_buffer(void *buffer, [[maybe_unused]] size_t size, bool has_values)
{
    if (!has_values)
        free(buffer);
}

ALWAYS_INLINE void register_destructor(ref object, const object_shape *s)
{
    if (s->destroy && !s->trace) /* A traced object owns only collected buffers. */
        GC_register_finalizer_no_order(object, s->destroy, nullptr, nullptr, nullptr);
}

ALWAYS_INLINE void visit_values([[maybe_unused]] slot_visitor *visitor,
                                [[maybe_unused]] boxed_value *slots, [[maybe_unused]] size_t count)
{
}

ALWAYS_INLINE void touch_values([[maybe_unused]] mutator *m, [[maybe_unused]] ref object,
                                [[maybe_unused]] boxed_value *slots, [[maybe_unused]] size_t count)
{
}

#include "nonmoving.h"

#endif
