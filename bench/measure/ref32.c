/* The time of each call on TN_REF32 slots. */
#include "fixture.h"

static tn_ref32 *get_element32(void *array, size_t index)
{
    return (tn_ref32 *)((ref_array *)tn_deref(array))->at + index;
}

/* Makes `subject` an old TN_REF32 array of `size` nodes, and `other` an empty one. */
static void make_ref32_arrays(fixture *r)
{
    size_t length = r->size;
    fixture_close(r);
    fixture_open_with(r, length, (tn_config){CALL_FLAGS, .compressed_references = true});
    tn_layout layout = {"refs32", sizeof(ref_array), .element = TN_REF32};
    const tn_class *cls = must(r, tn_class_define(r->thread, &layout));
    r->subject = must(r, tn_new_array(r->thread, cls, length));
    r->other = must(r, tn_new_array(r->thread, cls, length));
    for (size_t i = 0; i < length; i++) {
        void *element = new_node(r);
        tn_store32(r->thread, r->subject, get_element32(r->subject, i), element);
    }
    tn_collect(r->thread, TN_COLLECT_FULL);
}

/* As REPEAT. The statements may also use `slot`, which cycles through `subject`. */
#define REPEAT32(name, ...)                                                                  \
    REPEAT(name, tn_ref32 *slot = get_element32(r->subject, i & (r->size - 1)); __VA_ARGS__; \
           __asm__("" : : "r"(slot)))

REPEAT32(decode, tn_keep_alive(tn_decode32(r->subject, *slot)))
REPEAT32(store_old, tn_store32(t, r->subject, slot, r->other))
REPEAT32(store_new, void *element = new_node(r); /* The array may have moved. */
         slot = get_element32(r->subject, i &(r->size - 1));
         tn_store32(t, r->subject, slot, element))
REPEAT32(load_volatile, tn_keep_alive(tn_load_volatile32(slot)))
REPEAT32(store_volatile, tn_store_volatile32(t, r->subject, slot, r->other))
REPEAT32(swap, void *expected = tn_decode32(r->subject, *slot);
         tn_compare_and_swap32(t, r->subject, slot, &expected, r->other))
REPEAT32(copy_array, tn_array_copy(t, r->other, 0, r->subject, 0, r->size))
REPEAT32(fill_array, tn_array_fill(t, r->other, 0, r->size, slot))
REPEAT32(collect_full, tn_collect(t, TN_COLLECT_FULL))

// clang-format off
#define LENGTHS {16, 1 << 20}
const probe ref32_calls[] = {
    {"`tn_decode32`, array of N", LENGTHS, decode, .prepare = make_ref32_arrays},
    {"`tn_store32`, old into an old array of N", LENGTHS, store_old, .prepare = make_ref32_arrays},
    {"`tn_new` and `tn_store32` into an old array of N", LENGTHS, store_new, .prepare = make_ref32_arrays},
    {"`tn_load_volatile32`, array of N", {16}, load_volatile, .prepare = make_ref32_arrays},
    {"`tn_store_volatile32`, array of N", {16}, store_volatile, .prepare = make_ref32_arrays},
    {"`tn_compare_and_swap32`, array of N", {16}, swap, .prepare = make_ref32_arrays},
    {"`tn_array_copy`, N old `tn_ref32`s", LENGTHS, copy_array, .prepare = make_ref32_arrays},
    {"`tn_array_fill`, N old `tn_ref32`s", LENGTHS, fill_array, .prepare = make_ref32_arrays},
    {"`tn_collect`, full, N objects in a `TN_REF32` array", LENGTHS, collect_full, .prepare = make_ref32_arrays},
    {0},
};
// clang-format on
