#include "space/remembered.h"

constexpr size_t CHUNK_ENTRIES = 128;
constexpr size_t MIN_ENTRIES = 1 << 16;
constexpr size_t HEAP_BYTES_PER_ENTRY = 2048;

bool remembered_init(remembered_set *set, heap_spaces *spaces, tn_error *error)
{
    const heap_options *options = spaces->options;
    size_t entries = options->remembered_entries
                         ? MIN(options->remembered_entries, options->max_heap / WORD)
                         : MIN_ENTRIES + options->max_heap / HEAP_BYTES_PER_ENTRY;
    set->spaces = spaces;
    set->chunk_entries = MIN(entries, CHUNK_ENTRIES);
    set->chunk_capacity = entries / set->chunk_entries;
    set->filling = &set->logs[0];
    set->draining = &set->logs[1];
    const side_table tables[] = {
        {&set->dirty, TABLE_HEAP, .size = 1, BLOCK},
        {&set->logs[0].dirty_blocks, TABLE_LIST, .size = sizeof(size_t), BLOCK},
        {&set->logs[1].dirty_blocks, TABLE_LIST, .size = sizeof(size_t), BLOCK},
        {&set->logs[0].entries, TABLE_ON_DEMAND, .size = entries * WORD},
        {&set->logs[1].entries, TABLE_ON_DEMAND, .size = entries * WORD},
    };
    return commit_add_tables(spaces, tables, COUNT_OF(tables), error);
}

/* The whole pages that hold the first `chunk_count` chunks of a log. */
static size_t get_log_size(const remembered_set *set, size_t chunk_count)
{
    return round_up(chunk_count * set->chunk_entries * WORD, get_page_size());
}

/* Commits chunk `index` in both logs. Threads may race here, since committing is idempotent. If the
 * kernel refuses, the chunk reads as empty. */
static bool commit_chunk(remembered_set *set, size_t index)
{
    if (index < atomic_load(&set->committed_chunks))
        return true;
    size_t count = MIN(MAX(2 * index, MIN_ENTRIES / CHUNK_ENTRIES), set->chunk_capacity);
    for (size_t i = 0; i < COUNT_OF(set->logs); i++)
        if (!commit_table_range(set->spaces, set->logs[i].entries, get_log_size(set, count)))
            return false;
    atomic_store(&set->committed_chunks, count);
    return true;
}

void remembered_trim(remembered_set *set)
{
    size_t size = get_log_size(set, set->chunk_capacity);
    size_t used = get_log_size(set, count_remembered_chunks(set, set->filling));
    pages_release((char *)set->filling->entries + used, size - used);
    pages_release(set->draining->entries, size);
}

/* The atomics here are relaxed: they only allocate indices, and a safepoint precedes any read. */
void remember_range(remembered_set *set, address_range range)
{
    const heap_map *map = &set->spaces->map;
    size_t granule = is_in_regions(map, range.start) ? REGION : BLOCK;
    remembered_log *log = set->filling;
    for (size_t offset = round_down(get_heap_offset(map, range.start), granule);
         offset < get_heap_offset(map, range.end); offset += granule) {
        uint8_t *dirty = &set->dirty[offset / BLOCK];
        if (!LOAD_RELAXED(dirty) && !__atomic_exchange_n(dirty, 1, __ATOMIC_RELAXED))
            log->dirty_blocks[atomic_fetch_add_explicit(&log->dirty_count, 1,
                                                        memory_order_relaxed)] = offset / BLOCK;
    }
}

static bool open_chunk(remembered_set *set, remembered_writer *writer)
{
    remembered_log *log = set->filling;
    if (atomic_load_explicit(&log->chunks, memory_order_relaxed) >= set->chunk_capacity)
        return false;
    size_t index = atomic_fetch_add_explicit(&log->chunks, 1, memory_order_relaxed);
    if (index >= set->chunk_capacity || !commit_chunk(set, index))
        return false;
    writer->cursor = log->entries + index * set->chunk_entries;
    writer->end = writer->cursor + set->chunk_entries;
    return true;
}

void remember_in_new_chunk(remembered_set *set, remembered_writer *writer, slot_id slot)
{
    char *address = (char *)get_slot_address(slot);
    if (open_chunk(set, writer))
        *writer->cursor++ = slot;
    else
        remember_range(set, (address_range){address, address + get_slot_size(get_slot_kind(slot))});
}

