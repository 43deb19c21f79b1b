/* Reference fields that hold a whole pointer. The struct makes the compiler reject a workload that
 * accesses one without the adapter. */
#ifndef BENCH_WIDE_FIELDS_H
#define BENCH_WIDE_FIELDS_H

typedef struct {
    ref bits;
} ref_field;

ALWAYS_INLINE ref_field encode_ref(ref reference)
{
    return (ref_field){reference};
}

ALWAYS_INLINE ref decode_ref(ref_field field)
{
    return field.bits;
}

#endif
