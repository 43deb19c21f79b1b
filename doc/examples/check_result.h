/* For the examples that have one thread, and exit at the first error. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <tenure.h>

static tn_thread *thread;

static inline void *check_result(const void *result)
{
    if (!result) {
        fprintf(stderr, "%s\n", thread ? tn_last_error(thread)->message : "out of memory");
        exit(1);
    }
    return (void *)result;
}
