/* Large objects, which never move. They form a list by address, and each owns the free range that
 * follows it, so that freeing one joins two ranges without any search. Owners are sorted into bins
 * by the length of their range. Free memory holds nothing, so it may be released at any time. */
#include "os/native.h"
#include "os/poison.h"
#include "space/region.h"

/* The number of ranges tried in the bin of the requested size before a larger range is split. */
constexpr size_t MAX_FIT_ATTEMPTS = 4;

/* The bytes that are allocated, under quarantine, before freed memory is reused. */
constexpr size_t QUARANTINE_BYTES = 8 * MIB;

address_range get_free_range_after(const heap_spaces *spaces, const large_object *large)
{
    return (address_range){(char *)round_up((uintptr_t)large->start + large->size, LARGE_GRANULE),
                           large->next
                               ? (char *)round_down((uintptr_t)large->next->start, LARGE_GRANULE)
                               : spaces->map.base + spaces->map.objects_size};
}

/* Two bins for each power of two. `size` is over MAX_SMALL. */
static unsigned get_bin_index(size_t size)
{
    unsigned power = find_highest_bit(size);
    unsigned bin = 2 * (power - find_highest_bit(MAX_SMALL)) + ((size >> (power - 1)) & 1);
    return MIN(bin, LARGE_BINS - 1);
}

static void add_to_bin(heap_spaces *spaces, large_object *owner)
{
    size_t size = get_range_size(get_free_range_after(spaces, owner));
    if (size <= MAX_SMALL)
        return;
    large_object **bin = &spaces->large.bins[get_bin_index(size)];
    owner->bin_previous = nullptr;
    owner->bin_next = *bin;
    if (*bin)
        (*bin)->bin_previous = owner;
    *bin = owner;
    spaces->large.bins_in_use |= get_bit_mask(get_bin_index(size));
}

static void remove_from_bin(heap_spaces *spaces, const large_object *owner)
{
    size_t size = get_range_size(get_free_range_after(spaces, owner));
    if (size <= MAX_SMALL)
        return;
    large_object **bin = &spaces->large.bins[get_bin_index(size)];
    *(owner->bin_previous ? &owner->bin_previous->bin_next : bin) = owner->bin_next;
    if (owner->bin_next)
        owner->bin_next->bin_previous = owner->bin_previous;
    if (!*bin)
        spaces->large.bins_in_use &= ~get_bit_mask(get_bin_index(size));
}

static large_object *find_owner(const heap_spaces *spaces, size_t size)
{
    unsigned bin = get_bin_index(size);
    uint64_t larger_bins = spaces->large.bins_in_use & (~(uint64_t)1 << bin);
    large_object *owner = spaces->large.bins[bin];
    for (size_t attempt = 0; owner && (attempt < MAX_FIT_ATTEMPTS || !larger_bins); attempt++) {
        if (get_range_size(get_free_range_after(spaces, owner)) >= size)
            return owner;
        owner = owner->bin_next;
    }
    return larger_bins ? spaces->large.bins[find_lowest_bit(larger_bins)] : nullptr;
}

/* Next fit: finds the first free range at or after the rover, or resets the rover. */
static large_object *find_owner_next_fit(heap_spaces *spaces, size_t size, char **start)
{
    large_space *space = &spaces->large;
    const char *wrap_address = space->first.start + MIN(2 * space->footprint + QUARANTINE_BYTES,
                                                        spaces->options->max_heap);
    for (large_object *owner = &space->first; owner; owner = owner->next) {
        address_range range = get_free_range_after(spaces, owner);
        *start = MAX(range.start, space->rover);
        if (*start < wrap_address && range.end - *start >= (ptrdiff_t)size) {
            space->rover = *start + round_up(size, LARGE_GRANULE);
            return owner;
        }
    }
    space->rover = space->first.start;
    return nullptr;
}

static large_object *find_free_range(heap_spaces *spaces, size_t size, char **start)
{
    large_object *owner = spaces->quarantine ? find_owner_next_fit(spaces, size, start) : nullptr;
    if (!owner && (owner = find_owner(spaces, size)))
        *start = get_free_range_after(spaces, owner).start;
    return owner;
}

/* The pages that it touches and its neighbours do not. */
static size_t get_exclusive_page_bytes(const heap_spaces *spaces, const large_object *large)
{
    size_t page = (size_t)1 << spaces->resident.page_shift;
    uintptr_t start = (uintptr_t)large->start;
    uintptr_t previous_end = (uintptr_t)large->previous->start + large->previous->size;
    uintptr_t next_start = (uintptr_t)get_free_range_after(spaces, large).end;
    return subtract_saturating(
        MIN(round_up(start + large->size, page), round_down(next_start, page)),
        MAX(round_down(start, page), round_up(previous_end, page)));
}

