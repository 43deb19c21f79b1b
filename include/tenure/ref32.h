/* References of 32 bits, for the fields and elements that a layout declares as TN_REF32.
 *
 * They need tn_config.compressed_references. Roots, static fields, traced buffers and the arguments
 * of every other call hold full references. */
#ifndef TENURE_REF32_H
#define TENURE_REF32_H

#include <tenure/base.h>

TN_BEGIN_DECLS

/* All zero is NULL. Two in one heap are the same reference if their bits are equal. */
typedef struct {
    uint32_t bits;
} tn_ref32;

/* `reference` is NULL or a reference. A pointer outside the heap cannot be encoded. */
TN_INLINE tn_ref32 tn_encode32(const void *reference);

/* `owner` is the object that `encoded` was read from, or any other reference into its heap, even
 * a stale one: only its high bits are used. */
TN_INLINE void *tn_decode32(const void *owner, tn_ref32 encoded);

/* As tn_store(), for a TN_REF32 slot. */
TN_INLINE void tn_store32(tn_thread *thread, void *owner, tn_ref32 *slot, void *reference);

/* As tn_load_volatile() and the calls that follow it. `slot` lies in a heap object. */
TN_API void *tn_load_volatile32(const tn_ref32 *slot);
TN_API void tn_store_volatile32(tn_thread *thread, void *owner, tn_ref32 *slot, void *reference);
TN_API bool tn_compare_and_swap32(tn_thread *thread, void *owner, tn_ref32 *slot, void **expected,
                                  void *reference);

TN_END_DECLS

#endif
