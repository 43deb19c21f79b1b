/* What a new object looks like, and the requests that are refused. */
#include <string.h>

#include "support/fixture.h"
#include "support/random.h"

SUITE(allocation);

static const struct {
    tn_kind kind;
    size_t size;
} elements[] = {{TN_I8, 1},  {TN_I16, 2}, {TN_I32, 4}, {TN_I64, 8},
                {TN_F32, 4}, {TN_F64, 8}, {TN_REF, 8}};

static bool is_zeroed(const uint8_t *bytes, size_t size)
{
    return size == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
}

Test(allocation, memory_is_zeroed_and_aligned_when_it_is_reused)
{
    static const char *const flags[] = {"", "-Xmn1m", "-XX:-UseTLAB",
                                        "-XX:PretenureSizeThreshold=512"};
    random_source random = {1};
    for (size_t f = 0; f < COUNT_OF(flags); f++) {
        open_heap("-Xmx8m %s", flags[f]);
        void **recent = keep(new_refs(16));
        for (size_t total = 0; total < 64 * MIB;) {
            size_t length = random_below(&random, (size_t)16 << random_below(&random, 15));
            void *array =
                one_in(&random, 16) ? tn_new_fixed(self, bytes_class, length) : new_bytes(length);
            byte_array *bytes = as_bytes(array);
            cr_assert((uintptr_t)bytes % TN_ALIGNMENT == 0 && bytes->length == length);
            cr_assert(is_zeroed(bytes->at, length), "%zu bytes, with %s", length, flags[f]);
            memset(bytes->at, 0xff, length);
            set_element(*recent, random_below(&random, 16), array);
            total += length;
        }
    }
}

/* They are zeroed in pieces, which must leave no seam and touch no neighbour. */
Test(allocation, large_arrays_of_odd_sizes_are_zeroed_to_their_last_byte_and_no_further)
{
    open_heap("-Xms32m -Xmx32m");
    for (size_t length = 8 * KIB - 15; length < 3 * MIB; length += length / 16 + 1) {
        void *first = new_bytes(length);
        TN_ROOT(self, first);
        void *neighbour = new_bytes(length);
        TN_ROOT(self, neighbour);
        uint8_t *place = as_bytes(first)->at;
        memset(place, 0xff, length);
        memset(as_bytes(neighbour)->at, 0xff, length);
        first = NULL;
        collect_full();
        first = new_bytes(length);
        cr_assert_eq(as_bytes(first)->at, place, "the memory was not reused");
        cr_assert(is_zeroed(place, length), "%zu bytes", length);
        cr_assert(as_bytes(neighbour)->length == length && as_bytes(neighbour)->at[0] == 0xff);
        first = neighbour = NULL;
        collect_full();
    }
}

Test(allocation, an_instance_is_its_header_and_at_least_eight_padded_bytes)
{
    open_heap("-Xmx8m");
    const size_t cases[][2] = {{0, 16}, {1, 16}, {8, 16}, {9, 24}, {24, 32}, {20001, 20016}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const tn_class *cls = define_class((tn_layout){.name = "sized", .size = cases[i][0]});
        void *object = tn_new(self, cls);
        tn_object_info info = inspect(object);
        cr_assert_eq(info.size, cases[i][1]);
        cr_assert_eq(info.padding, info.size - TN_HEADER_SIZE - cases[i][0]);
        cr_assert(info.cls == cls && info.length == 0 && info.space == TN_IN_EDEN && info.age == 0);
        cr_assert(info.hash == 0 && !info.locked);
        cr_assert_eq(info.header, ((const uint64_t *)tn_deref(object))[-1]);
    }
}