static void set_block_owners(heap_spaces *spaces, const char *start, size_t size,
                             large_object *owner)
{
    size_t offset = get_heap_offset(&spaces->map, start);
    for (size_t block = offset / BLOCK; block < (offset + size) / BLOCK; block++)
        spaces->large.block_owners[block] = owner;
}

void large_set_state(heap_spaces *spaces, const large_object *large, block_state state)
{
    set_block_state(spaces, large->start, state);
}

void large_init(heap_spaces *spaces)
{
    large_space *space = &spaces->large;
    space->end = space->rover = space->first.start = spaces->map.base + spaces->map.small_size;
    space->last = &space->first;
    add_to_bin(spaces, &space->first);
}

large_object *large_allocate(heap_spaces *spaces, size_t size, size_t max_padding,
                             block_state state, size_t limit)
{
    large_space *space = &spaces->large;
    char *start = nullptr;
    large_object *owner = find_free_range(spaces, size + max_padding, &start);
    if (!owner)
        return nullptr;
    start += get_padding(start, max_padding);
    large_object record = {.start = start, .size = size, .previous = owner, .next = owner->next};
    size_t pages = get_exclusive_page_bytes(spaces, &record);
    if (get_footprint(spaces) + pages > limit || !resident_commit(spaces, start + size - 1))
        return nullptr;
    large_object *large = native_alloc(sizeof *large);
    if (!large)
        return nullptr;

    *large = record;
    large->sweep_epoch = spaces->sweep_epoch;
    remove_from_bin(spaces, owner);
    owner->next = large;
    *(large->next ? &large->next->previous : &space->last) = large;
    add_to_bin(spaces, owner);
    add_to_bin(spaces, large);
    set_block_owners(spaces, start, size, large);
    large_set_state(spaces, large, state);
    if (state & IS_YOUNG) {
        large->next_young = space->young;
        space->young = large;
    }
    space->footprint += pages;
    space->end = MAX(space->end, large->start + size);
    unpoison(large->start, size);
    return large;
}

bool large_resize(heap_spaces *spaces, large_object *large, size_t size, size_t limit)
{
    large_space *space = &spaces->large;
    large_object resized = {
        .start = large->start, .size = size, .previous = large->previous, .next = large->next};
    size_t old_pages = get_exclusive_page_bytes(spaces, large);
    size_t pages = get_exclusive_page_bytes(spaces, &resized);
    char *old_end = large->start + large->size;
    char *end = large->start + size;
    if (end > old_end) {
        if (get_footprint(spaces) - old_pages + pages > limit || !resident_commit(spaces, end - 1))
            return false;
        set_block_owners(spaces, old_end, size - large->size, large);
        unpoison(old_end, size - large->size);
    } else {
        set_block_owners(spaces, end, large->size - size, nullptr);
        poison(end, large->size - size);
    }
    remove_from_bin(spaces, large);
    large->size = size;
    add_to_bin(spaces, large);
    space->footprint += pages - old_pages;
    space->end = MAX(space->end, end);
    return true;
}

void large_free(heap_spaces *spaces, large_object *large)
{
    large_object *owner = large->previous;
    poison(large->start, large->size);
    spaces->large.footprint -= get_exclusive_page_bytes(spaces, large);
    large_set_state(spaces, large, BLOCK_FREE);
    set_block_owners(spaces, large->start, large->size, nullptr);
    remove_from_bin(spaces, large);
    remove_from_bin(spaces, owner);
    owner->next = large->next;
    *(large->next ? &large->next->previous : &spaces->large.last) = owner;
    add_to_bin(spaces, owner);
    native_free(large);
}

void large_reclaim(heap_spaces *spaces, large_object *large, uint64_t collection)
{
    object *obj = get_object_at(large->start);
    if (spaces->quarantine)
        write_tombstone(obj, get_header(obj), large->size, collection);
    large_free(spaces, large);
}

/* An object exceeds a block, so it holds the last byte of this block or of the previous one. */
large_object *find_large_object(const heap_spaces *spaces, const void *address)
{
    size_t block = get_heap_offset(&spaces->map, address) / BLOCK;
    for (size_t back = 0; back < 2; back++) {
        large_object *large = spaces->large.block_owners[block - back];
        if (large && (uintptr_t)address - (uintptr_t)large->start < large->size)
            return large;
    }
    return nullptr;
}
