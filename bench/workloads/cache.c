/* A big table in which each step replaces an entry at random. So old objects die scattered, and
 * young ones are reached from all over a large old array. A look-up costs three cache misses on any
 * collector, so only some steps make one. In `shared-cache`, several threads use one table. */
#include "../harness/threads.h"
#include "workload.h"

enum { ENTRIES = 400000, STEPS = 3000000, LOOK_UP_EVERY = 4 };
enum { MIN_VALUE_BYTES = 16, VALUE_SIZES = 13 };

typedef struct {
    ref_field value;
    uint64_t key;
} entry;

SHAPE(entry, 1, NO_ELEMENTS);
SHAPE(ref_array, 0, REF_ELEMENTS);
SHAPE(byte_array, 0, BYTE_ELEMENTS);

typedef struct {
    ref table; /* a root */
    size_t entries, steps;
} cache;

ALWAYS_INLINE size_t get_value_length(uint64_t key)
{
    return MIN_VALUE_BYTES + key % VALUE_SIZES * 8;
}

ALWAYS_INLINE void put(mutator *m, const cache *c, size_t index, uint64_t key)
{
    ref value = allocate_filled(m, &byte_array_shape, get_value_length(key), key);
    ref added = CONSTRUCT_KEEPING(m, entry, value, value, encode_ref(value), key);
    ref evicted = FREES ? LOAD(ref_array, c->table, at[index]) : NULL;
    if (evicted) {
        release(LOAD(entry, evicted, value));
        release(evicted);
    }
    STORE(m, ref_array, c->table, at[index], added);
}

ALWAYS_INLINE uint64_t look_up(const cache *c, size_t index)
{
    ref hit = load_acquire(&AS(ref_array, c->table)->at[index]);
    return AS(entry, hit)->key + sample_bytes(LOAD(entry, hit, value));
}

static void fill(mutator *m, cache *c, const job *j)
{
    define_shape(m, &entry_shape);
    define_shape(m, &ref_array_shape);
    define_shape(m, &byte_array_shape);
    c->entries = scale_count(j, ENTRIES);
    c->steps = scale_count(j, STEPS);
    c->table = NEW_ARRAY(m, ref_array, c->entries);
    for (size_t i = 0; i < c->entries; i++)
        put(m, c, i, i);
}

static uint64_t run(mutator *m, const job *j)
{
    cache c = {0};
    ROOT(m, c.table);
    fill(m, &c, j);
    uint64_t random = 1;
    uint64_t checksum = 0;
    for (size_t step = 0; step < c.steps; step++) {
        if (step % LOOK_UP_EVERY == 0)
            checksum = mix_checksum(checksum, look_up(&c, next_random_below(&random, c.entries)));
        put(m, &c, next_random_below(&random, c.entries), step);
    }
    return checksum;
}

/* Here a key is its entry's index, so that the checksum does not depend on who wrote last. */
static uint64_t run_one_thread(mutator *m, unsigned index, void *shared)
{
    const cache *c = shared;
    uint64_t random = index;
    uint64_t checksum = 0;
    for (size_t step = c->steps / 2; step > 0; step--) {
        if (step % LOOK_UP_EVERY == 0)
            checksum = mix_checksum(checksum, look_up(c, next_random_below(&random, c->entries)));
        size_t replaced = next_random_below(&random, c->entries);
        put(m, c, replaced, replaced);
    }
    return checksum;
}

static uint64_t run_threaded(mutator *m, const job *j)
{
    cache c = {0};
    ROOT(m, c.table);
    fill(m, &c, j);
    uint64_t checksum = run_threads(m, j->threads, run_one_thread, &c);
    return checksum;
}

static size_t get_live_bytes(const job *j)
{
    size_t entries = scale_count(j, ENTRIES);
    size_t mean_value = get_footprint(&byte_array_shape, get_value_length(VALUE_SIZES / 2));
    return get_footprint(&ref_array_shape, entries) +
           entries * (get_footprint(&entry_shape, 0) + mean_value);
}

const workload VARIANT(cache) = {"cache", "core", "a big table with random replacement",
                                 get_live_bytes, .run = run};

/* With free(), a thread could lose an entry while it reads it. */
const workload VARIANT(shared_cache) = {"shared-cache", "threaded", "one cache for all threads",
                                        get_live_bytes, .run = FREES ? NULL : run_threaded};
