/* The threads that the library starts for itself. */
#pragma once

#include <pthread.h>
#include <sched.h>

#include "os/base.h"

constexpr size_t MAX_CPUS = 8192;

typedef struct {
    cpu_set_t sets[MAX_CPUS / CPU_SETSIZE];
} cpu_mask;

/* Reads this thread's affinity and returns its CPU count: 0, with an empty mask, on failure. */
unsigned cpu_mask_read(cpu_mask *mask);

/* Starts a thread that blocks every signal, so that the host's handlers never run on it. It runs on
 * the CPUs of `mask` if the kernel still allows any of them, and otherwise on the caller's. */
bool start_internal_thread(pthread_t *thread, const cpu_mask *mask, void *(*run)(void *),
                           void *context);

void set_thread_name(const char *name);
