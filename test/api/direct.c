#include <string.h>

#include "support/fixture.h"
#include "support/mutators.h"

SUITE(direct);

static size_t direct_used(void)
{
    return heap_stats().direct.used;
}

static void *new_buffer(size_t size)
{
    void *buffer = tn_buffer_new(self, size);
    if (!buffer)
        cr_assert_fail("%s", tn_last_error(self)->message);
    return buffer;
}

/* ---- Blocks ---- */

/* The last block is left for the heap to free, which the leak checker confirms. */
Test(direct, blocks_are_aligned_rounded_and_counted)
{
    open_heap("-Xmx16m");
    cr_assert_eq(heap_stats().direct.capacity, 16 * MIB);
    void *block = NULL;
    for (size_t size = 0; size <= 40; size++) {
        tn_direct_free(self, block);
        block = tn_direct_allocate(self, size);
        cr_assert(block && (uintptr_t)block % 16 == 0);
        cr_assert(tn_direct_size(block) == (size + 7) / 8 * 8 &&
                  direct_used() == (size + 7) / 8 * 8);
        memset(block, 1, tn_direct_size(block));
    }
    collect_full();
    cr_assert_eq(direct_used(), 40);
}

Test(direct, reallocation_keeps_the_contents_even_when_it_fails)
{
    open_heap("-Xmx16m -XX:MaxDirectMemorySize=1m");
    char *block = tn_direct_reallocate(self, NULL, 6);
    memcpy(block, "hello", 6);
    const size_t sizes[] = {600 * KIB, MIB, 8, 4 * KIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        block = tn_direct_reallocate(self, block, sizes[i]);
        cr_assert_null(tn_direct_reallocate(self, block, MIB + 1));
        cr_assert_str_eq(block, "hello");
        cr_assert(tn_direct_size(block) == sizes[i] && direct_used() == sizes[i]);
    }
    tn_direct_free(self, block);
    cr_assert_eq(direct_used(), 0);
}

Test(direct, misuse_is_refused)
{
    open_heap("-Xmx16m");
    char *block = tn_direct_allocate(self, 64);
    cr_assert_null(tn_direct_reallocate(self, block + 16, 8));
    assert_error(TN_BAD_ARGUMENT, "tn_direct_reallocate");
    tn_direct_free(self, block);
    tn_direct_free(self, block);
    assert_error(TN_BAD_ARGUMENT, "has been freed");
    cr_assert_eq(direct_used(), 0);
    cr_assert_null(tn_buffer_data(self, new_node(0)));
    assert_error(TN_BAD_ARGUMENT, "'node' is not a tenure/Buffer");
    cr_assert_eq(tn_buffer_size(self, NULL), 0);
    cr_assert_null(tn_clone(self, new_buffer(1)));
}

Test(direct, a_request_over_the_limit_fails_without_collecting)
{
    open_heap("-Xmx16m -XX:MaxDirectMemorySize=0");
    cr_assert(!tn_direct_allocate(self, SIZE_MAX) && !tn_buffer_new(self, SIZE_MAX));
    cr_assert_null(tn_buffer_new(self, 1));
    assert_error(TN_OUT_OF_MEMORY, "(allocated: 0, limit: 0)");
    cr_assert_eq(collection_count(), 0);
}

Test(direct, the_machine_may_refuse_first)
{
    open_heap("-Xmx16m -XX:MaxDirectMemorySize=9223372036854775807");
    void *block = tn_direct_allocate(self, 8);
    cr_assert(!tn_direct_allocate(self, GIB * GIB) && !tn_buffer_new(self, GIB * GIB));
    cr_assert_null(tn_direct_reallocate(self, block, GIB * GIB));
    assert_error(TN_OUT_OF_MEMORY, "C heap space");
    cr_assert_eq(direct_used(), 8);
    tn_direct_free(self, block);
    cr_assert_eq(direct_used(), 0);
}

/* ---- Buffers ---- */

