/* Array copy, fill and clone. */
#include <string.h>

#include "support/fixture.h"

SUITE(bulk);

Test(bulk, overlapping_copies_match_memmove_and_are_remembered)
{
    enum { LENGTH = 3000 };
    const size_t cases[][3] = {{0, 1, LENGTH - 1}, {1, 0, LENGTH - 1}, {100, 700, 2000},
                               {700, 100, 2000},   {5, 5, 50},         {LENGTH, 0, 0},
                               {0, 2000, 1000}};
    open_heap("-Xmx16m -Xmn4m -XX:+VerifyBeforeGC");
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        void **array = keep_nodes(LENGTH);
        make_old(array);
        size_t ids[LENGTH];
        for (size_t i = 0; i < LENGTH; i++) {
            ids[i] = i;
            if (i % 7 == 0) /* Young elements will land in slots that held old ones. */
                put_node(array, i, i);
        }
        size_t to = cases[c][0], from = cases[c][1], count = cases[c][2];
        cr_assert(tn_array_copy(self, *array, to, *array, from, count));
        memmove(ids + to, ids + from, count * sizeof *ids);
        collect_young();
        collect_young();
        for (size_t i = 0; i < LENGTH; i++)
            cr_assert_eq(id_of(as_refs(*array)->at[i]), ids[i], "case %zu, element %zu", c, i);
    }
}

Test(bulk, copying_and_filling_an_old_array_keep_young_objects)
{
    open_heap("-Xmx16m -Xmn4m -XX:+VerifyBeforeGC");
    void **copy = keep(tn_new_fixed(self, refs_class, 500));
    void **filled = keep(tn_new_fixed(self, refs_class, 500));
    collect_young();
    void **source = keep_nodes(500);
    cr_assert(tn_array_copy(self, *copy, 0, *source, 0, 500));
    *source = new_node(9);
    cr_assert(tn_array_fill(self, *filled, 1, 498, source));
    *source = NULL;
    collect_young();
    cr_assert_eq(count_nodes(*copy), 500);
    for (size_t i = 0; i < 500; i++) {
        void *element = as_refs(*filled)->at[i];
        cr_assert(i == 0 || i == 499 ? !element : id_of(element) == 9);
    }
}

Test(bulk, plain_elements_of_each_size_are_copied_and_filled_exactly)
{
    const tn_kind kinds[] = {TN_I8, TN_I16, TN_I32, TN_I64};
    const uint8_t element[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    open_heap("-Xmx8m");
    for (size_t k = 0, size = 1; k < COUNT_OF(kinds); k++, size *= 2) {
        void *array = tn_new_array(self, define_array_class("plain", kinds[k]), 100);
        cr_assert(tn_array_fill(self, array, 3, 37, element));
        cr_assert(tn_array_copy(self, array, 60, array, 3, 37));
        for (size_t i = 0; i < 100 * size; i++) {
            size_t index = i / size;
            bool set = (index >= 3 && index < 40) || (index >= 60 && index < 97);
            cr_assert_eq(as_bytes(array)->at[i], set ? element[i % size] : 0);
        }
    }
}

Test(bulk, the_element_to_fill_with_may_lie_in_the_array)
{
    open_heap("-Xmx8m");
    void *array = *keep_nodes(10);
    cr_assert(tn_array_fill(self, array, 0, 10, &as_refs(array)->at[4]));
    for (size_t i = 0; i < 10; i++)
        cr_assert_eq(id_of(as_refs(array)->at[i]), 4);
}

Test(bulk, arrays_of_different_classes_but_one_kind_can_be_copied)
{
    open_heap("-Xmx8m");
    const tn_class *tuple = define_class(
        (tn_layout){.name = "tuple", .size = 24, .element = TN_REF, .length_offset = 8});
    void **source = keep_nodes(4);
    void **middle = keep(tn_new_array(self, tuple, 4));
    void *copy = new_refs(4);
    cr_assert(tn_array_copy(self, *middle, 0, *source, 0, 4));
    cr_assert(tn_array_copy(self, copy, 0, *middle, 0, 4));
    cr_assert_eq(count_nodes(copy), 4);
}

Test(bulk, a_bad_range_or_kind_changes_nothing)
{
    const size_t cases[][3] = {{0, 0, 11},       {1, 0, 10},       {0, 1, 10},
                               {11, 0, 0},       {0, 11, 0},       {SIZE_MAX, 0, 2},
                               {0, SIZE_MAX, 2}, {2, 2, SIZE_MAX}, {0, 0, (size_t)1 << 61}};
    open_heap("-Xmx8m");
    void **to = keep_nodes(10);
    void **from = keep(new_refs(10));
    void **numbers = keep(tn_new_array(self, define_array_class("numbers", TN_I64), 10));
    void *no_array = new_node(0), *nothing = NULL;
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        cr_assert_not(tn_array_copy(self, *to, cases[c][0], *from, cases[c][1], cases[c][2]));
        cr_assert_not(tn_array_fill(self, *to, cases[c][0] | cases[c][1], cases[c][2], &nothing));
        assert_error(TN_BAD_ARGUMENT, "");
    }
    cr_assert_not(tn_array_copy(self, *to, 0, *numbers, 0, 1));
    cr_assert_not(tn_array_copy(self, *to, 0, no_array, 0, 0));
    cr_assert_not(tn_array_copy(self, *to, 0, NULL, 0, 0));
    cr_assert_not(tn_array_copy(self, NULL, 0, *from, 0, 0));
    cr_assert_not(tn_array_fill(self, no_array, 0, 0, &nothing));
    cr_assert_not(tn_array_fill(self, NULL, 0, 0, &nothing));
    cr_assert_eq(count_nodes(*to), 10);
}

