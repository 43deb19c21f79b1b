/* Reading logs, as they are written and as they are found. */
#include "report/report.h"
#include "toolkit/units.h"
#include "tools/scratch.h"

#include <math.h>
#include <unistd.h>
#include <zlib.h>

SCRATCH_SUITE(log);

static const char sample_summary[] =
    "Run        500 ms, paused for 2.4% of it\n"
    "Young      2 collections in 4.00 ms; median 1.00 ms, p99 3.00 ms, longest 3.00 ms\n"
    "Full       1 collection in 8.00 ms; median 8.00 ms, p99 8.00 ms, longest 8.00 ms\n"
    "Allocated  20.0 MiB, 40.0 MiB/s\n"
    "Promoted   3.00 MiB, 6.00 MiB/s\n"
    "Heap       at most 8.39 MiB in use, of 19.0 MiB\n";

static const char *sample(void)
{
    return contents(source("test/tools/logs/sample.log"));
}

static gc_log *parse(const char *text)
{
    gc_log *log = gc_log_parse(text, strlen(text), NULL);
    cr_assert(log);
    return log;
}

/* Takes the log. */
static void expect_sample(gc_log *taken)
{
    g_autoptr(gc_log) log = taken;
    cr_assert(log && log->collections->len == 3);
    g_autoptr(analysis) run = analyse(log);
    g_autofree char *summary = report_summary(run);
    expect_in(summary, sample_summary);
    cr_expect_eq(log->max_heap, 20 * MIB);
    cr_expect(log->age_tables == 2 && log->bytes_by_age[1] == 1200 * KIB);
    cr_expect_eq(gc_log_at(log, 1)->threshold, 1);
    cr_expect_str_eq(gc_log_at(log, 2)->cause, "System.gc()");
}

Test(log, figures_of_the_sample)
{
    expect_sample(parse(sample()));
}

