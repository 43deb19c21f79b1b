/* Running one workload, and printing what happened. */
#ifndef BENCH_RESULT_H
#define BENCH_RESULT_H

#include "recorder.h"

typedef struct {
    const variant *variant;
    job job;
    double heap_factor; /* 0: the flags or the collector's defaults size the heap */
    const char *flags;
    bool concurrent_marking;
} setup;

typedef struct {
    const workload *workload;
    size_t live_bytes, peak_resident;
    heap_totals heap;
    double time_ms;
    recording recorded;
    uint64_t checksum;
} result;

/* A result with only the live size and the heap limit filled in. */
result plan_workload(const workload *selected, const setup *options);
result run_workload(const workload *selected, const setup *options);

/* Prints a table row, and a heading unless the last row had the same columns. */
void print_result_row(const result *r);
void print_result_json(const result *r, bool has_run);

#endif
