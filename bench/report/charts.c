/* charts.c - the report's page.
 *
 * A chart over time has COLUMNS columns, and keeps the lowest and the highest point of each. So a
 * million collections draw the same outline as in full, and no long pause is lost. */
#include "report/findings.h"
#include "report/report.h"
#include "toolkit/units.h"

#include <math.h>

enum { COLUMNS = 400, RATE_COLUMNS = 80 };

static const char *const kind_names[PAUSE_KINDS] = {"Young", "Full", "Cycle", "All"};
static const colour kind_colours[] = {
    [PAUSES_YOUNG] = BLUE, [PAUSES_FULL] = ORANGE, [PAUSES_CYCLE] = GREEN};
static const axis bytes_axis = {.unit = UNIT_BYTES};
static const axis pause_axis = {.unit = UNIT_SECONDS, .logarithmic = true};

static axis time_axis(const analysis *run)
{
    return (axis){run->has_clock ? NULL : "collection", run->has_clock ? UNIT_SECONDS : UNIT_COUNT,
                  false, run->start, run->end};
}

static size_t column_of(const analysis *run, const step *now, size_t columns)
{
    double fraction = run->end > run->start ? (now->at - run->start) / (run->end - run->start) : 0;
    return MIN((size_t)(fraction * (double)columns), columns - 1);
}

/* --- Series over time --- */

/* The values that one collection adds to a series, in order; NAN is none. */
typedef struct {
    double first, second;
} reading;

typedef reading gauge(const step *now, heap_space space);

static reading in_use(const step *now, heap_space space)
{
    const occupancy *sizes = &now->gc->space[space];
    if (space == SPACE_HEAP)
        return (reading){now->before, now->after};
    return has_space(now->gc, space) ? (reading){kib_bytes(sizes->before), kib_bytes(sizes->after)}
                                     : (reading){NAN, NAN};
}

static reading capacity(const step *now, heap_space space)
{
    const collection *gc = now->gc;
    return (reading){has_space(gc, space) ? kib_bytes(gc->space[space].capacity) : NAN, NAN};
}

static reading live(const step *now, G_GNUC_UNUSED heap_space space)
{
    return (reading){now->live, NAN};
}

static reading young_pause(const step *now, G_GNUC_UNUSED heap_space space)
{
    return (reading){now->gc->kind == PAUSES_YOUNG ? now->gc->pause : NAN, NAN};
}

static reading full_pause(const step *now, G_GNUC_UNUSED heap_space space)
{
    return (reading){now->gc->kind == PAUSES_FULL ? now->gc->pause : NAN, NAN};
}

static reading cycle_pause(const step *now, G_GNUC_UNUSED heap_space space)
{
    return (reading){now->gc->kind == PAUSES_CYCLE ? now->gc->max_pause : NAN, NAN};
}

static reading threshold(const step *now, G_GNUC_UNUSED heap_space space)
{
    return (reading){now->gc->has_threshold ? (double)now->gc->threshold : NAN, NAN};
}

typedef struct {
    double x, y;
    size_t order; /* from 1; 0 is no point */
} point;

typedef struct {
    point low, high;
} extremes;

/* Of equal points it keeps the first high and the last low, so Eden still ends a column empty. */
static void widen(extremes *column, point next)
{
    if (isnan(next.y))
        return;
    if (!column->low.order || next.y <= column->low.y)
        column->low = next;
    if (!column->high.order || next.y > column->high.y)
        column->high = next;
}

static void plot(html_page *page, const analysis *run, gauge *read, heap_space space)
{
    extremes columns[COLUMNS] = {0};
    for (size_t i = 0; i < run->count; i++) {
        const step *now = &run->steps[i];
        reading values = read(now, space);
        extremes *column = &columns[column_of(run, now, COLUMNS)];
        widen(column, (point){now->at, values.first, 2 * i + 1});
        widen(column, (point){now->at, values.second, 2 * i + 2});
    }
    for (const extremes *column = columns; column < columns + COLUMNS; column++) {
        bool rises = column->low.order < column->high.order;
        point first = rises ? column->low : column->high, last = rises ? column->high : column->low;
        if (first.order)
            page_point(page, first.x, first.y, NULL);
        if (last.order != first.order)
            page_point(page, last.x, last.y, NULL);
    }
}

/* --- Sections --- */

