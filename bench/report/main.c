/* tenure-report: turns a GC log into a summary and a page. */
#include "report/report.h"
#include "toolkit/program.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_ARCHIVES = 1000 }; /* the most that -Xlog's filecount allows */

static char *output;

static bool read_command_line(int *argc, char ***argv, GError **error)
{
    static const GOptionEntry options[] = {{"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
                                            "Write the page here (default: LOG.html)", "PAGE"},
                                           {0}};
    g_autoptr(GOptionContext) context = g_option_context_new("LOG...");
    g_option_context_set_summary(
        context, "Summarises a GC log of Tenure or of HotSpot Serial, names the flags to try,\n"
                 "and writes one HTML page of charts. LOG may be gzipped, cut off or mixed with\n"
                 "other output; - is standard input. Its rotated files (LOG.0, ...) are read too.");
    g_option_context_set_description(context,
                                     "Example:\n"
                                     "  TENURE_OPTIONS='-Xlog:gc*,gc+age=trace:gc.log' ./program\n"
                                     "  tenure-report gc.log\n");
    return parse_options(context, options, argc, argv, error) &&
           (*argc > 1 || fail(error, "name a GC log"));
}

/* A single log that lacks the start of its run is read again with its archives. */
static gc_log *read_log(char **paths, GError **error)
{
    g_autoptr(gc_log) log = gc_log_read((const char *const *)paths, error);
    if (!log || log->has_start || paths[1] || g_str_equal(paths[0], "-"))
        return g_steal_pointer(&log);
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; i < MAX_ARCHIVES; i++) {
        /* HotSpot pads the number to the width of the highest. */
        for (int width = g_snprintf(NULL, 0, "%d", i); width <= 3; width++) {
            g_autofree char *archive = g_strdup_printf("%s.%0*d", paths[0], width, i);
            if (g_file_test(archive, G_FILE_TEST_IS_REGULAR))
                g_ptr_array_add(all, g_steal_pointer(&archive));
        }
    }
    if (all->len == 0)
        return g_steal_pointer(&log);
    g_ptr_array_add(all, g_strdup(paths[0]));
    g_ptr_array_add(all, NULL);
    return gc_log_read((const char *const *)all->pdata, error);
}

static bool report(char **paths, GError **error)
{
    if (!output)
        output = g_strconcat(g_str_equal(paths[0], "-") ? "gc.log" : paths[0], ".html", NULL);
    g_autoptr(gc_log) log = read_log(paths, error);
    if (!log)
        return false;
    if (log->collections->len == 0 && log->has_start)
        return fail(error, "%s: the %srun logged no collection, so there is nothing to report",
                    paths[0], log->left_out > 0 ? "last " : "");
    if (log->collections->len == 0 && log->legacy_lines > 0)
        return fail(
            error,
            "%s: this is the format of JDK 8 and earlier (-XX:+PrintGC), which cannot be read; "
            "with Tenure, or JDK 9 and later, write the log with -Xlog:gc",
            paths[0]);
    if (log->collections->len == 0)
        return fail(error,
                    "%s: no line like 'GC(0) Pause Young (...) 8M->1M(19M) 0.5ms'; "
                    "write the log with -Xlog:gc or -Xlog:gc*",
                    paths[0]);

    g_autoptr(analysis) run = analyse(log);
    g_autofree char *summary = report_summary(run);
    bool saved = page_check_path(output, error) && page_save(report_page(run), output, error);
    fputs(summary, stdout);
    if (saved)
        printf("Charts: %s\n", output);
    return fflush(stdout) == 0 ? saved : saved && fail(error, "cannot write the summary");
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    if (!read_command_line(&argc, &argv, &error))
        return complain(error, EXIT_USAGE);
    return report(argv + 1, &error) ? EXIT_SUCCESS : complain(error, EXIT_FAILURE);
}
