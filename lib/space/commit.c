#include "space/commit.h"

#include <errno.h>
#include <string.h>

#include "os/error.h"
#include "space/spaces.h"

/* Large objects never move, so their range must absorb fragmentation. In the worst case that grows
 * by half of the live bytes for each doubling of the object size (Robson's bound). */
constexpr size_t MAX_LARGE_RANGE_FACTOR = 16;

constexpr size_t DEFAULT_ALIGNMENT = 2 * MIB;

/* The area for side tables is half of -Xmx, a fraction of the large range, and a minimum. */
constexpr size_t LARGE_BYTES_PER_TABLE_BYTE = 10;
constexpr size_t MIN_TABLE_AREA = 4 * MIB;

constexpr size_t MIN_HUGE_TABLE_SIZE = 768 * KIB;

/* A heap that commits its tables on use takes about 100 of the 65,530 mappings that a process may
 * have by default. Heaps beyond this count take at most 6, unless committed memory is limited. */
constexpr size_t MAX_LAZY_HEAPS = 32;

static page_access get_uncommitted_access(const heap_spaces *spaces, page_access lazy_access)
{
    return spaces->commit.is_writable ? ACCESS_WRITE : lazy_access;
}

/* ---- The reservation ---- */

/* Reserves a large range, its tables and `other_size`. On failure, halves `*large_size`. */
static bool reserve(heap_spaces *spaces, size_t *large_size, size_t min_large_size,
                    size_t other_size, size_t alignment)
{
    for (;; *large_size /= 2) {
        *large_size = MAX(round_down(*large_size, spaces->commit.huge_size), min_large_size);
        spaces->reservation_size =
            other_size + *large_size +
            round_up(*large_size / LARGE_BYTES_PER_TABLE_BYTE, spaces->commit.huge_size);
        spaces->reservation = pages_reserve_aligned(spaces->reservation_size, alignment,
                                                    get_uncommitted_access(spaces, ACCESS_NONE));
        if (spaces->reservation || *large_size == min_large_size)
            return spaces->reservation != nullptr;
    }
}

static size_t get_table_area_left(const heap_spaces *spaces)
{
    return (size_t)((char *)spaces->reservation + spaces->reservation_size -
                    spaces->commit.table_cursor);
}

static void lay_out(heap_spaces *spaces, size_t large_size)
{
    heap_map *map = &spaces->map;
    commit_state *commit = &spaces->commit;
    map->base = (char *)round_up((uintptr_t)spaces->reservation, commit->huge_size);
    map->objects_size = map->small_size + large_size;
    map->handles = map->base + map->objects_size;
    spaces->shadow_offset = (ptrdiff_t)(map->objects_size + map->handles_size);
    commit->ranges[RANGE_REGIONS] = (heap_range){.start = map->base, .size = map->small_size};
    commit->ranges[RANGE_LARGE] =
        (heap_range){.start = map->base + map->small_size, .size = large_size};
    commit->ranges[RANGE_HANDLES] = (heap_range){.start = map->handles, .size = map->handles_size};
    commit->table_cursor = map->base + spaces->shadow_offset + map->small_size;
}

bool commit_init(heap_spaces *spaces, size_t max_span, tn_error *error)
{
    const heap_options *options = spaces->options;
    const machine_limits *machine = &options->machine;
    heap_map *map = &spaces->map;
    commit_state *commit = &spaces->commit;
    commit->is_writable = machine->heap_count >= MAX_LAZY_HEAPS && !machine->is_commit_limited;
    commit->uses_huge_pages = options->huge_pages && machine->huge_page_size &&
                              machine->huge_page_size <= options->max_heap / 2;
    commit->huge_size = commit->uses_huge_pages ? machine->huge_page_size : DEFAULT_ALIGNMENT;
    map->small_size = round_up(options->max_heap, commit->huge_size);
    if (map->small_size > max_span - commit->huge_size)
        return fail(error, TN_BAD_FLAG,
                    "-Xmx%zum must be less than the %zu MiB that references span",
                    options->max_heap / MIB, max_span / MIB);

    size_t half_size = round_up(map->small_size / 2, commit->huge_size);
    map->handles_size = map->mode == TN_HANDLE_REFERENCES ? half_size : 0;
    size_t other_size =
        2 * map->small_size + map->handles_size + half_size + MIN_TABLE_AREA + commit->huge_size;
    size_t max_large_size =
        MIN(MAX_LARGE_RANGE_FACTOR * map->small_size,
            round_down(subtract_saturating(max_span, map->small_size + map->handles_size),
                       commit->huge_size));
    size_t available = subtract_saturating(options->address_budget, other_size);
    size_t large_size =
        MIN(available - available / (LARGE_BYTES_PER_TABLE_BYTE + 1), max_large_size);
    size_t alignment = options->compressed_references ? COMPRESSED_SPAN : get_page_size();
    if (reserve(spaces, &large_size, MIN(map->small_size, max_large_size), other_size, alignment)) {
        limits_count_heap(1);
        lay_out(spaces, large_size);
        if (pages_protect(commit->table_cursor, get_table_area_left(spaces),
                          get_uncommitted_access(spaces, ACCESS_READ)))
            return true;
    }
    return fail(error, TN_OUT_OF_MEMORY,
                "Could not reserve enough space for %zuKB object heap, which needs %d times "
                "-Xmx of address space%s: %s",
                options->max_heap / KIB, ADDRESS_SPACE_FACTOR,
                options->compressed_references ? ", and 32 GiB more for compressed_references" : "",
                strerror(errno));
}

