/* 32-bit references. */
#include <string.h>

#include "support/fixture.h"

SUITE(ref32);

typedef struct {
    tn_ref32 left, right;
    void *wide;
    uint32_t id;
    tn_ref32 odd;
} pair;

typedef struct {
    pair base;
    uint32_t padding[59];
    tn_ref32 distant, after_distant; /* beyond the 256 bytes that a bitmap covers */
} long_pair;

typedef struct {
    size_t length;
    tn_ref32 at[];
} ref32_array;

static const tn_field pair_fields[] = {TN_FIELD(pair, left, TN_REF32),
                                       TN_FIELD(pair, right, TN_REF32),
                                       TN_FIELD(pair, wide, TN_REF), TN_FIELD(pair, odd, TN_REF32)};
static const tn_class *pair_class, *long_pair_class, *array_class;

static void open_compressed_heap(tn_config config)
{
    static const tn_field fields[] = {TN_FIELD(long_pair, distant, TN_REF32),
                                      TN_FIELD(long_pair, after_distant, TN_REF32)};
    config.compressed_references = true;
    open_heap_with(config);
    pair_class = define_class((tn_layout){TN_TYPE(pair), FIELDS(pair_fields)});
    long_pair_class =
        define_class((tn_layout){TN_TYPE(long_pair), FIELDS(fields), .super = pair_class});
    array_class = define_array_class("ref32_array", TN_REF32);
}

static pair *as_pair(void *reference)
{
    return tn_deref(reference);
}

static tn_ref32 *get_element(void *array, size_t index)
{
    return &((ref32_array *)tn_deref(array))->at[index];
}

static size_t get_element_id(void *array, size_t index)
{
    void *element = tn_decode32(array, *get_element(array, index));
    return element ? id_of(element) : 0;
}

static void put_new_node(void *const *array, size_t index, size_t id)
{
    void *element = new_node(id);
    tn_store32(self, *array, get_element(*array, index), element);
}

/* Each of the three ways to collect, followed by a verification. */
static void collect_in_rotation(size_t round)
{
    const tn_collection kinds[] = {TN_COLLECT_YOUNG, TN_COLLECT_CYCLE, TN_COLLECT_FULL};
    tn_collect(self, kinds[round % COUNT_OF(kinds)]);
    assert_heap_is_sound();
}

static const tn_config configs[] = {{.flags = MOVING_HEAP},
                                    {.flags = MOVING_FIXED_HEAP},
                                    {.flags = "-Xmx32m -XX:MarkStackSize=64"},
                                    {.flags = "-Xmx32m", .concurrent_marking = true},
                                    {.flags = "-Xmx32m", .scan_stacks = true}};

Test(ref32, fields_of_both_widths_follow_their_targets)
{
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        open_compressed_heap(configs[i]);
        void **owner = keep(tn_new(self, long_pair_class));
        const size_t offsets[] = {offsetof(pair, left), offsetof(pair, right), offsetof(pair, odd),
                                  offsetof(long_pair, distant), offsetof(long_pair, after_distant)};
        size_t ids[COUNT_OF(offsets)] = {};
        as_pair(*owner)->id = 0xFFFFFFFF;
        for (size_t round = 1; round <= 30; round++) {
            size_t index = round % COUNT_OF(offsets);
            void *target = new_node(ids[index] = round);
            tn_store32(self, *owner, (tn_ref32 *)((char *)as_pair(*owner) + offsets[index]),
                       target);
            tn_store(self, *owner, &as_pair(*owner)->wide, target);
            collect_in_rotation(round);
            for (size_t j = 0; j < COUNT_OF(offsets); j++) {
                target = tn_decode32(*owner, *(tn_ref32 *)((char *)as_pair(*owner) + offsets[j]));
                cr_assert_eq(target ? id_of(target) : 0, ids[j], "config %zu, round %zu", i, round);
                cr_assert_eq(target == as_pair(*owner)->wide, j == index);
            }
        }
        cr_assert_eq(as_pair(*owner)->id, 0xFFFFFFFF);
    }
}

/* The lengths give the longest small array, and a large one that ends in half a word. */
Test(ref32, arrays_keep_every_element_and_nothing_else)
{
    const size_t lengths[] = {1, 2044, 9001};
    for (size_t i = 0; i < COUNT_OF(configs) * COUNT_OF(lengths); i++) {
        open_compressed_heap(configs[i / COUNT_OF(lengths)]);
        size_t length = lengths[i % COUNT_OF(lengths)];
        void **array = keep(tn_new_array(self, array_class, length));
        cr_assert_eq(inspect(*array).size, (16 + 4 * length + 7) / 8 * 8);
        for (size_t round = 0; round < 4; round++) {
            for (size_t index = 0; index < length; index += round + 1)
                put_new_node(array, index, index + 1);
            collect_in_rotation(round);
            for (size_t index = 0; index < length; index++)
                cr_assert_eq(get_element_id(*array, index), index + 1);
        }
        size_t used_before = used_bytes();
        cr_assert(tn_array_fill(self, *array, 0, length, &(tn_ref32){}));
        collect_full();
        cr_assert_geq(used_before - used_bytes(), (length - 1) * sizeof(node) / 2);
    }
}

