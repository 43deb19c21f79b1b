/* Both tools with the real library, in tenure-bench. */
#include "report/findings.h"
#include "tools/scratch.h"

#include <jansson.h>

SCRATCH_SUITE(tenure);

Test(tenure, the_log_agrees_with_the_heaps_own_counts)
{
    const char *policies[] = {"-Xmn2m", "-XX:+UseAdaptiveSizePolicy"};
    for (size_t i = 0; i < G_N_ELEMENTS(policies); i++) {
        ending bench = RUN(built("tenure-bench"), "--json", "--scale", "0.05", policies[i],
                           "-Xlog:gc*,gc+age=trace:gc.log::filecount=0", "fifo");
        cr_assert_eq(bench.status, 0, "%s", bench.err);
        json_auto_t *results = json_loads(bench.out, 0, NULL);
        double young, full, allocated;
        cr_assert(json_unpack(results, "[{s:F, s:F, s:F}]", "young_collections", &young,
                              "full_collections", &full, "allocated_bytes", &allocated) == 0);

        g_autoptr(gc_log) log = gc_log_read((const char *const[]){"gc.log", NULL}, NULL);
        g_autoptr(analysis) run = analyse(log);
        cr_expect_eq(run->pauses[PAUSES_YOUNG].count, young);
        cr_expect_eq(run->pauses[PAUSES_FULL].count, full);
        /* The log cannot know of what was allocated after the last collection. */
        cr_expect(run->allocated <= 1.01 * allocated &&
                  run->allocated >= allocated - run->peak_capacity);
        cr_expect(log->adaptive == (i == 1) && run->adaptive == log->adaptive);
        cr_expect(log->max_heap > 0 && log->age_tables > 0);
    }
}

Test(tenure, tenuring_in_place_is_not_premature_promotion)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < 9; i += 3)
        g_string_append_printf(text,
                               "GC(%d) Tenured in place: 4096K\n"
                               "GC(%d) Pause Young (Allocation Failure) 5M->5M(16M) 0.1ms\n"
                               "GC(%d) Pause Young (Allocation Failure) 9M->9M(16M) 0.1ms\n"
                               "GC(%d) Pause Full (Allocation Failure) 13M->1M(16M) 1.0ms\n",
                               i, i, i + 1, i + 2);
    for (size_t expected = 0; expected <= 1; expected++) {
        g_autoptr(gc_log) log = gc_log_parse(text->str, text->len, NULL);
        g_autoptr(analysis) run = analyse(log);
        g_autoptr(GArray) findings = find_problems(run);
        cr_expect_eq(findings->len, expected);
        g_string_replace(text, "Tenured in place", "", 0);
    }
}

Test(tenure, a_sweep_learns_pauses_and_gets_past_a_heap_too_small)
{
    ending tuner = RUN(built("tenure-tune"), "--sweep", "Xmx=1m,32m", "--runs", "28", "--",
                       built("tenure-bench"), "--scale", "0.01", "fifo");
    cr_expect_eq(tuner.status, 0, "%s", tuner.err);
    expect_in(tuner.out, "-Xmx1m: exited with status");
    cr_expect(g_regex_match_simple("MiB +[0-9.]+ [mu]?s +\\d+  -Xmx32m\\b", tuner.out, 0, 0), "%s",
              tuner.out);
}