void remember_object(remembered_set *set, remembered_writer *writer, object *obj)
{
    if (get_header(obj) & HEADER_REMEMBERED)
        return;
    if (writer->cursor == writer->end && !open_chunk(set, writer)) {
        remember_range(
            set, (address_range){get_object_start(obj),
                                 get_object_start(obj) + get_extent(&set->spaces->classes, obj)});
        return;
    }
    *writer->cursor++ = make_object_entry(obj);
    if (!LOAD_RELAXED(&set->filling->has_objects))
        STORE_RELAXED(&set->filling->has_objects, true);
    set_header_flag(obj, HEADER_REMEMBERED);
}

void remembered_flush(remembered_writer *writer)
{
    if (writer->cursor != writer->end)
        *writer->cursor = 0;
    *writer = (remembered_writer){0};
}

bool remembered_is_above_high_water(const remembered_set *set, size_t max_entries,
                                    size_t writer_count)
{
    size_t limit = MAX(set->chunk_capacity, MIN_ENTRIES / CHUNK_ENTRIES) / 2;
    limit = MAX(MIN(limit, max_entries / CHUNK_ENTRIES), writer_count);
    return set->state <= REMEMBERED_BARRIER_DISABLED &&
           atomic_load_explicit(&set->filling->chunks, memory_order_relaxed) >
               set->retained_chunks + limit;
}

size_t count_remembered_chunks(const remembered_set *set, const remembered_log *log)
{
    return MIN(atomic_load_explicit(&log->chunks, memory_order_relaxed), set->chunk_capacity);
}

static void clear_log(remembered_log *log)
{
    log->has_objects = false;
    atomic_store_explicit(&log->chunks, 0, memory_order_relaxed);
    atomic_store_explicit(&log->dirty_count, 0, memory_order_relaxed);
}

void remembered_flip(remembered_set *set)
{
    remembered_log *filled = set->filling;
    for (size_t i = 0; i < filled->dirty_count; i++)
        set->dirty[filled->dirty_blocks[i]] = 0;
    set->filling = set->draining;
    set->draining = filled;
    clear_log(set->filling);
}

/* A slot is zeroed at its first entry, which identifies its duplicates. Meanwhile its word is
 * saved in the drained log. Returns the remaining chunk count. */
static size_t remove_duplicates(remembered_set *set)
{
    const uintptr_t *retained = set->filling->entries;
    uintptr_t *words = set->draining->entries;
    remembered_writer writer = {0}; /* It never overtakes the read cursor. */
    size_t count = 0;
    atomic_store_explicit(&set->filling->chunks, 0, memory_order_relaxed);
    for (size_t i = 0; i < set->retained_chunks; i++) {
        const uintptr_t *entry = get_remembered_chunk(set, set->filling, i);
        for (const uintptr_t *end = entry + set->chunk_entries; entry < end && *entry; entry++) {
            if (!is_object_entry(*entry)) {
                words[count] = slot_load(*entry);
                if (!words[count])
                    continue;
                slot_store(*entry, 0);
            }
            remember_slot(set, &writer, *entry);
            count++;
        }
    }
    for (size_t i = 0; i < count; i++)
        if (!is_object_entry(retained[i]))
            slot_store(retained[i], words[i]);
    remembered_flush(&writer);
    return count_remembered_chunks(set, set->filling);
}

void remembered_compact(remembered_set *set)
{
    set->retained_chunks = count_remembered_chunks(set, set->filling);
    if (set->retained_chunks > MIN(2 * set->distinct, (set->distinct + set->chunk_capacity) / 2))
        set->retained_chunks = set->distinct = remove_duplicates(set);
    set->distinct = MIN(set->distinct, set->retained_chunks);
}

void remembered_clear(remembered_set *set)
{
    remembered_flip(set);
    size_t chunks = set->draining->has_objects ? count_remembered_chunks(set, set->draining) : 0;
    for (size_t i = 0; i < chunks; i++) {
        const uintptr_t *entry = get_remembered_chunk(set, set->draining, i);
        for (const uintptr_t *end = entry + set->chunk_entries; entry < end && *entry; entry++)
            if (is_object_entry(*entry))
                clear_header_flag(get_entry_object(*entry), HEADER_REMEMBERED);
    }
    set->retained_chunks = 0;
    set->state = REMEMBERED_COMPLETE;
}
