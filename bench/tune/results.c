#include "tune/results.h"

#include "toolkit/units.h"

#include <math.h>
#include <string.h>

static const char *const metric_names[METRICS] = {"Time", "Peak memory", "Longest pause"};
static const axis_unit metric_units[METRICS] = {UNIT_SECONDS, UNIT_BYTES, UNIT_SECONDS};

static label figure_label(figures measured, metric which)
{
    if (isnan(measured.of[which]))
        return (label){"-"};
    if (which == METRIC_PAUSE && measured.of[which] == 0)
        return (label){"none"};
    return (which == METRIC_MEMORY ? size_label : duration_label)(measured.of[which]);
}

static const char *name_of(const candidate *which)
{
    return *which->flags ? which->flags : "defaults";
}

static const candidate *get_recommended(const results *found)
{
    return found->outcome.kind == VERDICT_NO_GAIN ? found->tuning->defaults : found->outcome.winner;
}

/* --- The conclusion --- */

typedef struct {
    const char *title;
    GString *text;
    char *paste;     /* or NULL */
    figures was, is; /* the defaults', and those of what is recommended */
} conclusion;

static void add_change(GString *text, const comparison *fresh, metric which)
{
    ratio change = fresh->of[which];
    g_string_append_printf(text, "%s: %s against %s", metric_names[which],
                           figure_label(fresh->rival, which).text,
                           figure_label(fresh->base, which).text);
    if (fresh->rival.of[which] > 0 && fresh->base.of[which] > 0)
        g_string_append_printf(text, ", %+.1f%% (95%% interval %+.1f%% to %+.1f%%)",
                               100 * (change.mean - 1), 100 * (change.low - 1),
                               100 * (change.high - 1));
    g_string_append(text, ".\n");
}

static void add_comparison(GString *text, const results *found)
{
    const comparison *fresh = &found->outcome.fresh;
    tuning_goal goal = found->tuning->goal;
    g_string_append_printf(
        text, "In %zu fresh runs each of %s and of the defaults:\n", fresh->pairs,
        found->outcome.kind == VERDICT_GAIN ? "these flags" : found->outcome.winner->flags);
    for (metric which = 0; which < METRICS; which++)
        if (!isnan(fresh->of[which].mean))
            add_change(text, fresh, which);
    if (goal.aim != METRIC_TIME)
        g_string_append_printf(text, "The bound on %s held in %zu of them.\n",
                               goal.aim == METRIC_PAUSE ? "pauses" : "time", fresh->rival_met);
}

static figures filled_in(figures fresh, figures overall)
{
    if (isnan(fresh.of[METRIC_PAUSE]))
        fresh.of[METRIC_PAUSE] = overall.of[METRIC_PAUSE];
    return fresh;
}

static const char *title_of(const results *found)
{
    if (found->outcome.kind == VERDICT_UNCONFIRMED)
        return "Best so far (stopped early, so not confirmed)";
    return found->outcome.kind == VERDICT_GAIN ? "Use these flags" : "Keep the defaults";
}

static conclusion conclude(const results *found)
{
    const session *tuning = found->tuning;
    const verdict *outcome = &found->outcome;
    const candidate *chosen = get_recommended(found);
    conclusion end = {title_of(found), g_string_new(NULL), NULL, tuning->defaults->median,
                      chosen->median};
    if (outcome->kind == VERDICT_GAIN) {
        end.was = filled_in(outcome->fresh.base, end.was);
        end.is = filled_in(outcome->fresh.rival, end.is);
    }
    if (chosen != tuning->defaults) {
        g_autofree char *options = command_options(found->program, chosen->flags);
        g_autofree char *quoted = g_shell_quote(options);
        end.paste = g_strconcat("TENURE_OPTIONS=", quoted, NULL);
    }

    if (outcome->fresh.pairs >= MIN_PAIRS)
        add_comparison(end.text, found);
    else if (chosen == tuning->defaults)
        g_string_append(end.text, "No candidate was shown to be better.\n");
    else
        g_string_append_printf(end.text, "It took %s against the defaults' %s, over %zu runs.\n",
                               figure_label(end.is, METRIC_TIME).text,
                               figure_label(end.was, METRIC_TIME).text, chosen->timings);
    if (outcome->kind == VERDICT_NO_GAIN && outcome->fresh.pairs >= MIN_PAIRS)
        g_string_append(end.text, "That was the best candidate, and it is no clear gain.\n");
    if (outcome->kind == VERDICT_NO_GAIN && session_noise(tuning).of[METRIC_TIME] > 0.1)
        g_string_append(end.text, "Noise was high; a quieter machine would show smaller gains.\n");
    if (outcome->unreliable)
        g_string_append_printf(end.text, "%s had looked best, but in one run it %s.\n",
                               outcome->unreliable->flags, outcome->unreliable->failure);
    if (tuning->defaults->failure)
        g_string_append_printf(end.text, "The command is unreliable: with the defaults it %s.\n",
                               tuning->defaults->failure);
    if (!goal_is_met(tuning->goal, end.is, end.was))
        g_string_append(end.text, "The goal was not met.\n");
    if (chosen->point.level[KNOB_LIMIT] > 0)
        g_string_append(end.text, "This -Xmx fits this input; a larger one may need more.\n");
    return end;
}

