/* A probe takes one figure, in a process of its own. */
#ifndef BENCH_PROBE_H
#define BENCH_PROBE_H

#include <stddef.h>

enum { MAX_SIZES = 12 };

/* For timing calls, on Tenure and on HotSpot. */
#define CALL_FLAGS "-Xmx512m -XX:MaxDirectMemorySize=256m"

typedef struct fixture fixture;

typedef struct {
    const char *title;       /* says what the size is, if there is one */
    size_t sizes[MAX_SIZES]; /* ends with 0; a probe without sizes is taken once */

    /* A call: `repeat` makes it `count` times, after `prepare` if there is one. */
    void (*repeat)(fixture *r, size_t count);
    void (*prepare)(fixture *r);
    const char *twin; /* its name in Calls.java */

    /* A limit: `measure` opens `r` and returns the figure, or NAN if this machine is too small. */
    double (*measure)(fixture *r, size_t size);
    const char *target;
} probe;

/* Each ends with a NULL title. */
extern const probe calls[], limits[], tracing_probes[], ref32_calls[];

/* Opens `r`, and returns nanoseconds. */
double time_call(fixture *r, const probe *call, size_t size);

/* The time of an uncontended monitor, divided by that of a pthread mutex. */
double monitor_against_mutex(fixture *r, size_t threads);

#endif
