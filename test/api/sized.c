/* Objects with a raw part, and tn_array_resize(). */
#include <string.h>

#include "support/fixture.h"

SUITE(sized);

typedef struct {
    size_t size, constant_count;
    void *constants[];
} method;

static const tn_layout method_layout = {TN_ARRAY_TYPE(method, constants), .element = TN_REF,
                                        .length_offset = offsetof(method, constant_count),
                                        .has_raw_part = true,
                                        .size_offset = offsetof(method, size)};

static uint8_t *get_code(void *reference)
{
    method *bytes = tn_deref(reference);
    return (uint8_t *)&bytes->constants[bytes->constant_count];
}

static void assert_method(void *reference, size_t constant_count, size_t code_size,
                          void *first_word)
{
    const method *bytes = tn_deref(reference);
    cr_assert_eq(bytes->constant_count, constant_count);
    cr_assert_eq(bytes->size, sizeof *bytes + constant_count * sizeof(void *) + code_size);
    for (size_t i = 0; i < constant_count; i++)
        cr_assert_eq(id_of(bytes->constants[i]), i);
    cr_assert_arr_eq(get_code(reference), &first_word, sizeof first_word);
    cr_assert_eq(get_code(reference)[code_size - 1], 0x5A);
}

Test(sized, elements_are_traced_and_raw_bytes_are_not)
{
    static const size_t code_sizes[] = {9, 4001, 300001};
    for (size_t i = 0; i < 2 * COUNT_OF(code_sizes); i++) {
        open_heap(MOVING_HEAP);
        const tn_class *cls = define_class(method_layout);
        size_t code_size = code_sizes[i / 2];
        size_t size = sizeof(method) + 3 * sizeof(void *) + code_size;
        void **root = keep((i % 2 ? tn_new_sized_fixed : tn_new_sized)(self, cls, size, 3));
        for (size_t index = 0; index < 3; index++) {
            void *constant = new_node(index);
            tn_store(self, *root, &((method *)tn_deref(*root))->constants[index], constant);
        }
        void *unreferenced = new_mortal(0);
        memcpy(get_code(*root), &unreferenced, sizeof unreferenced);
        get_code(*root)[code_size - 1] = 0x5A;
        void **clone = keep(tn_clone(self, *root));
        collect_young();
        collect_full();
        cr_assert_eq(death_count(), 1);
        assert_method(*root, 3, code_size, unreferenced);
        assert_method(*clone, 3, code_size, unreferenced);
        cr_assert_eq(inspect(*root).length, 3);
        cr_assert_eq(inspect(*root).size - inspect(*root).padding, TN_HEADER_SIZE + size);
    }
}

Test(sized, bad_arguments_are_rejected)
{
    open_heap("-Xmx8m");
    const tn_class *cls = define_class(method_layout);
    cr_assert_null(tn_new_sized(self, cls, sizeof(method) + 15, 2));
    assert_error(TN_BAD_ARGUMENT, "size 31 cannot hold the 16 bytes of 'method' and 2 elements");
    cr_assert_null(tn_new_sized(self, cls, 8, 0));
    assert_error(TN_BAD_ARGUMENT, "size 8 cannot hold");
    cr_assert_null(tn_new_sized(self, cls, SIZE_MAX, 0));
    assert_error(TN_OUT_OF_MEMORY, "bytes of 'method' could never fit");
    cr_assert_null(tn_new_sized(self, refs_class, 64, 0));
    assert_error(TN_BAD_ARGUMENT, "does not set has_raw_part");
    cr_assert_null(tn_new_array(self, cls, 0));
    assert_error(TN_BAD_ARGUMENT, "needs tn_new_sized");
    cr_assert_null(tn_try_new(self, cls, 0));
    assert_error(TN_BAD_ARGUMENT, "tn_try_new: 'method' has a raw part");

    tn_layout layout = method_layout;
    layout.size_offset = layout.length_offset;
    cr_assert_null(tn_class_define(self, &layout));
    assert_error(TN_BAD_ARGUMENT, "overlap");
    layout.size_offset = sizeof(method);
    cr_assert_null(tn_class_define(self, &layout));
    assert_error(TN_BAD_ARGUMENT, "size_offset 16 must be");
    layout.element = TN_I8;
    cr_assert_null(tn_class_define(self, &layout));
    assert_error(TN_BAD_ARGUMENT, "has_raw_part requires elements that hold references");
}

Test(sized, the_verifier_names_an_overwritten_length)
{
    open_heap("-Xmx8m");
    method *bytes = tn_deref(*keep(tn_new_sized(self, define_class(method_layout), 32, 2)));
    bytes->constant_count = 3;
    cr_assert_not(tn_heap_verify(self));
    cr_assert_not_null(strstr(tn_last_error(self)->message, "the length of the 'method'"));
    bytes->constant_count = 2;
}

/* ---- Resizing ---- */

/* Fills the byte array in `*root`, resizes and checks it. Returns whether that was in place. */
static bool resize_bytes(void **root, size_t length)
{
    size_t old_length = as_bytes(*root)->length;
    memset(as_bytes(*root)->at, 0xFF, old_length);
    void *resized = tn_array_resize(self, *root, length);
    cr_assert_not_null(resized, "%s", tn_last_error(self)->message);
    bool is_in_place = resized == *root;
    cr_assert_eq(as_bytes(*root)->length, is_in_place ? length : old_length);
    cr_assert_eq(as_bytes(resized)->length, length);
    for (size_t i = 0; i < length; i++)
        if (as_bytes(resized)->at[i] != (i < old_length ? 0xFF : 0))
            cr_assert_fail("element %zu of %zu is wrong", i, length);
    *root = resized;
    return is_in_place;
}

