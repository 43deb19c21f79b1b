/* Sequentially consistent access to TN_REF32 slots. */
#include "object/slots.h"

static void run_barrier(tn_thread *thread, void *owner, const tn_ref32 *slot, void *reference)
{
    tn_barrier(thread, tn_owner_bytes(thread, owner), make_slot(slot, SLOT_REF32),
               (uintptr_t)reference, UINT64_MAX);
}

void *tn_load_volatile32(const tn_ref32 *slot)
{
    return (void *)load_slot_word(slot, SLOT_REF32, __ATOMIC_SEQ_CST);
}

void tn_store_volatile32(tn_thread *thread, void *owner, tn_ref32 *slot, void *reference)
{
    store_slot_word(slot, SLOT_REF32, (uintptr_t)reference, __ATOMIC_SEQ_CST);
    run_barrier(thread, owner, slot, reference);
}

bool tn_compare_and_swap32(tn_thread *thread, void *owner, tn_ref32 *slot, void **expected,
                           void *reference)
{
    tn_ref32 current = tn_encode32(*expected);
    if (!__atomic_compare_exchange_n(&slot->bits, &current.bits, tn_encode32(reference).bits, false,
                                     __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {
        *expected = tn_decode32(slot, current);
        return false;
    }
    run_barrier(thread, owner, slot, reference);
    return true;
}
