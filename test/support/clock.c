#include "clock.h"

#include <stdatomic.h>
#include <stdint.h>
#include <time.h>

constexpr uint64_t NS_PER_S = 1'000'000'000;
constexpr uint64_t STEP_NS = 20'000;

static _Atomic uint64_t virtual_time_ns; /* 0 while the real clock is in use */

/* test/rules.mk links with --wrap=clock_gettime. */
typeof(clock_gettime) read_real_clock __asm__("__real_clock_gettime");
typeof(clock_gettime) read_clock __asm__("__wrap_clock_gettime");

/* Relaxed, so that reading the clock hides no race from ThreadSanitizer. */
int read_clock(clockid_t clock, struct timespec *time)
{
    if (clock != CLOCK_MONOTONIC || !atomic_load_explicit(&virtual_time_ns, memory_order_relaxed))
        return read_real_clock(clock, time);
    uint64_t now_ns = atomic_fetch_add_explicit(&virtual_time_ns, STEP_NS, memory_order_relaxed);
    *time = (struct timespec){(time_t)(now_ns / NS_PER_S), (long)(now_ns % NS_PER_S)};
    return 0;
}

void use_virtual_clock(void)
{
    struct timespec now;
    read_clock(CLOCK_MONOTONIC, &now);
    virtual_time_ns = (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}
