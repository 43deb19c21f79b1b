/* Trimming, and the span of the object ranges, on spaces without a collector. */
#include <criterion/criterion.h>
#include <string.h>

#include "space/region.h"

static heap_options options;
static heap_spaces spaces;
static tn_error error;

static void free_spaces(void)
{
    spaces_free(&spaces);
    options_free(&options);
    spaces = (heap_spaces){};
}

TestSuite(resident, .timeout = 120, .fini = free_spaces);

static bool create_spaces(const char *flags, size_t max_span)
{
    free_spaces();
    tn_config config = {.flags = flags, .ignore_environment = true};
    cr_assert(options_read(&options, &config, &error), "%s", error.message);
    return spaces_init(&spaces, &options, (tn_encoding){}, TN_DIRECT_REFERENCES, max_span,
                       &error) &&
           spaces_commit_initial(&spaces, &error);
}

/* Touches `size` bytes of regions and their marks, and frees all the regions but the last. */
static void fill_and_free_regions(size_t size)
{
    for (size_t i = 0; i < size / REGION; i++) {
        heap_region *region = region_allocate(&spaces, BLOCK_OLD, SIZE_MAX);
        memset(get_region_start(&spaces, region), 1, REGION);
        *(volatile uint64_t *)get_region_marks(&spaces, region) = 0;
    }
    for (size_t i = 0; i + 1 < size / REGION; i++)
        region_reclaim(&spaces, &spaces.regions[i], 0);
}

static size_t count_resident_bytes(void *start, size_t size)
{
    size_t bytes = 0;
    for (size_t offset = 0; offset < size; offset += get_page_size()) {
        unsigned char status = 0;
        cr_assert_eq(mincore((char *)start + offset, 1, &status), 0);
        bytes += status & 1 ? get_page_size() : 0;
    }
    return bytes;
}

Test(resident, a_trim_within_a_budget_makes_bounded_steps)
{
    cr_assert(create_spaces("-Xmx64m", SIZE_MAX));
    fill_and_free_regions(32 * MIB);
    for (size_t expected = 27 * MIB; expected > 4 * MIB; expected -= 5 * MIB) {
        cr_assert_not(resident_trim(&spaces, 4 * MIB, 5 * MIB));
        cr_assert_eq(count_resident_bytes(spaces.map.base, 64 * MIB), expected);
    }
    cr_assert(resident_trim(&spaces, 4 * MIB, 5 * MIB));
    cr_assert_eq(count_resident_bytes(spaces.map.base, 64 * MIB), 4 * MIB);
    cr_assert(resident_trim(&spaces, 0, 5 * MIB), "only a region in use is left");
}

Test(resident, a_complete_trim_leaves_only_what_is_in_use)
{
    cr_assert(create_spaces("-Xmx64m", SIZE_MAX));
    fill_and_free_regions(32 * MIB);
    cr_assert_gt(count_resident_bytes(spaces.marks, MIB), 0);
    resident_trim_all(&spaces);
    cr_assert_eq(count_resident_bytes(spaces.map.base, 64 * MIB), REGION);
    cr_assert_eq(count_resident_bytes(spaces.marks, MIB), 0);
    cr_assert_eq(spaces.map.base[32 * MIB - 1], 1);

    region_reclaim(&spaces, get_region(&spaces, spaces.map.base + 32 * MIB - 1), 0);
    resident_trim_all(&spaces);
    cr_assert_eq(spaces.commit.ranges[RANGE_REGIONS].committed, 0);
    cr_assert_eq(count_resident_bytes(spaces.regions, 512 * sizeof(heap_region)), 0);
    fill_and_free_regions(MIB);
}

Test(resident, objects_lie_within_the_maximum_span)
{
    cr_assert(create_spaces("-Xmx16g", 32 * GIB));
    cr_assert_eq(spaces.map.objects_size, 32 * GIB);
    cr_assert(create_spaces("-Xmx24g", 32 * GIB));
    cr_assert_eq(spaces.map.objects_size, 32 * GIB);
    cr_assert_not(create_spaces("-Xmx32g", 32 * GIB));
    cr_assert_not_null(strstr(error.message, "-Xmx32768m must be less"), "%s", error.message);
}