void commit_free(heap_spaces *spaces)
{
    if (!spaces->reservation)
        return;
    for (size_t i = 0; i < spaces->commit.table_count; i++) {
        const reserved_table *table = &spaces->commit.tables[i];
        if ((uintptr_t)table->start - (uintptr_t)spaces->reservation >= spaces->reservation_size)
            pages_unreserve(table->start, table->reserved_size);
    }
    pages_unreserve(spaces->reservation, spaces->reservation_size);
    limits_count_heap(-1);
}

/* ---- Side tables ---- */

/* The bytes of a table that describe the first `heap_bytes`. */
static size_t get_table_size(const side_table *table, size_t heap_bytes)
{
    return (heap_bytes + table->unit - 1) / table->unit * table->size;
}

static size_t get_max_table_size(const heap_map *map, const side_table *table)
{
    switch (table->kind) {
    case TABLE_REGIONS:
        return get_table_size(table, map->small_size);
    case TABLE_HANDLES:
        return get_table_size(table, map->handles_size);
    case TABLE_HEAP:
    case TABLE_LIST:
        return get_table_size(table, map->objects_size + map->handles_size);
    default:
        return table->size;
    }
}

static bool add_table(heap_spaces *spaces, side_table layout)
{
    commit_state *commit = &spaces->commit;
    if (commit->table_count == MAX_SIDE_TABLES)
        fatal("a heap has more than MAX_SIDE_TABLES (%zu) side tables", MAX_SIDE_TABLES);
    size_t size = get_max_table_size(&spaces->map, &layout);
    layout.prefers_huge &= commit->uses_huge_pages && size >= commit->huge_size / 2;
    size_t alignment = layout.prefers_huge ? commit->huge_size : get_page_size();
    size = round_up(MAX(size, 1), alignment);
    char *start = (char *)round_up((uintptr_t)commit->table_cursor, alignment);
    if ((size_t)(start - commit->table_cursor) + size <= get_table_area_left(spaces))
        commit->table_cursor = start + size;
    else /* Flags such as -XX:ParallelGCThreads can make a table larger than the heap. */
        start = pages_reserve(size, get_uncommitted_access(spaces, ACCESS_READ));
    if (!start)
        return false;
    commit->tables[commit->table_count++] = (reserved_table){layout, start, size};
    if (layout.kind == TABLE_FIXED && !commit_table_range(spaces, start, size))
        return false;
    memcpy(layout.pointer, (const void *)&start, sizeof start);
    return true;
}

bool commit_add_tables(heap_spaces *spaces, const side_table *tables, size_t count, tn_error *error)
{
    ASSERT(spaces->commit.ranges[RANGE_REGIONS].max_committed == 0);
    for (size_t i = 0; i < count; i++)
        if (!add_table(spaces, tables[i]))
            return fail(error, TN_OUT_OF_MEMORY, "Could not reserve %zuKB for a side table: %s",
                        get_max_table_size(&spaces->map, &tables[i]) / KIB, strerror(errno));
    return true;
}

bool commit_table_range(const heap_spaces *spaces, void *start, size_t size)
{
    return spaces->commit.is_writable || pages_commit(start, size);
}

void decommit_table_range(const heap_spaces *spaces, void *start, size_t size)
{
    pages_decommit(start, size, get_uncommitted_access(spaces, ACCESS_READ));
}

