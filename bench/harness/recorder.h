/* The pauses and request latencies of the workload that is running. */
#ifndef BENCH_RECORDER_H
#define BENCH_RECORDER_H

#include "bench.h"

typedef enum { P50, P90, P99, P99_9, P99_99, P100, PERCENTILE_COUNT } percentile_index;

typedef struct {
    const char *key, *title; /* in JSON, and in tables */
    double fraction;
} percentile_level;

static const percentile_level percentile_levels[PERCENTILE_COUNT] = {
    {"p50", "p50", 0.5},       {"p90", "p90", 0.9},          {"p99", "p99", 0.99},
    {"p99_9", "p99.9", 0.999}, {"p99_99", "p99.99", 0.9999}, {"max", "max", 1},
};

typedef struct {
    size_t count;
    double total_ms, percentile_ms[PERCENTILE_COUNT];
} distribution;

typedef struct {
    distribution pauses, latencies;
    size_t pause_counts[PAUSE_KIND_COUNT]; /* of events; one pause can hold several */
} recording;

void discard_pauses(void);

/* Returns resident storage for `count` latencies in ms, all of which the caller must set. */
double *reserve_latencies(size_t count);

/* Summarizes what was recorded, and resets the recorder. */
recording finish_recording(void);

#endif
