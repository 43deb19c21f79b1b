/* The verifier's first pass: the heap's structure, before any reference is followed. */
#include <inttypes.h>

#include "gc/verify.h"
#include "os/poison.h"
#include "space/handles.h"

typedef struct {
    const heap_spaces *spaces;
    tn_error *error;
    const object *previous; /* the likely cause, if the next header is corrupt */
    size_t objects, young_bytes, old_bytes;
    cycle_phase phase;

    /* A wrong length leads the walk into the middle of an object or a free chunk, where zero words
     * read as fillers. So the suspect is the array that the most zero words follow. */
    const object *suspect_array;
    size_t suspect_zero_count;
} space_verifier;

object *find_verified_object(const heap_spaces *spaces, const char *address)
{
    const heap_map *map = &spaces->map;
    if (!is_in_regions(map, address)) {
        const large_object *large =
            is_in_heap(map, address) ? find_large_object(spaces, address) : nullptr;
        return large ? get_object_at(large->start) : nullptr;
    }
    size_t first = round_down(get_mark_bit_index(map, address), REGION_WORDS);
    size_t after = bitmap_find_last_end(get_start_bits(spaces), first,
                                        get_mark_bit_index(map, address) + 1, true);
    if (after == first)
        return nullptr;
    object *obj = get_object_at(map->base + (after - 1) * WORD);
    return address < get_object_start(obj) + get_extent(&spaces->classes, obj) ? obj : nullptr;
}

/* ---- Objects ---- */

/* format_length_hint() for an array that covers `address`, where something else should start. */
static message_buffer format_overlap_hint(const heap_spaces *spaces, const char *address)
{
    const object *obj = find_verified_object(spaces, address);
    return format_length_hint(spaces, obj && get_object_start(obj) != address ? obj : nullptr);
}

static size_t report_bad_header(const space_verifier *pass, const object *obj, const char *reason)
{
    message_buffer hint = {""};
    if (pass->previous)
        hint = format_message(
            ": did a write run past the end of the '%.40s' at %p?%s",
            get_class_name(pass->spaces, pass->previous), (void *)pass->previous,
            is_array(pass->spaces, pass->previous) ? " Or was its length overwritten?" : "");
    CORRUPT(pass->error, "[walkable] the header 0x%016" PRIx64 " of %p %s%s", get_header(obj),
            (void *)obj, reason, hint.text);
    return 0;
}

static size_t check_array_size(const space_verifier *pass, const object *obj,
                               const gc_descriptor *descriptor, size_t max_size)
{
    size_t size_field = get_size_field(obj, descriptor);
    size_t length = get_array_length(obj, descriptor);
    bool is_sized = descriptor->flags & CLASS_SIZED;
    bool fits = size_field <= max_size && get_object_size(obj, descriptor) <= max_size &&
                (!is_sized || size_field >= descriptor->elements_offset);
    if (fits && (!is_sized ||
                 length <= (size_field - descriptor->elements_offset) >> descriptor->element_shift))
        return get_object_size(obj, descriptor);
    CORRUPT(pass->error, "[walkable] the %s of the '%.40s' at %p was overwritten with %zu",
            is_sized && !fits ? "byte size" : "length", descriptor->cls->layout.name, (void *)obj,
            fits ? length : size_field);
    return 0;
}

/* Returns the size of an object or filler; or 0, with an error, if invalid or over `max_size`. */
static size_t check_extent(const space_verifier *pass, const object *obj, size_t max_size)
{
    const class_table *classes = &pass->spaces->classes;
    header word = get_header(obj);
    if (is_filler(word))
        return word == add_hash(0, get_hash(word)) && get_filler_size(word) <= max_size
                   ? get_filler_size(word)
                   : report_bad_header(pass, obj, "is neither an object's nor a filler's");
    if (get_class_number(word) >= classes->end || !get_header_descriptor(classes, word)->cls)
        return report_bad_header(pass, obj, "names no class");
    if (word & (HEADER_FORWARDED | HEADER_RETAINED) ||
        (word & HEADER_PENDING_KEY && !has_object_state(&pass->spaces->map, obj, IS_OLD)))
        return report_bad_header(pass, obj, "has a flag that only a collection may set");

    const gc_descriptor *descriptor = get_header_descriptor(classes, word);
    bool array = descriptor->flags & CLASS_ARRAY;
    if (get_padding(get_object_start(obj), descriptor->max_padding)) {
        CORRUPT(pass->error, "[aligned] the '%.40s' at %p is not aligned to %zu",
                descriptor->cls->layout.name, (void *)obj, descriptor->cls->layout.alignment);
        return 0;
    }
    if ((array ? get_array_size(descriptor, 0) : descriptor->size) > max_size)
        return report_bad_header(pass, obj, "names a class that does not fit there");
    return array ? check_array_size(pass, obj, descriptor, max_size) : descriptor->size;
}