void commit_release_scratch_tables(const heap_spaces *spaces)
{
    for (size_t i = 0; i < spaces->commit.table_count; i++)
        if (spaces->commit.tables[i].layout.is_scratch)
            pages_release(spaces->commit.tables[i].start, spaces->commit.tables[i].reserved_size);
}

/* ---- Growing and shrinking ---- */

/* Whether `table` is indexed by offsets in range `id`; if so, `*base` is the range's first. */
static bool get_table_base(const heap_spaces *spaces, const side_table *table, range_id id,
                           size_t *base)
{
    *base = table->kind == TABLE_HEAP
                ? get_heap_offset(&spaces->map, spaces->commit.ranges[id].start)
                : 0;
    return table->kind == TABLE_HEAP || (table->kind == TABLE_REGIONS && id == RANGE_REGIONS) ||
           (table->kind == TABLE_HANDLES && id == RANGE_HANDLES);
}

static bool has_huge_pages(const heap_spaces *spaces, const side_table *table, size_t heap_bytes)
{
    return table->prefers_huge && !spaces->commit.is_writable &&
           get_table_size(table, heap_bytes) >= MIN_HUGE_TABLE_SIZE;
}

/* Commits the entries of `table` for `growth` more bytes of range `id`. */
static bool grow_table(const heap_spaces *spaces, const reserved_table *table, range_id id,
                       size_t growth)
{
    const side_table *layout = &table->layout;
    size_t base = 0;
    size_t length = spaces->commit.ranges[id].max_committed;
    if (layout->kind == TABLE_LIST)
        length = get_list_coverage(&spaces->commit);
    else if (!get_table_base(spaces, layout, id, &base))
        return true;
    bool is_huge = has_huge_pages(spaces, layout, length + growth);
    size_t page = get_page_size();
    size_t first = round_down(base / layout->unit * layout->size, page);
    size_t old_end = length ? round_up(get_table_size(layout, base + length), page) : first;
    size_t end = round_up(get_table_size(layout, base + length + growth),
                          is_huge ? spaces->commit.huge_size : page);
    if (end > old_end && !commit_table_range(spaces, table->start + old_end, end - old_end))
        return false;
    if (is_huge)
        pages_allow_huge(table->start, end, true);
    return true;
}

bool commit_grow(heap_spaces *spaces, range_id id, size_t size)
{
    commit_state *commit = &spaces->commit;
    heap_range *range = &commit->ranges[id];
    bool succeeded = pages_commit(range->start + range->committed, size - range->committed);
    for (size_t i = 0; succeeded && size > range->max_committed && i < commit->table_count; i++)
        succeeded = grow_table(spaces, &commit->tables[i], id, size - range->max_committed);
    commit->error = succeeded ? 0 : errno;
    if (!succeeded) {
        pages_decommit(range->start + range->committed, size - range->committed,
                       get_uncommitted_access(spaces, ACCESS_NONE));
        return false;
    }
    range->committed = size;
    range->max_committed = MAX(range->max_committed, size);
    return true;
}

/* Releases the whole pages of `table` that describe only the uncommitted part of range `id`. */
static void release_table_tail(const heap_spaces *spaces, const reserved_table *table, range_id id)
{
    const heap_range *range = &spaces->commit.ranges[id];
    const side_table *layout = &table->layout;
    size_t base = 0;
    if (!get_table_base(spaces, layout, id, &base))
        return;
    size_t page = has_huge_pages(spaces, layout, range->max_committed) ? spaces->commit.huge_size
                                                                       : get_page_size();
    size_t first = round_up(get_table_size(layout, base + range->committed), page);
    size_t end = layout->kind == TABLE_HEAP
                     ? round_down((base + range->size) / layout->unit * layout->size, page)
                     : table->reserved_size;
    if (first < end)
        pages_release(table->start + first, end - first);
}

bool commit_shrink(heap_spaces *spaces, range_id id, size_t size)
{
    heap_range *range = &spaces->commit.ranges[id];
    if (!pages_decommit(range->start + size, range->committed - size,
                        get_uncommitted_access(spaces, ACCESS_NONE)))
        return false;
    range->committed = size;
    return true;
}

void commit_release_table_tails(const heap_spaces *spaces, range_id id)
{
    for (size_t i = 0; i < spaces->commit.table_count; i++)
        release_table_tail(spaces, &spaces->commit.tables[i], id);
}
