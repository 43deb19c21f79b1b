/* What the user wants, as a cost to minimise. */
#ifndef TUNE_GOAL_H
#define TUNE_GOAL_H

#include "tune/subject.h"

#include <glib.h>

typedef struct {
    metric aim;      /* METRIC_TIME is throughput */
    double pause;    /* METRIC_PAUSE: the seconds that no pause should exceed */
    double slowdown; /* METRIC_MEMORY: the fraction of time that may be lost */
} tuning_goal;

/* "throughput", "pause=5ms", "memory" or "memory=10%". */
bool goal_parse(const char *text, tuning_goal *goal, GError **error);

/* For example "the least time". The caller frees it. */
char *goal_text(tuning_goal goal);

/* Costs are logarithms, so a difference of 0.01 is about 1%. */
double goal_cost(tuning_goal goal, figures candidate, figures defaults);

bool goal_is_met(tuning_goal goal, figures candidate, figures defaults);

#endif
