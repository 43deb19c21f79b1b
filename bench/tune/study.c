/* tune-study: two measurements of the tuner, for the manual. Each prints one row.
 *
 *   tune-study grid NAME MAX-HEAP COMMAND...     the tuner against an exhaustive grid
 *   tune-study policy NAME MAX-HEAP COMMAND...   the defaults against the best fixed flags
 *
 * A MAX-HEAP of 0 leaves the limit to the command. */
#include "toolkit/program.h"
#include "toolkit/units.h"
#include "tune/command.h"
#include "tune/search.h"

#include <stdio.h>
#include <stdlib.h>

enum { FRESH_PAIRS = 30, POLICY_RUNS = 100 };

static void print_ratio(const comparison *fresh)
{
    ratio time = fresh->of[METRIC_TIME];
    printf("%s | %s | %.2f (%.2f to %.2f) | ", duration_label(fresh->rival.of[METRIC_TIME]).text,
           duration_label(fresh->base.of[METRIC_TIME]).text, time.mean, time.low, time.high);
}

/* Compares two settings in runs that played no part in choosing either. */
static bool compare_afresh(session *self, setting base, setting rival, comparison *fresh,
                           GError **error)
{
    *fresh =
        compare(self, session_candidate(self, base), session_candidate(self, rival), FRESH_PAIRS);
    return fresh->pairs == FRESH_PAIRS || fail(error, "the last comparison did not finish");
}

/* Every point once, and then the same race as the tuner's, or noise would choose the best. */
static const candidate *search_grid(session *grid)
{
    for (setting point = {0}; setting_advance(&grid->space, &point);) {
        candidate *each = session_candidate(grid, point);
        if (each->timings == 0)
            session_time(grid, each);
    }
    return race(grid, 1);
}

static const char *shown(const candidate *which)
{
    return *which->flags ? which->flags : "defaults";
}

static bool study_grid(const char *name, session plan, GError **error)
{
    g_auto(session) grid = plan;
    if (!session_open(&grid, error))
        return false;
    const candidate *best = search_grid(&grid);
    size_t grid_runs = grid.runs;

    plan.max_runs = grid_runs / 5;
    g_auto(session) tuning = plan;
    if (!session_is_live(&grid))
        return fail(error, "the grid did not finish");
    if (!session_open(&tuning, error))
        return false;
    verdict outcome = tune(&tuning);
    const candidate *advice = outcome.kind == VERDICT_GAIN ? outcome.winner : tuning.defaults;
    comparison fresh;
    if (!compare_afresh(&tuning, best->point, advice->point, &fresh, error))
        return false;
    printf("| %s | %zu | %zu | ", name, tuning.runs - 2 * FRESH_PAIRS, grid_runs);
    print_ratio(&fresh);
    printf("`%s` | `%s` |\n", shown(advice), shown(best));
    return true;
}

static bool study_policy(const char *name, session plan, GError **error)
{
    plan.fixed_only = true;
    plan.max_runs = POLICY_RUNS;
    g_auto(session) tuning = plan;
    if (!session_open(&tuning, error))
        return false;
    verdict outcome = tune(&tuning);
    if (outcome.fresh.pairs < MIN_PAIRS)
        return fail(error, "no fixed flags were confirmed to work");

    /* The tuner's own fresh runs, turned over so that the defaults come first. */
    ratio time = outcome.fresh.of[METRIC_TIME];
    comparison fresh = {.base = outcome.fresh.rival, .rival = outcome.fresh.base};
    fresh.of[METRIC_TIME] = (ratio){1 / time.mean, 1 / time.high, 1 / time.low};
    printf("| %s | ", name);
    print_ratio(&fresh);
    printf("`%s` |\n", outcome.winner->flags);
    return true;
}

int main(int argc, char **argv)
{
    g_set_prgname("tune-study");
    g_autoptr(GError) error = NULL;
    session plan = {.budget = 3600, .cores = g_get_num_processors()};
    bool is_grid = argc > 4 && g_str_equal(argv[1], "grid");
    if (argc <= 4 || !(is_grid || g_str_equal(argv[1], "policy")) ||
        !parse_size(argv[3], &plan.max_heap)) {
        fputs("usage: tune-study grid|policy NAME MAX-HEAP COMMAND...\n", stderr);
        return EXIT_USAGE;
    }
    g_autoptr(command) program = command_new(argv + 4, "", plan.max_heap, &error);
    if (!program)
        return complain(error, EXIT_FAILURE);
    plan.program = command_subject(program);
    bool ok = (is_grid ? study_grid : study_policy)(argv[2], plan, &error);
    return ok ? EXIT_SUCCESS : complain(error, EXIT_FAILURE);
}
