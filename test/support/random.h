/* Seeded random numbers that are the same everywhere: SplitMix64. */
#ifndef TEST_RANDOM_H
#define TEST_RANDOM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state; /* any seed */
} random_source;

static inline uint64_t random_word(random_source *source)
{
    uint64_t word = source->state += 0x9e3779b97f4a7c15;
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) * 0x94d049bb133111eb;
    return word ^ word >> 31;
}

static inline size_t random_below(random_source *source, size_t bound)
{
    return random_word(source) % bound;
}

static inline bool one_in(random_source *source, size_t odds)
{
    return random_below(source, odds) == 0;
}

#endif