Test(direct, a_buffer_is_zeroed_stays_put_and_goes_with_its_object)
{
    static const char zeroes[1001];
    open_heap("-Xmx16m");
    for (size_t round = 0; round < 2; round++) {
        void **root = keep(new_buffer(sizeof zeroes));
        char *data = tn_buffer_data(self, *root);
        cr_assert((uintptr_t)data % 16 == 0 && memcmp(data, zeroes, sizeof zeroes) == 0);
        memset(data, 1, sizeof zeroes);
        (round ? collect_full : collect_young)();
        cr_assert(tn_buffer_data(self, *root) == data && tn_buffer_size(self, *root) == 1001);
        cr_assert(direct_used() == 1001 && heap_stats().external_bytes == 1001);
        *root = NULL;
        (round ? collect_full : collect_young)();
        cr_assert(direct_used() == 0 && heap_stats().external_bytes == 0);
    }
}

Test(direct, dead_buffers_do_not_pile_up_below_the_limit)
{
    open_heap("-Xmx32m -XX:MaxDirectMemorySize=100g");
    for (size_t i = 0; i < 500; i++) {
        new_buffer(256 * KIB);
        cr_assert_leq(direct_used(), 33 * MIB);
    }
    cr_assert_eq(last_event()->cause, TN_CAUSE_EXTERNAL);
}

Test(direct, the_limit_collects_first_and_fails_second)
{
    open_heap("-Xmx16m -XX:MaxDirectMemorySize=4m -XX:+DisableExplicitGC");
    void **root = keep(new_buffer(4 * MIB));
    cr_assert_null(tn_buffer_new(self, MIB));
    cr_assert_eq(tn_last_error(self)->status, TN_OUT_OF_MEMORY);
    cr_assert_str_eq(tn_last_error(self)->message, "Cannot reserve 1048576 bytes of direct buffer "
                                                   "memory (allocated: 4194304, limit: 4194304)");
    cr_assert(is_old(*root));
    *root = NULL;
    void *buffer = new_buffer(4 * MIB);
    keep(tn_weak_new(self, buffer, TN_SOFT));
    cr_assert_not_null(tn_direct_allocate(self, MIB));
    cr_assert(last_event()->cause == TN_CAUSE_LAST_RESORT && direct_used() == MIB);
}

Test(direct, exit_on_out_of_memory_applies, .exit_code = 3)
{
    open_heap("-Xmx16m -XX:MaxDirectMemorySize=1k -XX:+ExitOnOutOfMemoryError");
    cr_assert_not_null(freopen("/dev/null", "w", stdout));
    tn_direct_allocate(self, MIB);
}

Test(direct, a_poll_makes_room_or_says_that_there_is_none)
{
    open_heap_with(
        (tn_config){.flags = "-Xmx16m -XX:MaxDirectMemorySize=1m", .collect_only_at_polls = true});
    new_buffer(MIB);
    cr_assert_null(tn_buffer_new(self, MIB));
    assert_error(TN_NEEDS_POLL, "tn_poll");
    cr_assert(collection_count() == 0 && tn_poll(self));
    keep(new_buffer(MIB));
    cr_assert(!tn_direct_allocate(self, 8) && !tn_poll(self));
    assert_error(TN_OUT_OF_MEMORY, "Cannot reserve 8 bytes");
    cr_assert(tn_poll(self) && direct_used() == MIB);
}

static void use_both_kinds(size_t index)
{
    for (size_t round = 0; round < 1000; round++) {
        void *block = tn_direct_allocate(self, 4 * KIB);
        *(size_t *)tn_buffer_data(self, new_buffer(16 * KIB)) = index;
        block = block ? tn_direct_reallocate(self, block, 8 * KIB) : NULL;
        if (!block)
            cr_assert_fail("%s", tn_last_error(self)->message);
        tn_direct_free(self, block);
    }
}

Test(direct, threads_share_a_tight_limit_with_no_false_failure)
{
    open_heap("-Xmx16m -XX:MaxDirectMemorySize=256k -XX:StressInterval=100");
    run_mutators(4, use_both_kinds);
    collect_full();
    cr_assert_eq(direct_used(), 0);
}