Test(allocation, arrays_of_every_kind_keep_their_length_and_elements)
{
    enum { LENGTHS = 20 };
    open_heap("-Xmx8m");
    void **arrays = keep(new_refs(LENGTHS));
    for (size_t e = 0; e < COUNT_OF(elements); e++) {
        const tn_class *cls = define_array_class("array", elements[e].kind);
        for (size_t length = 0; length < LENGTHS; length++) {
            void *array = tn_new_array(self, cls, length);
            memset(as_bytes(array)->at, 0xf8, length * elements[e].size); /* outside any heap */
            set_element(*arrays, length, array);
        }
        collect_young();
        collect_full();
        for (size_t length = 0; length < LENGTHS; length++) {
            void *array = as_refs(*arrays)->at[length];
            size_t bytes = length * elements[e].size;
            cr_assert_eq(inspect(array).length, length);
            cr_assert_eq(inspect(array).size, 16 + (bytes + 7) / 8 * 8);
            for (size_t i = 0; i < bytes; i++)
                cr_assert_eq(as_bytes(array)->at[i], 0xf8);
        }
    }
}

Test(allocation, an_array_may_have_fields_and_an_unaligned_tail)
{
    typedef struct {
        void *property_list;
        size_t length;
        uint8_t flags;
        char text[];
    } symbol;
    open_heap("-Xmx8m");
    tn_field fields[] = {TN_FIELD(symbol, property_list, TN_REF)};
    const tn_class *cls = define_class((tn_layout){.name = "symbol",
                                                   .size = offsetof(symbol, text),
                                                   FIELDS(fields),
                                                   .element = TN_I8,
                                                   .length_offset = offsetof(symbol, length)});
    void **properties = keep(new_node(7));
    void **root = keep(tn_new_array(self, cls, 7));
    symbol *fresh = tn_deref(*root);
    fresh->property_list = *properties;
    memcpy(fresh->text, "lambda", 7);
    *properties = NULL;
    collect_young();
    const symbol *moved = tn_deref(*root);
    cr_assert(moved->length == 7 && id_of(moved->property_list) == 7);
    cr_assert_str_eq(moved->text, "lambda");
    cr_assert_eq(inspect(*root).size, 32);
}

Test(allocation, a_length_that_wraps_fails_on_every_path_without_collecting)
{
    open_heap("-Xmx8m");
    void **list = keep(new_list(10)); /* The TLAB now has room for what a wrapped size asks. */
    for (size_t e = 0; e < COUNT_OF(elements); e++) {
        const tn_class *cls = define_array_class("array", elements[e].kind);
        for (size_t shift = 0; shift <= 3; shift++)
            for (size_t offset = 0; offset < 48; offset++) {
                size_t length = (SIZE_MAX >> shift) - 40 + offset;
                if (length < 8)
                    continue;
                cr_assert_null(tn_new_array(self, cls, length));
                assert_error(TN_OUT_OF_MEMORY, "Requested array size exceeds VM limit");
                cr_assert_null(tn_new_fixed(self, cls, length));
                cr_assert_null(tn_try_new(self, cls, length));
                assert_error(TN_OUT_OF_MEMORY, "Requested array size exceeds VM limit");
            }
    }
    cr_assert_eq(collection_count(), 0);
    assert_list(*list, 10);
    assert_heap_is_sound();
}

Test(allocation, the_wrong_call_for_a_class_is_refused)
{
    open_heap("-Xmx8m");
    new_node(0);
    cr_assert_null(tn_new(self, refs_class));
    assert_error(TN_BAD_ARGUMENT, "refs");
    cr_assert_null(tn_new_array(self, node_class, 0));
    assert_error(TN_BAD_ARGUMENT, "node");
    cr_assert_null(tn_try_new(self, mortal_class, 1));
    assert_error(TN_BAD_ARGUMENT, "mortal");
    cr_assert_null(tn_new_fixed(self, node_class, 1));
    assert_error(TN_BAD_ARGUMENT, "node");
    assert_heap_is_sound();
}

Test(allocation, inspecting_what_is_no_object_fails)
{
    static node outside;
    open_heap("-Xmx8m");
    tn_object_info info;
    cr_assert_not(tn_inspect(self, NULL, &info));
    cr_assert_not(tn_inspect(self, &outside, &info));
    assert_error(TN_BAD_ARGUMENT, "");
}

Test(allocation, bytes_of_serves_either_mode_and_any_pointer)
{
    static node outside;
    open_heap("-Xmx8m");
    void *object = new_node(0);
    cr_assert_eq(tn_bytes_of(self, object), tn_deref(object));
    cr_assert_eq(tn_bytes_of(self, object) != object, USES_HANDLES);
    cr_assert_null(tn_bytes_of(self, NULL));
    cr_assert_eq(tn_bytes_of(self, &outside), &outside);
}

