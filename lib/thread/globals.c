#include "thread/globals.h"

#include "os/native.h"

constexpr size_t SLOTS_PER_CHUNK = 256;
constexpr size_t CHUNK_GRANULE = SLOTS_PER_CHUNK * WORD; /* no two chunks' slots start in one */

typedef struct global_chunk {
    uint64_t slots[SLOTS_PER_CHUNK];
    uint64_t in_use[SLOTS_PER_CHUNK / WORD_BITS];
    size_t used_count;
    TAILQ_ENTRY(global_chunk) link;
} global_chunk;

void globals_init(global_pool *pool)
{
    TAILQ_INIT(&pool->chunks);
}

static table_entry *find_index_entry(const global_pool *pool, uintptr_t address)
{
    return table_find(&pool->index, (void *)round_down(address, CHUNK_GRANULE));
}

static global_chunk *add_chunk(global_pool *pool)
{
    global_chunk *chunk = native_alloc_zeroed(sizeof *chunk);
    table_entry *entry =
        chunk ? table_insert(&pool->index, (void *)round_down((uintptr_t)chunk, CHUNK_GRANULE))
              : nullptr;
    if (!entry) {
        native_free(chunk);
        return nullptr;
    }
    entry->value = (uintptr_t)chunk;
    TAILQ_INSERT_HEAD(&pool->chunks, chunk, link);
    return chunk;
}

static bool has_free_slot(const global_chunk *chunk)
{
    return chunk && chunk->used_count < SLOTS_PER_CHUNK;
}

uint64_t *globals_allocate(global_pool *pool, uint64_t word)
{
    global_chunk *chunk = TAILQ_FIRST(&pool->chunks);
    if (!has_free_slot(chunk) && !(chunk = add_chunk(pool)))
        return nullptr;
    size_t index = bitmap_find_next(chunk->in_use, 0, SLOTS_PER_CHUNK, false);
    chunk->in_use[index / WORD_BITS] |= get_bit_mask(index);
    if (++chunk->used_count == SLOTS_PER_CHUNK) {
        TAILQ_REMOVE(&pool->chunks, chunk, link);
        TAILQ_INSERT_TAIL(&pool->chunks, chunk, link);
    }
    slot_store(make_ref_slot(&chunk->slots[index]), word);
    return &chunk->slots[index];
}

static global_chunk *find_chunk(const global_pool *pool, uintptr_t address)
{
    for (size_t distance = 0; distance <= CHUNK_GRANULE; distance += CHUNK_GRANULE) {
        const table_entry *entry = find_index_entry(pool, address - distance);
        if (entry && address - entry->value < CHUNK_GRANULE)
            return (global_chunk *)entry->value;
    }
    return nullptr;
}

bool globals_release(global_pool *pool, const uint64_t *slot)
{
    global_chunk *chunk = find_chunk(pool, (uintptr_t)slot);
    size_t index = chunk ? (size_t)(slot - chunk->slots) : 0;
    if (!chunk || !bitmap_get(chunk->in_use, index))
        return false;
    chunk->in_use[index / WORD_BITS] &= ~get_bit_mask(index);
    TAILQ_REMOVE(&pool->chunks, chunk, link);
    /* The last chunk with a free slot stays, so that one global cannot cost a chunk each time. */
    if (--chunk->used_count > 0 || !has_free_slot(TAILQ_FIRST(&pool->chunks))) {
        TAILQ_INSERT_HEAD(&pool->chunks, chunk, link);
        return true;
    }
    table_remove(&pool->index, find_index_entry(pool, (uintptr_t)chunk));
    table_shrink(&pool->index);
    native_free(chunk);
    return true;
}

void globals_visit(const global_pool *pool, tn_visitor *visitor, bool tagged)
{
    const global_chunk *chunk = nullptr;
    TAILQ_FOREACH (chunk, &pool->chunks, link)
        for (size_t word = 0; word < COUNT_OF(chunk->in_use); word++)
            for (uint64_t bits = chunk->in_use[word]; bits; bits &= bits - 1) {
                const uint64_t *slot = &chunk->slots[word * WORD_BITS + find_lowest_bit(bits)];
                visitor->visit(visitor, tagged ? make_value_slot(slot) : make_ref_slot(slot));
            }
}

void globals_free(global_pool *pool)
{
    for (size_t i = 0; i < pool->index.capacity; i++)
        if (pool->index.entries[i].key)
            native_free((void *)pool->index.entries[i].value);
    table_clear(&pool->index);
}
