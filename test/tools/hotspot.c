/* Fresh logs from the real JDK. */
#include "report/findings.h"
#include "toolkit/units.h"
#include "tools/scratch.h"

SCRATCH_SUITE(hotspot);

static const char *churn(const char *flags, const char *arguments)
{
    g_autofree char *classes = g_shell_quote(built("tools-java"));
    g_autofree char *line = g_strdup_printf(
        "java -XX:+UseSerialGC -XX:-UsePerfData -cp %s %s Churn %s", classes, flags, arguments);
    g_auto(GStrv) argv = NULL;
    cr_assert(g_shell_parse_argv(line, NULL, &argv, NULL));
    ending java = run_program((const char *const *)argv);
    cr_assert_eq(java.status, 0, "%s", java.err);
    return java.out;
}

Test(hotspot, figures_match_the_jvms_own)
{
    const char *output = churn("-Xms32m -Xmx32m -Xmn8m -Xlog:gc*,gc+age=trace", "300000 4000 0");
    g_autoptr(gc_log) log = gc_log_parse(output, strlen(output), NULL);
    g_autoptr(analysis) run = analyse(log);
    g_autofree char *counts = g_strdup_printf("counts: %zu %zu\n", run->pauses[PAUSES_YOUNG].count,
                                              run->pauses[PAUSES_FULL].count);
    expect_in(output, counts);
    cr_expect_float_eq(run->allocated / (300000 * KIB), 1, 0.02);
    cr_expect(log->max_heap == 32 * MIB && log->age_tables > 0 && run->missing == 0);
    for (heap_space space = 0; space < SPACES; space++)
        cr_expect(run->has_space[space]);
}

Test(hotspot, rotated_files_make_one_run)
{
    const char *output =
        churn("-Xmx32m -Xmn2m -Xlog:gc*:gc.log:time,uptimemillis,pid,tags:filecount=99,filesize=4k",
              "100000 100 0");
    uint64_t young = g_ascii_strtoull(output + strlen("counts:"), NULL, 10);
    g_autofree char *line = g_strdup_printf("Young      %" G_GUINT64_FORMAT " collections", young);
    cr_assert(g_file_test("gc.log.03", G_FILE_TEST_EXISTS));
    expect_in(RUN(built("tenure-report"), "gc.log").out, line);
}

/* The log has no clock, so the findings do not depend on the machine's speed. Returns the flags
 * of the finding with this title, or NULL; with no title, of any finding. */
static char *advice(const char *flags, const char *arguments, const char *title)
{
    g_autofree char *all = g_strconcat("-Xlog:gc*,gc+age=trace::tags ", flags, NULL);
    const char *output = churn(all, arguments);
    g_autoptr(gc_log) log = gc_log_parse(output, strlen(output), NULL);
    g_autoptr(analysis) run = analyse(log);
    g_autoptr(GArray) findings = find_problems(run);
    for (size_t i = 0; i < findings->len; i++)
        if (!title || g_str_equal(g_array_index(findings, finding, i).title, title))
            return g_strdup(g_array_index(findings, finding, i).flags);
    return NULL;
}

static void expect_cure(const char *flags, const char *arguments, const char *title)
{
    g_autofree char *cure = advice(flags, arguments, title);
    cr_assert(cure, "%s was not found", title);
    g_autofree char *cured = g_strjoin(" ", flags, cure, NULL);
    g_autofree char *again = advice(cured, arguments, title);
    cr_expect_null(again, "%s remains under %s", title, cured);
}

Test(hotspot, a_healthy_run_has_no_finding)
{
    g_autofree char *found = advice("-Xms32m -Xmx32m", "300000 100 0", NULL);
    cr_expect_null(found, "%s", found);
}

Test(hotspot, premature_promotion_is_found_and_cured)
{
    expect_cure("-Xms24m -Xmx24m -Xmn8m", "300000 1500 0", "Premature promotion");
    expect_cure("-Xms16m -Xmx16m -Xmn8m -XX:MaxTenuringThreshold=0", "400000 600 0",
                "Premature promotion");
}

Test(hotspot, small_survivors_are_found_and_cured)
{
    expect_cure("-Xms32m -Xmx32m -Xmn16m -XX:SurvivorRatio=30", "400000 2000 0",
                "Survivor spaces too small");
}

Test(hotspot, a_tight_heap_is_found_and_cured)
{
    expect_cure("-Xms24m -Xmx24m", "200000 16000 0", "Heap too tight");
}

Test(hotspot, a_small_start_is_found_and_cured)
{
    expect_cure("-Xms8m -Xmx256m", "150000 20000 0", "Heap starts too small");
}

Test(hotspot, a_leak_is_told_from_steady_data)
{
    g_autofree char *leaking = advice("-Xms8m -Xmx64m", "200000 2000 150", "Likely leak");
    cr_expect(leaking);
    g_autofree char *steady = advice("-Xms8m -Xmx64m", "300000 20000 0", "Likely leak");
    cr_expect_null(steady);
}
