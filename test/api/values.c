/* Tagged words, in each style that runtimes use. */
#include "support/encodings.h"
#include "support/fixture.h"

SUITE(values);

enum { TAGS = 6 };
static tn_value vm_stack[TAGS], weak_table[TAGS];

static void visit_vm_stack(tn_visitor *visitor, void *user)
{
    (void)user;
    tn_visit_values(visitor, vm_stack, TAGS);
    tn_visit_values(visitor, vm_stack, 0);
}

static void sweep_weak_table(tn_visitor *visitor, void *user)
{
    (void)user;
    for (size_t i = 0; i < TAGS; i++)
        if (!tn_value_survives(visitor, &weak_table[i]))
            weak_table[i] = 0;
}

/* Each collection moves all that it can. */
static void open_tagged_heap(const value_style *style)
{
    for (size_t i = 0; i < TAGS; i++)
        vm_stack[i] = weak_table[i] = 0;
    open_heap_with((tn_config){
        .flags = "-Xmx16m -Xmn4m -XX:+StressGC -XX:StressInterval=100000000 -XX:+VerifyAfterGC",
        .encoding = style->encoding,
        .visit_roots = visit_vm_stack,
        .sweep_weak = sweep_weak_table});
}

static void collect_both_ways(void)
{
    collect_young();
    collect_young();
    collect_full();
}

static void assert_boxed(const value_style *style, tn_value value, size_t id)
{
    void *reference = unbox(style, value);
    cr_assert(id_of(reference) == id && value == box(style, reference, id), "%s: value %zu",
              style->name, id);
}

static void set_value(void *array, size_t index, tn_value value)
{
    tn_store_value(self, array, &as_values(array)->at[index], value);
}

Test(values, every_kind_of_root_keeps_its_object_and_its_tag)
{
    for (size_t s = 0; s < VALUE_STYLES; s++) {
        const value_style *style = &value_styles[s];
        open_tagged_heap(style);
        TN_ROOT_SCOPE(self);
        tn_value locals[TAGS], *globals[TAGS];
        for (size_t i = 0; i < TAGS; i++) {
            locals[i] = box(style, new_mortal(i), i);
            tn_root_push_value(self, &locals[i]);
            globals[i] = tn_global_new_value(self, box(style, new_mortal(i), i));
            vm_stack[i] = box(style, new_mortal(i), i);
        }
        collect_both_ways();
        cr_assert_eq(death_count(), 0);
        for (size_t i = 0; i < TAGS; i++) {
            assert_boxed(style, locals[i], i);
            assert_boxed(style, *globals[i], i);
            assert_boxed(style, vm_stack[i], i);
            tn_global_free_value(self, globals[i]);
        }
        collect_full();
        cr_assert_eq(death_count(), TAGS);
    }
}

Test(values, every_kind_of_store_into_an_old_object_is_remembered)
{
    for (size_t s = 0; s < VALUE_STYLES; s++) {
        const value_style *style = &value_styles[s];
        open_tagged_heap(style);
        void **array = keep(new_values(5 * TAGS));
        make_old(array);
        tn_value *at = as_values(*array)->at;
        for (size_t i = 0; i < 5 * TAGS; i += 5) {
            tn_value expected = 0, filler = box(style, new_mortal(i + 3), i + 3);
            set_value(*array, i, box(style, new_mortal(i), i));
            tn_store_volatile_value(self, *array, &at[i + 1], box(style, new_mortal(i + 1), i + 1));
            cr_assert(tn_compare_and_swap_value(self, *array, &at[i + 2], &expected,
                                                box(style, new_mortal(i + 2), i + 2)));
            cr_assert_not(tn_compare_and_swap_value(self, *array, &at[i + 2], &expected, 0));
            cr_assert_eq(expected, tn_load_volatile_value(&at[i + 2]));
            cr_assert(tn_array_fill(self, *array, i + 3, 1, &filler));
            void *source = new_values(1);
            as_values(source)->at[0] = box(style, new_mortal(i + 4), i + 4);
            cr_assert(tn_array_copy(self, *array, i + 4, source, 0, 1));
        }
        collect_both_ways();
        cr_assert_eq(death_count(), 0);
        for (size_t i = 0; i < 5 * TAGS; i++)
            assert_boxed(style, as_values(*array)->at[i], i);
    }
}

