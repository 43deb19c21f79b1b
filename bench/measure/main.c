/* Takes every probe and prints Markdown. The build makes four of this program, one for each mode of
 * reference and form of the library, and whichever is started runs them all with --probe. */
#include <err.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "../compare/child.h"
#include "fixture.h"

enum { MAX_ROUNDS = 31, SECONDS_ALLOWED = 120 };

static const char usage[] =
    "Usage: bench-measure [--rounds N] [--java PATH] [TEXT]\n"
    "Measures Tenure's limits and times its calls, and prints Markdown.\n"
    "\n"
    "  TEXT          only `limits`, `tracing`, `calls`, `ref32`, or the rows whose titles\n"
    "                contain the text\n"
    "  --rounds N    runs of each, of which the median is shown (default 3)\n"
    "  --java PATH   the JVM for the rows that have a twin (default java)\n";

static const struct {
    const char *title, *program;
} columns[] = {
    {"Direct", "bench-measure"},
    {"Handles", "bench-measure-handles"},
    {"Direct, shared library", "bench-measure-shared"},
    {"Handles, shared library", "bench-measure-handles-shared"},
    {"HotSpot", NULL},
};

typedef struct {
    const char *name, *heading;
    const probe *probes;
    size_t column_count;
} section;

static const section sections[] = {
    {"limits", "Limits", limits, 2},
    {"tracing", "Tracing with one worker, in ns for each object", tracing_probes, 2},
    {"calls", "Calls, in ns each", calls, COUNT_OF(columns)},
    {"ref32", "Calls on 32-bit references, in ns each", ref32_calls, 4},
};

static struct {
    unsigned rounds;
    const char *java, *filter;
    bool any_failed;
} run = {3, "java", "", false};

static size_t size_count(const probe *p)
{
    size_t count = 1;
    while (count < MAX_SIZES && p->sizes[count])
        count++;
    return count;
}

/* `place` is a title and a size. The heap is left to the end of the process,
 * since a probe's threads may still be attached. */
static int take_probe(const char *place)
{
    static fixture the_fixture;
    for (const section *s = sections; s < sections + COUNT_OF(sections); s++)
        for (const probe *p = s->probes; p->title; p++)
            for (size_t i = 0; i < size_count(p); i++) {
                char name[256];
                snprintf(name, sizeof name, "%s %zu", p->title, p->sizes[i]);
                if (strcmp(name, place) != 0)
                    continue;
                double figure = p->measure ? p->measure(&the_fixture, p->sizes[i])
                                           : time_call(&the_fixture, p, p->sizes[i]);
                printf(isnan(figure) ? "[]\n" : "[%g]\n", figure);
                return finish_output();
            }
    errx(EXIT_USAGE, "there is no probe '%s'", place);
}

/* NAN if there is no figure, and INFINITY if the probe failed. */
static double run_probe(const probe *p, size_t size, size_t column)
{
    command_line line;
    if (columns[column].program) {
        line = start_timed_command(SECONDS_ALLOWED);
        add_sibling(&line, columns[column].program);
        add_word(&line, "--probe=%s %zu", p->title, size);
    } else if (p->twin) {
        line = start_timed_command(SECONDS_ALLOWED);
        add_word(&line, "%s", run.java);
        add_words(&line, CALL_FLAGS " -cp");
        add_sibling(&line, "bench-java");
        add_word(&line, "Calls");
        add_word(&line, "%s", p->twin);
        add_word(&line, "%zu", size);
    } else {
        return NAN;
    }
    prefault_free_memory(256 * MIB);
    char reason[REASON_BYTES];
    json_t *printed = run_for_json(&line, reason);
    if (!printed) {
        warnx("%s, N = %zu, %s: %s", p->title, size, columns[column].title, reason);
        run.any_failed = true;
        return INFINITY;
    }
    double figure = json_array_size(printed) ? json_number_value(json_array_get(printed, 0)) : NAN;
    json_decref(printed);
    return figure;
}

static void print_figure(double *samples)
{
    double worst = compute_percentile(samples, run.rounds, 1);
    double median = compute_percentile(samples, run.rounds, 0.5);
    if (isfinite(worst))
        printf(" %.*f |", (fabs(median) < 100) + (fabs(median) < 10), median);
    else
        fputs(isnan(worst) ? " |" : " failed |", stdout);
}

static void print_row(const section *s, const probe *p, size_t index)
{
    double samples[COUNT_OF(columns)][MAX_ROUNDS];
    for (unsigned round = 0; round < run.rounds; round++)
        for (size_t column = 0; column < s->column_count; column++)
            samples[column][round] = run_probe(p, p->sizes[index], column);
    printf("| %s | %.0zu |", index == 0 ? p->title : "", p->sizes[index]);
    for (size_t column = 0; column < s->column_count; column++)
        print_figure(samples[column]);
    if (p->target)
        printf(" %s |", index == 0 ? p->target : "");
    putchar('\n');
    fflush(stdout);
}

static void print_heading(const section *s)
{
    printf("\n### %s\n\n| | N |", s->heading);
    for (size_t column = 0; column < s->column_count; column++)
        printf(" %s |", columns[column].title);
    fputs(s->probes->target ? " Target |\n|---|--:|" : "\n|---|--:|", stdout);
    for (size_t column = 0; column < s->column_count; column++)
        fputs("--:|", stdout);
    puts(s->probes->target ? "---|" : "");
}

/* Returns the number of probes that the filter chose. */
static size_t print_section(const section *s)
{
    size_t chosen = 0;
    for (const probe *p = s->probes; p->title; p++) {
        if (strcmp(run.filter, s->name) != 0 && !strcasestr(p->title, run.filter))
            continue;
        if (chosen++ == 0)
            print_heading(s);
        for (size_t i = 0; i < size_count(p); i++)
            print_row(s, p, i);
    }
    return chosen;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {{"rounds", required_argument, NULL, 'r'},
                                            {"java", required_argument, NULL, 'j'},
                                            {"probe", required_argument, NULL, 'p'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        switch (option) {
        case 'r':
            run.rounds = parse_count_option("--rounds", optarg, MAX_ROUNDS);
            break;
        case 'j':
            run.java = optarg;
            break;
        case 'p':
            return take_probe(optarg);
        case 'h':
            fputs(usage, stdout);
            return finish_output();
        default:
            errx(EXIT_USAGE, "try --help");
        }
    }
    if (argc - optind > 1)
        errx(EXIT_USAGE, "put the text in quotes; try --help");
    if (optind < argc)
        run.filter = argv[optind];

    print_conditions();
    printf(" Medians of %u runs, each in a new process.\n", run.rounds);
    size_t chosen = 0;
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        chosen += print_section(&sections[i]);
    if (chosen == 0)
        errx(EXIT_USAGE, "no title contains '%s'", run.filter);
    return run.any_failed ? EXIT_FAILURE : finish_output();
}
