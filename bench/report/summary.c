#include "report/findings.h"
#include "report/report.h"
#include "toolkit/units.h"

#include <math.h>
#include <string.h>

static void add_pauses(GString *text, const char *name, const char *noun, const pause_set *pauses)
{
    g_string_append_printf(text, "%-11s%zu %s%s", name, pauses->count, noun,
                           pauses->count == 1 ? "" : "s");
    if (pauses->count > 0)
        g_string_append_printf(text, " in %s; median %s, p99 %s, longest %s",
                               duration_label(pauses->total).text,
                               duration_label(pause_percentile(pauses, 50)).text,
                               duration_label(pause_percentile(pauses, 99)).text,
                               duration_label(pause_percentile(pauses, 100)).text);
    g_string_append_c(text, '\n');
}

static void add_flow(GString *text, const char *name, double bytes, double duration)
{
    g_string_append_printf(text, "%-11s%s", name, size_label(bytes).text);
    if (!isnan(duration))
        g_string_append_printf(text, ", %s/s", size_label(bytes / duration).text);
    g_string_append_c(text, '\n');
}

static void add_wrapped(GString *text, const char *paragraph)
{
    enum { WIDTH = 78 };
    g_auto(GStrv) words = g_strsplit(paragraph, " ", 0);
    size_t column = 0;
    for (char **word = words; *word; word++) {
        if (column + strlen(*word) > WIDTH) {
            g_string_append_c(text, '\n');
            column = 0;
        }
        g_string_append_printf(text, "%s%s", column == 0 ? "  " : " ", *word);
        column += strlen(*word) + (column == 0 ? 2 : 1);
    }
    g_string_append_c(text, '\n');
}

char *report_summary(const analysis *run)
{
    GString *text = g_string_new(NULL);
    if (!isnan(run->duration))
        g_string_append_printf(text, "%-11s%s, paused for %s of it\n", "Run",
                               duration_label(run->duration).text,
                               percent_label(run->pauses[PAUSES_ALL].total / run->duration).text);
    add_pauses(text, "Young", "collection", &run->pauses[PAUSES_YOUNG]);
    add_pauses(text, "Full", "collection", &run->pauses[PAUSES_FULL]);
    if (run->pauses[PAUSES_CYCLE].count > 0) {
        g_string_append_printf(text, "%-11s%zu finished\n", "Cycles", run->finished_cycles);
        add_pauses(text, "", "step", &run->pauses[PAUSES_CYCLE]);
        add_pauses(text, "All", "pause", &run->pauses[PAUSES_ALL]);
    }
    add_flow(text, "Allocated", run->allocated, run->duration);
    add_flow(text, "Promoted", run->promoted, run->duration);
    g_string_append_printf(text, "%-11sat most %s in use, of %s\n", "Heap",
                           size_label(run->peak_used).text, size_label(run->peak_capacity).text);

    g_autoptr(GArray) findings = find_problems(run);
    for (size_t i = 0; i < findings->len; i++) {
        const finding *found = &g_array_index(findings, finding, i);
        g_string_append_printf(text, "\n%s: try %s\n", found->title, found->flags);
        add_wrapped(text, found->text);
    }
    if (findings->len == 0)
        g_string_append_printf(text, "\n%s.\n", get_title_without_findings(run));
    g_string_append_c(text, '\n');

    g_auto(GStrv) caveats = find_caveats(run);
    for (char **caveat = caveats; *caveat; caveat++)
        g_string_append_printf(text, "%s\n", *caveat);
    return g_string_free(text, false);
}
