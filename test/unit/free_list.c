/* The bins of free runs, on plain memory. */
#include "space/free_list.h"

#include <criterion/criterion.h>

TestSuite(chunks, .timeout = 120);

static _Alignas(WORD) char memory[64 * KIB];
static size_t carved;

/* The last one added is the first in its bin. */
static char *add(free_list *chunks, size_t size)
{
    char *start = memory + carved;
    carved += size;
    free_list_add(chunks, (address_range){start, start + size}, 0);
    return start;
}

Test(chunks, a_search_is_the_last_resort_and_goes_on_from_where_it_ended)
{
    free_list chunks = {0};
    char *last = add(&chunks, 3000), *fitting = add(&chunks, 3000), *passed = add(&chunks, 2504);
    char *first = add(&chunks, 2104), *wide = add(&chunks, 5000);
    cr_assert_eq(free_list_remove(&chunks, 3000, true).start, wide);
    cr_assert_null(free_list_remove(&chunks, 3000, false).start);
    cr_assert_eq(free_list_remove(&chunks, 3000, true).start, fitting);
    cr_assert_eq(free_list_remove(&chunks, 2400, true).start, last);
    cr_assert_eq(free_list_remove(&chunks, 2400, true).start, passed);
    cr_assert_null(free_list_remove(&chunks, 2400, true).start);
    cr_assert_eq(free_list_remove(&chunks, 2104, false).start, first);
    cr_assert_eq(chunks.bytes, 0);
}

Test(chunks, a_failed_search_bounds_the_bin_until_a_larger_chunk_is_added)
{
    free_list chunks = {};
    add(&chunks, 2104);
    add(&chunks, 4000);
    cr_assert_not_null(free_list_remove(&chunks, 4000, false).start);

    char *fitting = add(&chunks, 3000);
    add(&chunks, 2048);
    cr_assert_null(free_list_remove(&chunks, 3000 + WORD, true).start);
    cr_assert_eq(chunks.max_sizes[11], 3000 + WORD - 1);
    cr_assert_eq(free_list_remove(&chunks, 3000, true).start, fitting);
}

Test(chunks, a_merge_keeps_every_gap_whichever_set_is_the_greater)
{
    for (size_t greater = 0; greater <= 1; greater++) {
        free_list sets[2] = {0};
        add(&sets[greater], 4000);
        add(&sets[greater], 304);
        add(&sets[!greater], 400);
        free_list_merge(&sets[0], &sets[1]);
        cr_assert(sets[0].bytes == 4704 && sets[1].bytes == 0);
        size_t in_use = 0;
        for (address_range run; (run = free_list_remove(&sets[0], MIN_OBJECT, false)).start;)
            in_use += get_range_size(run);
        cr_assert_eq(in_use, 4704);
    }
}