Test(allocation, an_object_over_eight_kib_is_born_young_and_never_moves)
{
    open_heap("-Xmx16m -Xmn8m -XX:+StressGC -XX:StressInterval=1000000");
    void **small = keep(new_bytes(8 * KIB - 16));
    void **large = keep(new_bytes(8 * KIB - 15));
    cr_assert_not(inspect(*small).large);
    cr_assert(inspect(*large).large && inspect(*large).space == TN_IN_EDEN);
    const void *small_place = tn_deref(*small), *large_place = tn_deref(*large);
    collect_young();
    cr_assert_neq(tn_deref(*small), small_place);
    cr_assert_eq(inspect(*large).age, 1);
    collect_full();
    cr_assert_eq(tn_deref(*large), large_place);
}

Test(allocation, large_garbage_dies_in_young_collections)
{
    for (size_t p = 0; p < POLICIES; p++) {
        open_heap("-Xmx32m %s", policies[p]);
        for (size_t i = 0; i < 3000; i++)
            new_bytes(100 * KIB);
        cr_assert_gt(heap_stats().young_collections, 0);
        cr_assert_eq(heap_stats().full_collections, 0);
    }
}

Test(allocation, a_fixed_object_is_born_old_stays_put_and_dies)
{
    open_heap("-Xmx16m -XX:+StressGC -XX:StressInterval=1000000");
    tn_new_fixed(self, mortal_class, 0);
    void **fixed = keep(tn_new_fixed(self, mortal_class, 0));
    const void *place = tn_deref(*fixed);
    cr_assert(is_old(*fixed));
    collect_young();
    collect_full();
    cr_assert_eq(tn_deref(*fixed), place);
    cr_assert_eq(death_count(), 1);
    *fixed = NULL;
    collect_full();
    cr_assert_eq(death_count(), 2);
}

Test(allocation, small_fixed_objects_are_packed_and_their_room_is_reused)
{
    enum { KEPT = 50000 };
    open_heap("-Xmx8m");
    void **kept = keep(new_refs(KEPT));
    for (size_t i = 0; i < 8 * KEPT; i++) {
        void *fixed = tn_new_fixed(self, node_class, 0);
        cr_assert_not_null(fixed, "after %zu: %s", i, tn_last_error(self)->message);
        as_node(fixed)->id = i / 8;
        set_element(*kept, i / 8, fixed);
    }
    cr_assert_eq(count_nodes(*kept), KEPT);
}

Test(allocation, scattered_fixed_objects_leave_their_regions_to_other_objects)
{
    enum { COUNT = 200000, SPACING = 1000 }; /* one or two stay live in each region */
    open_heap("-Xmx16m");
    void **table = keep(new_refs(COUNT));
    for (size_t i = 0; i < COUNT; i++) {
        void *fixed = tn_new_fixed(self, node_class, 0);
        set_element(*table, i, fixed);
    }
    for (size_t i = 0; i < COUNT; i++)
        if (i % SPACING != 0)
            set_element(*table, i, NULL);
    size_t filled = fill_heap(keep(NULL), 30) * 256;
    cr_assert_gt(filled, 12 * MIB, "%zu KiB", filled / KIB);
}

Test(allocation, tlab_size_is_obeyed)
{
    const size_t sizes[] = {2 * KIB, 32 * KIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        open_heap("-Xmx16m -Xmn8m -XX:TLABSize=%zu -XX:-ResizeTLAB", sizes[i]);
        new_node(0);
        size_t taken = heap_stats().eden.used;
        cr_assert(taken > 0 && taken <= sizes[i], "%zu bytes for a TLAB of %zu", taken, sizes[i]);
    }
}

Test(allocation, without_tlabs_eden_counts_each_object)
{
    open_heap("-Xmx16m -Xmn8m -XX:-UseTLAB");
    for (size_t count = 1; count <= 100; count++) {
        size_t size = inspect(new_node(0)).size;
        cr_assert_eq(heap_stats().eden.used, count * size);
    }
}