static void add_space(html_page *page, const analysis *run, const char *title, heap_space space)
{
    if (space != SPACE_HEAP && !run->has_space[space])
        return;
    page_chart(page, title, time_axis(run), bytes_axis);
    if (space == SPACE_HEAP) {
        page_series(page,
                    run->finished_cycles > 0 ? "After a cycle or a full collection"
                                             : "After a full collection",
                    DRAW_DOTS, ORANGE);
        plot(page, run, live, space);
    }
    page_series(page, "In use", DRAW_AREA, BLUE);
    plot(page, run, in_use, space);
    page_series(page, "Capacity", DRAW_DASHES, GREY);
    plot(page, run, capacity, space);
}

static void add_occupancy(html_page *page, const analysis *run)
{
    page_add(page, "<h2>Occupancy</h2>\n<section>");
    add_space(page, run, "Whole heap", SPACE_HEAP);
    page_add(page, "</section>\n<section>");
    add_space(page, run, "Eden", SPACE_EDEN);
    add_space(page, run, "Survivor space", SPACE_SURVIVOR);
    add_space(page, run, "Old generation", SPACE_OLD);
    add_space(page, run, "Metaspace", SPACE_META);
    page_add(page, "</section>\n");
}

static void add_percentiles(html_page *page, const analysis *run)
{
    static const struct {
        const char *name;
        double percent;
    } ranks[] = {{"Median", 50}, {"p90", 90}, {"p99", 99}, {"p99.9", 99.9}, {"Longest", 100}};
    page_chart(page, "Percentiles", (axis){.unit = UNIT_NAME}, pause_axis);
    for (pause_kind kind = PAUSES_YOUNG; kind < PAUSES_ALL; kind++) {
        page_series(page, kind_names[kind], DRAW_CURVE, kind_colours[kind]);
        for (size_t i = 0; run->pauses[kind].count > 0 && i < G_N_ELEMENTS(ranks); i++)
            page_point(page, 0, pause_percentile(&run->pauses[kind], ranks[i].percent),
                       ranks[i].name);
    }
    page_add(page, "<div class=table><table>\n<tr><th>Pauses<th>Count");
    for (size_t i = 0; i < G_N_ELEMENTS(ranks); i++)
        page_add(page, "<th>%s", ranks[i].name);
    for (pause_kind kind = 0; kind < PAUSE_KINDS; kind++) {
        const pause_set *pauses = &run->pauses[kind];
        if (pauses->count == 0)
            continue;
        page_add(page, "\n<tr><td>%s<td>%zu", kind_names[kind], pauses->count);
        for (size_t i = 0; i < G_N_ELEMENTS(ranks); i++)
            page_add(page, "<td>%s",
                     duration_label(pause_percentile(pauses, ranks[i].percent)).text);
    }
    page_add(page, "\n</table></div>\n");
}

static void add_pauses(html_page *page, const analysis *run)
{
    page_add(page, "<h2>Pauses</h2>\n<section>");
    page_chart(page, run->count > 2 * COLUMNS ? "Shortest and longest, over time" : "Over time",
               time_axis(run), pause_axis);
    page_series(page, kind_names[PAUSES_YOUNG], DRAW_DOTS, kind_colours[PAUSES_YOUNG]);
    plot(page, run, young_pause, SPACE_HEAP);
    page_series(page, kind_names[PAUSES_FULL], DRAW_DOTS, kind_colours[PAUSES_FULL]);
    plot(page, run, full_pause, SPACE_HEAP);
    page_series(page, kind_names[PAUSES_CYCLE], DRAW_DOTS, kind_colours[PAUSES_CYCLE]);
    plot(page, run, cycle_pause, SPACE_HEAP);
    add_percentiles(page, run);

    page_add(page, "<div class=table><table>\n<tr><th>Cause<th>Count<th>Total<th>Longest\n");
    for (size_t i = 0; i < run->causes->len; i++) {
        const cause_total *row = &g_array_index(run->causes, cause_total, i);
        page_add(page, "<tr><td>%s: %s<td>%zu<td>%s<td>%s\n",
                 row->step ? cycle_step_names[row->step] : kind_names[row->kind], row->cause,
                 row->count, duration_label(row->total).text, duration_label(row->longest).text);
    }
    page_add(page, "</table></div></section>\n");
    if (run->tenured_in_place > 0)
        page_add(page,
                 "<p class=note>Young collections that tenured in place, without copying: %zu.\n",
                 run->tenured_in_place);
    if (run->promotion_failures > 0)
        page_add(page, "<p class=note>Young collections in which promotion failed: %zu.\n",
                 run->promotion_failures);
}

