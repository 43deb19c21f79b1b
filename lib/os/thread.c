#include "os/thread.h"

#include <signal.h>

unsigned cpu_mask_read(cpu_mask *mask)
{
    if (sched_getaffinity(0, sizeof mask->sets, mask->sets) != 0)
        *mask = (cpu_mask){};
    return (unsigned)CPU_COUNT_S(sizeof mask->sets, mask->sets);
}

bool start_internal_thread(pthread_t *thread, const cpu_mask *mask, void *(*run)(void *),
                           void *context)
{
    sigset_t all_signals;
    sigset_t saved_signals;
    sigfillset(&all_signals);
    pthread_sigmask(SIG_SETMASK, &all_signals, &saved_signals);
    bool is_started = pthread_create(thread, nullptr, run, context) == 0;
    pthread_sigmask(SIG_SETMASK, &saved_signals, nullptr);
    if (is_started)
        pthread_setaffinity_np(*thread, sizeof mask->sets, mask->sets);
    return is_started;
}

void set_thread_name(const char *name)
{
    pthread_setname_np(pthread_self(), name);
}
