/* Reference fields of 32 bits. */
#ifndef BENCH_COMPRESSED_FIELDS_H
#define BENCH_COMPRESSED_FIELDS_H

typedef tn_ref32 ref_field;

/* Any address that an object of the heap has had serves tn_decode32() as the owner. */
extern const void *heap_anchor;

ALWAYS_INLINE ref_field encode_ref(ref reference)
{
    return tn_encode32(reference);
}

ALWAYS_INLINE ref decode_ref(ref_field field)
{
    return tn_decode32(heap_anchor, field);
}

#endif
