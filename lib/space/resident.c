/* Keeps resident memory within -Xmx. Regions, large objects and handles lie in separate ranges, so
 * pages that one has freed must go back to the kernel before another can use their share. */
#include "space/spaces.h"

/* Beyond -Xmx: part of the huge page at a growing end, and the minimum that is released. */
constexpr size_t SLACK = MIB;
constexpr size_t RELEASE_STEP = MIB / 2;

/* How many extents ahead pages are touched, and the minimum heap size that justifies a thread. */
constexpr size_t PREFAULT_EXTENTS = 2;
constexpr size_t MIN_PREFAULT_HEAP_SIZE = 16 * MIB;

/* A commit takes the kernel's address space lock, so a range grows geometrically: it doubles up to
 * MAX_DOUBLING_SIZE, and then grows by a quarter. */
constexpr size_t COMMIT_GRANULE = 256 * KIB;
constexpr size_t MAX_DOUBLING_SIZE = 16 * MIB;

/* Each run of extents that allow huge pages costs two mappings. */
constexpr size_t MAX_HUGE_RUNS = 4;

static size_t get_page_index(const heap_spaces *spaces, const char *address)
{
    return get_heap_offset(&spaces->map, address) >> spaces->resident.page_shift;
}

static size_t get_end_page_index(const heap_spaces *spaces, const char *end)
{
    return get_page_index(spaces, end + ((size_t)1 << spaces->resident.page_shift) - 1);
}

static char *get_page_start(const heap_spaces *spaces, size_t page)
{
    return spaces->map.base + (page << spaces->resident.page_shift);
}

static range_id get_range_id(const heap_spaces *spaces, const char *address)
{
    return is_in_regions(&spaces->map, address) ? RANGE_REGIONS
           : is_in_heap(&spaces->map, address)  ? RANGE_LARGE
                                                : RANGE_HANDLES;
}

static bool are_all_pages(const heap_spaces *spaces, address_range range, bool is_resident)
{
    size_t end = get_end_page_index(spaces, range.end);
    return bitmap_find_next(spaces->resident.pages, get_page_index(spaces, range.start), end,
                            !is_resident) == end;
}

static void set_resident(heap_spaces *spaces, address_range range, bool is_resident)
{
    residency *resident = &spaces->resident;
    size_t bytes = bitmap_fill(resident->pages, get_page_index(spaces, range.start),
                               get_end_page_index(spaces, range.end), is_resident)
                   << resident->page_shift;
    resident->bytes = is_resident ? resident->bytes + bytes : resident->bytes - bytes;
}

/* ---- Huge pages ---- */

static size_t get_extent_index(const heap_spaces *spaces, const char *address)
{
    return get_heap_offset(&spaces->map, address) / spaces->commit.huge_size;
}

static char *get_extent_start(const heap_spaces *spaces, size_t extent)
{
    return spaces->map.base + extent * spaces->commit.huge_size;
}

static address_range get_extent_around(const heap_spaces *spaces, const char *address)
{
    size_t extent = get_extent_index(spaces, address);
    return (address_range){get_extent_start(spaces, extent), get_extent_start(spaces, extent + 1)};
}

static bool advise_extents(heap_spaces *spaces, size_t first, size_t end, bool is_huge)
{
    if (!pages_allow_huge(get_extent_start(spaces, first), (end - first) * spaces->commit.huge_size,
                          is_huge))
        return false;
    bitmap_fill(spaces->resident.huge_extents, first, end, is_huge);
    return true;
}

/* If the range has MAX_HUGE_RUNS, disallows the shortest. Its resident huge pages stay, and its
 * absent extents are allowed again when they are claimed, so this costs no speed. */
static void limit_huge_runs(heap_spaces *spaces, const heap_range *range)
{
    const uint64_t *extents = spaces->resident.huge_extents;
    size_t limit = get_extent_index(spaces, range->start + range->committed);
    size_t run_count = 0;
    size_t shortest_first = 0;
    size_t shortest_end = SIZE_MAX;
    for (size_t first, end = get_extent_index(spaces, range->start);
         (first = bitmap_find_next(extents, end, limit, true)) < limit; run_count++) {
        end = bitmap_find_next(extents, first, limit, false);
        if (end - first < shortest_end - shortest_first) {
            shortest_first = first;
            shortest_end = end;
        }
    }
    if (run_count >= MAX_HUGE_RUNS)
        advise_extents(spaces, shortest_first, shortest_end, false);
}

