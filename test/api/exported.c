/* The exported form of each inline function, which serves a heap of either mode. */
#define TN_NO_INLINE

#include "support/encodings.h"
#include "support/fixture.h"

SUITE(exported);

static node *bytes_of(void *reference)
{
    return tn_bytes_of(self, reference);
}

Test(exported, the_exported_calls_serve_the_mode_of_the_heap)
{
    const value_style *style = &value_styles[2];
    open_heap_with(
        (tn_config){.flags = "-Xmx16m -Xmn1m -XX:+VerifyBeforeGC", .encoding = style->encoding});
    void *owner = tn_new(self, mortal_class);
    tn_root_push(self, &owner);
    {
        TN_ROOT_SCOPE(self);
        tn_value boxed = box(style, tn_new_array(self, values_class, 1), 0);
        tn_root_push_value(self, &boxed);
        cr_assert_eq(tn_root_depth(self), 2);
        make_old(&owner);

        void *young = tn_new(self, mortal_class), *array = unbox(style, boxed);
        tn_store(self, owner, &bytes_of(owner)->next, young);
        young = tn_new(self, mortal_class);
        value_array *values = tn_bytes_of(self, array);
        tn_store_value(self, array, values->at, box(style, young, 0));
        collect_young();
        cr_assert(tn_poll(self) && is_old(array) && death_count() == 0);
        cr_assert_eq(tn_class_of(self, bytes_of(owner)->next), mortal_class);
        cr_assert_eq(tn_class_of(self, unbox(style, values->at[0])), mortal_class);
    }
    cr_assert_eq(tn_root_depth(self), 1);
    tn_root_pop(self, 1);
    collect_full();
    cr_assert_eq(death_count(), 3);
}

Test(exported, the_exported_calls_link_roots_and_keep_arguments)
{
    const value_style *style = &value_styles[2];
    open_heap_with((tn_config){.flags = "-Xmx16m -XX:+StressGC -XX:StressInterval=1",
                               .encoding = style->encoding});
    const tn_root_scope scope = tn_root_scope_begin(self);
    void *linked = tn_new(self, mortal_class);
    TN_ROOT(self, linked);
    {
        void *kept = tn_new(self, mortal_class);
        tn_value second = box(style, tn_new_keeping(self, mortal_class, &kept, &kept), 0);
        tn_value first = box(style, kept, 0);
        tn_value third = box(style, tn_new_keeping_values(self, mortal_class, &first, &second), 0);
        TN_ROOT_VALUE(self, third);
        cr_assert(tn_class_of(self, unbox(style, first)) == mortal_class && death_count() == 0);
        collect_full();
        cr_assert(tn_class_of(self, unbox(style, third)) == mortal_class && death_count() == 2);
    }
    collect_full();
    cr_assert(tn_class_of(self, linked) == mortal_class && death_count() == 3);
    tn_root_scope_end(&scope);
    collect_full();
    cr_assert_eq(death_count(), 4);
}

Test(exported, the_exported_create_makes_a_heap_of_direct_references)
{
    the_heap = tn_heap_create(NULL, NULL);
    self = tn_attach(the_heap);
    void *object = tn_new(self, define_class((tn_layout){.name = "plain"}));
    cr_assert_not_null(object);
    cr_assert(tn_bytes_of(self, object) == object && tn_deref(object) == object);
}
