#include "space/sweep.h"

#include "os/poison.h"

/* Eden fills a region with more free ranges than this in address order: a free list would cost a
 * cache miss for each. */
constexpr size_t MAX_LISTED_RANGES = 16;

static bool has_marks(const uint64_t *marks)
{
    uint64_t any_marks = 0;
    for (size_t word = 0; word < REGION_MARKS; word++)
        any_marks |= marks[word];
    return any_marks != 0;
}

size_t region_count_marked_bytes(const heap_spaces *spaces, const heap_region *region)
{
    const uint64_t *marks = get_region_marks(spaces, region);
    return has_marks(marks) ? bitmap_count(marks, REGION_MARKS) * WORD : 0;
}

void region_clear_marks(const heap_spaces *spaces, const heap_region *region)
{
    memset(get_region_marks(spaces, region), 0, REGION_MARKS * sizeof(uint64_t));
}

/* Frees the ranges of `region` whose bits in `bits` equal `free_value`. */
static void free_ranges(heap_spaces *spaces, heap_region *region, const uint64_t *bits,
                        bool free_value, free_list *chunks, size_t min_size, uint64_t collection)
{
    char *start = get_region_start(spaces, region);
    memset(region->block_offsets, 0, sizeof region->block_offsets);
    for (size_t first, end = 0;
         (first = bitmap_find_next(bits, end, REGION_WORDS, free_value)) < REGION_WORDS;) {
        end = bitmap_find_next(bits, first, REGION_WORDS, !free_value);
        address_range dead = {start + first * WORD, start + end * WORD};
        if (spaces->quarantine)
            write_tombstones(spaces, dead, collection);
        free_list_add(chunks, dead, min_size);
        record_object_start(spaces, dead.start);
    }
}

void region_sweep(heap_spaces *spaces, heap_region *region, free_list *chunks, size_t min_size,
                  uint64_t collection)
{
    free_ranges(spaces, region, get_region_marks(spaces, region), false, chunks, min_size,
                collection);
}

static void push_region(region_queue *queue, heap_region *region)
{
    region->next = queue->first;
    queue->last = queue->first ? queue->last : region;
    queue->first = region;
    queue->free_bytes += REGION - region->live;
}

static void append_region(region_queue *queue, heap_region *region)
{
    region->next = nullptr;
    *(queue->first ? &queue->last->next : &queue->first) = region;
    queue->last = region;
    queue->free_bytes += REGION - region->live;
}

/* The maximal ranges of equal bits in a region's bitmap, divided by two. */
static size_t count_ranges(const uint64_t *bits)
{
    size_t edge_count = 0;
    uint64_t carry = bits[0] & 1;
    for (size_t word = 0; word < REGION_MARKS; word++) {
        if (bits[word] == -carry)
            continue;
        edge_count += count_bits(get_edge_bits(bits[word], carry));
        carry = bits[word] >> (WORD_BITS - 1);
    }
    return edge_count / 2;
}

bool region_is_fragmented(const heap_spaces *spaces, const heap_region *region)
{
    return count_ranges(get_region_marks(spaces, region)) > MAX_LISTED_RANGES;
}

/* The young bits of `region` have just become those of its free ranges. Only tombstones and poison
 * require touching those. */
static void set_preswept(heap_spaces *spaces, heap_region *region, uint64_t collection)
{
    region->has_free_bits = true;
    if (spaces->quarantine || has_memory_checker)
        free_ranges(spaces, region, get_region_young_bits(spaces, region), true, &(free_list){}, 0,
                    collection);
    memset(region->block_offsets, 0, sizeof region->block_offsets);
}

/* `region` is old, and its young bits are clear. */
static void presweep_young(heap_spaces *spaces, heap_region *region, const uint64_t *retained,
                           uint64_t collection)
{
    uint64_t *free_bits = get_region_young_bits(spaces, region);
    size_t retained_words = 0;
    for (size_t word = 0; word < REGION_MARKS; word++) {
        free_bits[word] = ~retained[word];
        retained_words += count_bits(retained[word]);
    }
    region->live = (uint32_t)(retained_words * WORD);
    set_preswept(spaces, region, collection);
    /* Reusing it at once would divide the same few regions into ever narrower ranges. */
    append_region(&spaces->preswept, region);
}

/* Clears the marks of the young words, and returns their count. The marks of old objects belong to
 * the marking cycle. */
static size_t take_young_marks(uint64_t *restrict marks, const uint64_t *restrict young_bits,
                               uint64_t *restrict retained)
{
    uint64_t any_marks = 0;
    for (size_t word = 0; word < REGION_MARKS; word++) {
        retained[word] = marks[word] | ~young_bits[word];
        any_marks |= marks[word] & young_bits[word];
    }
    size_t count = 0;
    for (size_t word = 0; any_marks && word < REGION_MARKS; word++) {
        if (marks[word] & young_bits[word]) {
            count += count_bits(marks[word] & young_bits[word]);
            marks[word] &= ~young_bits[word];
        }
    }
    return count;
}

