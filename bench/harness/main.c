/* The command line of tenure-bench, and of the same workloads linked with a peer. */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenure/base.h>

#include "result.h"
#include "support.h"

static const char usage[] =
    "Usage: %s [OPTION]... [HEAP FLAG]... [WORKLOAD or GROUP]...\n"
    "Runs allocation workloads, each in a new heap, and prints what the heap did.\n"
    "The groups are core (the default), interpreter, threaded, held-out, latency and all.\n"
    "\n"
    "  --heap-factor N   set -Xms and -Xmx to N times each workload's live data\n"
    "  --scale N         multiply the live data and the work by N (default 1)\n"
    "  --threads N       threads of the threaded workloads (default 2)\n"
    "  --rate N          requests per second of the latency workloads\n"
    "  --live N          their live data, in MiB (default 64)\n"
    "  --duration N      their measured time, in seconds (default 2.5)\n"
    "  --variant NAME    how references are held: direct (the default), handles,\n"
    "                    scanned (no roots, stacks are scanned), scanned-moving,\n"
    "                    tagged or compressed (32-bit fields)\n"
    "  -XX:+UseHandles   the same as --variant handles\n"
    "  --concurrent      mark the old generation on background threads\n"
    "  --json            print a JSON array instead of a table\n"
    "  --list            describe the workloads instead of running them\n"
    "  --version         print the version\n"
    "  --help            print this\n"
    "\n"
    "Heap flags, such as -Xmx256m, -Xmn8m, -Xlog:gc and @FILE, go to the heap.\n";

typedef struct {
    setup setup;
    bool json, list;
    char **names; /* ends with NULL */
} command;

static const variant *find_variant(const char *name)
{
    for (const variant *v = collector_variants; v->name; v++)
        if (strcmp(v->name, name) == 0)
            return v;
    errx(EXIT_USAGE, "there is no variant '%s'; try --help", name);
}

static void read_option(command *c, int option)
{
    switch (option) {
    case 'f':
        c->setup.heap_factor = parse_number_option("--heap-factor", optarg, 1, 1000);
        break;
    case 's':
        c->setup.job.scale = parse_number_option("--scale", optarg, 0.001, 100);
        break;
    case 't':
        c->setup.job.threads = parse_count_option("--threads", optarg, MAX_THREADS);
        break;
    case 'r':
        c->setup.job.rate = parse_number_option("--rate", optarg, 1, 1e7);
        break;
    case 'L':
        c->setup.job.live_mib = parse_number_option("--live", optarg, 1, 65536);
        break;
    case 'd':
        c->setup.job.duration_s = parse_number_option("--duration", optarg, 0.001, 3600);
        break;
    case 'v':
        c->setup.variant = find_variant(optarg);
        break;
    case 'j':
        c->json = true;
        break;
    case 'l':
        c->list = true;
        break;
    case 'c':
        c->setup.concurrent_marking = true;
        break;
    case 'V':
        printf("%s " TN_VERSION "\n", program_invocation_short_name);
        exit(finish_output());
    case 'h':
        printf(usage, program_invocation_short_name);
        exit(finish_output());
    default:
        errx(EXIT_USAGE, "try --help");
    }
}

static bool is_heap_flag(const char *argument)
{
    return argument[0] == '@' ||
           (argument[0] == '-' && argument[1] != '-' && strcmp(argument, "-h") != 0);
}

/* Gathers the workloads' names at the start of `argv`. The caller frees `*flag_text`. */
static command read_command(int argc, char **argv, char **flag_text)
{
    static const struct option options[] = {{"heap-factor", required_argument, NULL, 'f'},
                                            {"scale", required_argument, NULL, 's'},
                                            {"threads", required_argument, NULL, 't'},
                                            {"rate", required_argument, NULL, 'r'},
                                            {"live", required_argument, NULL, 'L'},
                                            {"duration", required_argument, NULL, 'd'},
                                            {"variant", required_argument, NULL, 'v'},
                                            {"concurrent", no_argument, NULL, 'c'},
                                            {"version", no_argument, NULL, 'V'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"list", no_argument, NULL, 'l'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    enum { OPERAND = 1 };
    command c = {.setup = {.variant = collector_variants,
                           .job = {.scale = 1, .threads = 2, .live_mib = 64, .duration_s = 2.5}},
                 .names = argv + 1};
    size_t length = 0;
    size_t names = 0;
    FILE *flags = checked(open_memstream(flag_text, &length));
    for (int option = 0; option != -1;) {
        if (optind < argc && is_heap_flag(argv[optind])) {
            const char *variant_name = c.setup.variant->name;
            optind += (int)parse_heap_flag(argv + optind, flags, &variant_name);
            c.setup.variant = find_variant(variant_name);
            continue;
        }
        option = getopt_long(argc, argv, "-h", options, NULL);
        if (option == OPERAND)
            c.names[names++] = optarg;
        else if (option != -1)
            read_option(&c, option);
    }
    while (optind < argc)
        c.names[names++] = argv[optind++];
    c.names[names] = NULL;
    fclose(flags);
    c.setup.flags = *flag_text;
    return c;
}

static bool matches_name(const workload *w, const char *name)
{
    return strcmp(name, w->name) == 0 || strcmp(name, w->group) == 0 || strcmp(name, "all") == 0;
}

static void check_names(const command *c)
{
    for (char **name = c->names; *name; name++) {
        const workload *const *w = c->setup.variant->workloads;
        while (*w && !matches_name(*w, *name))
            w++;
        if (!*w)
            errx(EXIT_USAGE, "there is no workload or group '%s'; try --list", *name);
    }
}

static bool is_selected(const command *c, const workload *w)
{
    for (char **name = c->names; *name; name++)
        if (matches_name(w, *name))
            return true;
    return !c->names[0] && (c->list || matches_name(w, "core"));
}

static void run_and_print(const command *c, const workload *w, bool first)
{
    result r = c->list ? plan_workload(w, &c->setup) : run_workload(w, &c->setup);
    if (c->json) {
        fputs(first ? "[\n" : ",\n", stdout);
        print_result_json(&r, !c->list);
    } else if (c->list) {
        printf("%-14s %-11s %5zu MiB live  %s\n", w->name, w->group, r.live_bytes / MIB,
               w->summary);
    } else {
        print_result_row(&r);
    }
    fflush(stdout);
}

int main(int argc, char **argv)
{
    char *flag_text = NULL;
    command c = read_command(argc, argv, &flag_text);
    check_names(&c);
    size_t done = 0;
    for (const workload *const *w = c.setup.variant->workloads; *w; w++)
        if (is_selected(&c, *w) && (*w)->run)
            run_and_print(&c, *w, done++ == 0);
    if (c.json)
        puts(done ? "\n]" : "[]");
    free(flag_text);
    return finish_output();
}
