#include "os/sync.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/clock.h"

constexpr unsigned SPIN_STEPS = 256;
constexpr unsigned YIELD_STEPS = SPIN_STEPS + 128;
constexpr unsigned SLEEP_STEPS = 4096;
constexpr unsigned SLEEP_NS = 50 * NS_PER_US;

#if defined(__x86_64__)
#define SPIN_HINT "pause"
#elif defined(__aarch64__)
#define SPIN_HINT "isb"
#else
#define SPIN_HINT ""
#endif

void back_off(unsigned *steps)
{
    if (*steps < SPIN_STEPS)
        __asm__ volatile(SPIN_HINT);
    else if (*steps < SLEEP_STEPS)
        sched_yield();
    else /* Not nanosleep(), which is a cancellation point. */
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = SLEEP_NS}, nullptr);
    *steps += *steps < SLEEP_STEPS;
}

void fence_all_threads(void)
{
    syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
    syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
}

/* Order [event-count]: a sleeper counts itself and then the kernel reads the value; the waker
 * changes the value and then reads the count. Both are sequentially consistent, so one sees the
 * other. */
void event_count_sleep(event_count *event, uint32_t observed)
{
    int saved_errno = errno; /* It may be that of a blocking call, which is yet to be read. */
    while (atomic_load(&event->value) == observed) {
        atomic_fetch_add(&event->sleepers, 1);
        syscall(SYS_futex, &event->value, FUTEX_WAIT_PRIVATE, observed, nullptr, nullptr, 0);
        atomic_fetch_sub(&event->sleepers, 1);
    }
    errno = saved_errno;
}

void event_count_wait(event_count *event, uint32_t observed)
{
    for (unsigned steps = 0; steps < YIELD_STEPS && atomic_load(&event->value) == observed;)
        back_off(&steps);
    event_count_sleep(event, observed);
}

static void advance(event_count *event, int wake_count)
{
    atomic_fetch_add(&event->value, 1);
    if (atomic_load(&event->sleepers) != 0)
        syscall(SYS_futex, &event->value, FUTEX_WAKE_PRIVATE, wake_count, nullptr, nullptr, 0);
}

void event_count_advance(event_count *event)
{
    advance(event, INT_MAX);
}

void event_count_advance_one(event_count *event)
{
    advance(event, 1);
}

constexpr uint32_t PARKER_SLEEPING = (uint32_t)1 << 31;

void parker_post(parker *target, uint32_t flag)
{
    if (atomic_fetch_or(&target->flags, flag) & PARKER_SLEEPING)
        syscall(SYS_futex, &target->flags, FUTEX_WAKE_PRIVATE, 1, nullptr, nullptr, 0);
}

void parker_wait(parker *target, uint32_t flags, uint64_t deadline_ns)
{
    struct timespec deadline = {(time_t)(deadline_ns / NS_PER_S), (long)(deadline_ns % NS_PER_S)};
    for (unsigned steps = 0; steps < SPIN_STEPS && !(atomic_load(&target->flags) & flags);)
        back_off(&steps);
    while (!(atomic_load(&target->flags) & flags) && get_time_ns() < deadline_ns) {
        uint32_t observed = atomic_fetch_or(&target->flags, PARKER_SLEEPING) | PARKER_SLEEPING;
        if (!(observed & flags))
            syscall(SYS_futex, &target->flags, FUTEX_WAIT_BITSET_PRIVATE, observed, &deadline,
                    nullptr, FUTEX_BITSET_MATCH_ANY);
        atomic_fetch_and(&target->flags, ~PARKER_SLEEPING);
    }
}

bool parker_consume(parker *target, uint32_t flag)
{
    return atomic_load(&target->flags) & flag && atomic_fetch_and(&target->flags, ~flag) & flag;
}
