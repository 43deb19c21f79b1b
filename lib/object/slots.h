/* The one loop over an object's slots, for copying, marking, compacting, verifying and dumping. */
#pragma once

#include "object/class.h"
#include "os/bitmap.h"

/* The address of a slot, plus its slot_kind. */
typedef uintptr_t slot_id;

typedef uint64_t __attribute__((may_alias)) slot_word;
typedef uint32_t __attribute__((may_alias)) slot_half_word;

constexpr uintptr_t SLOT_KIND_MASK = 3;

static ALWAYS_INLINE slot_id make_slot(const void *address, slot_kind kind)
{
    return (uintptr_t)address + kind;
}

static inline slot_id make_ref_slot(const void *address)
{
    return make_slot(address, SLOT_REF);
}

static inline slot_id make_value_slot(const void *address)
{
    return make_slot(address, SLOT_VALUE);
}

static ALWAYS_INLINE slot_kind get_slot_kind(slot_id slot)
{
    return slot & SLOT_KIND_MASK;
}

/* Only half of the word belongs to a SLOT_REF32. */
static ALWAYS_INLINE slot_word *get_slot_address(slot_id slot)
{
    return (slot_word *)(slot & ~SLOT_KIND_MASK);
}

static ALWAYS_INLINE size_t get_slot_size(slot_kind kind)
{
    return kind == SLOT_REF32 ? sizeof(tn_ref32) : WORD;
}

/* These two decode and encode a tn_ref32, so their callers see only full words. Such a slot lies in
 * the heap, so its own address gives the high bits. */
static ALWAYS_INLINE uint64_t load_slot_word(const void *address, slot_kind kind, int order)
{
    if (kind != SLOT_REF32)
        return __atomic_load_n((const slot_word *)address, order);
    tn_ref32 encoded = {__atomic_load_n((const slot_half_word *)address, order)};
    return (uintptr_t)tn_decode32(address, encoded);
}

static ALWAYS_INLINE void store_slot_word(void *address, slot_kind kind, uint64_t word, int order)
{
    if (kind != SLOT_REF32)
        __atomic_store_n((slot_word *)address, word, order);
    else
        __atomic_store_n((slot_half_word *)address, tn_encode32((void *)word).bits, order);
}

/* For a slot that no other thread accesses. The compiler keeps more in registers across these. */
static ALWAYS_INLINE uint64_t read_slot_word(const void *address, slot_kind kind)
{
    return kind != SLOT_REF32
               ? *(const slot_word *)address
               : (uintptr_t)tn_decode32(address, (tn_ref32){*(const slot_half_word *)address});
}

static ALWAYS_INLINE void write_slot_word(void *address, slot_kind kind, uint64_t word)
{
    if (kind != SLOT_REF32)
        *(slot_word *)address = word;
    else
        *(slot_half_word *)address = tn_encode32((void *)word).bits;
}

/* Relaxed: a slot that is reported twice may reach two workers, which then write the same word. */
static ALWAYS_INLINE uint64_t slot_load(slot_id slot)
{
    return load_slot_word(get_slot_address(slot), get_slot_kind(slot), __ATOMIC_RELAXED);
}

static ALWAYS_INLINE void slot_store(slot_id slot, uint64_t word)
{
    store_slot_word(get_slot_address(slot), get_slot_kind(slot), word, __ATOMIC_RELAXED);
}

/* Stacks and logs of slots hold whole objects too. */
static ALWAYS_INLINE uintptr_t make_object_entry(const object *obj)
{
    return make_slot(obj, SLOT_OBJECT);
}

static ALWAYS_INLINE bool is_object_entry(uintptr_t entry)
{
    return get_slot_kind(entry) == SLOT_OBJECT;
}

static ALWAYS_INLINE object *get_entry_object(uintptr_t entry)
{
    return (object *)(entry - SLOT_OBJECT);
}

/* What a callback reports slots to. Each phase of a collection has its own. */
struct tn_visitor {
    void (*visit)(tn_visitor *visitor, slot_id slot);
    bool (*survives)(tn_visitor *visitor, slot_id slot);
    /* Keeps alive and in place what ambiguous words point at. NULL except in marking. */
    void (*visit_words)(tn_visitor *visitor, const uintptr_t *words, size_t count);
    /* Visits `range` of the buffer at `first`, and returns the part that must stay dirty. NULL
     * unless only young references and changed slots matter. */
    tn_dirty_range (*visit_dirty)(tn_visitor *visitor, slot_id first, tn_dirty_range range);
    bool full;
};

/* Pass an ALWAYS_INLINE function, and the loops below become a bitmap walk with no call. The
 * address and its kind come apart so that the kind is a constant in each copy. */
typedef void slot_action(void *context, void *address, slot_kind kind);

static ALWAYS_INLINE void for_each_slot_in_bitmap(object *obj, uint64_t bits, slot_kind kind,
                                                  slot_action *action, void *context)
{
    for (; bits; bits &= bits - 1) {
        unsigned index = find_lowest_bit(bits) ^ (BITMAP_WORDS - 1); /* The bitmap is reversed. */
        action(context, (char *)obj + index * get_slot_size(kind), kind);
    }
}

