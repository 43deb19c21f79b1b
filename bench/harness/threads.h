/* Running a workload's body on several threads. */
#ifndef BENCH_THREADS_H
#define BENCH_THREADS_H

#include "bench.h"

typedef uint64_t thread_body(mutator *m, unsigned index, void *shared);

/* Runs `body` on `count` new threads with deep stacks, and returns the sum of their results. The
 * caller's roots remain roots meanwhile, and the threads may read them through `shared`. */
uint64_t run_threads(mutator *m, unsigned count, thread_body *body, void *shared);

#endif
