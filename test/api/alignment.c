/* A layout's alignment holds at allocation and through every move. */
#include <string.h>

#include "support/fixture.h"
#include "support/random.h"

SUITE(alignment);

typedef struct {
    size_t length, id;
    void *other;
    uint8_t at[];
} record;

enum { CLASS_COUNT = 4 }; /* aligned to 8, 16, 32 and 64 */

static const tn_class *record_classes[CLASS_COUNT];

static void define_record_classes(void)
{
    static const tn_field fields[] = {TN_FIELD(record, other, TN_REF)};
    for (size_t i = 0; i < CLASS_COUNT; i++)
        record_classes[i] = define_class((tn_layout){.name = "record",
                                                     .size = offsetof(record, at),
                                                     FIELDS(fields),
                                                     .element = TN_I8,
                                                     .alignment = (size_t)8 << i});
}

static void assert_aligned(void *reference)
{
    size_t alignment = tn_class_layout(tn_class_of(self, reference))->alignment;
    if ((uintptr_t)tn_deref(reference) % alignment != 0)
        cr_assert_fail("%p is not aligned to %zu", tn_deref(reference), alignment);
}

/* Each record refers to itself, and its bytes repeat the low byte of its id. */
static void put_record(void *const *root, size_t index, const tn_class *cls, size_t length)
{
    void *reference = tn_new_array(self, cls, length);
    if (!reference)
        cr_assert_fail("%s", tn_last_error(self)->message);
    assert_aligned(reference);
    record *bytes = tn_deref(reference);
    bytes->id = index;
    bytes->other = reference;
    memset(bytes->at, (uint8_t)index, length);
    set_element(*root, index, reference);
}

static void assert_records(void *array)
{
    for (size_t i = 0; i < as_refs(array)->length; i++) {
        void *reference = as_refs(array)->at[i];
        if (!reference)
            continue;
        assert_aligned(reference);
        const record *bytes = tn_deref(reference);
        if (bytes->id != i || bytes->other != reference ||
            (bytes->length && bytes->at[bytes->length - 1] != (uint8_t)i))
            cr_assert_fail("record %zu is corrupt", i);
    }
    assert_heap_is_sound();
}

Test(alignment, holds_on_every_allocation_path)
{
    static const char *const flags[] = {"", "-XX:-UseTLAB", "-XX:PretenureSizeThreshold=32"};
    static const size_t lengths[] = {0, 8, 24, 1000, 8152, 8160, 8168, 9200, 2 * MIB};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        open_heap("-Xmx64m %s", flags[i]);
        define_record_classes();
        for (size_t j = 0; j < CLASS_COUNT * COUNT_OF(lengths); j++) {
            const tn_class *cls = record_classes[j % CLASS_COUNT];
            size_t length = lengths[j / CLASS_COUNT];
            void *original = tn_new_array(self, cls, length);
            assert_aligned(original);
            assert_aligned(tn_clone(self, original));
            assert_aligned(tn_new_fixed(self, cls, length));
            assert_aligned(tn_try_new(self, cls, length));
            assert_heap_is_sound();
        }
    }
}

Test(alignment, holds_through_copying_promotion_and_compaction)
{
    static const char *const flags[] = {MOVING_HEAP, MOVING_FIXED_HEAP " -XX:ParallelGCThreads=2",
                                        "-Xmx32m -Xmn4m -XX:MaxTenuringThreshold=1"};
    enum { RECORD_COUNT = 20000 };
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        open_heap("%s", flags[i]);
        define_record_classes();
        void **root = keep(new_refs(RECORD_COUNT));
        random_source seed = {i};
        for (size_t round = 0; round < 6; round++) {
            for (size_t index = 0; index < RECORD_COUNT; index++) {
                if (random_below(&seed, 2))
                    set_element(*root, index, nullptr);
                else if (random_below(&seed, 2))
                    put_record(root, index, record_classes[random_below(&seed, CLASS_COUNT)],
                               random_below(&seed, 100));
            }
            collect_young();
            assert_records(*root);
            if (round % 2)
                collect_young();
            else
                collect_full();
            assert_records(*root);
        }
    }
}

/* A dead object whose words become padding must stay dead. */
Test(alignment, padding_resurrects_nothing)
{
    enum { PAIR_COUNT = 500 };
    open_heap(MOVING_HEAP);
    define_record_classes();
    void **root = keep(new_refs(2 * (size_t)PAIR_COUNT));
    for (size_t index = 0; index < 2 * (size_t)PAIR_COUNT; index += 2) {
        put_record(root, index, record_classes[CLASS_COUNT - 1], 0);
        set_element(*root, index + 1, nullptr);
        new_bytes(0);
    }
    size_t live_bytes = inspect(*root).size + PAIR_COUNT * inspect(as_refs(*root)->at[0]).size;
    collect_full();
    assert_records(*root);
    cr_assert_eq(used_bytes(), live_bytes);
}

Test(alignment, does_not_defeat_compaction)
{
    enum { RECORD_COUNT = 96 * 1024, STRIDE = 8 }; /* 6 MiB, of which every eighth stays */
    open_heap("-Xmx10m");
    define_record_classes();
    void **root = keep(new_refs(RECORD_COUNT));
    for (size_t index = 0; index < RECORD_COUNT; index++)
        put_record(root, index, record_classes[CLASS_COUNT - 1], 32);
    collect_full();
    for (size_t index = 0; index < RECORD_COUNT; index++)
        if (index % STRIDE != 0)
            set_element(*root, index, nullptr);
    cr_assert_not_null(new_bytes(7 * MIB));
    assert_records(*root);
}

Test(alignment, comes_from_the_type_and_is_inherited)
{
    typedef struct {
        alignas(32) float lanes[8];
    } vector;
    open_heap(MOVING_HEAP);
    const tn_class *base = define_class((tn_layout){TN_TYPE(vector)});
    const tn_class *derived =
        define_class((tn_layout){.name = "derived", .size = 40, .super = base});
    cr_assert_eq(tn_class_layout(derived)->alignment, 32);
    for (size_t i = 0; i < 1000; i++) {
        assert_aligned(tn_new(self, i % 3 ? derived : base));
        new_bytes(i % 32);
    }
    assert_heap_is_sound();
}

Test(alignment, must_be_a_power_of_two_up_to_64)
{
    open_heap("-Xmx8m");
    cr_assert_null(tn_class_define(self, &(tn_layout){.name = "a", .size = 8, .alignment = 24}));
    assert_error(TN_BAD_ARGUMENT, "alignment 24 is not a power of two up to 64");
    cr_assert_null(tn_class_define(self, &(tn_layout){.name = "a", .size = 8, .alignment = 128}));
    assert_error(TN_BAD_ARGUMENT, "alignment 128");
    cr_assert_not_null(tn_class_define(self, &(tn_layout){.name = "a", .size = 1, .alignment = 1}));
}

Test(alignment, is_checked_by_the_verifier)
{
    open_heap("-Xmx8m");
    define_record_classes();
    void *reference;
    do
        reference = tn_new_array(self, record_classes[0], 0);
    while ((uintptr_t)tn_deref(reference) % 64 == 0);
    uint64_t *header = (uint64_t *)tn_deref(reference) - 1;
    uint64_t original = *header;
    *header = ((const tn_class_abi *)record_classes[CLASS_COUNT - 1])->header;
    cr_assert_not(tn_heap_verify(self));
    cr_assert_not_null(strstr(tn_last_error(self)->message, "is not aligned to 64"));
    *header = original;
}