/* Applies to the extents that lie wholly in `addresses`. The first extent of a range keeps small
 * pages, so that a small heap stays small. */
static bool set_huge(heap_spaces *spaces, address_range addresses, bool is_huge)
{
    const heap_range *range = &spaces->commit.ranges[get_range_id(spaces, addresses.start)];
    size_t first = get_extent_index(spaces, MAX(addresses.start - 1, range->start)) + 1;
    size_t end = get_extent_index(spaces, addresses.end);
    if (!spaces->commit.uses_huge_pages ||
        bitmap_find_next(spaces->resident.huge_extents, first, end, !is_huge) == end)
        return true;
    limit_huge_runs(spaces, range);
    return advise_extents(spaces, first, end, is_huge);
}

/* The pages that the kernel backs when `address` is touched: its extent, if none of that is. */
static address_range get_fault_range(const heap_spaces *spaces, const char *address)
{
    address_range extent = get_extent_around(spaces, address);
    if (spaces->commit.uses_huge_pages &&
        extent.start != spaces->commit.ranges[get_range_id(spaces, address)].start &&
        are_all_pages(spaces, extent, false))
        return extent;
    size_t page = get_page_index(spaces, address);
    return (address_range){get_page_start(spaces, page), get_page_start(spaces, page + 1)};
}

/* Maintains [whole-extents] for a release that starts or ends at `boundary`. */
static bool prepare_release(heap_spaces *spaces, const char *boundary)
{
    address_range extent = get_extent_around(spaces, boundary);
    return extent.start == boundary || set_huge(spaces, extent, false);
}

/* ---- Committing ---- */

static size_t round_commit_size(const heap_spaces *spaces, size_t size)
{
    size_t huge_size = spaces->commit.huge_size;
    return round_up(size,
                    size > huge_size || spaces->options->pre_touch ? huge_size : COMMIT_GRANULE);
}

static size_t get_next_commit_size(const heap_spaces *spaces, size_t size)
{
    return round_commit_size(spaces, size + MAX(MIN(size, MAX_DOUBLING_SIZE), size / 4));
}

static unit_pool *get_pool(heap_spaces *spaces, range_id id)
{
    return id == RANGE_REGIONS ? &spaces->region_pool : &spaces->handles.pool;
}

/* The length of the shortest prefix that can be committed and contains everything in use. */
static size_t get_min_commit_size(heap_spaces *spaces, range_id id)
{
    if (id == RANGE_LARGE) {
        const large_object *last = spaces->large.last;
        return round_commit_size(spaces,
                                 (size_t)(last->start - spaces->large.first.start) + last->size);
    }
    const unit_pool *pool = get_pool(spaces, id);
    return round_commit_size(spaces,
                             bitmap_find_last_end(pool->in_use, 0, pool->end, true) * pool->unit);
}

/* The offset in range `id` after its last resident page. */
static size_t get_resident_length(const heap_spaces *spaces, range_id id)
{
    const heap_range *range = &spaces->commit.ranges[id];
    size_t end =
        bitmap_find_last_end(spaces->resident.pages, get_page_index(spaces, range->start),
                             get_page_index(spaces, range->start + range->committed), true);
    return (size_t)(get_page_start(spaces, end) - range->start);
}

/* Nothing beyond `size` is in use. */
static void decommit(heap_spaces *spaces, range_id id, size_t size)
{
    const heap_range *range = &spaces->commit.ranges[id];
    address_range tail = {range->start + size, range->start + range->committed};
    if (size >= range->committed || !commit_shrink(spaces, id, size))
        return;
    set_resident(spaces, tail, false);
    bitmap_fill(spaces->resident.huge_extents, get_extent_index(spaces, tail.start),
                get_extent_index(spaces, tail.end), false);
    if (id != RANGE_LARGE) {
        unit_pool *pool = get_pool(spaces, id);
        pool->end = MIN(pool->end, size / pool->unit);
    }
    commit_release_table_tails(spaces, id);
}

static bool grow(heap_spaces *spaces, range_id id, size_t size)
{
    const heap_range *range = &spaces->commit.ranges[id];
    address_range added = {range->start + range->committed, range->start + size};
    if (!commit_grow(spaces, id, size))
        return false;
    set_huge(spaces, added, true);
    return true;
}

