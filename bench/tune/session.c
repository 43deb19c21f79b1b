#include "tune/session.h"

#include "toolkit/program.h"
#include "toolkit/units.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>

/* Fewer runs than this cannot both search and confirm. */
enum { MIN_RUNS = 24, DEFAULTS_RUNS = 3 };

/* What a flag must gain to be worth typing. */
static const double cost_of_a_flag = 0.004;

static void candidate_free(void *data)
{
    candidate *self = data;
    g_free(self->flags);
    g_free(self->failure);
    g_array_unref(self->runs);
    g_free(self);
}

candidate *session_candidate(session *self, setting point)
{
    g_autofree char *flags = setting_flags(&self->space, point);
    for (size_t i = 0; i < self->candidates->len; i++) {
        candidate *known = self->candidates->pdata[i];
        if (g_str_equal(known->flags, flags))
            return known;
    }
    candidate *fresh = g_new(candidate, 1);
    *fresh = (candidate){.point = point,
                         .flags = g_steal_pointer(&flags),
                         .runs = g_array_new(false, false, sizeof(figures)),
                         .median = {{NAN, NAN, NAN}}};
    g_ptr_array_add(self->candidates, fresh);
    return fresh;
}

/* --- Statistics --- */

static GArray *values_of(const GArray *runs, metric which)
{
    GArray *values = g_array_new(false, false, sizeof(double));
    for (size_t i = 0; i < runs->len; i++)
        if (!isnan(g_array_index(runs, figures, i).of[which]))
            g_array_append_val(values, g_array_index(runs, figures, i).of[which]);
    return values;
}

static double median_or(GArray *values, double otherwise)
{
    return values->len > 0 ? gsl_stats_median((double *)values->data, 1, values->len) : otherwise;
}

/* Of each figure, over the runs that have it. */
static figures median_of(const GArray *runs)
{
    figures median;
    for (metric which = 0; which < METRICS; which++) {
        g_autoptr(GArray) values = values_of(runs, which);
        median.of[which] = median_or(values, NAN);
    }
    return median;
}

figures session_noise(const session *self)
{
    figures noise;
    for (metric which = 0; which < METRICS; which++) {
        g_autoptr(GArray) spreads = g_array_new(false, false, sizeof(double));
        for (size_t i = 0; i < self->candidates->len; i++) {
            const candidate *each = self->candidates->pdata[i];
            g_autoptr(GArray) values = values_of(each->runs, which);
            if (values->len < 2 || each->median.of[which] <= 0)
                continue;
            double spread =
                gsl_stats_sd((double *)values->data, 1, values->len) / each->median.of[which];
            g_array_append_val(spreads, spread);
        }
        noise.of[which] = median_or(spreads, 0);
    }
    return noise;
}

/* What fails only now and then is on the edge of running out of memory, and so is any other
 * candidate with its sizes. */
static bool has_unreliable_sizes(const session *self, const candidate *which)
{
    for (size_t i = 0; i < self->unreliable->len; i++)
        if (setting_shares_sizes(which->point, g_array_index(self->unreliable, setting, i)))
            return true;
    return false;
}

double session_cost(const session *self, const candidate *which, figures measured)
{
    if (which->failure || which->timings == 0 || has_unreliable_sizes(self, which))
        return INFINITY;
    double cost = goal_cost(self->goal, measured, self->defaults->median);
    for (knob each = 0; each < KNOBS; each++)
        if (which->point.level[each] > 0 && knob_applies(each, which->point))
            cost += cost_of_a_flag;
    return cost;
}

static int cheapest_first(const void *left, const void *right, void *self)
{
    const candidate *a = *(candidate *const *)left, *b = *(candidate *const *)right;
    double difference = session_cost(self, a, a->median) - session_cost(self, b, b->median);
    return (difference > 0) - (difference < 0);
}

void session_sort(const session *self, GPtrArray *candidates)
{
    g_ptr_array_sort_with_data(candidates, cheapest_first, (void *)self);
}

GPtrArray *session_ranking(const session *self)
{
    GPtrArray *ranking = g_ptr_array_new();
    for (size_t i = 0; i < self->candidates->len; i++) {
        candidate *each = self->candidates->pdata[i];
        if (isfinite(session_cost(self, each, each->median)) &&
            (!self->fixed_only || setting_is_fixed(each->point)))
            g_ptr_array_add(ranking, each);
    }
    session_sort(self, ranking);
    return ranking;
}

candidate *session_leader(const session *self)
{
    g_autoptr(GPtrArray) ranking = session_ranking(self);
    return ranking->len > 0 ? ranking->pdata[0] : NULL;
}

/* --- Running --- */

bool session_is_live(const session *self)
{
    return !self->interrupted && !self->defaults->failure;
}

size_t session_runs_until(const session *self, double fraction)
{
    if (!session_is_live(self))
        return 0;
    double runs = (fraction * self->budget - self->spent) / self->defaults->median.of[METRIC_TIME];
    if (self->max_runs > 0)
        runs = fmin(runs, fraction * (double)self->max_runs - (double)self->runs);
    return (size_t)fmax(runs, 0);
}

