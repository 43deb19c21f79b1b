/* Creates the spaces and their side tables. */
#include "space/spaces.h"

#include <errno.h>
#include <string.h>

#include "os/error.h"
#include "os/files.h"
#include "os/native.h"
#include "os/poison.h"
#include "space/handles.h"
#include "space/region.h"

constexpr size_t HANDLE_PAGE_SIZE = PAGE_HANDLES * WORD;

static bool add_tables(heap_spaces *spaces, tn_error *error)
{
    unit_pool *regions = &spaces->region_pool;
    unit_pool *handles = &spaces->handles.pool;
    const side_table tables[] = {
        {&spaces->marks, TABLE_REGIONS, WORD, WORD_BITS * WORD, .is_scratch = true,
         .prefers_huge = true},
        {&spaces->overflow_bits[GENERATION_YOUNG], TABLE_REGIONS, WORD, WORD_BITS * WORD,
         .is_scratch = true},
        {&spaces->overflow_bits[GENERATION_OLD], TABLE_REGIONS, WORD, WORD_BITS * WORD,
         .is_scratch = true},
        {&spaces->map.young_bits, TABLE_REGIONS, .size = WORD, WORD_BITS * WORD},
        {&spaces->map.states, TABLE_HEAP, .size = 1, BLOCK},
        {&spaces->zero_states, TABLE_ON_DEMAND,
         .size = (spaces->map.objects_size + spaces->map.handles_size) / BLOCK},
        {&spaces->resident.pages, TABLE_HEAP, .size = WORD, WORD_BITS * get_page_size()},
        {&spaces->resident.huge_extents, TABLE_HEAP, .size = WORD,
         WORD_BITS * spaces->commit.huge_size},
        {&spaces->large.block_owners, TABLE_HEAP, .size = sizeof(large_object *), BLOCK},
        {&spaces->regions, TABLE_REGIONS, .size = sizeof(heap_region), REGION},
        {&regions->in_use, TABLE_REGIONS, .size = WORD, WORD_BITS * REGION},
        {&regions->users, TABLE_REGIONS, .size = sizeof(pool_user), REGION},
        {&spaces->handles.pages, TABLE_HANDLES, .size = sizeof(handle_page), HANDLE_PAGE_SIZE},
        {&handles->in_use, TABLE_HANDLES, .size = WORD, WORD_BITS * HANDLE_PAGE_SIZE},
        {&handles->users, TABLE_HANDLES, .size = sizeof(pool_user), HANDLE_PAGE_SIZE},
    };
    return commit_add_tables(spaces, tables, COUNT_OF(tables), error);
}

static unit_pool make_pool(heap_spaces *spaces, range_id id, size_t unit)
{
    const heap_range *range = &spaces->commit.ranges[id];
    return (unit_pool){
        .spaces = spaces, .base = range->start, .unit = unit, .count = range->size / unit};
}

bool spaces_init(heap_spaces *spaces, const heap_options *options, tn_encoding encoding,
                 tn_reference_mode mode, size_t max_span, tn_error *error)
{
    spaces->options = options;
    spaces->quarantine = options->stress_interval != 0;
    spaces->may_move = true;
    spaces->min_preferred_chunk = SIZE_MAX;
    spaces->map.encoding = encoding;
    spaces->map.mode = mode;
    spaces->resident.page_shift = find_lowest_bit(get_page_size());
    if (!commit_init(spaces, max_span, error))
        return false;
    spaces->region_pool = make_pool(spaces, RANGE_REGIONS, REGION);
    spaces->handles.pool = make_pool(spaces, RANGE_HANDLES, HANDLE_PAGE_SIZE);
    spaces->handles.page_footprint = HANDLE_PAGE_SIZE + sizeof(handle_page);
    large_init(spaces);
    return add_tables(spaces, error);
}

bool spaces_commit_initial(heap_spaces *spaces, tn_error *error)
{
    const heap_options *options = spaces->options;
    size_t size = options->pre_touch ? options->initial_heap : REGION;
    address_range initial = {spaces->map.base, spaces->map.base + size};
    if (!resident_commit(spaces, initial.end - 1))
        return fail(error, TN_OUT_OF_MEMORY, "Could not commit %zuKB for the initial heap: %s",
                    size / KIB, strerror(spaces->commit.error));
    if (!options->pre_touch)
        return true;
    if (!pages_touch(initial.start, size))
        stream_print_line(stderr,
                          "tenure: -XX:+AlwaysPreTouch has no effect: "
                          "madvise(MADV_POPULATE_WRITE), which needs Linux 5.14, failed: %s",
                          strerror(errno));
    resident_claim(spaces, initial);
    return true;
}

void spaces_free(heap_spaces *spaces)
{
    if (spaces->large.last) {
        while (spaces->large.last != &spaces->large.first) {
            large_object *large = spaces->large.last;
            spaces->large.last = large->previous;
            native_free(large);
        }
        /* Whatever is mapped here next must not inherit the poison. */
        for (const heap_range *range = spaces->commit.ranges;
             range < spaces->commit.ranges + RANGE_COUNT; range++)
            unpoison(range->start, range->max_committed);
    }
    class_table_free(&spaces->classes);
    commit_free(spaces);
}

void spaces_set_marking(heap_spaces *spaces, bool is_marking)
{
    spaces->is_marking = is_marking;
    block_states old_mask = is_marking ? IS_OLD * EACH_BLOCK : 0;
    for (const heap_range *range = spaces->commit.ranges;
         range < spaces->commit.ranges + RANGE_COUNT; range++) {
        block_states *words = (block_states *)(spaces->map.states +
                                               get_heap_offset(&spaces->map, range->start) / BLOCK);
        for (size_t i = 0; i < (range->committed + REGION - 1) / REGION; i++) {
            block_states targets =
                (words[i] & old_mask) / IS_OLD | (words[i] & IS_YOUNG * EACH_BLOCK) / IS_YOUNG;
            if (words[i]) /* Writing would make an untouched page resident. */
                words[i] =
                    (words[i] & ~(IS_BARRIER_TARGET * EACH_BLOCK)) | targets * IS_BARRIER_TARGET;
        }
    }
}