/* The slots of the fixed part that the descriptor's bitmaps describe. */
static ALWAYS_INLINE void for_each_field(object *obj, const gc_descriptor *descriptor,
                                         slot_action *action, void *context)
{
    for_each_slot_in_bitmap(obj, descriptor->refs, SLOT_REF, action, context);
    if (descriptor->flags & (CLASS_VALUES | CLASS_REFS32)) {
        for_each_slot_in_bitmap(obj, descriptor->values, SLOT_VALUE, action, context);
        for_each_slot_in_bitmap(obj, descriptor->refs32, SLOT_REF32, action, context);
    }
}

/* Descending for a stack, so that the targets are traced in the order of their slots. Ascending for
 * the slices of a large array, which the processor then prefetches. */
typedef enum : bool { ASCENDING, DESCENDING } slot_order;

static ALWAYS_INLINE void for_each_slot_in_range(uintptr_t from, uintptr_t to, slot_kind kind,
                                                 slot_order order, slot_action *action,
                                                 void *context)
{
    for (; order == ASCENDING && from < to; from += get_slot_size(kind))
        action(context, (void *)from, kind);
    for (; order == DESCENDING && from < to; to -= get_slot_size(kind))
        action(context, (void *)(to - get_slot_size(kind)), kind);
}

static ALWAYS_INLINE void for_each_element_in_order(object *obj, const gc_descriptor *descriptor,
                                                    uintptr_t from, uintptr_t to, slot_order order,
                                                    slot_action *action, void *context)
{
    if (!is_slot_kind(descriptor->element))
        return;
    uintptr_t elements = (uintptr_t)get_array_elements(obj, descriptor);
    from = MAX(from, elements);
    to = MIN(to, elements + (get_array_length(obj, descriptor) << descriptor->element_shift));
    if (descriptor->element == TN_REF)
        for_each_slot_in_range(from, to, SLOT_REF, order, action, context);
    else if (descriptor->element == TN_VALUE)
        for_each_slot_in_range(from, to, SLOT_VALUE, order, action, context);
    else
        for_each_slot_in_range(from, to, SLOT_REF32, order, action, context);
}

/* The elements that hold references and lie in [from, to). */
static ALWAYS_INLINE void for_each_element(object *obj, const gc_descriptor *descriptor,
                                           uintptr_t from, uintptr_t to, slot_action *action,
                                           void *context)
{
    for_each_element_in_order(obj, descriptor, from, to, ASCENDING, action, context);
}

/* The same for a slice of a large object. One that may overlap the fields takes all of them: then
 * the result is true, and the caller scans the traced slots too. */
static ALWAYS_INLINE bool for_each_slot_in_slice(object *obj, const gc_descriptor *descriptor,
                                                 const char *from, const char *to,
                                                 slot_action *action, void *context)
{
    for_each_element(obj, descriptor, (uintptr_t)from, (uintptr_t)to, action, context);
    bool is_first = from < (char *)obj + (size_t)BITMAP_WORDS * WORD;
    if (is_first)
        for_each_field(obj, descriptor, action, context);
    return is_first;
}

constexpr size_t MAX_SMALL_SLOTS = MAX_SMALL / sizeof(tn_ref32);

/* Every slot of a small object but the weak and the traced ones: at most MAX_SMALL_SLOTS. */
static ALWAYS_INLINE void for_each_slot(object *obj, const gc_descriptor *descriptor,
                                        slot_action *action, void *context)
{
    for_each_field(obj, descriptor, action, context);
    if (descriptor->flags & CLASS_ARRAY)
        for_each_element_in_order(obj, descriptor, 0, UINTPTR_MAX, DESCENDING, action, context);
}

static inline void visit_listed_slots(tn_visitor *visitor, const void *base, slot_list list)
{
    for (size_t i = 0; i < list.count; i++)
        visitor->visit(visitor, (uintptr_t)base + list.offsets[i]);
}

/* The slots of a CLASS_TRACED object that no bitmap describes. There may be any number. */
static inline void visit_traced_slots(tn_visitor *visitor, object *obj,
                                      const gc_descriptor *descriptor)
{
    visit_listed_slots(visitor, obj, descriptor->cls->far_slots);
    if (descriptor->cls->layout.trace)
        descriptor->cls->layout.trace(visitor, obj);
}

/* The slots that tracing does not follow, as a bitmap like a descriptor's. */
static inline uint64_t get_weak_slots(const gc_descriptor *descriptor)
{
    return (descriptor->flags & CLASS_ANY_WEAK ? get_slot_bit(offsetof(ephemeron, node.target))
                                               : 0) |
           (descriptor->flags & CLASS_EPHEMERON ? get_slot_bit(offsetof(ephemeron, value)) : 0);
}

/* All of an object's slots, the weak ones included, for cold paths. */
void visit_every_slot(tn_visitor *visitor, object *obj, const gc_descriptor *descriptor);
