/* Defining classes: good layouts, bad ones, and inheritance. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/encodings.h"
#include "support/fixture.h"

SUITE(classes);

static void assert_refused(tn_layout layout, const char *member)
{
    uint64_t loaded = heap_stats().loaded_classes;
    layout.name = "bad";
    cr_assert_null(tn_class_define(self, &layout), "accepted, though %s is wrong", member);
    assert_error(TN_BAD_ARGUMENT, member);
    cr_assert_eq(heap_stats().loaded_classes, loaded);
}

static void assert_field_refused(size_t size, size_t offset, tn_kind kind)
{
    tn_field fields[] = {{"first", 0, TN_REF}, {"culprit", offset, kind}};
    assert_refused((tn_layout){.size = size, FIELDS(fields)}, "culprit");
}

Test(classes, a_bad_field_is_named)
{
    open_heap("-Xmx8m");
    assert_field_refused(24, 12, TN_REF);           /* misaligned */
    assert_field_refused(16, 16, TN_REF);           /* past the end */
    assert_field_refused(12, 8, TN_REF);            /* across the end */
    assert_field_refused(16, SIZE_MAX - 7, TN_REF); /* wraps */
    assert_field_refused(16, 0, TN_REF);            /* the same slot twice */
    assert_field_refused(16, 4, TN_I32);            /* inside a slot */
    assert_field_refused(16, 8, TN_NONE);
    assert_field_refused(16, 8, (tn_kind)99);
    assert_field_refused(16, 8, TN_VALUE); /* the heap has no encoding */
    assert_heap_is_sound();
}

Test(classes, a_bad_member_is_named)
{
    open_heap("-Xmx8m");
    cr_assert_null(tn_class_define(self, &(tn_layout){.size = 8}));
    assert_error(TN_BAD_ARGUMENT, "name");
    assert_refused((tn_layout){.size = SIZE_MAX}, "size");
    assert_refused((tn_layout){.size = 8, .field_count = 1}, "fields");
    assert_refused((tn_layout){.size = 8, .interface_count = 1}, "interfaces");
    assert_refused((tn_layout){.static_size = 8, .static_field_count = 1}, "static_fields");
    assert_refused((tn_layout){.size = 8, .super = node_class}, "size");
}

Test(classes, a_bad_array_layout_is_named)
{
    open_heap("-Xmx8m");
    assert_refused((tn_layout){.size = 8, .element = (tn_kind)99}, "element");
    assert_refused((tn_layout){.size = 8, .element = TN_VALUE}, "element");
    assert_refused((tn_layout){.size = 0, .element = TN_I8}, "length_offset");
    assert_refused((tn_layout){.size = 8, .element = TN_I8, .length_offset = 8}, "length_offset");
    assert_refused((tn_layout){.size = 16, .element = TN_I8, .length_offset = 4}, "length_offset");
    assert_refused((tn_layout){.size = 12, .element = TN_REF}, "size");
    tn_field over_length[] = {{"culprit", 0, TN_REF}};
    assert_refused((tn_layout){.size = 8, .element = TN_I8, FIELDS(over_length)}, "culprit");
}

Test(classes, a_subclass_may_not_reuse_its_superclass_slots)
{
    open_heap("-Xmx8m");
    tn_field fields[] = {{"culprit", offsetof(node, other), TN_I64}};
    assert_refused((tn_layout){.size = 64, .super = node_class, FIELDS(fields)}, "culprit");
    assert_refused((tn_layout){.size = 64, .super = node_class, .element = TN_I8}, "length_offset");
}

Test(classes, the_layout_is_copied_with_its_names)
{
    open_heap("-Xmx8m");
    char name[] = "pair", field_name[] = "head";
    tn_field fields[] = {{field_name, 8, TN_REF}};
    const tn_class *cls = define_class(
        (tn_layout){.name = name, .size = 16, FIELDS(fields), .modifiers = 0x11, .data = name});
    name[0] = field_name[0] = '?';
    fields[0].offset = 0;

    const tn_layout *copy = tn_class_layout(cls);
    cr_assert_str_eq(copy->name, "pair");
    cr_assert_eq(copy->field_count, 1);
    cr_assert_str_eq(copy->fields[0].name, "head");
    cr_assert(copy->size == 16 && copy->fields[0].offset == 8 && copy->fields[0].kind == TN_REF);
    cr_assert(copy->modifiers == 0x11 && copy->data == name);
}

static void ignore_death(void *object, void *user)
{
    (void)object;
    (void)user;
}

