/* The adapter for Tenure, in all its variants. A mutator is a tn_thread. BENCH_COMPRESSED selects
 * the manual's recipe for a fast interpreter; the others use only the calls of release 0.2.0. */
#ifndef BENCH_WITH_TENURE_H
#define BENCH_WITH_TENURE_H

#include <stdlib.h>
#include <tenure.h>

#ifdef BENCH_COMPRESSED
#include "compressed_fields.h"
#else
#include "wide_fields.h"
#endif

extern tn_heap *bench_heap;

#if defined(BENCH_SCANNED)
#define ROOT(m, local) (void)0
#elif defined(BENCH_TAGGED)
#define ROOT(m, local) TN_ROOT_VALUE(get_thread(m), local)
#else
#define ROOT(m, local) TN_ROOT(get_thread(m), local)
#endif

/* A tagged reference is its object's address plus POINTER_TAG. */
enum { POINTER_TAG = 1, TAG_MASK = 7 };

#ifdef BENCH_SCANNED
#define IS_SCANNED true
#else
#define IS_SCANNED false
#endif

#ifdef BENCH_TAGGED
#define IS_TAGGED true
#else
#define IS_TAGGED false
#endif

#define FREES false
#define HANDLE_BYTES (TN_COMPILED_MODE == TN_HANDLE_REFERENCES ? sizeof(void *) : 0)

ALWAYS_INLINE tn_thread *get_thread(mutator *m)
{
    return (tn_thread *)m;
}

ALWAYS_INLINE void *remove_tag(ref reference)
{
    return (char *)reference - (IS_TAGGED ? POINTER_TAG : 0);
}

ALWAYS_INLINE ref check_allocation(mutator *m, void *object)
{
    if (!object)
        report_out_of_memory(m);
    return (char *)object + (IS_TAGGED ? POINTER_TAG : 0);
}

ALWAYS_INLINE ref allocate(mutator *m, const object_shape *s)
{
    return check_allocation(m, tn_new(get_thread(m), *s->class_record));
}

ALWAYS_INLINE ref allocate_keeping(mutator *m, const object_shape *s, ref *first, ref *second)
{
    if (IS_TAGGED)
        return check_allocation(m, tn_new_keeping_values(get_thread(m), *s->class_record,
                                                         (tn_value *)first, (tn_value *)second));
    return IS_SCANNED ? allocate(m, s)
                      : check_allocation(
                            m, tn_new_keeping(get_thread(m), *s->class_record, first, second));
}

ALWAYS_INLINE ref allocate_uninitialized(mutator *m, const object_shape *s)
{
    return allocate(m, s);
}

ALWAYS_INLINE ref allocate_uninitialized_keeping(mutator *m, const object_shape *s, ref *first,
                                                 ref *second)
{
    return allocate_keeping(m, s, first, second);
}

ALWAYS_INLINE ref allocate_array(mutator *m, const object_shape *s, size_t length)
{
    return check_allocation(m, tn_new_array(get_thread(m), *s->class_record, length));
}

ALWAYS_INLINE void *get_fields(ref reference)
{
    if (!reference) /* A field access is never of NULL, so tn_deref() need not look. */
        __builtin_unreachable();
    return tn_deref(remove_tag(reference));
}

ALWAYS_INLINE void store(mutator *m, ref owner, ref_field *slot, ref value)
{
#ifdef BENCH_COMPRESSED
    tn_store32(get_thread(m), owner, (tn_ref32 *)slot, value);
#else
    if (IS_TAGGED)
        tn_store_value(get_thread(m), remove_tag(owner), (tn_value *)slot, (tn_value)value);
    else
        tn_store(get_thread(m), owner, slot, value);
#endif
}

#ifdef BENCH_COMPRESSED

ALWAYS_INLINE void store_value(mutator *m, value_encoding encoding, ref owner, boxed_value *slot,
                               boxed_value value)
{
    tn_store_encoded(get_thread(m), owner, slot, value,
                     &(tn_encoding){get_number_mask(encoding), 0, 0, UINT64_MAX});
}

#define BENCH_HAS_DIRTY_RANGES
typedef tn_dirty_range dirty_range;

ALWAYS_INLINE void touch_range(mutator *m, ref owner, dirty_range *dirty, boxed_value *,
                               size_t index, size_t count)
{
    tn_touch_range(get_thread(m), owner, dirty, index, count);
}

ALWAYS_INLINE void visit_range(slot_visitor *visitor, boxed_value *slots, size_t count,
                               dirty_range *dirty)
{
    tn_visit_value_range(visitor, slots, count, dirty);
}

#else

ALWAYS_INLINE void store_value(mutator *m, [[maybe_unused]] value_encoding encoding, ref owner,
                               boxed_value *slot, boxed_value value)
{
    tn_store_value(get_thread(m), owner, slot, value);
}

#endif

ALWAYS_INLINE void touch_values(mutator *m, ref owner, [[maybe_unused]] boxed_value *slots,
                                [[maybe_unused]] size_t count)
{
    tn_touch(get_thread(m), owner);
}

ALWAYS_INLINE void visit_values(slot_visitor *visitor, boxed_value *slots, size_t count)
{
    tn_visit_values(visitor, slots, count);
}

ALWAYS_INLINE void *allocate_buffer(mutator *m, size_t size, [[maybe_unused]] bool has_values)
{
    tn_external_bytes(get_thread(m), (ptrdiff_t)size);
    return checked(malloc(size));
}

ALWAYS_INLINE void free_buffer(void *buffer, size_t size, [[maybe_unused]] bool has_values)
{
    tn_heap_external_bytes(bench_heap, -(ptrdiff_t)size);
    free(buffer);
}

ALWAYS_INLINE void release(ref reference)
{
    (void)reference;
}

#endif