/* Far slower than the defaults is as good as hung. */
static double timeout_for(const session *self, const candidate *which)
{
    if (which == self->defaults)
        return self->budget;
    double factor = 4 + (self->goal.aim == METRIC_MEMORY ? self->goal.slowdown : 0);
    return factor * self->defaults->median.of[METRIC_TIME] + 0.5;
}

static run_result run_once(session *self, candidate *which, bool logged, bool timed)
{
    if (!session_is_live(self) || which->failure)
        return (run_result){.outcome = RUN_FAILED};
    double timeout = timeout_for(self, which) * (timed ? 1 : 2);
    run_result result = self->program.run(self->program.self, which->flags, logged, timeout);
    self->spent += result.spent;
    self->interrupted = result.outcome == RUN_INTERRUPTED;
    self->runs += !self->interrupted;
    if (result.outcome == RUN_FAILED)
        which->failure = g_strdup(result.failure);
    if (result.outcome == RUN_FAILED && which->timings > 0)
        g_array_append_val(self->unreliable, which->point);
    if (result.outcome == RUN_SUCCEEDED) {
        figures kept = timed ? result.measured : (figures){{NAN, NAN, NAN}};
        kept.of[METRIC_PAUSE] = result.measured.of[METRIC_PAUSE];
        g_array_append_val(which->runs, kept);
        which->timings += timed;
        which->median = median_of(which->runs);
    }
    if (self->on_run)
        self->on_run(self);
    return result;
}

const figures *session_time(session *self, candidate *which)
{
    if (run_once(self, which, self->goal.aim == METRIC_PAUSE, true).outcome != RUN_SUCCEEDED)
        return NULL;
    return &g_array_index(which->runs, figures, which->runs->len - 1);
}

void session_learn_pause(session *self, candidate *which)
{
    if (isnan(which->median.of[METRIC_PAUSE]))
        run_once(self, which, true, false);
}

/* --- Opening --- */

static bool defaults_work(const session *self, GError **error)
{
    if (self->interrupted)
        return fail(error, "interrupted before the defaults were measured");
    return !self->defaults->failure ||
           fail(error, "the command must work before it is tuned, but it %s",
                self->defaults->failure);
}

static bool budget_suffices(const session *self, double seconds, GError **error)
{
    size_t needed = MIN_RUNS + (self->swept ? 2 * self->swept->len : 0);
    if (self->max_runs > 0 && self->max_runs < needed)
        return fail(error, "--runs %zu is too few; give at least %zu", self->max_runs, needed);
    return seconds * (double)needed <= self->budget ||
           fail(error, "one run takes %s and %zu are needed; give --budget %.0fs, or less work",
                duration_label(seconds).text, needed, ceil(1.25 * seconds * (double)needed));
}

/* With no limit from the user, a heap may be a quarter of the machine. Candidates should not
 * take that from a program that has shown no need of it. */
static uint64_t heap_to_search(const session *self, uint64_t logged_limit)
{
    if (self->max_heap > 0)
        return self->max_heap;
    uint64_t soft_limit = round_size(fmax(4 * self->defaults->median.of[METRIC_MEMORY], 64 * MIB));
    return logged_limit > 0 ? MIN(logged_limit, soft_limit) : soft_limit;
}

bool session_open(session *self, GError **error)
{
    self->stage = "measuring the defaults";
    self->candidates = g_ptr_array_new_with_free_func(candidate_free);
    self->unreliable = g_array_new(false, false, sizeof(setting));
    self->defaults = session_candidate(self, (setting){0});

    /* The first run shows that the program uses Tenure, and warms the file cache. */
    run_result first = run_once(self, self->defaults, true, false);
    if (!defaults_work(self, error))
        return false;
    double seconds = first.measured.of[METRIC_TIME];
    for (int i = 0; i < DEFAULTS_RUNS; i++) {
        bool was_cold = i == 0 && budget_suffices(self, seconds / 4, NULL); /* so try a warm run */
        if (!was_cold && !budget_suffices(self, seconds, error))
            return false;
        session_time(self, self->defaults);
        if (!defaults_work(self, error))
            return false;
        seconds = self->defaults->median.of[METRIC_TIME];
    }
    if (self->swept)
        space_for_sweep(&self->space, self->swept);
    else
        space_for_goal(&self->space, self->goal, heap_to_search(self, first.max_heap),
                       self->defaults->median.of[METRIC_MEMORY], self->cores);
    if (!self->swept && first.is_concurrent)
        space_add_concurrent_workers(&self->space, self->cores);
    return true;
}

void session_close(session *self)
{
    g_clear_pointer(&self->candidates, g_ptr_array_unref);
    g_clear_pointer(&self->unreliable, g_array_unref);
    space_clear(&self->space);
}
