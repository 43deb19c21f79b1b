/* The command line of bench-compare. */
#include <err.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "../harness/support.h"
#include "comparison.h"

#define JAVA_FLAGS "-XX:+UseCompactObjectHeaders -XX:+UseTransparentHugePages"

static const char usage[] =
    "Usage: bench-compare [OPTION]...\n"
    "Runs the workloads on Tenure and its peers, and prints Markdown. Lists take commas.\n"
    "\n"
    "  --workloads LIST    workloads or groups (default core,interpreter,latency)\n"
    "  --collectors LIST   the configurations to run (default all)\n"
    "  --scenarios LIST    default throughput,moderate-load,overload; all adds the rest\n"
    "  --baseline PATH     another build of tenure-bench, run as the collector `baseline`\n"
    "  --rounds N          runs of each, of which the median is shown (default 3)\n"
    "  --quick             repeat only the runs that decide a headline ratio\n"
    "  --heap-factor N, --live N, --rate N, --duration N\n"
    "                      as for tenure-bench; they override the scenarios' values\n"
    "  --scale N, --threads N\n"
    "                      as for tenure-bench\n"
    "  --java PATH         a JVM of version 25 or later (default java)\n"
    "  --java-flags FLAGS  default " JAVA_FLAGS "\n"
    "  --charts DIRECTORY  also draw throughput.svg and latency.svg with gnuplot\n"
    "  --dry-run           print the expected duration, and run nothing\n";

typedef struct {
    unsigned scenarios; /* a bit for each scenario_id */
    scenario overrides; /* 0 in a member keeps the scenario's own value */
    bool dry_run;
} command;

static configuration_set parse_collectors(char *list)
{
    configuration_set selected = 0;
    for (const char *name; (name = strsep(&list, ","));) {
        configuration_id id = 0;
        while (id < CONFIGURATION_COUNT && strcmp(configurations[id].name, name) != 0)
            id++;
        if (id == CONFIGURATION_COUNT)
            errx(EXIT_USAGE, "there is no collector '%s'; try --help", name);
        selected |= ONLY(id);
    }
    return selected;
}

static unsigned parse_scenarios(char *list)
{
    unsigned selected = 0;
    for (const char *name; (name = strsep(&list, ","));) {
        unsigned matches = 0;
        for (scenario_id id = 0; id < SCENARIO_COUNT; id++)
            if (strcmp(default_scenarios[id].name, name) == 0 || strcmp(name, "all") == 0)
                matches |= ONLY(id);
        if (!matches)
            errx(EXIT_USAGE, "there is no scenario '%s'; try --help", name);
        selected |= matches;
    }
    return selected;
}

[[noreturn]] static void print_help(void)
{
    printf("%s\nCollectors:", usage);
    for (configuration_id id = 0; id < CONFIGURATION_COUNT; id++)
        printf("%s %s", id % 6 ? "" : "\n ", configurations[id].name);
    puts("\n\nScenarios:");
    for (const scenario *s = default_scenarios; s < default_scenarios + SCENARIO_COUNT; s++) {
        printf("  %-15s %s, heap factor %g", s->name, s->workloads, s->heap_factor);
        if (measures_latency(s))
            printf(", %g MiB live, %g s", s->live_mib, s->duration_s);
        if (s->rate > 0)
            printf(", rate %g", s->rate);
        putchar('\n');
    }
    exit(finish_output());
}

static void apply_option(comparison *c, command *parsed, int option)
{
    switch (option) {
    case 'w':
        c->workloads = optarg;
        break;
    case 'c':
        c->selected = parse_collectors(optarg);
        break;
    case 'S':
        parsed->scenarios = parse_scenarios(optarg);
        break;
    case 'b':
        c->baseline = optarg;
        break;
    case 'r':
        c->rounds = parse_count_option("--rounds", optarg, MAX_ROUNDS);
        break;
    case 'a':
        c->quick = true;
        break;
    case 'f':
        parsed->overrides.heap_factor = parse_number_option("--heap-factor", optarg, 1, 1000);
        break;
    case 'L':
        parsed->overrides.live_mib = parse_number_option("--live", optarg, 1, 65536);
        break;
    case 'R':
        parsed->overrides.rate = parse_number_option("--rate", optarg, 1, 1e7);
        break;
    case 'd':
        parsed->overrides.duration_s = parse_number_option("--duration", optarg, 0.001, 3600);
        break;
    case 's':
        c->scale = parse_number_option("--scale", optarg, 0.001, 100);
        break;
    case 't':
        c->threads = parse_count_option("--threads", optarg, MAX_THREADS);
        break;
    case 'j':
        c->java = optarg;
        break;
    case 'J':
        c->java_flags = optarg;
        break;
    case 'g':
        c->chart_directory = optarg;
        break;
    case 'n':
        parsed->dry_run = true;
        break;
    case 'h':
        print_help();
    default:
        errx(EXIT_USAGE, "try --help");
    }
}

