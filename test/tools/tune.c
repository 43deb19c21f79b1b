/* tenure-tune itself, with real processes. */
#include "tools/scratch.h"

#include <signal.h>

SCRATCH_SUITE(tune);

#define TUNE(...) RUN(built("tenure-tune"), __VA_ARGS__)
#define TUNE_WITH_VIRTUAL_CLOCK(...) RUN(built("tune-virtual-clock"), __VA_ARGS__)

static size_t count_of(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

Test(tune, survives_a_hang_and_a_death_and_names_them)
{
    g_setenv("MIMIC_HANG", "-Xmn1m", true);
    g_setenv("MIMIC_DIE", "-Xmn2m", true);
    g_setenv("MIMIC_FAST", "-Xmn8m", true);
    ending tuner = TUNE_WITH_VIRTUAL_CLOCK("--sweep", "Xmn=1m,2m,4m,8m", "--max-heap", "0.5GiB",
                                           "--runs", "70", "--", built("tune-mimic"));
    cr_expect_eq(tuner.status, 0, "%s", tuner.err);
    expect_in(tuner.out, "-Xmn1m: was stopped after");
    expect_in(tuner.out, "-Xmn2m: exited with status 3: out of <memory>");
    expect_in(tuner.out, "1.25 ms");
    expect_in(tuner.out, "TENURE_OPTIONS='-Xmx512m -Xmn8m'");
    expect_in(tuner.out, "-Xmn8m  <- recommended\n");
    expect_in(tuner.err, "confirming");
    expect_in(contents("tenure-tune.html"), "out of &lt;memory&gt;");
}

Test(tune, every_run_gets_the_users_options_input_and_arguments)
{
    g_setenv("MIMIC_RECORD", "record", true);
    g_setenv("MIMIC_FAST", "", true);
    g_setenv("TENURE_OPTIONS", "-XX:-UseTLAB # mine", true);
    put("input", "line");
    ending tuner = RUN("sh", "-c", "exec \"$@\" <input", "sh", built("tune-virtual-clock"),
                       "--runs", "24", built("tune-mimic"), "--runs", "$HOME; *", "", "--");
    cr_assert_eq(tuner.status, 0, "%s", tuner.err);
    const char *record = contents("record");
    size_t runs = count_of(record, "-XX:-UseTLAB # mine");
    cr_expect_geq(runs, 12);
    cr_expect_eq(count_of(record, "|line|--runs|$HOME; *||--;"), runs);
    cr_expect_gt(count_of(record, "# mine\n -Xmn"), 0);
}

Test(tune, an_interruption_keeps_the_results_and_leaves_no_files)
{
    g_setenv("MIMIC_FAST", "-Xmn1m", true);
    g_setenv("MIMIC_INTERRUPT", "-Xmn2m", true);
    g_setenv("TMPDIR", ".", true);
    signal(SIGINT, SIG_DFL); /* A shell's background job ignores it. */
    ending tuner = TUNE_WITH_VIRTUAL_CLOCK("--sweep", "Xmn=1m,2m", "-o", "page.html", "--",
                                           built("tune-mimic"));
    cr_expect_eq(tuner.status, 130);
    expect_in(tuner.out, "not confirmed");
    expect_in(contents("page.html"), "<code>-Xmn1m</code>");
    cr_expect_str_eq(RUN("ls").out, "page.html\n");
}

Test(tune, a_winner_without_pauses_is_marked_and_charted)
{
    g_setenv("MIMIC_FAST", "-Xmn8m", true);
    g_setenv("MIMIC_NO_PAUSE", "-Xmn8m", true);
    ending tuner =
        TUNE_WITH_VIRTUAL_CLOCK("-Xmx", "64m", "-g", "pause=1ms", "-XX:UseTLAB=false", "--sweep",
                                "Xmn=1m,8m", "--runs", "30", built("tune-mimic"), "-Xmx1k");
    cr_expect_eq(tuner.status, 0, "%s", tuner.err);
    expect_in(tuner.out, "TENURE_OPTIONS='-XX:UseTLAB=false -Xmx64m -Xmn8m'");
    expect_in(tuner.out, "Longest pause: none against 1.25 ms.");
    const char *html = contents("tenure-tune.html");
    expect_in(html, "<code>-Xmn8m</code> <strong>recommended</strong>");
    cr_expect(g_regex_match_simple(
        "\"Longest pause\",\"unit\":2,\"logarithmic\":false.*\\[0(\\.0)?,[^,]*,\"-Xmn8m\"\\]", html,
        0, 0));
}

static void expect_refusal(ending tuner, int status, const char *message)
{
    cr_expect_eq(tuner.status, status);
    expect_in(tuner.err, message);
}

Test(tune, refusals_name_their_cause)
{
    expect_refusal(TUNE("--"), 2, "name the command");
    expect_refusal(TUNE("--budget", "2", "true"), 2, "with its unit");
    expect_refusal(TUNE("--max-heap", "512", "true"), 2, "such as 512m");
    expect_refusal(TUNE("-XX:NewRato=1", "true"), 2, "did you mean -XX:NewRatio");
    expect_refusal(TUNE("./absent"), 1, "No such file");
    expect_refusal(TUNE("true"), 1, "makes no Tenure heap");
    expect_refusal(TUNE("-o", "absent/page.html", "true"), 1, "cannot write absent/page.html");
    g_setenv("MIMIC_DIE", "Bogus", true);
    expect_refusal(TUNE("--sweep", "Bogus=1,2", built("tune-mimic")), 1, "under every candidate");
    g_setenv("MIMIC_DIE", "", true);
    expect_refusal(TUNE(built("tune-mimic")), 1, "exited with status 3: out of <memory>");
    g_setenv("TMPDIR", "a:b", true);
    expect_refusal(TUNE("true"), 1, "set TMPDIR");
}
