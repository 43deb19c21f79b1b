/* tenure-tune: finds the heap flags that suit a program, by running it. */
#include "toolkit/program.h"
#include "toolkit/units.h"
#include "tune/results.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <tenure/flags.h>
#include <unistd.h>

enum { EXIT_INTERRUPTED = 130 };

static struct {
    char *goal, *max_heap, *budget, *sweep, *output;
    int runs;
    gboolean fixed;
    GString *heap_flags;    /* each after a space */
    uint64_t max_heap_flag; /* the value of -Xmx among them, or 0 */
} given;

static const GOptionEntry options[] = {
    {"goal", 'g', 0, G_OPTION_ARG_STRING, &given.goal, "throughput (default), pause=5ms or memory",
     "GOAL"},
    {"max-heap", 'm', 0, G_OPTION_ARG_STRING, &given.max_heap,
     "The -Xmx of every run, such as 512m", "SIZE"},
    {"budget", 'b', 0, G_OPTION_ARG_STRING, &given.budget, "The time to take (default: 2m)",
     "TIME"},
    {"runs", 'r', 0, G_OPTION_ARG_INT, &given.runs, "Also limit the number of runs", "N"},
    {"sweep", 's', 0, G_OPTION_ARG_STRING, &given.sweep,
     "Plot one flag: Xmn=1m..256m, NewRatio=1,2,4", "FLAG=VALUES"},
    {"fixed", 0, 0, G_OPTION_ARG_NONE, &given.fixed, "Search the fixed sizing policy only", NULL},
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &given.output, "The page (default: tenure-tune.html)",
     "PAGE"},
    {0}};

/* The number of arguments that this program's own option at `argument` takes; 0 if it is none. */
static int count_option_arguments(const char *argument)
{
    for (const GOptionEntry *option = options; option->long_name; option++) {
        bool is_short = option->short_name && argument[1] == option->short_name && !argument[2];
        if (is_short || (argument[1] == '-' && g_str_equal(argument + 2, option->long_name)))
            return option->arg == G_OPTION_ARG_NONE ? 1 : 2;
    }
    return argument[1] == '-' || g_str_equal(argument, "-h") || g_str_equal(argument, "-?");
}

/* Removes the heap flags that come before the command. GLib would read -Xmx as three options. */
static bool extract_heap_flags(int *argc, char **argv, GError **error)
{
    given.heap_flags = g_string_new(nullptr);
    for (int i = 1;
         i < *argc && (argv[i][0] == '-' || argv[i][0] == '@') && !g_str_equal(argv[i], "--");) {
        int option_length = argv[i][0] == '-' ? count_option_arguments(argv[i]) : 0;
        i += option_length;
        if (option_length > 0)
            continue;
        tn_flag_argument flag;
        tn_error flag_error;
        if (!tn_flag_parse_argument(argv + i, &flag, &flag_error))
            return fail(error, "%s", flag_error.message);
        if (g_str_equal(flag.name, "MaxHeapSize"))
            given.max_heap_flag = flag.value;
        if (!g_str_equal(flag.name, "MaxHeapSize") || flag.value == 0)
            g_string_append_printf(given.heap_flags, " %s", flag.text);
        *argc -= (int)flag.argument_count;
        memmove(argv + i, argv + i + flag.argument_count, (size_t)(*argc - i + 1) * sizeof *argv);
    }
    return true;
}

/* Rejects a misspelt flag before the first run. */
static bool check_heap_flags(uint64_t max_heap, GError **error)
{
    g_autofree char *flags =
        max_heap > 0 ? g_strdup_printf("%s -Xmx%s", given.heap_flags->str, flag_size(max_heap).text)
                     : g_strdup(given.heap_flags->str);
    tn_error flag_error;
    return tn_flags_check(flags, &flag_error) || fail(error, "%s", flag_error.message);
}

static bool read_command_line(int *argc, char ***argv, GError **error)
{
    g_autoptr(GOptionContext) context =
        g_option_context_new("[HEAP FLAG...] -- COMMAND [ARGUMENT...]");
    g_option_context_set_strict_posix(context, true);
    g_option_context_set_summary(
        context, "Runs COMMAND, a program that uses Tenure, many times under different\n"
                 "TENURE_OPTIONS. Prints the best flags with their gain over the defaults, and\n"
                 "writes a page of all the candidates. Ctrl-C ends it early with what it has.\n"
                 "Heap flags, such as -Xmx512m or @FILE, apply to every run.");
    g_option_context_set_description(
        context, "Example:\n  tenure-tune --goal pause=5ms --max-heap 512m -- ./program input\n");
    return extract_heap_flags(argc, *argv, error) &&
           parse_options(context, options, argc, argv, error) &&
           (*argc > 1 || fail(error, "name the command to tune, after --"));
}