static command parse_command(comparison *c, int argc, char **argv)
{
    static const struct option options[] = {
        {"workloads", required_argument, nullptr, 'w'},
        {"collectors", required_argument, nullptr, 'c'},
        {"scenarios", required_argument, nullptr, 'S'},
        {"baseline", required_argument, nullptr, 'b'},
        {"rounds", required_argument, nullptr, 'r'},
        {"quick", no_argument, nullptr, 'a'},
        {"heap-factor", required_argument, nullptr, 'f'},
        {"live", required_argument, nullptr, 'L'},
        {"rate", required_argument, nullptr, 'R'},
        {"duration", required_argument, nullptr, 'd'},
        {"scale", required_argument, nullptr, 's'},
        {"threads", required_argument, nullptr, 't'},
        {"java", required_argument, nullptr, 'j'},
        {"java-flags", required_argument, nullptr, 'J'},
        {"charts", required_argument, nullptr, 'g'},
        {"dry-run", no_argument, nullptr, 'n'},
        {"help", no_argument, nullptr, 'h'},
        {},
    };
    command parsed = {.scenarios = ONLY(THROUGHPUT) | ONLY(MODERATE_LOAD) | ONLY(OVERLOAD)};
    for (int option; (option = getopt_long(argc, argv, "h", options, nullptr)) != -1;)
        apply_option(c, &parsed, option);
    if (optind < argc)
        errx(EXIT_USAGE, "unexpected '%s'; try --help", argv[optind]);
    if (c->selected & ONLY(BASELINE) && !c->baseline)
        errx(EXIT_USAGE, "the collector 'baseline' requires --baseline PATH");
    if (!c->selected)
        c->selected = ~ONLY(BASELINE);
    if (c->baseline)
        c->selected |= ONLY(BASELINE);
    return parsed;
}

static scenario override_scenario(scenario s, const scenario *overrides)
{
    if (overrides->heap_factor > 0)
        s.heap_factor = overrides->heap_factor;
    if (overrides->live_mib > 0)
        s.live_mib = overrides->live_mib;
    if (overrides->rate > 0)
        s.rate = overrides->rate;
    if (overrides->duration_s > 0 && measures_latency(&s))
        s.duration_s = overrides->duration_s;
    return s;
}

int main(int argc, char **argv)
{
    static comparison c; /* too large for the stack */
    c.scale = 1;
    c.rounds = 3;
    c.threads = 2;
    c.workloads = "core,interpreter,latency";
    c.java = "java";
    c.java_flags = JAVA_FLAGS;
    command parsed = parse_command(&c, argc, argv);
    for (scenario_id id = 0; id < SCENARIO_COUNT; id++) {
        c.suites[id].scenario = override_scenario(default_scenarios[id], &parsed.overrides);
        if (parsed.scenarios & ONLY(id))
            plan_suite(&c, &c.suites[id]);
    }
    double seconds = estimate_seconds(&c);
    if (seconds <= 0)
        errx(EXIT_USAGE, "no selected scenario has any of the selected workloads and collectors");
    fprintf(stderr, "The comparison should take about %.0f s.\n", seconds);
    if (parsed.dry_run)
        return EXIT_SUCCESS;

    bool valid = run_comparison(&c);
    print_report(&c);
    finish_output();
    if (c.chart_directory)
        draw_charts(&c);
    if (!valid)
        errx(EXIT_FAILURE, "Tenure failed, or checksums differ: see the list of failed runs");
    return EXIT_SUCCESS;
}
