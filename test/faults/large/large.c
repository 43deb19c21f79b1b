/* Sizes past 32 bits, in a heap of 12 GiB. Only the last test touches much of its memory. */
#include "support/fixture.h"
#include "support/process.h"

SUITE(large);

#define HEAP "-Xmx12g"
#define SLOTS_IN_4_GIB (4 * GIB / sizeof(void *))

enum { BESIDE = 100 };

/* Runs of 2 * BESIDE elements: at each end, and around the offsets 2 GiB and 4 GiB. */
static const size_t run_starts[] = {0, SLOTS_IN_4_GIB / 2 - BESIDE, SLOTS_IN_4_GIB - BESIDE,
                                    SLOTS_IN_4_GIB + MIB - 2 * BESIDE};

static void fill_runs(void *const *array, size_t salt)
{
    for (size_t run = 0; run < COUNT_OF(run_starts); run++)
        for (size_t i = run_starts[run]; i < run_starts[run] + 2 * BESIDE; i++)
            put_node(array, i, i + salt);
}

static void assert_runs(void *array, size_t salt)
{
    for (size_t run = 0; run < COUNT_OF(run_starts); run++)
        for (size_t i = run_starts[run]; i < run_starts[run] + 2 * BESIDE; i++)
            cr_assert_eq(id_of(as_refs(array)->at[i]), i + salt);
}

Test(large, an_array_of_references_over_four_gib_follows_its_elements)
{
    open_heap(HEAP " -XX:+StressGC -XX:StressInterval=1000000000 -XX:-VerifyBeforeGC "
                   "-XX:-VerifyAfterGC -XX:RememberedSetSize=256");
    void **array = keep(new_refs(SLOTS_IN_4_GIB + MIB));
    fill_runs(array, 0);
    collect_young();
    assert_runs(*array, 0);

    const void *place = as_node(as_refs(*array)->at[SLOTS_IN_4_GIB]);
    collect_full();
    cr_assert(is_old(*array) && as_node(as_refs(*array)->at[SLOTS_IN_4_GIB]) != place);
    assert_runs(*array, 0);

    fill_runs(array, 1); /* Some of these stores overflow the remembered set. */
    cr_assert(tn_array_copy(self, *array, SLOTS_IN_4_GIB + BESIDE, *array, 0, 2 * BESIDE));
    collect_young();
    cr_assert_eq(last_event()->kind, TN_COLLECT_YOUNG);
    assert_runs(*array, 1);
    for (size_t i = 0; i < 2 * BESIDE; i++)
        cr_assert_eq(id_of(as_refs(*array)->at[SLOTS_IN_4_GIB + BESIDE + i]), i + 1);
    assert_heap_is_sound();
    cr_assert_lt(resident_bytes(), 256 * MIB);
}

Test(large, the_heap_fills_to_its_limit)
{
    const size_t length = 5 * GIB + 1;
    for (size_t p = 0; p < POLICIES; p++) {
        open_heap(HEAP " %s %s", policies[p], p ? "-Xmn64m" : "");
        void **first = keep(new_bytes(length));
        void **second = keep(new_bytes(length));
        cr_assert(tn_array_fill(self, *second, length - 2, 2, &(uint8_t){7}));
        cr_assert_null(tn_new_array(self, bytes_class, length));
        assert_error(TN_OUT_OF_MEMORY, "Java heap space");
        keep(new_bytes(GIB + GIB / 2));
        cr_assert_eq(used_bytes() / (GIB / 2), 23);

        *first = NULL;
        collect_full();
        cr_assert_eq(used_bytes() / (GIB / 2), 13);
        cr_assert(as_bytes(*second)->at[length - 1] == 7 && as_bytes(*second)->at[GIB] == 0);
        assert_heap_is_sound();
    }
}

Test(large, over_four_gib_of_small_objects_are_compacted)
{
    enum { LENGTH = 1000 };
    const size_t count = (4 * GIB + 128 * MIB) / (LENGTH * sizeof(void *));
    open_heap(HEAP " -Xms12g");
    void **arrays = keep(new_refs(count));
    for (size_t i = 0; i < count; i++) {
        void *array = new_refs(LENGTH);
        set_element(*arrays, i, array);
        put_node(&as_refs(*arrays)->at[i], LENGTH - 1, i);
    }
    cr_assert_gt(used_bytes(), 4 * GIB);
    const char *last = tn_deref(as_refs(*arrays)->at[count - 1]);

    for (size_t i = count % 2; i < count; i += 2)
        set_element(*arrays, i, NULL);
    collect_full();
    cr_assert_neq(tn_deref(as_refs(*arrays)->at[count - 1]), last);
    cr_assert_lt(used_bytes(), 2 * GIB + 128 * MIB);
    for (size_t i = 1 - count % 2; i < count; i += 2)
        if (id_of(as_refs(as_refs(*arrays)->at[i])->at[LENGTH - 1]) != i)
            cr_assert_fail("array %zu has another's node", i);
    assert_heap_is_sound();
}
