/* What the tuner needs of a program: to run it under some flags. */
#ifndef TUNE_SUBJECT_H
#define TUNE_SUBJECT_H

#include <stdbool.h>
#include <stdint.h>

/* Elapsed seconds, peak resident bytes, and the seconds of the longest pause. */
typedef enum { METRIC_TIME, METRIC_MEMORY, METRIC_PAUSE, METRICS } metric;

typedef struct {
    double of[METRICS]; /* NAN: not measured */
} figures;

typedef enum { RUN_SUCCEEDED, RUN_FAILED, RUN_INTERRUPTED } run_outcome;

typedef struct {
    run_outcome outcome;
    figures measured;   /* only a logged run has a pause */
    double spent;       /* seconds of the budget, whatever the outcome */
    uint64_t max_heap;  /* of a logged run, or 0 */
    bool is_concurrent; /* a logged run had threads for concurrent marking */
    char failure[256];  /* follows "it": "exited with status 3" */
} run_result;

typedef struct {
    run_result (*run)(void *self, const char *flags, bool logged, double timeout);
    void *self;
} subject;

#endif
