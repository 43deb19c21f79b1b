/* tn_set_allocator(). */
#include <limits.h>
#include <string.h>

#include "support/allocator.h"
#include "support/fixture.h"

SUITE(allocator);

static counting_allocator state;

static void install_allocator(size_t misalignment, long allowed_count)
{
    tn_allocator allocator = make_counting_allocator(&state, misalignment, allowed_count);
    tn_error error;
    cr_assert(tn_set_allocator(&allocator, &error), "%s", error.message);
}

Test(allocator, supplies_native_memory_whatever_its_alignment_and_gets_all_of_it_back)
{
    for (size_t misalignment = 0; misalignment < 16; misalignment += 1 + misalignment) {
        install_allocator(misalignment, LONG_MAX);
        open_heap("-Xmx32m -XX:ParallelGCThreads=2 -XX:+VerifyAfterGC");
        size_t initial_bytes = state.live_bytes;
        cr_assert_gt(initial_bytes, 0);

        char *block = tn_direct_allocate(self, 100);
        cr_assert_eq((uintptr_t)block % 16, 0);
        memset(block, 7, 100);
        block = tn_direct_reallocate(self, block, MIB);
        cr_assert((uintptr_t)block % 16 == 0 && block[0] == 7 && block[99] == 7);
        cr_assert_geq(state.live_bytes, initial_bytes + MIB);
        block = tn_direct_reallocate(self, block, 10);
        cr_assert_eq(block[9], 7);
        cr_assert_lt(state.live_bytes, initial_bytes + MIB);

        void **nodes = keep_nodes(10000);
        collect_young();
        collect_full();
        cr_assert_eq(count_nodes(*nodes), 10000);
        close_heap();
        cr_assert_eq(state.live_bytes, 0);
    }
}

Test(allocator, a_failure_at_any_point_of_heap_creation_is_reported_and_leaks_nothing)
{
    const tn_config config = {.flags = "-Xmx8m", .ignore_environment = true};
    long allowed_count = 0;
    for (tn_heap *heap = nullptr; !heap; allowed_count++) {
        install_allocator(0, allowed_count);
        tn_error error;
        heap = tn_heap_create(&config, &error);
        cr_assert(heap || error.status == TN_OUT_OF_MEMORY, "%s", error.message);
        tn_heap_destroy(heap);
        cr_assert_eq(state.live_bytes, 0);
    }
    cr_assert_gt(allowed_count, 2);
}

Test(allocator, a_failed_reallocation_keeps_the_block)
{
    install_allocator(0, LONG_MAX);
    open_heap("-Xmx8m");
    char *block = tn_direct_allocate(self, 16);
    block[9] = 7;
    state.allowed_count = 0;
    cr_assert_null(tn_direct_reallocate(self, block, 1000));
    cr_assert_eq(tn_last_error(self)->status, TN_OUT_OF_MEMORY);
    cr_assert(block[9] == 7 && tn_direct_size(block) == 16);
}

Test(allocator, cannot_change_while_a_heap_exists)
{
    const tn_allocator allocator = make_counting_allocator(&state, 0, LONG_MAX);
    tn_error error;
    open_heap("-Xmx8m");
    cr_assert_not(tn_set_allocator(&allocator, &error));
    cr_assert(error.status == TN_BAD_STATE && strstr(error.message, "destroying every heap"));
    close_heap();

    install_allocator(0, LONG_MAX);
    open_heap("-Xmx8m");
    cr_assert_not(tn_set_allocator(nullptr, nullptr));
    close_heap();

    cr_assert(tn_set_allocator(nullptr, nullptr));
    open_heap("-Xmx8m");
    cr_assert_eq(state.live_bytes, 0);
}

Test(allocator, a_missing_callback_is_named)
{
    const tn_allocator valid = make_counting_allocator(&state, 0, LONG_MAX);
    tn_error error;
    cr_assert_not(tn_set_allocator(&(tn_allocator){.allocate = valid.allocate}, &error));
    cr_assert(error.status == TN_BAD_ARGUMENT && strstr(error.message, ": deallocate is NULL"));
    cr_assert_not(tn_set_allocator(&(tn_allocator){.deallocate = valid.deallocate}, &error));
    cr_assert(error.status == TN_BAD_ARGUMENT && strstr(error.message, ": allocate is NULL"));
}