static void conclusion_clear(conclusion *end)
{
    g_string_free(end->text, true);
    g_free(end->paste);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(conclusion, conclusion_clear)

/* All that were run: a sweep's in its own order, and a search's the best first. */
static GPtrArray *listing(const results *found)
{
    GPtrArray *rows = g_ptr_array_new();
    for (size_t i = 0; i < found->tuning->candidates->len; i++) {
        candidate *each = found->tuning->candidates->pdata[i];
        if (each->timings > 0 || each->failure)
            g_ptr_array_add(rows, each);
    }
    if (!found->sweep)
        session_sort(found->tuning, rows);
    return rows;
}

static char *effort_of(const results *found, const GPtrArray *rows)
{
    size_t failed = 0;
    for (size_t i = 0; i < rows->len; i++)
        failed += ((const candidate *)rows->pdata[i])->failure != NULL;
    const session *tuning = found->tuning;
    return g_strdup_printf("%zu runs in %s; %u candidates, of which %zu failed; noise %s",
                           tuning->runs, duration_label(tuning->spent).text, rows->len, failed,
                           percent_label(session_noise(tuning).of[METRIC_TIME]).text);
}

/* --- Text --- */

char *results_text(const results *found)
{
    enum { BEST_SHOWN = 5 };
    g_autoptr(GPtrArray) rows = listing(found);
    g_autofree char *effort = effort_of(found, rows);
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "%s\n\n%9s %10s %9s %5s  %s\n", effort, "Time", "Memory", "Pause",
                           "Runs", "Flags");
    for (size_t i = 0; i < rows->len; i++) {
        const candidate *row = rows->pdata[i];
        if (!found->sweep && i >= BEST_SHOWN && row != found->tuning->defaults &&
            row != found->outcome.winner)
            continue;
        g_string_append_printf(
            text, "%9s %10s %9s %5zu  %s%s%s%s\n", figure_label(row->median, METRIC_TIME).text,
            figure_label(row->median, METRIC_MEMORY).text,
            figure_label(row->median, METRIC_PAUSE).text, row->timings, name_of(row),
            row->failure ? ": " : "", row->failure ? row->failure : "",
            row == get_recommended(found) ? "  <- recommended" : "");
    }
    g_auto(conclusion) end = conclude(found);
    g_string_append_printf(text, "\n%s%s\n", end.title, end.paste ? ":" : ".");
    if (end.paste)
        g_string_append_printf(text, "\n    %s\n\n", end.paste);
    g_string_append(text, end.text->str);
    return g_string_free(text, false);
}

/* --- The page --- */

static void add_dot(html_page *page, const candidate *which, metric across)
{
    page_point(page, which->median.of[across], which->median.of[METRIC_TIME], name_of(which));
}