static void count_object(space_verifier *pass, const object *obj, size_t size)
{
    *(has_object_state(&pass->spaces->map, obj, IS_OLD) ? &pass->old_bytes : &pass->young_bytes) +=
        size;
    pass->objects++;
    pass->previous = obj;
}

/* ---- Regions ---- */

static message_buffer format_stray_offset_hint(const heap_spaces *spaces, const heap_region *region)
{
    const char *start = get_region_start(spaces, region);
    message_buffer hint = {""};
    for (size_t i = 0; i < COUNT_OF(region->block_offsets) && !hint.text[0]; i++)
        hint = format_overlap_hint(spaces, start + region->block_offsets[i]);
    return hint;
}

static bool walk_region(space_verifier *pass, const heap_region *region)
{
    const heap_spaces *spaces = pass->spaces;
    char *start = get_region_start(spaces, region);
    uint64_t *start_bits = get_start_bits(spaces) + get_region_index(spaces, region) * REGION_MARKS;
    size_t stray_offsets = 0;
    for (size_t i = 0; i < COUNT_OF(region->block_offsets); i++)
        stray_offsets += region->block_offsets[i] != 0;

    pass->previous = nullptr;
    size_t zero_count = 0; /* consecutive zero words, up to `offset` */
    for (size_t offset = region_skip_dead(spaces, region, 0), size = 0, readable = 0;
         offset < REGION; offset = region_skip_dead(spaces, region, offset + size)) {
        if (offset >= readable)
            readable = offset + unpoisoned_length(start + offset, REGION - offset);
        if (offset == readable)
            return CORRUPT(pass->error, "[walkable] a corrupt header leads into free chunk %p.%s",
                           (void *)(start + offset),
                           format_length_hint(spaces, pass->previous).text);
        const object *obj = get_object_at(start + offset);
        bool filler = is_filler(get_header(obj));
        size =
            check_extent(pass, obj, filler ? REGION - offset : MIN(readable - offset, MAX_SMALL));
        if (size == 0)
            return false;
        stray_offsets -= offset && region->block_offsets[offset / BLOCK_OFFSET_STRIDE] == offset;
        zero_count = get_header(obj) == 0 ? zero_count + 1 : 0;
        if (zero_count > pass->suspect_zero_count && is_array(spaces, pass->previous)) {
            pass->suspect_array = pass->previous;
            pass->suspect_zero_count = zero_count;
        }
        if (filler)
            continue;
        start_bits[offset / WORD / WORD_BITS] |= get_bit_mask(offset / WORD);
        count_object(pass, obj, size);
    }
    return stray_offsets == 0 || is_unswept(spaces, region) ||
           CORRUPT(pass->error, "[walkable] a block offset of region %p is inside an object.%s",
                   (void *)start, format_stray_offset_hint(spaces, region).text);
}

static bool has_bits(const heap_spaces *spaces, const uint64_t *bitmap, const heap_region *region)
{
    uint64_t any = 0;
    for (size_t i = 0; i < REGION_MARKS; i++)
        any |= bitmap[get_region_index(spaces, region) * REGION_MARKS + i];
    return any != 0;
}

static bool is_stable_state(block_state state)
{
    return state == BLOCK_OLD || state == BLOCK_EDEN || state == BLOCK_SURVIVOR;
}

