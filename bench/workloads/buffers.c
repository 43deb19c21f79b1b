/* A pool of byte buffers from 4 KiB to 1 MiB, each written once and replaced at random. */
#include <stdlib.h>

#include "workload.h"

enum { POOL = 256, STEPS = 24000, MIN_BYTES = 4096, DOUBLINGS = 8 };

SHAPE(ref_array, 0, REF_ELEMENTS);
SHAPE(byte_array, 0, BYTE_ELEMENTS);

static size_t next_random_length(uint64_t *random)
{
    size_t min = (size_t)MIN_BYTES << next_random_below(random, DOUBLINGS);
    return min + next_random_below(random, min);
}

static uint64_t run(mutator *m, const job *j)
{
    define_shape(m, &ref_array_shape);
    define_shape(m, &byte_array_shape);
    size_t slots = scale_count(j, POOL);
    ref pool = NEW_ARRAY(m, ref_array, slots);
    ROOT(m, pool);
    uint64_t random = 1;
    uint64_t checksum = 0;
    for (size_t step = scale_count(j, STEPS); step > 0; step--) {
        size_t index = next_random_below(&random, slots);
        ref added = allocate_filled(m, &byte_array_shape, next_random_length(&random), step);
        ref evicted = LOAD(ref_array, pool, at[index]);
        if (evicted) {
            checksum = mix_checksum(checksum, sample_bytes(evicted));
            release(evicted);
        }
        STORE(m, ref_array, pool, at[index], added);
    }
    return checksum;
}

/* Replays the sizes, since the peak is well above the mean. */
static size_t get_live_bytes(const job *j)
{
    size_t slots = scale_count(j, POOL);
    size_t *sizes = checked(calloc(slots, sizeof *sizes));
    size_t live = get_footprint(&ref_array_shape, slots);
    size_t peak = 0;
    uint64_t random = 1;
    for (size_t step = scale_count(j, STEPS); step > 0; step--) {
        size_t index = next_random_below(&random, slots);
        size_t added = get_footprint(&byte_array_shape, next_random_length(&random));
        peak = live + added > peak ? live + added : peak;
        live += added - sizes[index];
        sizes[index] = added;
    }
    free(sizes);
    return peak;
}

const workload VARIANT(buffers) = {"buffers", "core", "byte buffers of mixed large sizes",
                                   get_live_bytes, .run = run};