static void add_scatter(html_page *page, const results *found, const GPtrArray *rows, metric across)
{
    const candidate *defaults = found->tuning->defaults, *winner = found->outcome.winner;
    bool has_zero = false; /* A run without a pause has no position on a logarithmic axis. */
    for (size_t i = 0; i < rows->len; i++)
        has_zero |= ((const candidate *)rows->pdata[i])->median.of[across] == 0;
    page_chart(page, across == METRIC_MEMORY ? "Time against memory" : "Time against pause",
               (axis){.title = metric_names[across],
                      .unit = metric_units[across],
                      .logarithmic = !has_zero},
               (axis){.unit = UNIT_SECONDS});
    page_series(page, "Defaults", DRAW_STAR, ORANGE);
    add_dot(page, defaults, across);
    page_series(page, "Best", DRAW_STAR, GREEN);
    if (winner != defaults)
        add_dot(page, winner, across);
    for (int fixed = false; fixed <= true; fixed++) {
        const char *others = found->sweep ? "Others" : "Adaptive policy";
        page_series(page, fixed ? "Fixed policy" : others, DRAW_DOTS, fixed ? BLUE : PURPLE);
        for (size_t i = 0; i < rows->len; i++) {
            const candidate *row = rows->pdata[i];
            if (row != defaults && row != winner && !row->failure &&
                setting_is_fixed(row->point) == fixed)
                add_dot(page, row, across);
        }
    }
}

static void add_sweep(html_page *page, const results *found, const GPtrArray *rows, metric which)
{
    const flag_sweep *sweep = found->sweep;
    page_chart(page, metric_names[which], (axis){.title = sweep->name, .unit = UNIT_NAME},
               (axis){.unit = metric_units[which]});
    for (int flat = true; flat >= false; flat--) {
        page_series(page, flat ? "Defaults" : "Median", flat ? DRAW_DASHES : DRAW_CURVE,
                    flat ? ORANGE : BLUE);
        for (size_t i = 0; i < rows->len; i++) {
            const candidate *row = rows->pdata[i];
            unsigned level = row->point.level[KNOB_SWEPT];
            if (level > 0 && (flat || !row->failure))
                page_point(page, 0, (flat ? found->tuning->defaults : row)->median.of[which],
                           sweep->values->pdata[level - 1]);
        }
    }
}

static void add_table(html_page *page, const results *found, const GPtrArray *rows)
{
    page_add(page, "<h2>Candidates</h2>\n<div class=table><table>\n<tr><th>Flags<th>Runs");
    for (metric which = 0; which < METRICS; which++)
        page_add(page, "<th>%s", metric_names[which]);
    for (size_t i = 0; i < rows->len; i++) {
        const candidate *row = rows->pdata[i];
        page_add(page, "\n<tr><td><code>%s</code>", name_of(row));
        if (row == get_recommended(found))
            page_add(page, " <strong>recommended</strong>");
        if (row->failure)
            page_add(page, " <span class=note>%s</span>", row->failure);
        page_add(page, "<td>%zu", row->timings);
        for (metric which = 0; which < METRICS; which++)
            page_add(page, "<td>%s", figure_label(row->median, which).text);
    }
    page_add(page, "\n</table></div>\n<p class=note>Each figure is a median of the runs.\n");
}

html_page *results_page(const results *found)
{
    g_autofree char *typed = command_text(found->program);
    g_autofree char *goal = goal_text(found->tuning->goal);
    g_autoptr(GPtrArray) rows = listing(found);
    g_autofree char *effort = effort_of(found, rows);
    g_auto(conclusion) end = conclude(found);

    html_page *page = page_new("Heap tuning", typed);
    page_add(page, "<p class=note>Goal: %s. %s.\n<dl>\n", goal, effort);
    for (metric which = 0; which < METRICS; which++) {
        g_autofree char *change = g_strdup_printf("%s \u2192 %s", figure_label(end.was, which).text,
                                                  figure_label(end.is, which).text);
        page_figure(page, metric_names[which],
                    end.paste ? change : figure_label(end.is, which).text);
    }
    page_add(page, "</dl>\n");
    page_advice(page,
                found->outcome.kind == VERDICT_UNCONFIRMED ||
                    !goal_is_met(found->tuning->goal, end.is, end.was),
                end.title, end.text->str, end.paste);
    if (found->sweep) {
        page_add(page, "<section>");
        add_sweep(page, found, rows, METRIC_TIME);
        page_add(page, "</section>\n<section>");
        add_sweep(page, found, rows, METRIC_MEMORY);
        add_sweep(page, found, rows, METRIC_PAUSE);
        page_add(page, "</section>\n");
    }
    page_add(page, "<section>");
    add_scatter(page, found, rows, METRIC_MEMORY);
    add_scatter(page, found, rows, METRIC_PAUSE);
    page_add(page, "</section>\n");
    add_table(page, found, rows);
    return page;
}