Test(sized, the_latest_small_array_grows_in_place)
{
    open_heap("-Xmx8m");
    void **root = keep(new_bytes(1));
    cr_assert(resize_bytes(root, 7));
    cr_assert(resize_bytes(root, 2));
    cr_assert(resize_bytes(root, 500));
    void **next = keep(new_node(7));
    cr_assert_not(resize_bytes(root, 600));
    cr_assert_eq(id_of(*next), 7);
    cr_assert_not(resize_bytes(root, 9000));
    cr_assert_not(resize_bytes(root, 100));
    assert_heap_is_sound();
}

Test(sized, resizing_and_lookup_see_an_unreleased_cursor)
{
    open_heap("-Xmx8m");
    tn_cursor cursor = TN_CURSOR_INIT;
    void **root = keep(tn_cursor_new_array(self, &cursor, bytes_class, 8));
    void **next = keep(tn_cursor_new(self, &cursor, node_class));
    as_node(*next)->id = 7;
    cr_assert_eq(tn_find_object(self, &as_node(*next)->id), *next);
    cr_assert_not(resize_bytes(root, 100));
    cr_assert_eq(id_of(*next), 7);
    tn_cursor_release(self, &cursor);
    assert_heap_is_sound();
}

Test(sized, a_small_array_shrinks_in_place_in_each_space)
{
    open_heap("-Xmx16m -Xmn4m");
    void **root = keep(new_bytes(1000));
    cr_assert(resize_bytes(root, 900));
    assert_heap_is_sound();
    collect_young();
    cr_assert(resize_bytes(root, 890));
    assert_heap_is_sound();
    make_old(root);
    size_t before = used_bytes();
    cr_assert(resize_bytes(root, 0));
    cr_assert_eq(before - used_bytes(), 896);
    assert_heap_is_sound();
}

Test(sized, a_large_array_resizes_in_place_until_it_meets_the_next)
{
    for (size_t i = 0; i < POLICIES; i++) {
        open_heap("-Xmx64m %s", policies[i]);
        void **root = keep(new_bytes(10000));
        cr_assert(resize_bytes(root, 50000));
        collect_young();
        cr_assert(resize_bytes(root, 100000));
        assert_heap_is_sound();
        make_old(root);
        cr_assert(resize_bytes(root, 9000));
        cr_assert(resize_bytes(root, 200000));
        keep(new_bytes(10000));
        cr_assert_not(resize_bytes(root, 300000));
        assert_heap_is_sound();
    }
}

Test(sized, growth_in_place_needs_no_memory_for_a_copy)
{
    open_heap("-Xmx8m");
    keep(new_node(0));
    void **root = keep(new_bytes(5 * MIB));
    cr_assert(resize_bytes(root, 7 * MIB));
    cr_assert_null(tn_array_resize(self, *root, 8 * MIB - 32));
    assert_error(TN_OUT_OF_MEMORY, "Java heap space");
    cr_assert_eq(as_bytes(*root)->length, 7 * MIB);
    assert_heap_is_sound();
}

/* The remembered set names the slots that the array loses. */
Test(sized, references_survive_resizing_of_an_old_array)
{
    static const size_t lengths[] = {100, 5000, 80000};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        open_heap(MOVING_HEAP);
        size_t length = lengths[i];
        void **root = keep_nodes(length);
        collect_full();
        *root = tn_array_resize(self, *root, 2 * length);
        put_node(root, 2 * length - 1, 2 * length - 1);
        collect_full();
        put_node(root, length + 1, length + 1);
        cr_assert_eq(count_nodes(*root), length + 2);
        *root = tn_array_resize(self, *root, length - 1);
        assert_heap_is_sound();
        collect_young();
        cr_assert_eq(count_nodes(*root), length - 1);
    }
}

Test(sized, old_arrays_resize_in_each_phase_of_a_cycle)
{
    enum { ARRAY_COUNT = 2000 };
    open_heap_with((tn_config){.flags = "-Xmx64m", .concurrent_marking = true});
    keep(new_list(200000));
    void **arrays = keep(new_refs(ARRAY_COUNT));
    for (size_t i = 0; i < ARRAY_COUNT; i++) {
        void *array = new_bytes(i % 8 ? 200 : 10000);
        set_element(*arrays, i, array);
    }
    collect_full();
    void **root = keep(nullptr);
    tn_request_collection(self, TN_COLLECT_CYCLE);
    for (size_t i = 0; tn_collect_step(self, 100000) || i < ARRAY_COUNT; i++) {
        *root = as_refs(*arrays)->at[i % ARRAY_COUNT];
        resize_bytes(root, i % 8 ? 100 + i % 150 : 9000 + i % 3000);
        set_element(*arrays, i % ARRAY_COUNT, *root);
    }
    cr_assert_geq(heap_stats().cycles, 1);
    assert_heap_is_sound();
}

Test(sized, resizing_rejects_other_objects)
{
    open_heap("-Xmx8m");
    cr_assert_null(tn_array_resize(self, nullptr, 1));
    assert_error(TN_BAD_ARGUMENT, "tn_array_resize: (nil) is not a reference");
    cr_assert_null(tn_array_resize(self, new_node(0), 1));
    assert_error(TN_BAD_ARGUMENT, "is not an array class");
    cr_assert_null(tn_array_resize(self, new_mortal(0), 1));
    assert_error(TN_BAD_ARGUMENT, "destroy callback");
    cr_assert_null(
        tn_array_resize(self, tn_new_sized(self, define_class(method_layout), 64, 1), 2));
    assert_error(TN_BAD_ARGUMENT, "has a raw part");
    cr_assert_null(tn_array_resize(self, new_refs(1), (SIZE_MAX >> 3) + 2));
    assert_error(TN_OUT_OF_MEMORY, "could never fit");
}