Test(bulk, a_clone_is_shallow_young_and_has_its_own_hash)
{
    open_heap("-Xmx8m");
    void **original = keep(new_list(3));
    uint32_t hash = tn_identity_hash(self, *original);
    make_old(original);
    void *copy = tn_clone(self, *original);
    cr_assert(copy != *original && as_node(copy)->next == as_node(*original)->next);
    assert_list(copy, 3);
    tn_object_info info = inspect(copy);
    cr_assert(info.hash == 0 && info.age == 0 && info.space == TN_IN_EDEN);
    cr_assert_neq(tn_identity_hash(self, copy), hash);
}

Test(bulk, cloning_keeps_its_argument_through_the_collection_that_it_causes)
{
    const size_t lengths[] = {0, 10, 2000};
    open_heap("-Xmx16m -XX:+StressGC -XX:StressInterval=1 -XX:PretenureSizeThreshold=4k "
              "-XX:-VerifyBeforeGC");
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        void **root = keep(new_refs(lengths[i]));
        for (size_t round = 0; round < 10; round++) {
            if (round < lengths[i])
                put_node(root, round, round);
            void *original = *root;
            *root = NULL;
            *root = tn_clone(self, original);
        }
        assert_heap_is_sound();
        cr_assert_eq(inspect(*root).length, lengths[i]);
        cr_assert_eq(count_nodes(*root), lengths[i] ? 10 : 0);
    }
}

Test(bulk, cloning_is_refused_for_an_owner_of_buffers_and_for_null)
{
    open_heap("-Xmx8m");
    cr_assert_null(tn_clone(self, new_mortal(0)));
    assert_error(TN_BAD_ARGUMENT, "mortal");
    cr_assert_null(tn_clone(self, NULL));
    collect_full();
    cr_assert_eq(death_count(), 1);
}

Test(bulk, a_clone_of_a_weak_reference_is_refused_or_is_as_weak)
{
    open_heap("-Xmx8m");
    void **copy = keep(tn_clone(self, tn_weak_new(self, new_mortal(0), TN_WEAK)));
    collect_full();
    cr_assert_eq(death_count(), 1);
    cr_assert(!*copy || !tn_weak_get(self, *copy));
    assert_heap_is_sound();
}