static bool has_valid_states(const space_verifier *pass, const heap_region *region, bool in_use)
{
    const heap_spaces *spaces = pass->spaces;
    block_state first = get_region_state(spaces, region);
    bool is_candidate = first == BLOCK_EVACUATING && pass->phase != CYCLE_IDLE;
    bool valid = !in_use ? first == BLOCK_FREE
                         : region->is_mixed || is_candidate ||
                               (is_stable_state(first) && (!region->fixed || first == BLOCK_OLD));
    for (size_t offset = 0; offset < REGION; offset += BLOCK) {
        const char *block = get_region_start(spaces, region) + offset;
        block_state state = get_block_state(&spaces->map, block);
        valid &= in_use && region->is_mixed ? state == BLOCK_MIXED || state == BLOCK_EDEN
                                            : state == first;
        valid &= spaces->map.states[get_heap_offset(&spaces->map, block) / BLOCK] ==
                 encode_block_state(spaces, state);
    }
    return valid && (!in_use || region->is_mixed || region->has_free_bits ||
                     !has_bits(spaces, spaces->map.young_bits, region));
}

static bool check_region(space_verifier *pass, const heap_region *region)
{
    const heap_spaces *spaces = pass->spaces;
    char *start = get_region_start(spaces, region);
    bool in_use = bitmap_get(spaces->region_pool.in_use, get_region_index(spaces, region));
    if (!has_valid_states(pass, region, in_use))
        return CORRUPT(pass->error, "[generation] region %p has a wrong block state",
                       (void *)start);
    if (!in_use)
        return true;
    bool may_have_marks =
        pass->phase == CYCLE_MARKING || pass->phase == CYCLE_CLEARING || is_unswept(spaces, region);
    bool is_shaded = region->overflow[GENERATION_OLD].is_listed;
    if (region->has_retained || region->traced || region->overflow[GENERATION_YOUNG].is_listed ||
        has_bits(spaces, get_start_bits(spaces), region) ||
        (is_shaded && pass->phase != CYCLE_MARKING) ||
        (!is_shaded && has_bits(spaces, spaces->overflow_bits[GENERATION_OLD], region)) ||
        (!may_have_marks && has_bits(spaces, spaces->marks, region)))
        return CORRUPT(pass->error, "a collection left marks or flags on the region at %p",
                       (void *)start);
    return walk_region(pass, region);
}

static bool is_region_in(const heap_spaces *spaces, const heap_region *region, block_state space)
{
    return (get_region_state(spaces, region) & ~IS_OLD) == space;
}

static bool check_region_list(const space_verifier *pass, const heap_region *list,
                              block_state space)
{
    const heap_spaces *spaces = pass->spaces;
    size_t unlisted = 0;
    for (size_t i = 0; i < spaces->region_pool.end; i++)
        unlisted += is_region_in(spaces, &spaces->regions[i], space);
    for (; list && unlisted && is_region_in(spaces, list, space); list = list->next)
        unlisted--;
    return (!list && !unlisted) ||
           CORRUPT(pass->error, "[generation] the list of %s regions and block states differ",
                   space == BLOCK_EDEN ? "Eden's" : "survivor");
}

static bool check_regions(space_verifier *pass)
{
    const heap_spaces *spaces = pass->spaces;
    for (size_t i = 0; i < spaces->region_pool.end; i++)
        if (!check_region(pass, &spaces->regions[i]))
            return false;
    return check_region_list(pass, spaces->eden, BLOCK_EDEN) &&
           check_region_list(pass, spaces->survivors, BLOCK_SURVIVOR);
}

/* ---- Free lists ---- */

/* Returns the size of the chunk at `start`, or 0 if it is not free memory of `space`. */
static size_t check_chunk_size(const heap_spaces *spaces, const char *start, allocation_space space)
{
    const heap_map *map = &spaces->map;
    if (!is_in_regions(map, start) || (uintptr_t)start % WORD != 0 ||
        get_object_state(map, start) != (space == SPACE_EDEN ? BLOCK_EDEN : BLOCK_OLD) ||
        (space == SPACE_FIXED && !get_region(spaces, start)->fixed) ||
        is_unswept(spaces, get_region(spaces, start)) || find_verified_object(spaces, start))
        return 0;
    header word = read_poisoned_word(start);
    size_t size = get_filler_size(word);
    size_t end = get_mark_bit_index(map, start) + size / WORD;
    bool is_free =
        is_filler(word) && size >= sizeof(free_chunk) &&
        (uintptr_t)start % REGION + size <= REGION &&
        bitmap_find_next(get_start_bits(spaces), get_mark_bit_index(map, start), end, true) == end;
    return is_free ? size : 0;
}

