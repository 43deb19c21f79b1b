/* The fast paths of <tenure/ref32.h>. */
#ifndef TENURE_INLINE_REF32_H
#define TENURE_INLINE_REF32_H

#include <tenure/inline.h>
#include <tenure/ref32.h>

TN_BEGIN_DECLS

/* A stack scan finds only full references. This keeps the compiler from moving a conversion across
 * a call, and so from holding only the 32 bits during a collection. */
TN_HELPER uintptr_t tn_materialize_address(uintptr_t address)
{
    if (!__builtin_constant_p(address))
        __asm__ __volatile__("" : "+r"(address));
    return address;
}

TN_INLINE tn_ref32 tn_encode32(const void *reference)
{
    uintptr_t address = tn_materialize_address(TN_CAST(uintptr_t, reference));
    tn_ref32 encoded;
    encoded.bits = address >> TN_REF32_SHIFT & UINT32_MAX;
    return encoded;
}

TN_INLINE void *tn_decode32(const void *owner, tn_ref32 encoded)
{
    if (encoded.bits == 0)
        return NULL;
    uintptr_t base = TN_CAST(uintptr_t, owner) >> TN_REF32_SPAN_BITS << TN_REF32_SPAN_BITS;
    uintptr_t offset = encoded.bits;
    uintptr_t address = tn_materialize_address(base + (offset << TN_REF32_SHIFT));
    if (address == 0) /* Lets the compiler merge the caller's test for NULL with the one above. */
        __builtin_unreachable();
    return TN_CAST(void *, address);
}

TN_INLINE void tn_store32(tn_thread *thread, void *owner, tn_ref32 *slot, void *reference)
{
    void *bytes = tn_owner_bytes(thread, owner);
    __atomic_store_n(&slot->bits, tn_encode32(reference).bits, __ATOMIC_RELEASE); /* [publish] */
    tn_barrier(thread, bytes, TN_CAST(uintptr_t, slot) + TN_REF32_SLOT,
               TN_CAST(uintptr_t, reference), UINT64_MAX);
}

TN_END_DECLS

#endif
