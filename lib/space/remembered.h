/* The remembered set: finds old-to-young references without walking the old generation.
 *
 * Invariant [old-to-young]: at a safepoint, in the state REMEMBERED_COMPLETE, an old
 * slot that refers to a young object has an entry, or its object has one, or it lies in a dirty
 * block. An entry may be stale or a duplicate; that costs a load and nothing else.
 *
 * Recording can neither fail nor collect: once the entries are used up it falls back to the dirty
 * blocks, for which capacity is reserved. Maintained by the barrier and by young collection.
 * Checked by the verifier. */
#pragma once

#include "space/chunks.h"

/* Where one thread or worker writes. All zero is valid. An entry is a slot_id or the result of
 * make_object_entry(); 0 ends a chunk early. */
typedef struct {
    uintptr_t *cursor, *end;
} remembered_writer;

typedef struct {
    uintptr_t *entries;
    _Atomic size_t chunks; /* allocated; may exceed the capacity */
    size_t *dirty_blocks;  /* a region is listed by its first block */
    _Atomic size_t dirty_count;
    bool has_objects; /* some entry is a whole object */
} remembered_log;

/* Why [old-to-young] may not hold. */
typedef enum : uint8_t {
    REMEMBERED_COMPLETE,
    REMEMBERED_BARRIER_DISABLED, /* mutators record no stores */
    REMEMBERED_OLD_OVERFLOWED,   /* a full collection left survivors in Eden */

    REMEMBERED_FORKED /* a thread vanished, perhaps between a store and its barrier */
} remembered_state;

typedef struct {
    heap_spaces *spaces;
    remembered_log *filling, *draining; /* a young collection reads one and writes the other */
    remembered_log logs[2];
    uint8_t *dirty; /* by block: it is listed in `filling` */
    size_t chunk_entries, chunk_capacity;
    size_t retained_chunks; /* chunks that the last collection left in `filling`, */
    size_t distinct;        /* and about how many of those hold no duplicates */
    remembered_state state;
    _Atomic size_t committed_chunks; /* in each log */
} remembered_set;

bool remembered_init(remembered_set *set, heap_spaces *spaces, tn_error *error);

void remember_range(remembered_set *set, address_range range);
void remember_object(remembered_set *set, remembered_writer *writer, object *obj);
void remember_in_new_chunk(remembered_set *set, remembered_writer *writer, slot_id slot);

static inline void remember_slot(remembered_set *set, remembered_writer *writer, slot_id slot)
{
    if (UNLIKELY(writer->cursor == writer->end))
        remember_in_new_chunk(set, writer, slot);
    else
        *writer->cursor++ = slot;
}

/* Ends the writer's chunk, so that it can be read. */
void remembered_flush(remembered_writer *writer);

/* Whether a young collection is due, to keep the set precise and its new entries within
 * `max_entries`. Each of `writer_count` threads may have a chunk that is nearly empty. */
bool remembered_is_above_high_water(const remembered_set *set, size_t max_entries,
                                    size_t writer_count);

/* The rest need every writer flushed. */

size_t count_remembered_chunks(const remembered_set *set, const remembered_log *log);

static inline const uintptr_t *get_remembered_chunk(const remembered_set *set,
                                                    const remembered_log *log, size_t index)
{
    return log->entries + index * set->chunk_entries;
}

/* Between collections: returns the logs' unused pages to the kernel. */
void remembered_trim(remembered_set *set);

/* The `draining` log is read in tasks: first its chunks, and then its dirty blocks. */
static inline size_t count_remembered_tasks(const remembered_set *set)
{
    return count_remembered_chunks(set, set->draining) + set->draining->dirty_count;
}

/* The start of the dirty block or region of task `index`; NULL if that task is a chunk. */
static inline char *get_dirty_block(const remembered_set *set, size_t index)
{
    size_t chunk_count = count_remembered_chunks(set, set->draining);
    return index < chunk_count
               ? nullptr
               : set->spaces->map.base + set->draining->dirty_blocks[index - chunk_count] * BLOCK;
}

/* Makes the `filling` log the `draining` one, and starts an empty one. */
void remembered_flip(remembered_set *set);

/* Ends a young collection. A slot that is stored to before each one would gain an entry each time,
 * so duplicates are removed once the retained entries double or use half the free capacity. */
void remembered_compact(remembered_set *set);

/* Empties the set, when nothing young is going to be left. */
void remembered_clear(remembered_set *set);