Test(log, other_forms_give_the_same_figures)
{
    static const char *const edits[][2] = {
        {"\n", "\r\n"},
        {"\n", "\r"},
        {" ", "\302\240"},
        {"\\A", "\357\273\277"},
        {"(\\d)\\.(\\d)", "\\1,\\2"},
        {"(?m)^", "Jan 02 15:01:45 host app[71]: "},
        {"(?m)^", "output [3s] with no newline, and GC(7) in it"},
        {"\n", "\nUsing cache\nGC(9) is my own\n\n"},
        {"(?m)^", "[2027-01-02T15:01:45.218+0000]"},
        {"\\[0\\.(\\d+)s\\]", "[\\1ms][4711][4712]"},
        {"\\[[a-z, ]+\\]", ""},
        {"K\\(\\d+K\\)->", "K->"},
        {"8M->3M\\(19M\\)", "8592K->4072K(19456K)"},
        {"(?m)^(.*ms)$", "\\1\n\\1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(edits); i++) {
        g_autoptr(GRegex) pattern = g_regex_new(edits[i][0], G_REGEX_RAW, 0, NULL);
        g_autofree char *text = g_regex_replace(pattern, sample(), -1, 0, edits[i][1], 0, NULL);
        cr_assert_str_neq(text, sample());
        expect_sample(parse(text));
    }
}

Test(log, utf16_gzip_and_long_lines)
{
    size_t length;
    g_autofree char *wide = g_convert(sample(), -1, "UTF-16", "UTF-8", NULL, &length, NULL);
    expect_sample(gc_log_parse(wide, length, NULL));

    gzFile file = gzopen("gc.log.gz", "w");
    cr_assert(gzputs(file, sample()) > 0 && gzclose(file) == Z_OK);
    expect_sample(gc_log_read((const char *const[]){"gc.log.gz", NULL}, NULL));

    g_autofree char *dots = g_strnfill(100000, '.');
    g_autoptr(GString) text = g_string_new(sample());
    g_string_insert(text, strstr(text->str, "[0.101s][info ][gc  ") - text->str, dots);
    expect_sample(parse(text->str));
}

Test(log, a_cut_anywhere_keeps_the_whole_collections)
{
    const char *text = sample();
    size_t whole = 0;
    for (size_t length = 2; length <= strlen(text); length++) {
        whole += strncmp(text + length - 2, "ms", 2) == 0;
        g_autoptr(gc_log) log = gc_log_parse(text, length, NULL);
        cr_assert_eq(log->collections->len, whole, "cut at %zu", length);
    }
    g_autoptr(gc_log) log = gc_log_parse(text, strlen(text) - 3, NULL);
    cr_expect(log->cut_off);
}

Test(log, rotation_at_any_line_loses_nothing)
{
    const char *text = sample();
    for (const char *cut = strstr(text, "GC(0)"); (cut = strchr(cut, '\n'));) {
        g_autofree char *head = g_strndup(text, (size_t)(++cut - text));
        put("gc.log.3", head);
        put("gc.log", cut);
        expect_sample(gc_log_read((const char *const[]){"gc.log", "gc.log.3", NULL}, NULL));
    }
}

static char *summaries(int first, int last, double seconds_each)
{
    GString *text = g_string_new(first == 0 ? "[0.001s][info][gc] Using Serial\n" : "");
    for (int i = first; i <= last; i++)
        g_string_append_printf(text,
                               "[%.3fs][info][gc] GC(%d) Pause Young (Allocation Failure) "
                               "9M->1M(19M) %d.000ms\n",
                               seconds_each * (i + 1), i, i % 100 + 1);
    return g_string_free(text, false);
}

static void put_summaries(const char *path, int first, int last, double seconds_each)
{
    g_autofree char *text = summaries(first, last, seconds_each);
    put(path, text);
}

Test(log, archives_are_found_and_an_earlier_run_is_left_out)
{
    put_summaries("gc.log.00", 10, 19, 1);
    put_summaries("gc.log.01", 0, 19, 0.5);
    put_summaries("gc.log.11", 0, 9, 1);
    put_summaries("gc.log", 20, 24, 1);
    ending report = RUN(built("tenure-report"), "gc.log");
    expect_in(report.out, "Young      25 collections");
    expect_in(report.out, "Left out: 20 collections");
    expect_in(report.out, "Inconclusive");
    cr_expect(!strstr(report.out, "No problem") && !strstr(contents("gc.log.html"), "No problem"));
    expect_in(contents("gc.log.html"), "gc.log and 2 more");
}

Test(log, percentiles_are_pauses_that_happened)
{
    g_autofree char *text = summaries(0, 999, 1);
    g_autoptr(gc_log) log = parse(text);
    g_autoptr(analysis) run = analyse(log);
    cr_expect_float_eq(pause_percentile(&run->pauses[PAUSES_ALL], 50), 0.050, 1e-12);
    cr_expect_float_eq(pause_percentile(&run->pauses[PAUSES_ALL], 99), 0.099, 1e-12);
    cr_expect_float_eq(pause_percentile(&run->pauses[PAUSES_ALL], 99.9), 0.100, 1e-12);
}

Test(log, gaps_and_clocks)
{
    g_autoptr(gc_log) log = parse(
        "[2027-01-02T23:59:59.000+0000] GC(7) Pause Young (A) 9M->1M(19M) 1000.0ms\n"
        "[2027-01-03T00:00:00.000+0000] GC(8) Pause Young (A) 99999999999999999999M->1M(19M) 1ms\n"
        "[2027-01-03T00:00:02.000+0000] GC(9) Pause Young (A) 9M->1M(19M) 1.0ms\n");
    g_autoptr(analysis) run = analyse(log);
    cr_expect_float_eq(run->duration, 4, 1e-6);
    g_autofree char *summary = report_summary(run);
    expect_in(summary, "begins at collection 7");
    expect_in(summary, "Missing or unreadable: 1 ");

    g_autoptr(gc_log) bare = parse("GC(0) Pause Young (A) 9M->1M(19M) 1.0ms");
    g_autoptr(analysis) untimed = analyse(bare);
    cr_expect(isnan(untimed->duration) && untimed->allocated == 9 * MIB);
}

Test(log, a_long_log_gives_a_small_page_with_its_worst_pause)
{
    g_autofree char *before = summaries(0, 30000, 0.01);
    g_autofree char *after = summaries(30002, 60000, 0.01);
    g_autofree char *text = g_strconcat(
        before, "[300.02s] GC(30001) Pause Young (A) 9M->1M(19M) 777.0ms\n", after, NULL);
    g_autoptr(gc_log) log = parse(text);
    g_autoptr(analysis) run = analyse(log);
    g_autofree char *html = page_finish(report_page(run));
    cr_expect_lt(strlen(html), 400 * KIB);
    expect_in(html, "[300.02,0.777]");
}

Test(log, text_stays_text)
{
    put("<b>\377.log", "GC(0) Pause Full (</script><img src=x>\033[2J) 9M->1M(19M) 1.0ms\n");
    cr_assert_eq(RUN(built("tenure-report"), "-o", "page.html", "<b>\377.log").status, 0);
    const char *html = contents("page.html");
    expect_in(html, "&lt;/script&gt;&lt;img src=x&gt;?[2J");
    cr_expect(g_utf8_validate(html, -1, NULL) && !strstr(html, "<img") && !strstr(html, "<b>"));

    html_page *page = page_new("", "");
    page_chart(page, "", (axis){0}, (axis){0});
    page_series(page, "", DRAW_DOTS, BLUE);
    page_point(page, 1, 1, "</script><img>");
    g_autofree char *chart = page_finish(page);
    expect_in(chart, "\\u003c/script>\\u003cimg>");
}

static void expect_refusal(const char *path, const char *message)
{
    ending report = RUN(built("tenure-report"), path);
    cr_expect_eq(report.status, 1);
    expect_in(report.err, message);
}

Test(log, refusals_name_their_cause)
{
    expect_refusal("absent.log", "absent.log: No such file");
    expect_refusal(".", "Is a directory");
    put("gc.log", "0.1: [GC (Allocation Failure) 8192K->600K(19456K), 0.001 secs]\n");
    expect_refusal("gc.log", "the format of JDK 8");
    put("gc.log", "Hello\n");
    expect_refusal("gc.log", "write the log with -Xlog:gc");
    put("gc.log", "[0.003s][info][gc] Using Serial\n");
    expect_refusal("gc.log", "logged no collection");
    put("gc.log", "[0.003s][info][gc] Using G1\n");
    expect_refusal("gc.log", "a log of G1");
    cr_assert(truncate("gc.log", LOG_MAX_GIB * GIB + 1) == 0);
    expect_refusal("gc.log", "over 2 GiB");

    g_autoptr(GString) restarts = g_string_new(NULL);
    for (int i = 0; i <= LOG_MAX_PIECES; i++)
        g_string_append(restarts, "Using Serial\n");
    put("gc.log", restarts->str);
    expect_refusal("gc.log", "start again over 4096 times");
}

Test(log, the_page_replaces_only_a_page)
{
    put("gc.log", sample());
    ending report = RUN(built("tenure-report"), "-o", "gc.log", "gc.log");
    cr_expect_eq(report.status, 1);
    expect_in(report.out, sample_summary);
    cr_expect_str_eq(contents("gc.log"), sample());
    for (int i = 0; i < 2; i++)
        cr_expect_eq(RUN(built("tenure-report"), "gc.log").status, 0);
}

Test(log, findings_that_go_by_cause_and_cost)
{
    static const char *const cases[][2] = {
        {"Full (System.gc()) 9M->1M(19M) 5.0ms",
         "Explicit collections: try -XX:+DisableExplicitGC"},
        {"Full (System.gc()) 9M->1M(19M) 1.0ms", "No problem found"},
        {"Full (Metadata GC Threshold) 9M->1M(19M) 5.0ms", "try -XX:MetaspaceSize=64m"},
        {"Young (Allocation Failure) 4M->0M(19M) 20.0ms",
         "Young generation too small: try -Xmn8m\n"},
        {"Young (Allocation Failure) 4M->0M(19M) 5.0ms", "No problem found"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int number = 0; number < 12; number++)
            g_string_append_printf(text, "[%d00ms] GC(%d) Pause %s\n", number + 1, number,
                                   cases[i][0]);
        g_autoptr(gc_log) log = parse(text->str);
        g_autoptr(analysis) run = analyse(log);
        g_autofree char *summary = report_summary(run);
        expect_in(summary, cases[i][1]);
    }
}

static void expect_summary(const char *text, const char *const *parts)
{
    g_autoptr(gc_log) log = parse(text);
    g_autoptr(analysis) run = analyse(log);
    g_autofree char *summary = report_summary(run);
    for (; *parts; parts++)
        expect_in(summary, *parts);
    g_free(page_finish(report_page(run)));
}
#define EXPECT_SUMMARY(text, ...) expect_summary(text, (const char *const[]){__VA_ARGS__, nullptr})

Test(log, a_full_collection_inside_a_young_one_counts_once)
{
    const char *text = "[1s] GC(0) Pause Young (A) 8M->2M(19M) 2.0ms\n"
                       "[2s] GC(1) Pause Young (A)\n"
                       "[2s] GC(1) Promotion failed\n"
                       "[2s] GC(2) Pause Full (A)\n"
                       "[2s] GC(2) Pause Full (A) 10M->1M(19M) 7.0ms\n"
                       "[2s] GC(1) Tenured: 2048K->1024K(10240K)\n"
                       "[2s] GC(1) Pause Young (A) 10M->1M(19M) 8.0ms\n"
                       "[3s] GC(3) Pause Young (A) 9M->2M(19M) 2.0ms\n";
    EXPECT_SUMMARY(text, "Young      3 collections in 5.00 ms",
                   "Full       1 collection in 7.00 ms", "Allocated  24.0 MiB", "No problem found");
    g_autoptr(gc_log) log = parse(text);
    cr_expect(gc_log_at(log, 1)->promotion_failed && !log->cut_off);
    cr_expect_eq(gc_log_at(log, 2)->space[SPACE_OLD].after, 1024);

    EXPECT_SUMMARY("GC(0) Pause Young (A) 8M->2M(19M) 2.0ms\n"
                   "GC(1) Pause Full (A) 10M->1M(19M) 7.0ms\n"
                   "GC(0) Pause Young (A) 8M->2M(19M) 3.0ms\n",
                   "Young      1 collection in 3.00 ms", "Left out: 2 collections");
}

/* Each cycle has 14 numbers. It ends with `last_step`, which is "Mark End" or "Full". */
static char *format_cycles(int live_increment_mib, const char *last_step, int period_ms)
{
    GString *text = g_string_new(nullptr);
    for (int cycle = 0, number = 0, live = 4; cycle < 6; cycle++, number += 14) {
        int ms = period_ms * (cycle + 1), next_live = live + live_increment_mib;
        g_string_append_printf(text, "[%dms] GC(%d) Pause Young (A) %dM->%dM(90M) 1.0ms\n", ms,
                               number, live + 16, live + 8);
        g_string_append_printf(
            text, "[%dms] GC(%d) Pause Mark Start (A) (same pause) %dM->%dM(90M) 1.0ms\n", ms,
            number + 1, live + 8, live + 8);
        g_string_append_printf(
            text,
            "[%dms] GC(%d) Pause Mark Slice (A) (10 pauses, max 4.0ms) %dM->%dM(90M) 22.0ms\n", ms,
            number + 11, live + 9, live + 9);
        g_string_append_printf(text,
                               "[%dms] GC(%d) Pause %s (Allocation Failure) %dM->%dM(90M) 1.0ms\n",
                               ms, number + 12, last_step, live + 9, next_live + 1);
        g_string_append_printf(text, "[%dms] GC(%d) Pause Young (A) %dM->%dM(90M) 1.0ms\n", ms,
                               number + 13, next_live + 8, next_live);
        live = next_live;
    }
    return g_string_free(text, false);
}

Test(log, slices_on_one_line_count_as_separate_pauses)
{
    g_autofree char *text = format_cycles(0, "Mark End", 1000);
    EXPECT_SUMMARY(text, "Young      12 collections", "Cycles     6 finished",
                   "72 steps in 144 ms; median 2.00 ms, p99 4.00 ms, longest 4.00 ms",
                   "All        78 pauses in 156 ms", "Promoted   52.0 MiB", "No problem found");
}

Test(log, findings_about_cycles)
{
    g_autofree char *leaking = format_cycles(3, "Mark End", 1000);
    EXPECT_SUMMARY(leaking, "Likely leak", "from 7.00 MiB to 22.0 MiB");
    g_autofree char *overtaken = format_cycles(0, "Full", 1000);
    EXPECT_SUMMARY(overtaken, "Marking falls behind: try -Xmx192m");
    g_autofree char *frequent = format_cycles(0, "Mark End", 100);
    EXPECT_SUMMARY(frequent, "Frequent marking cycles: try -Xmx192m");
}
