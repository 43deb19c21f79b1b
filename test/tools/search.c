/* The search, against a model of a program whose true figures are known, with seeded noise. */
#include "tune/search.h"
#include "toolkit/units.h"
#include "tools/scratch.h"

#include <gsl/gsl_randist.h>
#include <math.h>

TestSuite(search, .timeout = 120);

enum { SEEDS = 20 };

typedef struct {
    double best_young;                /* MiB; 0: no flag matters */
    double noise;                     /* the deviation of a run's logarithm */
    const char *hangs, *dies, *flaky; /* under flags that contain these */
    size_t interrupted_at;            /* a run's number, from 1 */
    size_t slow_until;                /* the runs before this one find the machine busy */
    size_t runs;
    gsl_rng *dice;
} model;

static double value_of(const char *flags, const char *name, double otherwise)
{
    const char *found = strstr(flags, name);
    if (!found)
        return otherwise;
    char *unit;
    double value = g_ascii_strtod(found + strlen(name), &unit);
    return *unit == 'k' ? value / 1024 : value;
}

/* Time has a valley at the best young size and a false one at the smallest, and two flags pay
 * only together. Pauses and memory grow with young. */
static figures truth(const model *self, const char *flags)
{
    double young = value_of(flags, "-Xmn", 0), limit = value_of(flags, "-Xmx", 256);
    double seconds = 1;
    if (self->best_young > 0 && young > 0) {
        seconds =
            0.7 + 0.12 * fmin(fabs(log2(young / self->best_young)), 2 + fabs(log2(2 * young)));
        seconds *= 1.15 - 0.15 * value_of(flags, "-Xms", 0) / 256;
        bool no_ageing = value_of(flags, "Threshold=", 15) == 0;
        bool no_survivors = value_of(flags, "SurvivorRatio=", 8) == 32;
        seconds *= 1 + 0.02 * (no_ageing + no_survivors) - 0.08 * (no_ageing && no_survivors);
    }
    seconds *= 1 + pow(40 / limit, 4);
    return (figures){{seconds, fmin(100 + young, limit) * MIB, 0.001 * (young > 0 ? young : 20)}};
}

static bool has(const char *flags, const char *part)
{
    return part && strstr(flags, part);
}

static run_result run_model(void *data, const char *flags, bool logged, double timeout)
{
    model *self = data;
    if (++self->runs == self->interrupted_at)
        return (run_result){.outcome = RUN_INTERRUPTED};
    run_result result = {.measured = truth(self, flags)};
    double *of = result.measured.of;
    of[METRIC_TIME] *=
        gsl_ran_lognormal(self->dice, 0, self->noise) * (self->runs < self->slow_until ? 2 : 1);
    if (gsl_rng_uniform(self->dice) < self->noise)
        of[METRIC_TIME] *= 1.5; /* something else took the processor */
    of[METRIC_PAUSE] *= logged ? gsl_ran_lognormal(self->dice, 0, 2 * self->noise) : NAN;
    result.spent = of[METRIC_TIME];
    if (has(flags, self->hangs) || result.spent > timeout)
        return (run_result){RUN_FAILED, .spent = timeout, .failure = "hung"};
    if (has(flags, self->dies) || (has(flags, self->flaky) && gsl_rng_uniform(self->dice) < 0.2))
        return (run_result){RUN_FAILED, .spent = 0.1, .failure = "died"};
    return result;
}

typedef struct {
    verdict outcome; /* its winner is gone */
    char flags[256]; /* the winner's */
    figures advised; /* the truth about what the user is told to use */
    size_t runs;
    double spent;
    double best_time; /* the truth about the best of the whole space */
    size_t grid_size;
} trial;

static trial tune_model(model program, session plan, unsigned long seed)
{
    program.dice = gsl_rng_alloc(gsl_rng_mt19937);
    gsl_rng_set(program.dice, seed + 1);
    g_auto(session) tuning = plan;
    tuning.program = (subject){run_model, &program};
    tuning.max_heap = 256 * MIB;
    tuning.cores = 2;
    cr_assert(session_open(&tuning, NULL));
    trial end = {tune(&tuning), .best_time = INFINITY};
    end.runs = tuning.runs;
    end.spent = tuning.spent;
    g_strlcpy(end.flags, end.outcome.winner->flags, sizeof end.flags);
    end.advised = truth(&program, end.outcome.kind == VERDICT_GAIN ? end.flags : "");
    for (setting point = {0};
         plan.goal.aim == METRIC_TIME && setting_advance(&tuning.space, &point);) {
        g_autofree char *flags = setting_flags(&tuning.space, point);
        end.best_time = fmin(end.best_time, truth(&program, flags).of[METRIC_TIME]);
        end.grid_size += setting_is_fixed(point);
    }
    gsl_rng_free(program.dice);
    return end;
}

