/* Tells a gain from noise. The best of many noisy candidates looks better than it is, so a
 * comparison uses fresh runs only, and settles their number before it starts. */
#ifndef TUNE_COMPARE_H
#define TUNE_COMPARE_H

#include "tune/session.h"

enum { MIN_PAIRS = 3, MAX_PAIRS = 40 };

/* A geometric mean over the pairs, with its 95% confidence interval. */
typedef struct {
    double mean, low, high;
} ratio;

typedef struct {
    size_t pairs;        /* below MIN_PAIRS, the rest means nothing */
    figures base, rival; /* geometric means */
    ratio of[METRICS];   /* rival over base; NAN where not measured */
    size_t rival_met;    /* the rival's runs that met the goal */
} comparison;

/* Runs the two in turn. It ends early if either fails, or at an interruption. */
comparison compare(session *self, candidate *base, candidate *rival, size_t pairs);

/* Whether the rival serves the goal better, beyond doubt and by enough to matter. */
bool rival_wins(tuning_goal goal, const comparison *result);

#endif
