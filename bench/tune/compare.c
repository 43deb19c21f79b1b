#include "tune/compare.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

/* A run without a collection has no pause, and 0 has no logarithm. */
static const double min_figure = 1e-6;

static void take_logarithms(const GArray *runs, size_t count, metric which, double *logarithms)
{
    for (size_t i = 0; i < count; i++)
        logarithms[i] = log(g_array_index(runs, figures, i).of[which] + min_figure);
}

/* Exactly 0 if every value was 0. */
static double get_geometric_mean(const double *logarithms, size_t count)
{
    if (gsl_stats_max(logarithms, 1, count) == log(min_figure))
        return 0;
    return exp(gsl_stats_mean(logarithms, 1, count)) - min_figure;
}

/* Student's paired t, on logarithms. Pairing cancels a machine's slow changes of pace. */
static void summarise(comparison *result, const GArray *base_runs, const GArray *rival_runs,
                      metric which)
{
    size_t pairs = result->pairs;
    double base[MAX_PAIRS], rival[MAX_PAIRS], differences[MAX_PAIRS];
    take_logarithms(base_runs, pairs, which, base);
    take_logarithms(rival_runs, pairs, which, rival);
    for (size_t i = 0; i < pairs; i++)
        differences[i] = rival[i] - base[i];
    double mean = gsl_stats_mean(differences, 1, pairs);
    double margin = gsl_cdf_tdist_Pinv(0.975, (double)pairs - 1) *
                    gsl_stats_sd(differences, 1, pairs) / sqrt((double)pairs);
    result->base.of[which] = get_geometric_mean(base, pairs);
    result->rival.of[which] = get_geometric_mean(rival, pairs);
    result->of[which] = (ratio){exp(mean), exp(mean - margin), exp(mean + margin)};
}

static bool add_run(session *self, candidate *which, GArray *runs)
{
    const figures *measured = session_time(self, which);
    if (measured)
        g_array_append_vals(runs, measured, 1);
    return measured != NULL;
}

comparison compare(session *self, candidate *base, candidate *rival, size_t pairs)
{
    g_autoptr(GArray) base_runs = g_array_new(false, false, sizeof(figures));
    g_autoptr(GArray) rival_runs = g_array_new(false, false, sizeof(figures));
    comparison result = {0};
    for (; result.pairs < MIN(pairs, MAX_PAIRS); result.pairs++) {
        /* They take turns to go first, in case going second is worth something. */
        bool complete = result.pairs % 2 == 0
                            ? add_run(self, base, base_runs) && add_run(self, rival, rival_runs)
                            : add_run(self, rival, rival_runs) && add_run(self, base, base_runs);
        if (!complete)
            break;
    }
    if (result.pairs < MIN_PAIRS)
        return result;
    for (metric which = 0; which < METRICS; which++)
        summarise(&result, base_runs, rival_runs, which);
    for (size_t i = 0; i < result.pairs; i++)
        result.rival_met +=
            goal_is_met(self->goal, g_array_index(rival_runs, figures, i), result.base);
    return result;
}

static bool is_gain(ratio change)
{
    return change.high < 1 && change.mean <= 0.98;
}

bool rival_wins(tuning_goal goal, const comparison *result)
{
    if (result->pairs < MIN_PAIRS)
        return false;
    /* The search kept within the time allowed, so one disturbed run should not overrule it. */
    if (goal.aim == METRIC_MEMORY)
        return result->of[METRIC_TIME].low <= 1 + goal.slowdown &&
               is_gain(result->of[METRIC_MEMORY]);
    if (goal_is_met(goal, result->base, result->base))
        return goal_is_met(goal, result->rival, result->base) && is_gain(result->of[METRIC_TIME]);
    return is_gain(result->of[METRIC_PAUSE]) ||
           (result->of[METRIC_PAUSE].mean <= 1 && is_gain(result->of[METRIC_TIME]));
}