static bool check_free_list(const space_verifier *pass, const free_list *chunks,
                            allocation_space space)
{
    size_t bytes = 0;

    for (unsigned bin = 0; bin < FREE_LIST_BINS; bin++) {
        for (const free_chunk *chunk = chunks->bins[bin]; chunk && bytes <= chunks->bytes;
             chunk = chunk->next) {
            size_t size = check_chunk_size(pass->spaces, (const char *)chunk, space);
            if (size == 0 || find_highest_bit(size) != bin || size > chunks->max_sizes[bin])
                return CORRUPT(pass->error,
                               "the free list entry %p is no free chunk of that space: was "
                               "a stale reference written through?%s",
                               (void *)chunk,
                               format_overlap_hint(pass->spaces, (const char *)chunk).text);
            bytes += size;
        }
    }

    return bytes == chunks->bytes ||
           CORRUPT(pass->error, "free chunks of %zu bytes are counted as %zu", bytes,
                   chunks->bytes);
}

/* ---- Large objects ---- */

static bool check_large_object(space_verifier *pass, const large_object *large)
{
    const heap_spaces *spaces = pass->spaces;
    const object *obj = get_object_at(large->start);
    block_state state = get_block_state(&spaces->map, obj);
    bool valid = is_stable_state(state) &&
                 (!large->marked || (pass->phase >= CYCLE_MARKING && state == BLOCK_OLD)) &&
                 !large->scan[GENERATION_YOUNG].cursor &&
                 (!large->scan[GENERATION_OLD].cursor || pass->phase == CYCLE_MARKING) &&
                 large->previous->next == large && find_large_object(spaces, obj) == large &&
                 get_free_range_after(spaces, large->previous).start <= large->start;
    for (size_t offset = BLOCK; offset + BLOCK <= large->size; offset += BLOCK)
        valid &= get_block_state(&spaces->map, large->start + offset) == BLOCK_FREE &&
                 find_large_object(spaces, large->start + offset) == large;
    if (!valid)
        return CORRUPT(pass->error, "the record or block states of large object %p are wrong",
                       (void *)obj);
    size_t size = check_extent(pass, obj, large->size);
    if (size == 0)
        return false;
    if (size != large->size || is_filler(get_header(obj)))
        return CORRUPT(
            pass->error,
            "[walkable] the header or length of the large object at %p was overwritten.%s",
            (void *)obj,
            format_length_hint(spaces, is_filler(get_header(obj)) ? nullptr : obj).text);
    count_object(pass, obj, size);
    return true;
}

static bool check_large_space(space_verifier *pass)
{
    const heap_spaces *spaces = pass->spaces;
    size_t page = (size_t)1 << spaces->resident.page_shift;
    size_t unlisted = 0;
    size_t footprint = 0;
    uintptr_t counted_end = 0;
    pass->previous = nullptr;
    for (const large_object *large = spaces->large.first.next; large; large = large->next) {
        if (!check_large_object(pass, large))
            return false;
        unlisted += has_object_state(&spaces->map, large->start, IS_YOUNG);
        uintptr_t from = MAX(counted_end, round_down((uintptr_t)large->start, page));
        counted_end = round_up((uintptr_t)large->start + large->size, page);
        footprint += counted_end - from;
    }
    const large_object *young = spaces->large.young;
    for (; young && unlisted && has_object_state(&spaces->map, young->start, IS_YOUNG); unlisted--)
        young = young->next_young;
    if (young || unlisted)
        return CORRUPT(pass->error, "the list of young large objects and block states differ");
    return footprint == spaces->large.footprint ||
           CORRUPT(pass->error, "[footprint] large objects take %zu bytes, but are counted as %zu",
                   footprint, spaces->large.footprint);
}

/* ---- Handles and usage counters ---- */

