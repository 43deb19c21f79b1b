/* The figures that a log adds up to. Sizes are in bytes and times in seconds. */
#ifndef REPORT_ANALYSIS_H
#define REPORT_ANALYSIS_H

#include "toolkit/gclog.h"

/* One collection, with what is known only beside the one before it. */
typedef struct {
    const collection *gc;
    double at;            /* when it ended or, in a log without a clock, its number */
    double before, after; /* the heap in use, as exactly as the log says */
    double live;      /* what a full collection or a finished cycle left in use; otherwise NAN */
    double allocated; /* since the collection before */
    double promoted;  /* without a line on old this is the heap's growth, so it may be negative */
} step;

typedef struct {
    double pause;
    size_t count;
} pause_group;

/* Of a line for several slices, the longest is exact and the others count as equal. */
typedef struct {
    GArray *sorted; /* of pause_group */
    size_t count;
    double total;
} pause_set;

typedef struct {
    const char *cause;
    pause_kind kind;
    cycle_step step;
    size_t count;
    double total, longest;
} cause_total;

typedef struct {
    const gc_log *log;
    step *steps;
    size_t count;
    bool has_clock;
    bool has_series; /* some line is the sum of several slices */
    bool adaptive;   /* Tenure's adaptive policy sized the heap, as the log says or shows */
    bool has_space[SPACES];
    double start, end; /* in the terms of step.at */
    double duration;   /* NAN if the log does not tell */
    double allocated, promoted, peak_used, peak_capacity;
    double retained;  /* in use at the end, without what is new in Eden */
    uint64_t missing; /* collections whose numbers are skipped */
    size_t tenured_in_place, promotion_failures;
    size_t finished_cycles;
    size_t overtaken_cycles; /* ended by a full collection that an allocation forced */
    pause_set pauses[PAUSE_KINDS];
    GArray *causes; /* of cause_total, the costliest first */
} analysis;

/* The log has at least one collection, and outlives the result. */
analysis *analyse(const gc_log *log);
void analysis_free(analysis *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(analysis, analysis_free)

/* The shortest pause that at least `percent` of the set, which is not empty, do not exceed. */
double pause_percentile(const pause_set *pauses, double percent);

/* Whether the input had collections that the statistics do not include. */
static inline bool is_incomplete(const analysis *run)
{
    return run->missing > 0 || run->log->left_out > 0 || run->log->legacy_lines > 0;
}

static inline double kib_bytes(uint32_t kib)
{
    return 1024.0 * kib;
}

#endif
