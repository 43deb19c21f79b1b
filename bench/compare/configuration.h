/* What can be compared: collectors with their flags, and the scenarios in which they run. */
#ifndef BENCH_CONFIGURATION_H
#define BENCH_CONFIGURATION_H

#include <stdint.h>

typedef enum {
    TENURE,
    CONCURRENT,
    COMPRESSED,
    LOW_PAUSE,
    BASELINE,
    BOEHM,
    BOEHM_INCREMENTAL,
    SERIAL,
    PARALLEL,
    G1,
    ZGC,
    SHENANDOAH,
    HANDWRITTEN,
    MALLOC,
    NO_GOAL,
    HANDLES,
    SCANNED,
    SCANNED_MOVING,
    TAGGED,
    TENURE_UNSIZED,
    BOEHM_UNSIZED,
    CONFIGURATION_COUNT
} configuration_id;

typedef uint32_t configuration_set;
#define ONLY(id) ((configuration_set)1 << (id))

constexpr configuration_set HOTSPOT = ONLY(SERIAL) | ONLY(PARALLEL) | ONLY(G1);
constexpr configuration_set THROUGHPUT_PEERS = ONLY(BOEHM) | HOTSPOT | ONLY(HANDWRITTEN);
constexpr configuration_set LATENCY_PEERS =
    ONLY(BOEHM) | ONLY(BOEHM_INCREMENTAL) | ONLY(G1) | ONLY(ZGC) | ONLY(SHENANDOAH);
constexpr configuration_set VARIANTS =
    ONLY(NO_GOAL) | ONLY(HANDLES) | ONLY(SCANNED) | ONLY(SCANNED_MOVING) | ONLY(TAGGED);
constexpr configuration_set UNSIZED = ONLY(TENURE_UNSIZED) | ONLY(BOEHM_UNSIZED);

typedef enum { ON_TENURE, ON_BASELINE, ON_BOEHM, ON_HANDWRITTEN, ON_MALLOC, ON_JAVA } platform;

typedef struct {
    const char *name, *title, *color;
    platform platform;
    const char *flags;
    const char *latency_flags; /* further flags for latency workloads, or NULL */
    const char *only[3];       /* the groups and workloads that it runs, up to a NULL; none: all */
} configuration;

extern const configuration configurations[CONFIGURATION_COUNT];

typedef enum {
    THROUGHPUT,
    TIGHT_HEAP,
    MODERATE_LOAD,
    OVERLOAD,
    SMALL_LIVE_SET,
    LARGE_LIVE_SET,
    SCENARIO_COUNT
} scenario_id;

typedef struct {
    const char *name, *title;
    const char *workloads; /* names of workloads and groups, separated by commas */
    configuration_set configurations;
    double heap_factor;
    double live_mib, rate, duration_s; /* as for tenure-bench; a duration of 0 means throughput */
    const char *headline[3]; /* the groups and workloads that --quick repeats; ends with NULL */
} scenario;

extern const scenario default_scenarios[SCENARIO_COUNT];

static inline bool measures_latency(const scenario *s)
{
    return s->duration_s > 0;
}

#endif
