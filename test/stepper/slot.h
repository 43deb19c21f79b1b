/* A slot is a local variable or an entry of an operand stack: a tag in the top byte, and below it
 * a reference or 32 bits. A long or a double takes two slots, each with a tag of its own.
 *
 * The tags do two jobs. The heap reads slots as tn_values, so a Java stack is a precise root. And
 * every instruction checks the tags of what it takes, so no verifier is needed. */
#ifndef STEPPER_SLOT_H
#define STEPPER_SLOT_H

#include <tenure/base.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define RARELY(condition) __builtin_expect((condition), 0)

typedef tn_value slot;

typedef enum {
    TAG_REFERENCE, /* zero, so a reference is a slot as it stands */
    TAG_GUARD,     /* lies under an operand stack; holds a reference that no instruction can take */
    TAG_INT,
    TAG_FLOAT,
    TAG_LONG,
    TAG_LONG_HIGH, /* the tag of a high half is that of the low half, plus one */
    TAG_DOUBLE,
    TAG_DOUBLE_HIGH,
    TAG_RETURN_ADDRESS,
    TAG_UNSET,
    TAG_VOID /* the result of a method that has none; never in a slot */
} slot_tag;

enum { TAG_SHIFT = 56 };
#define PAYLOAD_MASK ((UINT64_C(1) << TAG_SHIFT) - 1)

/* A value out of its slot or field. The narrow members are the low half of `bits`. */
typedef union {
    uint64_t bits;
    int32_t i;
    int64_t j;
    float f;
    double d;
    void *ref;
} value;

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "see `value`");

ALWAYS_INLINE slot make_slot(slot_tag tag, uint64_t payload)
{
    return (slot)tag << TAG_SHIFT | payload;
}

ALWAYS_INLINE slot_tag tag_of(slot s)
{
    return (slot_tag)(s >> TAG_SHIFT);
}

ALWAYS_INLINE void *reference_in(slot s)
{
    return (void *)(s & PAYLOAD_MASK);
}

/* How many slots a value takes. */
ALWAYS_INLINE unsigned width_of(slot_tag tag)
{
    return tag == TAG_LONG || tag == TAG_DOUBLE ? 2 : 1;
}

/* The tags must have been checked. */
ALWAYS_INLINE value read_slots(const slot *slots, slot_tag tag)
{
    if (width_of(tag) == 2)
        return (value){.bits = (uint32_t)slots[0] | slots[1] << 32};
    return (value){.bits = tag == TAG_REFERENCE ? slots[0] : (uint32_t)slots[0]};
}

ALWAYS_INLINE void write_slots(slot *slots, slot_tag tag, value v)
{
    slots[0] = make_slot(tag, tag == TAG_REFERENCE ? v.bits : (uint32_t)v.bits);
    if (width_of(tag) == 2)
        slots[1] = make_slot(tag + 1, v.bits >> 32);
}

#endif