static bool configure(session *tuning, flag_sweep *sweep, GError **error)
{
    if (given.goal && !goal_parse(given.goal, &tuning->goal, error))
        return false;
    if (given.budget && !parse_duration(given.budget, &tuning->budget))
        return fail(error,
                    "--budget %s: give a time with its unit, such as 90s or 2m, up to a week",
                    given.budget);
    tuning->max_heap = given.max_heap_flag;
    if (given.max_heap &&
        !(parse_size(given.max_heap, &tuning->max_heap) && tuning->max_heap >= 2 * MIB))
        return fail(error, "--max-heap %s: give a size from 2m to 4t, such as 512m",
                    given.max_heap);
    if (given.runs < 0)
        return fail(error, "--runs %d: give a number above 0", given.runs);
    if (given.sweep && given.fixed)
        return fail(error, "--fixed narrows a search, and --sweep makes none; give one of them");
    if (given.sweep && !sweep_parse(given.sweep, sweep, error))
        return false;
    tuning->max_runs = (size_t)given.runs;
    tuning->fixed_only = given.fixed;
    tuning->swept = sweep->flags;
    return check_heap_flags(tuning->max_heap, error);
}

/* A terminal gets one line that changes. A file gets a line for each stage, and every so often. */
static void show_progress(const session *tuning)
{
    static const char *stage;
    static double shown_at;
    struct winsize window = {0};
    bool is_terminal = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0;
    const candidate *leader = session_leader(tuning);
    if (!leader || (!is_terminal && stage == tuning->stage && tuning->spent < shown_at + 10))
        return;
    stage = tuning->stage;
    shown_at = tuning->spent;
    g_autofree char *line =
        g_strdup_printf("[%.0f/%.0f s] run %zu, %s; best %s, %s%s%s", tuning->spent, tuning->budget,
                        tuning->runs, stage, duration_label(leader->median.of[METRIC_TIME]).text,
                        size_label(leader->median.of[METRIC_MEMORY]).text,
                        *leader->flags ? " with " : "", leader->flags);
    if (is_terminal)
        fprintf(stderr, "\r%.*s\033[K", window.ws_col - 1, line);
    else
        fprintf(stderr, "%s\n", line);
}

static void end_progress(void)
{
    fputs(isatty(STDERR_FILENO) ? "\r\033[K" : "", stderr);
}

static void warn_of_piped_input(void)
{
    struct stat input;
    if (fstat(STDIN_FILENO, &input) == 0 && S_ISFIFO(input.st_mode))
        fputs("A pipe cannot be replayed, so the command gets no input; a file (< FILE) can.\n",
              stderr);
}

/* The page comes first: what interrupted the session may also have closed the output. */
static int publish(const results *found, const char *path)
{
    g_autoptr(GError) error = NULL;
    bool saved = page_save(results_page(found), path, &error);
    g_autofree char *text = results_text(found);
    fputs(text, stdout);
    if (saved)
        printf("\nCharts: %s\n", path);
    if (fflush(stdout) != 0 && saved)
        fail(&error, "cannot print the results; they are in %s", path);
    g_autoptr(GPtrArray) working = session_ranking(found->tuning);
    g_ptr_array_remove(working, found->tuning->defaults);
    if (!error && working->len == 0 && session_is_live(found->tuning))
        fail(&error, "the command failed under every candidate");
    if (error)
        return complain(error, EXIT_FAILURE);
    if (found->tuning->interrupted)
        return EXIT_INTERRUPTED;
    return session_is_live(found->tuning) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run(session *tuning, const flag_sweep *sweep, char **argv)
{
    g_autoptr(GError) error = NULL;
    const char *path = given.output ? given.output : "tenure-tune.html";
    if (!page_check_path(path, &error))
        return complain(error, EXIT_FAILURE);
    g_autoptr(command) program = command_new(argv, given.heap_flags->str, tuning->max_heap, &error);
    if (!program)
        return complain(error, EXIT_FAILURE);
    warn_of_piped_input();
    tuning->program = command_subject(program);
    if (!session_open(tuning, &error)) {
        end_progress();
        return complain(error, tuning->interrupted ? EXIT_INTERRUPTED : EXIT_FAILURE);
    }
    results found = {tuning, program, sweep, tune(tuning)};
    end_progress();
    return publish(&found, path);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_auto(flag_sweep) sweep = {0};
    g_auto(session)
        tuning = {.budget = 120, .cores = g_get_num_processors(), .on_run = show_progress};
    if (!read_command_line(&argc, &argv, &error) || !configure(&tuning, &sweep, &error))
        return complain(error, EXIT_USAGE);
    return run(&tuning, given.sweep ? &sweep : NULL, argv + 1);
}