young_sweep region_sweep_young(heap_spaces *spaces, heap_region *region, uint64_t *staying,
                               uint64_t collection)
{
    uint64_t *marks = get_region_marks(spaces, region);
    uint64_t retained[REGION_MARKS];
    bool was_mixed = region->is_mixed;
    size_t live_words = 0;
    if (was_mixed) {
        live_words = take_young_marks(marks, get_region_young_bits(spaces, region), retained);
    } else if (has_marks(marks)) {
        memcpy(retained, marks, sizeof retained);
        live_words = bitmap_count(retained, REGION_MARKS);
        region_clear_marks(spaces, region);
    } else {
        region_reclaim(spaces, region, collection);
        return (young_sweep){};
    }
    size_t range_count = count_ranges(retained);
    region_make_old(spaces, region);
    for (size_t word = 0; staying && word < REGION_MARKS; word++)
        staying[word] |= ~retained[word];
    if (!staying && range_count > MAX_LISTED_RANGES)
        presweep_young(spaces, region, retained, collection);
    else
        free_ranges(spaces, region, retained, false,
                    staying ? &spaces->eden_chunks : &spaces->old_chunks, MIN_SWEPT_CHUNK,
                    collection);
    return (young_sweep){live_words * WORD, was_mixed ? range_count : 0};
}

/* ---- Lazy sweeping ---- */

/* Moves a region's marks to its young bits, inverted. They are stored atomically, since background
 * markers read them once the region is mixed. */
static void save_free_bits(heap_spaces *spaces, heap_region *region, uint64_t collection)
{
    uint64_t *free_bits = get_region_young_bits(spaces, region);
    const uint64_t *marks = get_region_marks(spaces, region);

    for (size_t word = 0; word < REGION_MARKS; word++)
        STORE_RELAXED(&free_bits[word], ~marks[word]);
    region_clear_marks(spaces, region);
    region->sweep_epoch = spaces->sweep_epoch;
    set_preswept(spaces, region, collection);
}

void sweep_defer_region(heap_spaces *spaces, heap_region *region, size_t live_bytes,
                        uint64_t collection)
{
    region->live = (uint32_t)live_bytes;
    size_t free_bytes = REGION - live_bytes;
    narrow_limits limits = spaces->narrow_limits;
    if (live_bytes <= MAX_SPARSE_LIVE_BYTES ||
        spaces->narrow.free_bytes + free_bytes > limits.max_free_bytes ||
        free_bytes >= count_ranges(get_region_marks(spaces, region)) * limits.min_mean_chunk) {
        push_region(&spaces->unswept, region);
        return;
    }
    save_free_bits(spaces, region, collection);
    push_region(&spaces->narrow, region);
}

heap_region *sweep_pop_region(heap_spaces *spaces)
{
    region_queue *queue = spaces->unswept.first    ? &spaces->unswept
                          : spaces->preswept.first ? &spaces->preswept
                                                   : &spaces->narrow;
    heap_region *region = queue->first;
    if (region) {
        queue->first = region->next;
        queue->free_bytes -= REGION - region->live;
    }
    return region;
}

void region_clear_free_bits(const heap_spaces *spaces, heap_region *region)
{
    for (size_t word = 0; region->has_free_bits && word < REGION_MARKS; word++)
        STORE_RELAXED(&get_region_young_bits(spaces, region)[word], 0);
    region->has_free_bits = false;
}

void sweep_finish_region(heap_spaces *spaces, heap_region *region, free_list *chunks,
                         uint64_t collection)
{
    if (region->has_free_bits) {
        free_ranges(spaces, region, get_region_young_bits(spaces, region), true, chunks,
                    MIN_LISTED_CHUNK, collection);
        region_clear_free_bits(spaces, region);
        return;
    }
    region_sweep(spaces, region, chunks, region->fixed ? MIN_SWEPT_CHUNK : MIN_LISTED_CHUNK,
                 collection);
    region_clear_marks(spaces, region);
    region->sweep_epoch = spaces->sweep_epoch;
}

void sweep_presweep_region(heap_spaces *spaces, heap_region *region, uint64_t collection)
{
    save_free_bits(spaces, region, collection);
    push_region(&spaces->preswept, region);
}

void sweep_claim_region(heap_spaces *spaces, heap_region *region)
{
    if (!region->has_free_bits)
        save_free_bits(spaces, region, 0);
    region->has_free_bits = false;
}

void sweep_absorb_chunk(heap_spaces *spaces, address_range chunk)
{
    heap_region *region = get_region(spaces, chunk.start);
    publish_young_bits(spaces, chunk);
    region->live -= (uint32_t)get_range_size(chunk);
    spaces->preswept.free_bytes += get_range_size(chunk);
    free_list_add(&(free_list){}, chunk, 0);
    memset(region->block_offsets, 0, sizeof region->block_offsets);
}

bool sweep_next_wide_region(heap_spaces *spaces)
{
    if (!spaces->unswept.first)
        return false;
    heap_region *region = sweep_pop_region(spaces);
    if (region_is_fragmented(spaces, region))
        sweep_presweep_region(spaces, region, 0);
    else
        sweep_finish_region(spaces, region, &spaces->old_chunks, 0);
    return true;
}

bool sweep_next_region(heap_spaces *spaces)
{
    heap_region *region = sweep_pop_region(spaces);
    if (region)
        sweep_finish_region(spaces, region, &spaces->old_chunks, 0);
    return region != nullptr;
}