/* The bytes of wholly resident free extents at the end of range `id`. */
static size_t get_transferable_size(heap_spaces *spaces, range_id id)
{
    const heap_range *range = &spaces->commit.ranges[id];
    size_t min_size = MAX(get_min_commit_size(spaces, id), spaces->commit.huge_size);
    size_t first = bitmap_find_last_end(
        spaces->resident.pages, get_page_index(spaces, range->start + min_size),
        get_page_index(spaces, range->start + range->committed), false);
    size_t offset = (size_t)(get_page_start(spaces, first) - range->start);
    return subtract_saturating(range->committed, round_up(offset, spaces->commit.huge_size));
}

/* -XX:+AlwaysPreTouch puts the initial heap in the regions. Other ranges grow by taking over those
 * page frames, and the regions can take them back. Each transfer adds a mapping, so it takes half
 * of what is available. Returns whether range `id` has grown to at least `min_size`. */
static bool grow_by_transfer(heap_spaces *spaces, range_id id, size_t min_size)
{
    range_id donor_id = id == RANGE_REGIONS ? RANGE_LARGE : RANGE_REGIONS;
    const heap_range *range = &spaces->commit.ranges[id];
    const heap_range *donor = &spaces->commit.ranges[donor_id];
    size_t huge_size = spaces->commit.huge_size;
    size_t available = get_transferable_size(spaces, donor_id);
    size_t old_size = range->committed;
    size_t new_size = clamp(old_size + round_down(available / 2, huge_size), min_size,
                            MIN(get_next_commit_size(spaces, min_size), range->size));
    if (!available || !commit_grow(spaces, id, new_size))
        return false;
    size_t size = MIN(new_size - old_size, available);
    char *source = donor->start + donor->committed - size;
    char *destination = range->start + old_size;
    for (size_t offset = 0; offset < size; offset += huge_size)
        if (pages_move(source + offset, destination + offset, huge_size))
            set_resident(spaces,
                         (address_range){destination + offset, destination + offset + huge_size},
                         true);
    decommit(spaces, donor_id, donor->committed - size);
    pages_allow_huge(destination, size, false); /* The donor's advice moved with the pages. */
    set_huge(spaces, (address_range){destination, range->start + new_size}, true);
    return true;
}

bool resident_commit(heap_spaces *spaces, const char *last_byte)
{
    range_id id = get_range_id(spaces, last_byte);
    const heap_range *range = &spaces->commit.ranges[id];
    if (last_byte < range->start + range->committed)
        return true;
    size_t min_size = round_commit_size(spaces, (size_t)(last_byte - range->start) + 1);
    size_t size = MIN(get_next_commit_size(spaces, range->committed), range->size);
    if ((spaces->options->pre_touch && grow_by_transfer(spaces, id, min_size)) ||
        grow(spaces, id, MAX(size, min_size)))
        return true;
    for (range_id other = 0; other < RANGE_COUNT; other++)
        if (other != id)
            decommit(spaces, other, get_min_commit_size(spaces, other));
    return grow(spaces, id, min_size);
}

/* ---- Releasing ---- */

/* Releases the whole pages of a free range, from its end. Returns whether the target is met. */
static bool trim_range(heap_spaces *spaces, address_range range, size_t target)
{
    const residency *resident = &spaces->resident;
    size_t first = get_end_page_index(spaces, range.start);
    size_t end = get_page_index(spaces, range.end);
    while (resident->bytes > target && first < end) {
        end = bitmap_find_last_end(resident->pages, first, end, true);
        size_t excess = ((resident->bytes - target - 1) >> resident->page_shift) + 1;
        size_t from = MAX(first, subtract_saturating(end, excess));
        address_range pages = {get_page_start(spaces, from), get_page_start(spaces, end)};
        if (from < end && prepare_release(spaces, pages.start) &&
            prepare_release(spaces, pages.end) && pages_release(pages.start, get_range_size(pages)))
            set_resident(spaces, pages, false);
        end = from;
    }
    return resident->bytes <= target;
}

