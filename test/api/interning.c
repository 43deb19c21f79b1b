#include <stdio.h>
#include <string.h>

#include "support/fixture.h"
#include "support/mutators.h"
#include "support/process.h"
#include "support/random.h"

SUITE(interning);

static void *new_string(const char *text)
{
    void *string = new_bytes(strlen(text));
    memcpy(as_bytes(string)->at, text, as_bytes(string)->length);
    return string;
}

/* By either call, as `choice` says. */
static void *intern_number(size_t number, size_t choice)
{
    char text[32];
    size_t length = (size_t)snprintf(text, sizeof text, "string %zu", number);
    void *string = choice % 2 ? tn_intern(self, new_string(text))
                              : tn_intern_elements(self, bytes_class, text, length);
    if (!string || as_bytes(string)->length != length ||
        memcmp(as_bytes(string)->at, text, length) != 0)
        cr_assert_fail("'%s' came back wrong: %s", text, tn_last_error(self)->message);
    return string;
}

Test(interning, equal_means_the_same_class_and_elements)
{
    open_heap("-Xmx16m");
    const tn_class *symbol = define_array_class("symbol", TN_I8);
    const tn_class *wide = define_class(
        (tn_layout){.name = "wide", .size = 20, .element = TN_I16, .length_offset = 8});
    void *first = new_string("abcd");
    cr_assert_eq(tn_intern(self, first), first);
    cr_assert_eq(tn_intern(self, new_string("abcd")), first);
    uint64_t allocated = heap_stats().allocated_bytes;
    cr_assert_eq(tn_intern_elements(self, bytes_class, "abcd", 4), first);
    cr_assert_eq(heap_stats().allocated_bytes, allocated);

    cr_assert_neq(tn_intern_elements(self, bytes_class, "abcd", 3), first);
    cr_assert_neq(tn_intern_elements(self, bytes_class, "abcd", 5), first);
    cr_assert_eq(tn_class_of(self, tn_intern_elements(self, symbol, "abcd", 4)), symbol);
    void *pair = tn_intern_elements(self, wide, "abcd", 2);
    cr_assert_eq(memcmp((char *)tn_deref(pair) + 20, "abcd", 4), 0);
    cr_assert(tn_intern(self, pair) == pair && tn_intern_elements(self, wide, "abcx", 2) != pair);
    void *empty = tn_intern_elements(self, bytes_class, NULL, 0);
    cr_assert_eq(tn_intern(self, new_string("")), empty);
}

Test(interning, misuse_is_refused)
{
    open_heap("-Xmx16m");
    cr_assert_null(tn_intern(self, NULL));
    assert_error(TN_BAD_ARGUMENT, "tn_intern");
    cr_assert_null(tn_intern(self, new_node(0)));
    assert_error(TN_BAD_ARGUMENT, "'node' is not an array");
    cr_assert_null(tn_intern_elements(self, refs_class, "", 0));
    assert_error(TN_BAD_ARGUMENT, "no references");
    cr_assert_null(tn_intern_elements(self, NULL, "", 0));
    assert_error(TN_BAD_ARGUMENT, "not a class");
    cr_assert_null(tn_intern_elements(self, bytes_class, NULL, 1));
    assert_error(TN_BAD_ARGUMENT, "are NULL");
    cr_assert_null(tn_intern_elements(self, bytes_class, as_bytes(new_string("a"))->at, 1));
    assert_error(TN_BAD_ARGUMENT, "lie in the heap");
    cr_assert_null(tn_intern_elements(self, bytes_class, "", SIZE_MAX));
    assert_error(TN_OUT_OF_MEMORY, "could never fit");
}

Test(interning, the_table_is_weak_in_both_generations)
{
    static char text[20 * KIB];
    open_heap("-Xmx16m");
    for (size_t variant = 0; variant < 4; variant++) {
        bool old = variant % 2;
        size_t length = variant < 2 ? 10 : sizeof text;
        void **root = keep(tn_intern_elements(self, bytes_class, text, length));
        collect_young();
        if (old)
            make_old(root);
        cr_assert_eq(tn_intern_elements(self, bytes_class, text, length), *root);
        *root = NULL;
        (old ? collect_full : collect_young)();
        void *fresh = new_bytes(length);
        cr_assert_eq(tn_intern(self, fresh), fresh);
        collect_full();
    }
}

Test(interning, a_string_does_not_keep_its_class)
{
    open_heap("-Xmx16m");
    for (size_t round = 1; round <= 3; round++) {
        tn_loader *loader = tn_loader_new(self, new_node(0), NULL, NULL);
        const tn_class *cls = define_class(
            (tn_layout){.name = "text", .size = 8 * round, .element = TN_I8, .loader = loader});
        cr_assert_eq(tn_class_of(self, tn_intern_elements(self, cls, "abc", 3)), cls);
        collect_full();
        cr_assert_eq(heap_stats().unloaded_classes, round);
    }
}

enum { KEPT = 3000 };
static void **kept;

/* Keeps and drops strings at random. One that is kept must be the one that the table gives. */
static void churn(size_t seed)
{
    random_source random = {seed};
    for (size_t step = 0; step < 30000; step++) {
        size_t number = random_below(&random, KEPT);
        void *string = intern_number(number, step);
        void **slot = &as_refs(*kept)->at[number];
        void *known = NULL;
        if (!tn_compare_and_swap(self, *kept, slot, &known, string) && known != string)
            cr_assert_fail("string %zu is interned twice", number);
        tn_store_volatile(self, *kept, &as_refs(*kept)->at[random_below(&random, KEPT)], NULL);
        new_bytes(100);
    }
}

Test(interning, threads_agree_through_every_kind_of_collection)
{
    const char *const flags[] = {
        "", "-Xmn256k -XX:MaxTenuringThreshold=2", "-Xmn256k -XX:PromotionFailureALotInterval=3",
        "-XX:PretenureSizeThreshold=32 -Xmn256k -Xmx2m", "-XX:StressInterval=3000"};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        open_heap("-Xmx16m %s", flags[i]);
        kept = keep(new_refs(KEPT));
        run_mutators(3, churn);
        cr_assert_gt(collection_count(), 0, "%s", flags[i]);
        assert_heap_is_sound();
    }
}

Test(interning, a_growing_live_set_stays_interned)
{
    const size_t count = is_sanitized() ? 20000 : 200000;
    open_heap("-Xmx64m -Xms2m");
    kept = keep(new_refs(count));
    for (size_t pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < count; i++) {
            void *string = intern_number(i, i + pass);
            if (pass == 1 && string != as_refs(*kept)->at[i])
                cr_assert_fail("string %zu is interned twice", i);
            set_element(*kept, i, string);
        }
    }
    cr_assert_gt(heap_stats().promoted_bytes, 0);
}

Test(interning, dead_strings_take_no_memory)
{
    if (is_sanitized())
        cr_skip_test("a sanitizer holds on to freed memory");
    open_heap("-Xmx16m -Xmn1m");
    make_garbage(2 * MIB);
    size_t resident = resident_bytes();
    for (size_t i = 0; i < 1000000; i++)
        intern_number(i, 0);
    cr_assert_lt(resident_bytes(), resident + 8 * MIB);
}
