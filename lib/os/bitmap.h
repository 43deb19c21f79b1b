/* Bitmaps. Ranges are half open, and no update is atomic. */
#pragma once

#include "os/base.h"

constexpr unsigned WORD_BITS = 64;

static inline uint64_t get_bit_mask(size_t index)
{
    return (uint64_t)1 << (index % WORD_BITS);
}

static inline unsigned find_lowest_bit(uint64_t word)
{
    return (unsigned)__builtin_ctzll(word);
}

static inline unsigned find_highest_bit(uint64_t word)
{
    return WORD_BITS - 1 - (unsigned)__builtin_clzll(word);
}

#if defined(__x86_64__) && !defined(__POPCNT__)
/* The x86-64 baseline lacks POPCNT. A predicted branch selects it; the alternative makes no call,
 * which would cost hot loops their registers. */
static ALWAYS_INLINE unsigned count_bits(uint64_t word)
{
    if (LIKELY(__builtin_cpu_supports("popcnt"))) {
        __asm__ volatile("popcnt %0, %0" : "+r"(word) : : "cc");
        return (unsigned)word;
    }
    word -= word >> 1 & 0x5555555555555555U;
    word = (word & 0x3333333333333333U) + (word >> 2 & 0x3333333333333333U);
    return (unsigned)(((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0FU) * 0x0101010101010101U >> 56);
}
#else
static inline unsigned count_bits(uint64_t word)
{
    return (unsigned)__builtin_popcountll(word);
}
#endif

/* The bits of [from, to) that lie in the word that holds `from`. The range is not empty. */
static inline uint64_t get_first_word_mask(size_t from, size_t to)
{
    return ~(uint64_t)0 >> (WORD_BITS - MIN(to - from, WORD_BITS)) << (from % WORD_BITS);
}

static inline size_t get_next_word_start(size_t index)
{
    return round_down(index, WORD_BITS) + WORD_BITS;
}

/* The bits that differ from their predecessors. `carry` is the last bit of the previous word. */
static inline uint64_t get_edge_bits(uint64_t word, uint64_t carry)
{
    return word ^ (word << 1 | carry);
}

static inline bool bitmap_get(const uint64_t *bits, size_t index)
{
    return (bits[index / WORD_BITS] >> (index % WORD_BITS)) & 1;
}

static inline size_t bitmap_count(const uint64_t *bits, size_t word_count)
{
    size_t count = 0;
#pragma GCC unroll 4
    for (size_t word = 0; word < word_count; word++)
        count += count_bits(bits[word]);
    return count;
}

/* The first index in [from, to) whose bit is `value`; `to` if there is none. */
static inline size_t bitmap_find_next(const uint64_t *bits, size_t from, size_t to, bool value)
{
    if (from >= to)
        return to;
    uint64_t skipped = value ? 0 : UINT64_MAX;
    size_t index = from / WORD_BITS;
    uint64_t word = (bits[index] ^ skipped) & UINT64_MAX << from % WORD_BITS;
    while (!word) {
        if (++index * WORD_BITS >= to)
            return to;
        word = bits[index] ^ skipped;
    }
    return MIN(index * WORD_BITS + find_lowest_bit(word), to);
}

/* One past the last index in [from, to) whose bit is `value`; `from` if there is none. */
static inline size_t bitmap_find_last_end(const uint64_t *bits, size_t from, size_t to, bool value)
{
    for (; to > from; to = round_down(to - 1, WORD_BITS)) {
        size_t last = to - 1;
        uint64_t word = value ? bits[last / WORD_BITS] : ~bits[last / WORD_BITS];
        word <<= WORD_BITS - 1 - last % WORD_BITS;
        if (word)
            return MAX(to - (WORD_BITS - 1 - find_highest_bit(word)), from);
    }
    return from;
}

/* Sets the bits of [from, to), which other threads may read but not write. */
static inline void bitmap_publish(uint64_t *bits, size_t from, size_t to)
{
    while (from < to) {
        uint64_t *word = &bits[from / WORD_BITS];
        __atomic_store_n(word, *word | get_first_word_mask(from, to), __ATOMIC_RELAXED);
        for (from = get_next_word_start(from); from + WORD_BITS <= to; from += WORD_BITS)
            __atomic_store_n(++word, UINT64_MAX, __ATOMIC_RELAXED);
    }
}

/* Returns how many bits changed. */
static inline size_t bitmap_fill(uint64_t *bits, size_t from, size_t to, bool value)
{
    size_t changed = 0;
    for (; from < to; from = get_next_word_start(from)) {
        uint64_t *word = &bits[from / WORD_BITS];
        uint64_t flips = get_first_word_mask(from, to) & (value ? ~*word : *word);
        *word ^= flips;
        changed += count_bits(flips);
    }
    return changed;
}