Test(ref32, bulk_operations_remember_young_elements)
{
    const size_t lengths[] = {9, 1001, 70001};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        size_t length = lengths[i];
        open_compressed_heap((tn_config){.flags = "-Xmx32m -Xmn12m -XX:+VerifyBeforeGC"});
        void **copy = keep(tn_new_fixed(self, array_class, length));
        void **filled = keep(tn_new_fixed(self, array_class, length));
        collect_young();
        void **source = keep(tn_new_array(self, array_class, length));
        for (size_t index = 0; index < length; index++)
            put_new_node(source, index, index + 1);
        cr_assert(tn_array_copy(self, *copy, 1, *source, 0, length - 1));
        cr_assert(tn_array_fill(self, *filled, 1, length - 2, get_element(*source, 4)));
        *source = tn_clone(self, *source);
        collect_young();
        for (size_t index = 0; index < length; index++) {
            cr_assert_eq(get_element_id(*copy, index), index);
            cr_assert_eq(get_element_id(*filled, index), index % (length - 1) ? 5 : 0);
            cr_assert_eq(get_element_id(*source, index), index + 1);
        }
        cr_assert_not(tn_array_copy(self, *copy, 0, new_refs(1), 0, 1));
        assert_error(TN_BAD_ARGUMENT, "different kinds of element");
    }
}

Test(ref32, volatile_access_runs_the_barrier)
{
    open_compressed_heap((tn_config){.flags = MOVING_FIXED_HEAP});
    void **owner = keep(tn_new_fixed(self, pair_class, 0));
    pair *fields = as_pair(*owner);
    collect_young();
    tn_store_volatile32(self, *owner, &fields->left, new_node(1));
    void *expected = nullptr;
    cr_assert(tn_compare_and_swap32(self, *owner, &fields->right, &expected, new_node(2)));
    collect_young();
    cr_assert_not(tn_compare_and_swap32(self, *owner, &fields->right, &expected, nullptr));
    cr_assert(id_of(expected) == 2 && id_of(tn_load_volatile32(&fields->left)) == 1);
    cr_assert(tn_compare_and_swap32(self, *owner, &fields->right, &expected, nullptr));
    cr_assert_null(tn_load_volatile32(&fields->right));
}

/* The range of large objects starts at 16 GiB, so their references use bit 31. */
Test(ref32, the_largest_heap_is_addressable)
{
    open_compressed_heap((tn_config){.flags = "-Xmx16g -Xms8m"});
    void **owner = keep(tn_new(self, pair_class));
    void *large = new_bytes(MIB);
    tn_store32(self, *owner, &as_pair(*owner)->right, large);
    cr_assert_geq(as_pair(*owner)->right.bits, 1U << 31);
    collect_full();
    cr_assert_eq(as_bytes(tn_decode32(*owner, as_pair(*owner)->right))->length, MIB);

    tn_error error;
    cr_assert_null(
        tn_heap_create(&(tn_config){.flags = "-Xmx17g", .compressed_references = true}, &error));
    cr_assert(error.status == TN_BAD_FLAG && strstr(error.message, "more than the 16 GiB"));
}

Test(ref32, the_default_heap_size_is_within_the_limit)
{
    open_compressed_heap((tn_config){.flags = "-XX:MaxRAM=512g -Xms8m"});
    cr_assert_leq(heap_stats().max_heap, 16 * GIB);
}

Test(ref32, invalid_layouts_are_rejected)
{
    open_heap("-Xmx8m");
    cr_assert_null(tn_class_define(self, &(tn_layout){TN_TYPE(pair), FIELDS(pair_fields)}));
    assert_error(TN_BAD_ARGUMENT, "'left' is TN_REF32, but tn_config.compressed_references");

    open_compressed_heap((tn_config){.flags = "-Xmx8m"});
    const tn_field unaligned[] = {{"unaligned", 2, TN_REF32}};
    cr_assert_null(tn_class_define(self, &(tn_layout){TN_TYPE(pair), FIELDS(unaligned)}));
    assert_error(TN_BAD_ARGUMENT, "not aligned to 4");
    cr_assert_null(tn_class_define(self, &(tn_layout){.name = "statics",
                                                      .static_size = sizeof(pair),
                                                      .static_fields = pair_fields,
                                                      .static_field_count = 1}));
    assert_error(TN_BAD_ARGUMENT, "static field 'left' is TN_REF32");
}

static void assert_heap_is_corrupt(const char *text)
{
    cr_assert_not(tn_heap_verify(self));
    assert_error(TN_CORRUPT_HEAP, text);
}

Test(ref32, the_verifier_names_the_field)
{
    open_compressed_heap((tn_config){.flags = "-Xmx16m -Xmn4m"});
    void **owner = keep(tn_new_fixed(self, pair_class, 0));
    collect_young();
    as_pair(*owner)->right = tn_encode32(new_node(1));
    assert_heap_is_corrupt("field 'right' of the 'pair'");
    as_pair(*owner)->right = (tn_ref32){0xF0000001};
    assert_heap_is_corrupt("decodes to no object");
    as_pair(*owner)->right = (tn_ref32){};
    assert_heap_is_sound();
    tn_store32(self, *owner, (tn_ref32 *)&as_pair(*owner)->id, new_node(2));
    assert_heap_is_corrupt("is not a slot in its layout");
}
