/* The monotonic clock, and the wall clock. */
#pragma once

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

constexpr int NS_PER_US = 1000;
constexpr int NS_PER_MS = 1000000;
constexpr int NS_PER_S = 1000000000;

static inline uint64_t timespec_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static inline uint64_t timeval_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

static inline uint64_t get_time_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return timespec_ns(now);
}

/* Since 1970. Only for display, since it may jump. */
static inline uint64_t get_epoch_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return timespec_ns(now);
}