Test(values, a_number_that_looks_like_an_address_is_left_alone)
{
    static uint64_t outside;
    for (size_t s = 0; s < VALUE_STYLES; s++) {
        const value_style *style = &value_styles[s];
        open_tagged_heap(style);
        void **array = keep(new_values(TAGS));
        make_old(array);
        void **moving = keep(new_node(0));
        void *doomed = new_mortal(0);
        const tn_value words[TAGS] = {lookalike(style, *moving, 0), lookalike(style, *moving, 1),
                                      lookalike(style, doomed, 0),  lookalike(style, doomed, 1),
                                      box(style, &outside, 0),      box(style, NULL, 0)};
        for (size_t i = 0; i < TAGS; i++) {
            set_value(*array, i, words[i]);
            vm_stack[i] = weak_table[i] = words[i];
        }
        collect_both_ways();
        cr_assert_eq(death_count(), 1, "%s", style->name);
        for (size_t i = 0; i < TAGS; i++)
            cr_assert(as_values(*array)->at[i] == words[i] && vm_stack[i] == words[i] &&
                          weak_table[i] == words[i],
                      "%s: word %zu", style->name, i);
    }
}

Test(values, a_remembered_slot_that_now_holds_a_number_is_left_alone)
{
    for (size_t s = 0; s < VALUE_STYLES; s++) {
        const value_style *style = &value_styles[s];
        open_tagged_heap(style);
        void **array = keep(new_values(1));
        make_old(array);
        void *young = new_mortal(0);
        set_value(*array, 0, box(style, young, 0));
        set_value(*array, 0, lookalike(style, young, 0));
        collect_young();
        cr_assert(death_count() == 1 && as_values(*array)->at[0] == lookalike(style, young, 0));
    }
}

Test(values, the_weak_phase_updates_the_living_and_reports_the_dead)
{
    for (size_t s = 0; s < VALUE_STYLES; s++) {
        const value_style *style = &value_styles[s];
        open_tagged_heap(style);
        for (size_t i = 0; i < TAGS; i++)
            vm_stack[i] = weak_table[i] = box(style, new_node(i), i);
        for (size_t dying = 0; dying < TAGS; dying++) {
            vm_stack[dying] = 0;
            tn_collect(self, dying < 2 ? TN_COLLECT_YOUNG : TN_COLLECT_FULL);
            for (size_t i = 0; i < TAGS; i++)
                cr_assert_eq(weak_table[i], vm_stack[i], "%s: entry %zu", style->name, i);
        }
    }
}

Test(values, a_heap_without_an_encoding_refuses_a_tagged_global)
{
    open_heap("-Xmx8m");
    cr_assert_null(tn_global_new_value(self, 1));
    assert_error(TN_BAD_ARGUMENT, "encoding");
}

/* A collector must not use such a word as a sentinel for an address. */
Test(values, words_with_one_high_bit_are_no_references)
{
    static const size_t lengths[] = {64, 4096};
    for (size_t variant = 0; variant < 2 * COUNT_OF(lengths); variant++) {
        size_t length = lengths[variant / 2];
        open_heap_with((tn_config){.flags = "-Xmx16m",
                                   .scan_stacks = variant % 2,
                                   .encoding = {.tag_mask = 1, .address_mask = UINT64_MAX}});
        void **array = keep(new_values(length));
        for (size_t i = 0; i < length; i++)
            as_values(*array)->at[i] = UINT64_C(1) << (63 - i % 16);
        collect_young();
        tn_collect(self, TN_COLLECT_CYCLE);
        collect_full();
        for (size_t i = 0; i < length; i++)
            cr_assert_eq(as_values(*array)->at[i], UINT64_C(1) << (63 - i % 16));
    }
}