Test(classes, fields_and_callbacks_are_inherited_and_callbacks_replaced)
{
    typedef struct {
        node base;
        void *extra;
    } derived;
    open_heap("-Xmx8m");
    tn_field fields[] = {TN_FIELD(derived, extra, TN_REF)};
    tn_layout layout = {
        .name = "heir", .size = sizeof(derived), .super = mortal_class, FIELDS(fields)};
    const tn_class *heir = define_class(layout);
    layout.destroy = ignore_death;
    const tn_class *rebel = define_class(layout);
    cr_assert_eq(tn_class_layout(heir)->field_count, 1);
    cr_assert_eq(tn_class_layout(heir)->destroy, tn_class_layout(mortal_class)->destroy);

    void **root = keep(tn_new(self, heir));
    void *child = new_node(1);
    set_next(*root, child);
    child = new_node(2);
    tn_store(self, *root, &((derived *)tn_deref(*root))->extra, child);
    tn_new(self, rebel);
    collect_young();
    collect_full();
    cr_assert_eq(id_of(as_node(*root)->next), 1);
    cr_assert_eq(id_of(((derived *)tn_deref(*root))->extra), 2);
    cr_assert_eq(death_count(), 0);
    *root = NULL;
    collect_full();
    cr_assert_eq(death_count(), 1);
}

Test(classes, is_a_follows_superclasses_and_interfaces)
{
    open_heap("-Xmx8m");
    const tn_class *iterable = define_class((tn_layout){.name = "iterable"});
    const tn_class *list =
        define_class((tn_layout){.name = "list", .interfaces = &iterable, .interface_count = 1});
    const tn_class *base =
        define_class((tn_layout){.name = "base", .interfaces = &list, .interface_count = 1});
    const tn_class *leaf = base;
    for (size_t depth = 0; depth < 100; depth++)
        leaf = define_class((tn_layout){.name = "leaf", .super = leaf});
    cr_assert(tn_class_is_a(leaf, leaf) && tn_class_is_a(leaf, base));
    cr_assert(tn_class_is_a(leaf, list) && tn_class_is_a(leaf, iterable));
    cr_assert_not(tn_class_is_a(base, leaf) || tn_class_is_a(iterable, list));
    cr_assert_not(tn_class_is_a(leaf, node_class));
}

Test(classes, is_a_does_not_retrace_shared_interfaces)
{
    open_heap("-Xmx8m");
    const tn_class *pair[] = {define_class((tn_layout){.name = "left"}),
                              define_class((tn_layout){.name = "right"})};
    const tn_class *top = pair[1];
    for (size_t depth = 0; depth < 50; depth++) { /* 2^50 paths */
        tn_layout layout = {.name = "diamond", .interfaces = pair, .interface_count = 2};
        const tn_class *left = define_class(layout);
        pair[1] = define_class(layout);
        pair[0] = left;
    }
    cr_assert(tn_class_is_a(pair[0], top));
    cr_assert_not(tn_class_is_a(pair[0], node_class));
}

Test(classes, class_of_is_null_outside_the_heap)
{
    static node outside;
    open_heap("-Xmx8m");
    cr_assert_eq(tn_class_of(self, new_node(0)), node_class);
    cr_assert_eq(tn_class_of(self, new_bytes(MIB)), bytes_class);
    cr_assert_null(tn_class_of(self, NULL));
    cr_assert_null(tn_class_of(self, &outside));
}

/* Puts a reference or a tagged value in two words of every three, and a lookalike in the third. */
static void check_wide_class(size_t words)
{
    const value_style *style = &value_styles[2];
    tn_field *fields = calloc(words, sizeof *fields);
    size_t count = 0;
    for (size_t i = words; i-- > 0;) /* Fields come in any order. */
        if (i % 3 != 1)
            fields[count++] = (tn_field){"slot", i * 8, i % 3 ? TN_VALUE : TN_REF};
    void **root = keep(tn_new(
        self, define_class((tn_layout){
                  .name = "wide", .size = words * 8, .fields = fields, .field_count = count})));
    free(fields);

    uintptr_t undeclared = (uintptr_t)new_node(0);
    for (size_t i = 0; i < words; i++) {
        void *child = new_node(i);
        tn_value *slot = (tn_value *)tn_deref(*root) + i;
        if (i % 3 == 0)
            tn_store(self, *root, slot, child);
        else if (i % 3 == 1)
            *slot = undeclared;
        else
            tn_store_value(self, *root, slot, box(style, child, 0));
    }
    collect_young();
    collect_full();
    const tn_value *slots = tn_deref(*root);
    for (size_t i = 0; i < words; i++)
        cr_assert(i % 3 == 1 ? slots[i] == undeclared : id_of(unbox(style, slots[i])) == i,
                  "word %zu of %zu", i, words);
}

Test(classes, slots_are_found_at_any_offset_and_nowhere_else)
{
    open_heap_with((tn_config){.flags = "-Xmx16m", .encoding = value_styles[2].encoding});
    const size_t widths[] = {1, 31, 33, 63, 64, 65, 66, 129, 1023, 1024, 5000};
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        check_wide_class(widths[i]);
}

Test(classes, seventy_thousand_classes_keep_their_objects_apart)
{
    enum { CLASSES = 70000 };
    open_heap("-Xmx32m");
    void **objects = keep(new_refs(CLASSES));
    for (size_t i = 0; i < CLASSES; i++) {
        void *object =
            tn_new(self, define_class((tn_layout){.name = "one", .modifiers = (uint32_t)i}));
        set_element(*objects, i, object);
    }
    collect_full();
    for (size_t i = 0; i < CLASSES; i++)
        cr_assert_eq(tn_class_layout(tn_class_of(self, as_refs(*objects)->at[i]))->modifiers, i);
}