static bool check_handle_page(const space_verifier *pass, size_t index, bool exact, size_t *handles)
{
    const heap_spaces *spaces = pass->spaces;
    const handle_page *page = &spaces->handles.pages[index];
    object **first = (object **)get_unit_start(&spaces->handles.pool, index);
    bool in_use = bitmap_get(spaces->handles.pool.in_use, index);
    if (in_use && page->sweep_epoch != spaces->sweep_epoch) /* It still has dead handles. */
        return pass->phase == CYCLE_RECLAIMING ||
               CORRUPT(pass->error, "the handles from %p were never swept", (void *)first);
    bool valid = true;
    for (size_t word = 0; word < PAGE_HANDLE_WORDS; word++) {
        uint64_t young = 0;
        for (uint64_t bits = page->used[word]; bits; bits &= bits - 1) {
            object **handle = first + word * WORD_BITS + find_lowest_bit(bits);
            if (!is_object_start(spaces, *handle))
                return CORRUPT(pass->error,
                               "the handle %p holds %p, which is no object: was it written to "
                               "without tn_deref?%s",
                               (void *)handle, (void *)*handle,
                               format_overlap_hint(spaces, (char *)*handle - TN_HEADER_SIZE).text);
            young |= get_object_state(&spaces->map, *handle) & IS_YOUNG ? bits & -bits : 0;
        }
        *handles += count_bits(page->used[word]);
        valid &= !page->marked[word] && (!page->young[word] || page->is_young) &&
                 (!page->used[word] || in_use) && (!exact || young == page->young[word]);
    }
    if (!valid)
        return CORRUPT(pass->error, "the bitmaps of the handles from %p are wrong", (void *)first);
    block_state state = spaces->map.states[get_heap_offset(&spaces->map, first) / BLOCK];
    return state == encode_block_state(spaces, !in_use          ? BLOCK_FREE
                                               : page->is_young ? BLOCK_YOUNG_HANDLES
                                                                : BLOCK_OLD) ||
           CORRUPT(pass->error, "[old-to-young] the page of handles at %p has a wrong block state",
                   (void *)first);
}

static bool check_usage_counters(const space_verifier *pass, size_t handles, bool scan_stacks)
{
    const heap_spaces *spaces = pass->spaces;
    size_t young_used = spaces->eden_used + spaces->survivor_used;
    if (pass->young_bytes != young_used || pass->old_bytes != spaces->old_used)
        return CORRUPT(pass->error,
                       "young and old objects take %zu and %zu bytes, but are counted as %zu and "
                       "%zu.%s",
                       pass->young_bytes, pass->old_bytes, young_used, spaces->old_used,
                       pass->suspect_array ? format_length_hint(spaces, pass->suspect_array).text
                                           : " Was a header overwritten?");
    /* An object that only a direct pointer on a stack retains may outlive its handle. */
    return spaces->map.mode == TN_DIRECT_REFERENCES || handles == pass->objects ||
           (scan_stacks && handles < pass->objects) ||
           CORRUPT(pass->error, "%zu objects have %zu handles", pass->objects, handles);
}

static bool check_pool(const space_verifier *pass, const unit_pool *pool)
{
    size_t in_use = 0;
    for (size_t i = 0; i < pool->end; i += WORD_BITS)
        in_use += count_bits(pool->in_use[i / WORD_BITS]);
    return in_use == pool->used_count ||
           CORRUPT(pass->error, "[footprint] %zu units of %zu bytes are in use, but counted as %zu",
                   in_use, pool->unit, pool->used_count);
}

static bool check_footprint(const space_verifier *pass)
{
    const heap_spaces *spaces = pass->spaces;
    return check_pool(pass, &spaces->region_pool) && check_pool(pass, &spaces->handles.pool) &&
           (get_footprint(spaces) <= spaces->options->max_heap ||
            CORRUPT(pass->error, "[footprint] the heap takes %zu bytes, which is over -Xmx",
                    get_footprint(spaces)));
}

bool verify_spaces(const collector *gc, tn_error *error)
{
    const heap_spaces *spaces = gc->spaces;
    space_verifier pass = {.spaces = spaces, .error = error, .phase = gc->cycle.phase};
    if (!check_regions(&pass) || !check_large_space(&pass) || !check_footprint(&pass) ||
        !check_free_list(&pass, &spaces->eden_chunks, SPACE_EDEN) ||
        !check_free_list(&pass, &spaces->old_chunks, SPACE_OLD) ||
        !check_free_list(&pass, &spaces->fixed_chunks, SPACE_FIXED))
        return false;

    /* A fork may catch another thread halfway through an allocation. The full collection that must
     * follow counts afresh. */
    bool exact = gc->remembered->state <= REMEMBERED_BARRIER_DISABLED;
    size_t handles = 0;
    for (size_t i = 0; i < spaces->handles.pool.end; i++)
        if (!check_handle_page(&pass, i, exact, &handles))
            return false;
    return !exact || pass.phase == CYCLE_RECLAIMING ||
           check_usage_counters(&pass, handles, gc->world->scan_stacks);
}
