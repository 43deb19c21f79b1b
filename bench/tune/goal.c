#include "tune/goal.h"

#include "toolkit/program.h"
#include "toolkit/units.h"

#include <math.h>

bool goal_parse(const char *text, tuning_goal *goal, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(text, -1);
    g_auto(GStrv) parts = g_strsplit(lower, "=", 2);
    const char *name = parts[0] ? g_strstrip(parts[0]) : "", *value = parts[0] ? parts[1] : NULL;
    *goal = (tuning_goal){.aim = METRIC_TIME, .slowdown = 0.25};
    if (g_str_equal(name, "throughput") && !value)
        return true;
    if (g_str_equal(name, "pause")) {
        goal->aim = METRIC_PAUSE;
        return (value && parse_duration(value, &goal->pause)) ||
               fail(error, "--goal %s: give the pause with its unit, as in pause=5ms", text);
    }
    if (g_str_equal(name, "memory")) {
        goal->aim = METRIC_MEMORY;
        return !value || parse_percent(value, &goal->slowdown) ||
               fail(error, "--goal %s: give the time that may be lost, as in memory=10%%", text);
    }
    return fail(error, "--goal %s: the goals are throughput, pause=5ms and memory", text);
}

char *goal_text(tuning_goal goal)
{
    if (goal.aim == METRIC_PAUSE)
        return g_strdup_printf("the least time with no pause over %s",
                               duration_label(goal.pause).text);
    if (goal.aim == METRIC_MEMORY)
        return g_strdup_printf("the least memory in at most %s more time",
                               percent_label(goal.slowdown).text);
    return g_strdup("the least time");
}

/* The share of its bound that the bounded figure takes. */
static double strain(tuning_goal goal, figures candidate, figures defaults)
{
    if (goal.aim == METRIC_PAUSE)
        return candidate.of[METRIC_PAUSE] / goal.pause;
    if (goal.aim == METRIC_MEMORY)
        return candidate.of[METRIC_TIME] / (defaults.of[METRIC_TIME] * (1 + goal.slowdown));
    return 0;
}

/* The bound is a steep slope and not a wall, so that a search can find its way in from outside.
 * The slope starts early, since what just fits in the search misses half the time afterwards. */
double goal_cost(tuning_goal goal, figures candidate, figures defaults)
{
    const double steepness = 10;
    bool saves_memory = goal.aim == METRIC_MEMORY;
    double margin = saves_memory ? 1 + goal.slowdown / 5 : 1.15;
    return log(candidate.of[saves_memory ? METRIC_MEMORY : METRIC_TIME]) +
           steepness * log(fmax(margin * strain(goal, candidate, defaults), 1));
}

bool goal_is_met(tuning_goal goal, figures candidate, figures defaults)
{
    return strain(goal, candidate, defaults) <= 1;
}
