/* The open loop of the latency workloads. Requests are scheduled at a fixed rate, and each is timed
 * from its scheduled start, so a pause also delays every request that queues behind it.
 * RequestLoop.java does the same. */
#ifndef BENCH_REQUEST_LOOP_H
#define BENCH_REQUEST_LOOP_H

#include "bench.h"

typedef struct {
    /* Serves request number `index`, and returns its contribution to the checksum. */
    uint64_t (*handle_request)(mutator *m, void *state, uint64_t index);
    double default_rate;           /* requests per second */
    size_t requests_per_live_size; /* how many requests replace as many bytes as are live */
} request_source;

/* The live data that a latency workload builds, in bytes of Tenure's direct layout. */
size_t get_target_live_bytes(const job *j);

/* Ages the heap, warms up at the job's rate, and then records latencies and pauses for the job's
 * duration. Returns the checksum. */
uint64_t run_request_loop(mutator *m, const job *j, const request_source *source, void *state);

#endif