Test(search, comes_within_5_percent_in_a_fifth_of_the_grid)
{
    int near = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
        model program = {.best_young = 2 << (seed % 7), .noise = 0.03};
        trial end = tune_model(program, (session){.budget = 1e6, .max_runs = 144}, seed);
        cr_expect_leq(5 * end.runs, end.grid_size);
        near += end.advised.of[METRIC_TIME] <= 1.05 * end.best_time;
    }
    cr_expect_geq(near, SEEDS - 1);
}

Test(search, finds_flags_that_pay_only_together)
{
    int found = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
        trial end =
            tune_model((model){.best_young = 16, .noise = 0.005}, (session){.budget = 1e6}, seed);
        found += end.advised.of[METRIC_TIME] == end.best_time && !has(end.flags, "Threads");
        cr_expect_lt(end.runs, 400, "it should stop when it has converged");
    }
    cr_expect_geq(found, SEEDS * 3 / 4);
}

Test(search, keeps_the_defaults_when_only_noise_differs)
{
    int fooled = 0;
    for (int seed = 0; seed < 5 * SEEDS; seed++)
        fooled += tune_model((model){.noise = 0.1}, (session){.budget = 120}, seed).outcome.kind !=
                  VERDICT_NO_GAIN;
    cr_expect_leq(fooled, 5);
}

Test(search, the_interval_holds_the_true_gain)
{
    int held = 0;
    for (int seed = 0; seed < 5 * SEEDS; seed++) {
        model program = {.best_young = 8, .noise = 0.05};
        trial end = tune_model(program, (session){.budget = 120}, seed);
        double gain =
            truth(&program, end.flags).of[METRIC_TIME] / truth(&program, "").of[METRIC_TIME];
        ratio told = end.outcome.fresh.of[METRIC_TIME];
        held += told.low <= gain && gain <= told.high;
        cr_expect_leq(end.spent, 120 * 1.05);
    }
    cr_expect_geq(held, 88);
}

Test(search, gets_past_candidates_that_hang_die_or_are_unreliable)
{
    model program = {8, 0.01, .hangs = "-Xmn64m", .dies = "-Xmn2m", .flaky = "-Xmn8m"};
    for (int seed = 0; seed < SEEDS; seed++) {
        trial end = tune_model(program, (session){.budget = 400}, seed);
        cr_expect_eq(end.outcome.kind, VERDICT_GAIN);
        cr_expect(has(end.flags, "-Xmn4m") || has(end.flags, "-Xmn16m") ||
                      (has(end.flags, "-Xmn8m") && end.outcome.fresh.pairs >= 10),
                  "%s", end.flags);
    }
}

Test(search, meets_a_pause_goal_at_the_least_cost)
{
    session plan = {.budget = 200, .goal = {METRIC_PAUSE, .pause = 0.005}};
    for (int seed = 0; seed < SEEDS; seed++) {
        trial end = tune_model((model){.best_young = 8, .noise = 0.02}, plan, seed);
        cr_expect(end.outcome.kind == VERDICT_GAIN && has(end.flags, "-Xmn4m"), "%s", end.flags);
    }
}

Test(search, saves_memory_within_the_time_allowed)
{
    session plan = {.budget = 200, .goal = {METRIC_MEMORY, .slowdown = 0.25}};
    for (int seed = 0; seed < SEEDS; seed++) {
        trial end = tune_model((model){.noise = 0.02, .slow_until = 6 * (seed % 2)}, plan, seed);
        cr_expect_leq(end.advised.of[METRIC_TIME], 1.25);
        cr_expect_leq(end.advised.of[METRIC_MEMORY], 73 * MIB, "%s", end.flags);
    }
}

Test(search, fixed_only_measures_its_best_even_without_a_gain)
{
    session plan = {.budget = 200, .fixed_only = true};
    trial end = tune_model((model){.noise = 0.01}, plan, 0);
    cr_expect(has(end.flags, "-Xmn") && end.outcome.fresh.pairs >= MIN_PAIRS);
    cr_expect_eq(end.outcome.kind, VERDICT_NO_GAIN);
}

Test(search, an_interruption_ends_it_at_once_with_the_best_so_far)
{
    model program = {.best_young = 64, .noise = 0.01};
    size_t all = tune_model(program, (session){.budget = 100}, 0).runs;
    for (program.interrupted_at = 5; program.interrupted_at <= all; program.interrupted_at++) {
        trial end = tune_model(program, (session){.budget = 100}, 0);
        cr_assert_eq(end.runs, program.interrupted_at - 1);
        cr_expect_neq(end.outcome.kind, VERDICT_NO_GAIN);
        cr_expect(end.runs < 30 || has(end.flags, "-Xmn64m"), "%s", end.flags);
    }
}

Test(search, a_budget_too_small_is_refused_after_one_run)
{
    model program = {.dice = gsl_rng_alloc(gsl_rng_mt19937)};
    g_auto(session) tuning = {.program = {run_model, &program}, .budget = 5};
    g_autoptr(GError) error = NULL;
    cr_assert_not(session_open(&tuning, &error));
    expect_in(error->message, "give --budget 31s");
    cr_expect_eq(program.runs, 1);
    gsl_rng_free(program.dice);
}
