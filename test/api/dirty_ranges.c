/* Traced buffers with a tn_dirty_range, and stores with a constant encoding. */
#include <stdlib.h>

#include "support/encodings.h"
#include "support/fixture.h"

SUITE(dirty_ranges);

static const tn_encoding tagged_integers = {1, 0, 0, UINT64_MAX};

typedef struct {
    tn_value *slots;
    size_t count;
    tn_dirty_range dirty;
    bool is_tagged;
} stack;

static void trace_stack(tn_visitor *visitor, void *object)
{
    stack *traced = object;
    if (traced->is_tagged)
        tn_visit_value_range(visitor, traced->slots, traced->count, &traced->dirty);
    else
        tn_visit_range(visitor, traced->slots, traced->count, &traced->dirty);
}

static void destroy_stack(void *object, void *)
{
    free(((stack *)object)->slots);
}

static stack *get_stack(void *const *root)
{
    return tn_deref(*root);
}

static void **keep_stack(size_t count, bool is_tagged)
{
    void **root = keep(tn_new(self, define_class((tn_layout){TN_TYPE(stack), .trace = trace_stack,
                                                             .destroy = destroy_stack})));
    *get_stack(root) = (stack){calloc(count, sizeof(tn_value)), count, .is_tagged = is_tagged};
    return root;
}

static void put_mortal(void *const *root, size_t index)
{
    void *created = new_mortal(index);
    get_stack(root)->slots[index] = (tn_value)created;
    tn_touch_range(self, *root, &get_stack(root)->dirty, index, 1);
}

static void assert_dirty(void *const *root, size_t start, size_t end)
{
    tn_dirty_range dirty = get_stack(root)->dirty;
    cr_assert(dirty.start == start && dirty.end == end, "[%zu, %zu)", dirty.start, dirty.end);
}

Test(dirty_ranges, the_range_shrinks_as_its_targets_are_promoted)
{
    open_heap("-Xmx16m -Xmn4m -XX:MaxTenuringThreshold=1 -XX:+VerifyBeforeGC -XX:+VerifyAfterGC");
    void **root = keep_stack(100, false);
    make_old(root);
    put_mortal(root, 50);
    put_mortal(root, 20);
    assert_dirty(root, 20, 51);
    collect_young();
    assert_dirty(root, 20, 51);
    put_mortal(root, 70);
    collect_young();
    assert_dirty(root, 70, 71);
    collect_young();
    assert_dirty(root, 0, 0);
    collect_full();
    cr_assert(death_count() == 0 && id_of((void *)get_stack(root)->slots[20]) == 20);
}

Test(dirty_ranges, a_young_collection_reads_no_slot_outside_the_range_or_the_count)
{
    open_heap("-Xmx16m -Xmn4m");
    void **root = keep_stack(100, false);
    make_old(root);
    void *untouched = new_mortal(0);
    get_stack(root)->slots[10] = (tn_value)untouched;
    put_mortal(root, 80);
    put_mortal(root, 90);
    get_stack(root)->count = 85;
    collect_young();
    get_stack(root)->slots[10] = 0;
    cr_assert(death_count() == 2 && id_of((void *)get_stack(root)->slots[80]) == 80);
}

static void reallocate_slots(stack *moved)
{
    tn_value *slots = calloc(moved->count, sizeof *slots);
    for (size_t i = 0; i < moved->count; i++)
        slots[i] = moved->slots[i];
    free(moved->slots);
    moved->slots = slots;
}

Test(dirty_ranges, random_updates_survive_every_kind_of_collection)
{
    constexpr size_t SLOT_COUNT = 64;
    for (size_t variant = 0; variant < (USES_HANDLES ? 2 : 3); variant++) {
        open_heap_with((tn_config){.flags = "-Xmx16m -XX:+StressGC -XX:StressInterval=7",
                                   .encoding = tagged_integers,
                                   .scan_stacks = variant == 2});
        void **root = keep_stack(SLOT_COUNT, variant == 1);
        for (size_t step = 0; step < 2000; step++) {
            put_mortal(root, step * step / 3 % SLOT_COUNT);
            if (step % 50 == 0)
                reallocate_slots(get_stack(root));
            for (size_t i = 0; i < SLOT_COUNT; i++) {
                void *target = (void *)get_stack(root)->slots[i];
                cr_assert(!target || id_of(target) == i);
            }
        }
    }
}

Test(dirty_ranges, tn_touch_ignores_null_and_outside_pointers)
{
    static node outside;
    open_heap("-Xmx16m");
    tn_touch(self, nullptr);
    tn_touch(self, &outside);
    assert_heap_is_sound();
}

Test(dirty_ranges, tn_store_encoded_remembers_references_and_stores_numbers)
{
    for (size_t i = 0; i < VALUE_STYLES; i++) {
        const value_style *style = &value_styles[i];
        open_heap_with((tn_config){.flags = MOVING_HEAP, .encoding = style->encoding});
        void **array = keep(new_values(2));
        make_old(array);
        tn_value reference = box(style, new_mortal(7), 0);
        tn_value number = lookalike(style, new_mortal(8), 0);
        tn_store_encoded(self, *array, &as_values(*array)->at[0], reference, &style->encoding);
        tn_store_encoded(self, *array, &as_values(*array)->at[1], number, &style->encoding);
        collect_young();
        cr_assert_eq(id_of(unbox(style, as_values(*array)->at[0])), 7);
        cr_assert(as_values(*array)->at[1] == number && death_count() == 1);
    }
}

Test(dirty_ranges, tn_store_encoded_stores_a_constant_number)
{
    open_heap_with((tn_config){.flags = "-Xmx16m", .encoding = tagged_integers});
    void *array = new_values(1);
    tn_store_encoded(self, array, as_values(array)->at, 41, &tagged_integers);
    cr_assert_eq(as_values(array)->at[0], 41);
}
