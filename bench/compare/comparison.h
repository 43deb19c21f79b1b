/* A comparison: its options, its benchmarks and their measurements. */
#ifndef BENCH_COMPARISON_H
#define BENCH_COMPARISON_H

#include "../harness/recorder.h"
#include "child.h"
#include "configuration.h"

enum { MAX_WORKLOADS = 32, MAX_ROUNDS = 31 };

/* A HotSpot collector is repeated only if its first run took at most this multiple of
 * the fastest peer's. */
constexpr double MAX_SLOWDOWN_TO_REPEAT = 1.4;

typedef enum {
    TIME,
    TIME_BETWEEN_PAUSES,
    PEAK_RESIDENT,
    PAUSE_TOTAL,
    FULL_PAUSE_COUNT,
    CYCLE_PAUSE_COUNT,
    PAUSE,                              /* plus a percentile_index */
    LATENCY = PAUSE + PERCENTILE_COUNT, /* plus a percentile_index */
    METRIC_COUNT = LATENCY + PERCENTILE_COUNT
} metric;

#define PAUSE_AT(index) ((metric)(PAUSE + (int)(index)))
#define LATENCY_AT(index) ((metric)(LATENCY + (int)(index)))

/* The runs of one configuration on one benchmark. One bad run invalidates them all. */
typedef struct {
    enum { NOT_RUN, MEASURED, FAILED, WRONG_CHECKSUM } state;
    char reason[REASON_BYTES];
    unsigned run_count;
    double samples[METRIC_COUNT][MAX_ROUNDS];
    double median[METRIC_COUNT]; /* NAN if the program does not report the metric */
} trial;

/* One workload in one scenario. */
typedef struct {
    char workload[32], group[32];
    size_t heap_bytes;
    char checksum[sizeof "0123456789abcdef"]; /* of the first run */
    trial trials[CONFIGURATION_COUNT];
} benchmark;

/* The benchmarks of one scenario. Those of a group are adjacent. */
typedef struct {
    scenario scenario;
    benchmark benchmarks[MAX_WORKLOADS];
    size_t benchmark_count;
} suite;

typedef struct {
    double scale;
    unsigned rounds, threads;
    bool quick; /* repeat only the runs that decide a headline ratio */
    configuration_set selected;
    const char *workloads; /* names, separated by commas */
    const char *java, *java_flags, *baseline, *chart_directory;
    char java_version[32];
    suite suites[SCENARIO_COUNT];
} comparison;

#define FOR_EACH_BENCHMARK(b, s) \
    for (auto(b) = &(s)->benchmarks[0]; (b) < (s)->benchmarks + (s)->benchmark_count; (b)++)

/* Fills the suite with the selected workloads of its scenario, which tenure-bench lists. */
void plan_suite(const comparison *c, suite *s);

/* An estimate for two cores. */
double estimate_seconds(const comparison *c);

/* Returns false if Tenure failed or any checksum differed. */
bool run_comparison(comparison *c);

/* The smallest median of `m` among `set`, or NAN if there is none. */
double get_best_median(const benchmark *b, configuration_set set, metric m);

/* The members of `set` that ran on any benchmark of the suite. */
configuration_set filter_configurations(const suite *s, configuration_set set);

void print_report(const comparison *c);
void draw_charts(const comparison *c);

#endif
