/* What people type on the two command lines. */
#include "toolkit/units.h"
#include "tools/scratch.h"
#include "tune/goal.h"
#include "tune/sweep.h"

SCRATCH_SUITE(arguments);

Test(arguments, sizes_in_any_spelling)
{
    const char *same[] = {"1536m",  "1.5g",       "1.5GB",     "1.5 GiB",
                          "1536Mi", "1610612736", " 1572864k "};
    const char *bad[] = {"", "m", "-1g", "1,5g", "1e3", "0x10", "inf", "5t", "1gg", "12 monkeys"};
    uint64_t bytes;
    for (size_t i = 0; i < G_N_ELEMENTS(same); i++)
        cr_expect(parse_size(same[i], &bytes) && bytes == 1536 * MIB, "%s", same[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        cr_expect_not(parse_size(bad[i], &bytes), "%s", bad[i]);
}

Test(arguments, durations_need_a_unit)
{
    const char *same[] = {"90s", "1.5m", "1.5 min", "90000ms", "0.025H", "90 seconds"};
    const char *bad[] = {"90", "0s", "-1s", "1m30s", "9999h", ""};
    double seconds;
    for (size_t i = 0; i < G_N_ELEMENTS(same); i++) {
        cr_assert(parse_duration(same[i], &seconds), "%s", same[i]);
        cr_expect_float_eq(seconds, 90, 1e-9);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        cr_expect_not(parse_duration(bad[i], &seconds), "%s", bad[i]);
}

static void expect_label(label actual, const char *expected)
{
    cr_expect_str_eq(actual.text, expected);
}

Test(arguments, labels)
{
    expect_label(size_label(12.5 * MIB), "12.5 MiB");
    expect_label(duration_label(0.0032), "3.20 ms");
    expect_label(percent_label(0.042), "4.2%");
    expect_label(flag_size(1536 * MIB), "1536m");
    cr_expect_eq(round_size(33 * MIB), 48 * MIB);
    cr_expect_eq(round_size(49 * MIB), 64 * MIB);
}

Test(arguments, goals)
{
    tuning_goal goal;
    cr_assert(goal_parse("Pause = 0.5ms", &goal, NULL));
    cr_expect(goal.aim == METRIC_PAUSE && goal.pause == 0.0005);
    cr_assert(goal_parse("memory=50%", &goal, NULL));
    cr_expect(goal.aim == METRIC_MEMORY && goal.slowdown == 0.5);
    const char *bad[] = {"", "pause", "pause=5", "memory=much", "speed", "throughput=1"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        cr_expect_not(goal_parse(bad[i], &goal, NULL), "%s", bad[i]);
}

static void expect_sweep(const char *text, const char *flags)
{
    g_auto(flag_sweep) sweep = {0};
    cr_assert_eq(sweep_parse(text, &sweep, NULL), flags != NULL, "%s", text);
    if (!flags)
        return;
    g_ptr_array_add(sweep.flags, NULL);
    g_autofree char *joined = g_strjoinv(" ", (char **)sweep.flags->pdata);
    cr_expect_str_eq(joined, flags);
}

Test(arguments, sweeps)
{
    expect_sweep("Xmn=1m..20m", "-Xmn1m -Xmn2m -Xmn4m -Xmn8m -Xmn16m -Xmn20m");
    expect_sweep("-Xmx=8MB..18mb", "-Xmx8m -Xmx9m -Xmx10m -Xmx11m -Xmx12m -Xmx13m -Xmx14m -Xmx15m "
                                   "-Xmx16m -Xmx17m -Xmx18m");
    expect_sweep("-XX:NewRatio=1..3", "-XX:NewRatio=1 -XX:NewRatio=2 -XX:NewRatio=3");
    expect_sweep("UseTLAB=true, false", "-XX:UseTLAB=true -XX:UseTLAB=false");
    const char *bad[] = {"Xmn",      "Xmn=8m",          "Xmn=8m..1m",     "Xmn=1..256m",
                         "Xmn=1m..", "Xmn=1m,2m -Xmx1", "Pause=0.5..2.5", "=1..2"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        expect_sweep(bad[i], NULL);
}

Test(arguments, manual_pages_name_every_option)
{
    const char *programs[] = {"tenure-report", "tenure-tune"};
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        ending help = RUN(built(programs[i]), "--help");
        cr_expect_eq(help.status, 0);
        g_autofree char *path = g_strdup_printf("doc/man/%s.1", programs[i]);
        g_autoptr(GString) page = g_string_new(contents(source(path)));
        g_string_replace(page, "\\-", "-", 0);
        g_auto(GStrv) parts = g_regex_split_simple(" (--[a-z][-a-z]+)", help.out, 0, 0);
        cr_assert_geq(g_strv_length(parts), 7);
        for (size_t j = 1; j < g_strv_length(parts); j += 2)
            expect_in(page->str, parts[j]);
    }
}