/* Each point is the mean rate since the point before, and spans several ticks of the clock. */
static void plot_rate(html_page *page, const analysis *run, bool promotion)
{
    double least_span = fmax((run->end - run->start) / RATE_COLUMNS, 0.005);
    double since = run->start, bytes = 0;
    for (size_t i = 0; i < run->count; i++) {
        const step *now = &run->steps[i];
        bytes += promotion ? now->promoted : now->allocated;
        bool ends_tick = i + 1 == run->count || now[1].at > now->at;
        if (ends_tick && now->at - since >= fmin(least_span, run->end - run->start)) {
            page_point(page, now->at, fmax(bytes, 0) / (now->at - since), NULL);
            since = now->at;
            bytes = fmin(bytes, 0);
        }
    }
}

static void add_rates(html_page *page, const analysis *run)
{
    const axis rate_axis = {.unit = UNIT_BYTES_PER_SECOND};
    page_add(page, "<h2>Rates</h2>\n<section>");
    page_chart(page, "Allocation", time_axis(run), rate_axis);
    page_series(page, "Allocated", DRAW_CURVE, GREEN);
    plot_rate(page, run, false);
    page_chart(page, "Promotion", time_axis(run), rate_axis);
    page_series(page, "Promoted", DRAW_CURVE, PURPLE);
    plot_rate(page, run, true);
    page_add(page, "</section>\n");
}

static void add_ages(html_page *page, const analysis *run)
{
    const double *bytes = run->log->bytes_by_age, tables = (double)run->log->age_tables;
    page_add(page, "<h2>Ages</h2>\n<section>");
    page_chart(page, "Survivors by age", (axis){.title = "collections survived", .unit = UNIT_NAME},
               bytes_axis);
    page_series(page, "Mean after a young collection", DRAW_BARS, BLUE);
    for (size_t age = 1; age <= TN_MAX_AGE; age++) {
        g_autofree char *name = g_strdup_printf("%zu", age);
        page_point(page, 0, bytes[age] / tables, name);
    }
    page_chart(page, "Tenuring threshold", time_axis(run), (axis){0});
    page_series(page, "Age of promotion", DRAW_LINE, PURPLE);
    plot(page, run, threshold, SPACE_HEAP);

    page_add(page, "<div class=table><table>\n<tr><th>Age<th>Mean size<th>Of the age before\n");
    for (size_t age = 1; age <= TN_MAX_AGE; age++)
        if (age == 1 || bytes[age] > 0)
            page_add(page, "<tr><td>%zu<td>%s<td>%s\n", age, size_label(bytes[age] / tables).text,
                     bytes[age - 1] > 0 ? percent_label(bytes[age] / bytes[age - 1]).text : "");
    page_add(page, "</table></div></section>\n");
}

static void add_overview(html_page *page, const analysis *run)
{
    const pause_set *pauses = &run->pauses[PAUSES_ALL];
    g_autofree char *count =
        g_strdup_printf("%zu", run->pauses[PAUSES_YOUNG].count + run->pauses[PAUSES_FULL].count +
                                   run->finished_cycles);
    page_add(page, "<dl>\n");
    if (!isnan(run->duration)) {
        page_figure(page, "Run", duration_label(run->duration).text);
        page_figure(page, "Paused", percent_label(pauses->total / run->duration).text);
    }
    page_figure(page, "Collections", count);
    page_figure(page, "Longest pause", duration_label(pause_percentile(pauses, 100)).text);
    page_figure(page, "Allocated", size_label(run->allocated).text);
    page_figure(page, "Promoted", size_label(run->promoted).text);
    page_add(page, "</dl>\n");

    g_autoptr(GArray) findings = find_problems(run);
    for (size_t i = 0; i < findings->len; i++) {
        const finding *found = &g_array_index(findings, finding, i);
        page_advice(page, true, found->title, found->text, found->flags);
    }
    if (findings->len == 0)
        page_advice(
            page, is_incomplete(run), get_title_without_findings(run),
            "Nothing that was read points to a leak, a tight heap or a badly sized generation.",
            NULL);
    g_auto(GStrv) caveats = find_caveats(run);
    for (char **caveat = caveats; *caveat; caveat++)
        page_add(page, "<p class=note>%s\n", *caveat);
}

html_page *report_page(const analysis *run)
{
    const GPtrArray *sources = run->log->sources;
    g_autoptr(GString) subject = g_string_new(sources->pdata[sources->len - 1]);
    if (sources->len > 1)
        g_string_append_printf(subject, " and %u more", sources->len - 1);
    html_page *page = page_new("Heap report", subject->str);
    add_overview(page, run);
    add_occupancy(page, run);
    add_pauses(page, run);
    if (!isnan(run->duration))
        add_rates(page, run);
    if (run->log->age_tables > 0)
        add_ages(page, run);
    return page;
}
