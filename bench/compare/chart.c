/* The SVG charts of throughput and latency, drawn by gnuplot. */
#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "../harness/support.h"
#include "comparison.h"

enum { CHART_WIDTH = 900, PANEL_HEIGHT = 330, LEGEND_HEIGHT = 60 };
constexpr double LEFT_MARGIN = 0.07; /* as a fraction of the width */

static void write_preamble(FILE *script, size_t row_count, size_t column_count, const char *title)
{
    size_t height = row_count * PANEL_HEIGHT + LEGEND_HEIGHT;
    fprintf(script,
            "set terminal svg size %d,%zu font 'sans-serif,13' background 'white' noenhanced\n"
            "set border 1; set tics nomirror scale 0; set grid ytics lt 1 lc '#e9ecef'\n"
            "set style fill solid noborder; unset key\n"
            "set multiplot layout %zu,%zu title '%s' margins %g,0.97,%g,%g spacing 0.08,%g\n",
            CHART_WIDTH, height, row_count, column_count, title, LEFT_MARGIN,
            (LEGEND_HEIGHT + 35.0) / (double)height, 1 - 65.0 / (double)height,
            80.0 / (double)height);
}

/* One legend for all panels, along the bottom. */
static void write_legend(FILE *script, configuration_set set)
{
    double x = LEFT_MARGIN;
    int row = 0;
    for (configuration_id id = 0; id < CONFIGURATION_COUNT; id++) {
        if (!(set & ONLY(id)))
            continue;
        double width = 0.05 + 0.0075 * (double)strlen(configurations[id].title);
        if (x + width > 1) {
            x = LEFT_MARGIN;
            row++;
        }
        fprintf(script,
                "set label '%s' at screen %g, character %g point pt 5 ps 1.2 lc '%s' offset "
                "0.5,-0.25\n",
                configurations[id].title, x, 2.4 - 1.2 * row, configurations[id].color);
        x += width;
    }
}

/* A row of data has two columns for each configuration: its time, and a label if it failed. */
static void write_throughput_panel(FILE *script, const suite *s, const char *group,
                                   configuration_set bars)
{
    fputs("$times << END\n", script);
    configuration_set present = 0;
    FOR_EACH_BENCHMARK (b, s) {
        if (strcmp(b->group, group) != 0)
            continue;
        fputs(b->workload, script);
        for (configuration_id id = 0; id < CONFIGURATION_COUNT; id++) {
            fprintf(script, " %g \"%s\"", get_best_median(b, ONLY(id), TIME),
                    b->trials[id].state > MEASURED ? "failed" : "");
            present |= b->trials[id].state != NOT_RUN ? ONLY(id) & bars : 0;
        }
        fputc('\n', script);
    }
    int count = __builtin_popcount(present);
    double width = 1 / (count + 1.5);
    fprintf(script,
            "END\nset title '%s'; set boxwidth %g; set yrange [0:*]; set offsets 0.1, 0.1\n"
            "set autoscale xfix; plot $times using 0:(0):xtic(1) with dots lc 'white'",
            group, width);
    int index = 0;
    for (configuration_id id = 0; id < CONFIGURATION_COUNT; id++)
        if (present & ONLY(id)) {
            double offset = width * (index++ - (count - 1) / 2.0);
            fprintf(script, ", '' using ($0+%g):%d with boxes lc '%s'", offset, 2 * id + 2,
                    configurations[id].color);
            fprintf(script, ", '' using ($0+%g):(0):%d with labels left rotate font ',9'", offset,
                    2 * id + 3);
        }
    fputs("\nunset label\n", script);
}

static bool contains_group(const suite *s, const char *group)
{
    FOR_EACH_BENCHMARK (b, s)
        if (strcmp(b->group, group) == 0)
            return true;
    return false;
}

/* Returns false if there is nothing to draw. */
static bool write_throughput_script(FILE *script, const comparison *c)
{
    static const char *const groups[] = {"core", "interpreter"};
    const suite *s = &c->suites[THROUGHPUT];
    configuration_set bars = filter_configurations(s, ~(VARIANTS | UNSIZED));
    size_t panel_count = 0;
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        panel_count += contains_group(s, groups[i]);
    if (!panel_count || !bars)
        return false;
    char title[96];
    snprintf(title, sizeof title,
             "Time in ms, in a heap of %g times the live data (lower is better)",
             s->scenario.heap_factor);
    write_preamble(script, panel_count, 1, title);
    write_legend(script, bars);
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        if (contains_group(s, groups[i]))
            write_throughput_panel(script, s, groups[i], bars);
    return true;
}

static void write_latency_panel(FILE *script, const scenario *s, const benchmark *b)
{
    fputs("$latencies << END\n", script);
    for (percentile_index i = 0; i < PERCENTILE_COUNT; i++) {
        fputs(percentile_levels[i].title, script);
        for (configuration_id id = 0; id < CONFIGURATION_COUNT; id++)
            fprintf(script, " %g", get_best_median(b, ONLY(id), LATENCY_AT(i)));
        fputc('\n', script);
    }
    fprintf(
        script,
        "END\nset title '%s: %s'; set logscale y; set yrange [0.0001:10000]; set format y '%%g'\n"
        "plot $latencies using 0:(0.001):xtic(1) with dots lc 'white'",
        s->title, b->workload);
    for (configuration_id id = CONFIGURATION_COUNT; id-- > 0;) /* Tenure's lines on top */
        if (b->trials[id].state == MEASURED)
            fprintf(script, ", '' using 0:%d with linespoints pt 7 ps 0.4 lw %g lc '%s'", id + 2,
                    configurations[id].platform == ON_TENURE ? 3 : 1.5, configurations[id].color);
    fputs("\nunset label\n", script);
}

static bool write_latency_script(FILE *script, const comparison *c)
{
    const suite *moderate = &c->suites[MODERATE_LOAD];
    const suite *overload = &c->suites[OVERLOAD];
    configuration_set lines =
        filter_configurations(moderate, ~0U) | filter_configurations(overload, ~0U);
    if (!lines)
        return false;
    size_t panel_count = moderate->benchmark_count + overload->benchmark_count;
    write_preamble(script, (panel_count + 1) / 2, panel_count > 1 ? 2 : 1,
                   "Request latency in ms, from the scheduled start (lower is better)");
    write_legend(script, lines);
    FOR_EACH_BENCHMARK (b, moderate)
        write_latency_panel(script, &moderate->scenario, b);
    FOR_EACH_BENCHMARK (b, overload)
        write_latency_panel(script, &overload->scenario, b);
    return true;
}

static void draw_chart(const comparison *c, const char *name,
                       typeof(write_latency_script) *write_script)
{
    FILE *script = checked(tmpfile());
    if (write_script(script, c)) {
        fputs("unset multiplot\n", script);
        rewind_stream(script);
        char *path = nullptr;
        if (asprintf(&path, "%s/%s.svg", c->chart_directory, name) < 0)
            err(EXIT_FAILURE, "cannot format the path of chart %s", name);
        FILE *chart = fopen(path, "w");
        if (!chart)
            err(EXIT_FAILURE, "%s", path);
        command_line line = {};
        add_word(&line, "gnuplot");
        if (run_child(&line, script, chart, nullptr) != 0)
            errx(EXIT_FAILURE, "gnuplot could not draw %s", path);
        fprintf(stderr, "Wrote %s\n", path);
        fclose(chart);
        free(path);
    }
    fclose(script);
}

void draw_charts(const comparison *c)
{
    draw_chart(c, "throughput", write_throughput_script);
    draw_chart(c, "latency", write_latency_script);
}