static bool trim_pool(heap_spaces *spaces, range_id id, size_t target)
{
    const unit_pool *pool = get_pool(spaces, id);
    for (size_t end = spaces->commit.ranges[id].committed / pool->unit; end > 0;) {
        size_t first = bitmap_find_last_end(pool->in_use, 0, MIN(end, pool->end), true);
        if (trim_range(spaces,
                       (address_range){get_unit_start(pool, first), get_unit_start(pool, end)},
                       target))
            return true;
        end = bitmap_find_last_end(pool->in_use, 0, first, false);
    }
    return false;
}

static bool trim_large(heap_spaces *spaces, size_t target)
{
    const heap_range *range = &spaces->commit.ranges[RANGE_LARGE];
    for (const large_object *large = spaces->large.last; large; large = large->previous) {
        address_range free_range = get_free_range_after(spaces, large);
        free_range.end = MIN(free_range.end, range->start + range->committed);
        if (trim_range(spaces, free_range, target))
            return true;
    }
    return false;
}

/* The range that is growing gives up its own free pages last. Returns whether the target is met. */
static bool trim(heap_spaces *spaces, size_t target, bool large_grows)
{
    return spaces->resident.bytes <= target || (!large_grows && trim_large(spaces, target)) ||
           trim_pool(spaces, RANGE_HANDLES, target) || trim_pool(spaces, RANGE_REGIONS, target) ||
           (large_grows && trim_large(spaces, target));
}

bool resident_trim(heap_spaces *spaces, size_t target, size_t budget)
{
    size_t step_target = MAX(target, subtract_saturating(spaces->resident.bytes, budget));
    bool is_exhausted = !trim(spaces, step_target, false);
    for (range_id id = 0; id < RANGE_COUNT; id++) {
        size_t size = MAX(get_min_commit_size(spaces, id),
                          round_commit_size(spaces, get_resident_length(spaces, id)));
        /* A range keeps one step of growth, so that a steady heap makes no system calls. */
        if (spaces->commit.ranges[id].committed > get_next_commit_size(spaces, size))
            decommit(spaces, id, size);
    }
    return is_exhausted || spaces->resident.bytes <= target;
}

void resident_trim_all(heap_spaces *spaces)
{
    for (range_id id = 0; id < RANGE_COUNT; id++)
        decommit(spaces, id, get_min_commit_size(spaces, id));
    trim(spaces, 0, false);
    commit_release_scratch_tables(spaces);
}

/* ---- Claiming ---- */

char *resident_claim(heap_spaces *spaces, address_range range)
{
    if (are_all_pages(spaces, range, true))
        return range.end;
    char *zero_from = get_page_start(
        spaces, bitmap_find_last_end(spaces->resident.pages, get_page_index(spaces, range.start),
                                     get_end_page_index(spaces, range.end), true));
    address_range backed = {get_fault_range(spaces, range.start).start,
                            get_fault_range(spaces, range.end - 1).end};
    set_resident(spaces, backed, true);

    address_range first = get_extent_around(spaces, backed.start);
    address_range last = get_extent_around(spaces, backed.end - 1);
    set_huge(spaces,
             (address_range){are_all_pages(spaces, first, true) ? first.start : backed.start,
                             are_all_pages(spaces, last, true) ? last.end : backed.end},
             true);
    if (spaces->options->pre_touch)
        pages_touch(backed.start, get_range_size(backed));

    size_t max_bytes = spaces->options->max_heap + SLACK;
    if (spaces->resident.bytes > max_bytes + RELEASE_STEP)
        trim(spaces, max_bytes, get_range_id(spaces, range.start) == RANGE_LARGE);
    return MIN(MAX(zero_from, range.start), range.end);
}

char *resident_claim_ahead(heap_spaces *spaces, const char *address, size_t limit)
{
    size_t huge_size = spaces->commit.huge_size;
    if (spaces->resident.bytes < MIN_PREFAULT_HEAP_SIZE ||
        spaces->resident.bytes + huge_size > limit || !is_in_heap(&spaces->map, address) ||
        spaces->commit.error || spaces->options->pre_touch)
        return nullptr;
    const heap_range *range = &spaces->commit.ranges[get_range_id(spaces, address)];
    char *ahead = get_extent_start(spaces, get_extent_index(spaces, address) + PREFAULT_EXTENTS);
    if (ahead >= range->start + range->size)
        return nullptr;
    address_range extent = get_fault_range(spaces, ahead);
    if (get_range_size(extent) != huge_size || !resident_commit(spaces, ahead))
        return nullptr;
    resident_claim(spaces, extent);
    return ahead;
}
