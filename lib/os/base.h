/* Units, arithmetic and compiler hints for the whole library. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN, MAX */

constexpr size_t KIB = 1 << 10;
constexpr size_t MIB = 1 << 20;
constexpr size_t GIB = 1 << 30;

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer) - offsetof(type, member)))

constexpr size_t CACHE_LINE = 64;

/* Also takes the line from other cores. For the x86-64 baseline, GCC would emit a prefetch for
 * reading; processors that predate PREFETCHW ignore it. */
static ALWAYS_INLINE void prefetch_exclusive(const void *address)
{
#ifdef __x86_64__
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
#endif
}

static ALWAYS_INLINE void prefetch_for_writing(const void *start, size_t size)
{
#pragma GCC unroll 8
    for (size_t offset = 0; offset < size; offset += CACHE_LINE)
        __builtin_prefetch((const char *)start + offset, 1);
}

static ALWAYS_INLINE void prefetch_for_reading(const void *start, size_t size)
{
#pragma GCC unroll 8
    for (size_t offset = 0; offset < size; offset += CACHE_LINE)
        __builtin_prefetch((const char *)start + offset);
}

/* `alignment` is a power of two. */
static inline size_t round_down(size_t size, size_t alignment)
{
    return size & ~(alignment - 1);
}

static inline size_t round_up(size_t size, size_t alignment)
{
    return round_down(size + alignment - 1, alignment);
}

/* `low` wins if the bounds cross. */
static inline size_t clamp(size_t size, size_t low, size_t high)
{
    return MAX(low, MIN(size, high));
}

static inline size_t subtract_saturating(size_t size, size_t amount)
{
    return size > amount ? size - amount : 0;
}
