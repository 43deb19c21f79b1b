/* How flags may be written, in strings and in files. */
#include <stdio.h>
#include <stdlib.h>
#include <uchar.h>

#include "flags.h"
#include "flags/tokenizer.h"
#include "scratch.h"

TestSuite(flag_syntax, .timeout = 120, .init = scratch_enter, .fini = scratch_remove);

Test(flag_syntax, every_spelling_of_a_size_means_the_same)
{
    static const char *const spellings[] = {"-Xmx1536m",
                                            "-Xmx1.5g",
                                            "-Xmx1.50G",
                                            "-Xmx1536MB",
                                            "-Xmx1.5Gi",
                                            "-Xmx1.5GiB",
                                            "-Xmx1572864k",
                                            "-Xmx1610612736",
                                            "-Xmx1610612736b",
                                            "-Xmx0x600m",
                                            "-Xmx01536m",
                                            "-Xmx=1.5g",
                                            "-Xmx:1.5g",
                                            "-Xmx 1.5g",
                                            "-xmx1.5g",
                                            "-XMX1.5G",
                                            "--Xmx1.5g",
                                            "-mx1.5g",
                                            "-XX:MaxHeapSize=1.5g",
                                            "-xx:maxheapsize=1.5g",
                                            "-XX:MaxHeapSize 1.5g",
                                            "-Xmx9.375%",
                                            "-XX:MaxRAMPercentage=9.375%",
                                            "-Xmx18.75% -XX:MaxRAM=8g",
                                            "-Xmx50% -Xmx1.5g",
                                            "'-Xmx1.5g'",
                                            "-Xmx\"1.5 GB\"",
                                            "\u2013Xmx1.5g\u00a0",
                                            "\u201c-Xmx1.5g\u201d",
                                            " \t-Xmx1g\\\n -Xmx1.5g # -Xmx2g",
                                            "-Xmx1.49999999999999999999999999999999999999999g"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        cr_expect_eq(accepted(spellings[i]).max_heap, 1536 * MIB, "%s", spellings[i]);
}

Test(flag_syntax, switches)
{
    cr_assert(accepted("").use_tlab);
    cr_assert_not(accepted("-XX:-UseTLAB").use_tlab);
    cr_assert_not(accepted("-XX:\u2013UseTlab").use_tlab);
    cr_assert_not(accepted("-XX:UseTLAB=False").use_tlab);
    cr_assert(accepted("-XX:-UseTLAB -XX:UseTLAB=on").use_tlab);
    refused("-XX:UseTLAB", "needs + or -, as in -XX:+UseTLAB");
    refused("-XX:UseTLAB=maybe", "expected true or false");
    refused("-XX:+UseTLAB=false", "write it as -XX:+UseTLAB");
    refused("-XX:+NewRatio=2", "write it as -XX:NewRatio=<n>");
}

Test(flag_syntax, counts_percentages_and_times)
{
    cr_assert_eq(accepted("-XX:MarkStackSize=1.5k").mark_stack_entries, 1536);
    cr_assert_eq(accepted("-XX:StressSeed=18446744073709551615").stress_seed, UINT64_MAX);
    cr_assert_eq(accepted("-XX:TargetSurvivorRatio=90%").target_survivor_percent, 90);
    cr_assert_eq(accepted("-XX:MaxGCPauseMillis=0.25").pause_goal_ns, 250000);
    cr_assert_eq(accepted("-XX:MaxGCPauseMillis=5ms").pause_goal_ns, 5000000);
}

Test(flag_syntax, a_bad_value_is_named)
{
    static const char *const cases[][2] = {
        {"-Xmx", "-Xmx: expected a size"},
        {"-Xmx -Xms4m", "-Xmx: expected a size"},
        {"-Xmx1,5g", "-Xmx1,5g: expected a size"},
        {"-Xmx-4g", "expected a size"},
        {"-Xmx1e9", "expected a size"},
        {"-Xmx.g", "expected a size"},
        {"-Xmx4q -Xmx4g", "-Xmx4q: expected a size"},
        {"-Xmn25%", "expected a size"},
        {"-Xmx256", "a size is in bytes"},
        {"-Xmx256 MB", "a size is in bytes"},
        {"-Xmx0%", "above 0%"},
        {"-Xmx150%", "at most 100%"},
        {"-Xmx9t", "too large; the range is 2m to 8t"},
        {"-Xmx18446744073709551616", "overflows"},
        {"-Xmx16777216t", "-Xmx16777216t: the number overflows"},
        {"-XX:NewRatio=2.5", "expected a whole number"},
        {"-XX:MaxTenuringThreshold=31", "the range is 0 to 16"},
        {"-XX:MaxGCPauseMillis=0.0000000001", "too small"},
        {"-XX:MaxGCPauseMillis=1s", "expected milliseconds"},
        {"-XX:ParallelGCThreads=257", "the range is 0 to 256"},
        {"-XX:MarkStackSize=3", "too small"},
        {"-XX:RememberedSetSize=0", "too small"},
        {"-XX:TLABSize=100", "the range is 0, or 2k or more"},
        {"-verbose:gc=1", "takes no value"},
        {"\"-Xms8m -Xmx8m\"", "quotes have made one word of several flags"},
        {"-Xmx\"8m", "a quote is not closed"},
        {"-XX:+UseHandles", "TN_USE_HANDLES"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        refused(cases[i][0], cases[i][1]);
}

Test(flag_syntax, a_misspelling_gets_a_suggestion)
{
    refused("-XX:MaxTenuringTreshold=3", "did you mean -XX:MaxTenuringThreshold=<n>?");
    refused("-XX:+AlwaysPretuoch", "did you mean -XX:+AlwaysPreTouch?");
    refused("-XX+StressGC", "did you mean -XX:+StressGC?");
    refused("-X:NewRatio=3", "did you mean -XX:NewRatio=<n>?");
    refused("NewRatio=3", "did you mean -XX:NewRatio=<n>?");
    refused("Xmx1g", "did you mean -Xmx<size>?");
    refused("-Xmax1g", "did you mean -Xmx<size>?");

    tn_error error;
    cr_assert_not(tn_flags_check("-XX:+MakeCoffee\033[2J -XX:+MakeTea", &error));
    cr_assert_eq(error.status, TN_BAD_FLAG);
    cr_assert_str_eq(error.message, "-XX:+MakeCoffee?[2J: unknown flag "
                                    "(-XX:+IgnoreUnrecognizedVMOptions skips unknown flags)");
}

Test(flag_syntax, unknown_flags_can_be_ignored_but_not_bad_values)
{
    cr_assert_eq(accepted("-XX:+Tea -XX:+IgnoreUnrecognizedVMOptions -Xmx8m").max_heap, 8 * MIB);
    refused("-XX:+IgnoreUnrecognizedVMOptions -Xmx8q", "-Xmx8q");
}

Test(flag_syntax, flags_from_a_server_name_the_flag_that_skips_them)
{
    static const char *const flags[] = {"-server", "-XX:+ParallelRefProcEnabled",
                                        "-Dlog.level=info", "-XX:G1HeapRegionSize=16m"};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        char ignored[100];
        snprintf(ignored, sizeof ignored, "%s -XX:+IgnoreUnrecognizedVMOptions", flags[i]);
        refused(flags[i], "-XX:+IgnoreUnrecognizedVMOptions");
        accepted(ignored);
    }
}

Test(flag_syntax, the_processor_count_sets_the_default_worker_count)
{
    cr_assert_eq(accepted("-XX:ActiveProcessorCount=13").workers, 13);
    cr_assert_eq(accepted("-XX:ActiveProcessorCount=13 -XX:ParallelGCThreads=2").workers, 2);
    refused("-XX:ActiveProcessorCount=0", "too small");
}

static bool parse_argument(const char *first, const char *second, tn_flag_argument *result,
                           tn_error *error)
{
    return tn_flag_parse_argument((char *[]){(char *)first, (char *)second, nullptr}, result,
                                  error);
}

Test(flag_syntax, an_argument_gives_its_name_value_and_length)
{
    static const struct {
        const char *arguments[2];
        const char *name;
        size_t value, argument_count;
    } cases[] = {{{"-Xmx", "64m"}, "MaxHeapSize", 64 * MIB, 2},
                 {{"-Xmx64m", "7"}, "MaxHeapSize", 64 * MIB, 1},
                 {{"-Xmx75%"}, "MaxHeapSize", 0, 1},
                 {{"-XX:UseHandles=true"}, "UseHandles", 1, 1},
                 {{"-XX:-UseHandles"}, "UseHandles", 0, 1},
                 {{"-verbose:gc", "7"}, "verbose:gc", 0, 1},
                 {{"-server", "7"}, "", 0, 1},
                 {{"@file"}, "", 0, 1}};
    tn_flag_argument parsed;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert(parse_argument(cases[i].arguments[0], cases[i].arguments[1], &parsed, nullptr));
        cr_expect_str_eq(parsed.name, cases[i].name);
        cr_expect(parsed.value == cases[i].value &&
                      parsed.argument_count == cases[i].argument_count,
                  "%s", parsed.text);
    }
    tn_error error;
    cr_assert_not(parse_argument("-Xmx", "Main", &parsed, &error));
    cr_assert(strstr(error.message, "-Xmx: expected a size"), "%s", error.message);
    cr_assert_not(parse_argument("-Da=\n-Xmx8m", nullptr, &parsed, nullptr));
    cr_assert_not(parse_argument(nullptr, nullptr, &parsed, nullptr));
}

Test(flag_syntax, an_argument_is_quoted_as_one_token)
{
    static const char *const arguments[] = {"-Xlog:gc", "-Da=b c", "-D\"'\u201c\u2019", "-D\\",
                                            "#",        "",        "-D\u00a0"};
    for (size_t i = 0; i < COUNT_OF(arguments); i++) {
        tn_flag_argument parsed;
        char token[MAX_TOKEN_LENGTH + 1];
        cr_assert(parse_argument(arguments[i], nullptr, &parsed, nullptr));
        token_cursor cursor = {parsed.text, 1};
        cr_assert(tokenizer_has_next(&cursor) && tokenizer_read(&cursor, token, 0, nullptr));
        cr_expect_str_eq(token, arguments[i]);
        cr_expect_not(tokenizer_has_next(&cursor));
    }
}

Test(flag_syntax, log_flags_add_up_in_order)
{
    write_text("log", "-Xloggc:\"a long \\\r\n    name#1.log\"\n");
    heap_options options;
    tn_config config = {.flags = "-Xlog:gc*=debug -XX:-PrintGC @log -verbose:gc",
                        .ignore_environment = true};
    cr_assert(options_read_for(&options, &config, MOCK_MACHINE, true, nullptr));
    char seen[200] = "";
    for (const listed_flag *item = options.log_flags; item; item = item->next)
        snprintf(seen + strlen(seen), 50, "%s %d %s;", item->name, item->on, item->text);
    cr_assert_str_eq(seen, "Xlog 1 gc*=debug;PrintGC 0 ;Xloggc 1 a long name#1.log;verbose:gc 1 ;");
    options_free(&options);
}

static void expect_sample_file(void)
{
    heap_options options = accepted("-Xms2m -XX:NewRatio=7 @'my flags' -XX:NewRatio=3");
    cr_expect_eq(options.max_heap, 48 * MIB);
    cr_expect_eq(options.initial_heap, 6 * MIB);
    cr_expect_eq(options.new_ratio, 3);
}

Test(flag_syntax, a_file_means_the_same_however_it_was_saved)
{
    static const char *const texts[] = {
        "# the heap's size\n-Xmx48m\n\n-Xms6m -XX:NewRatio=5\n",
        "\ufeff-Xmx48m # gr\u00f6\u00dfe\r\n-Xms6m\r\n",
        "# gr\xf6\xdf\r-Xmx48m\r-Xms6m",
        "-Xmx48m \\\r\n\t-Xms6m\n\ufeff# a second file, appended",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        write_text("my flags", texts[i]);
        expect_sample_file();
    }
    char16_t wide[] = u"\ufeff# \U0001f600\r\n-Xmx48m\r\n-Xms6m\r\n";
    for (int order = 0; order < 2; order++) {
        write_bytes("my flags", wide, sizeof wide - sizeof *wide);
        expect_sample_file();
        for (size_t i = 0; i < COUNT_OF(wide); i++)
            wide[i] = __builtin_bswap16(wide[i]);
    }
}

Test(flag_syntax, a_fault_in_a_file_has_its_place)
{
    write_text("f", "-Xmx8m\r\n# note\r\n-Xms8q\r\n");
    refused("@f", "f:3: -Xms8q: expected a size");
    write_text("f", "\n-Xlgo:gc\n");
    refused("@f", "f:2: -Xlgo:gc: unknown flag");
    write_text("f", "-Xloggc:\"open\n-Xmx8m\"\n");
    refused("@f", "f:1: -Xloggc:open: a quote is not closed");
    write_text("f", "@f");
    refused("@f", "f:1: @f: an options file cannot name another");
    write_bytes("f", "-\0X\0", 4);
    refused("@f", "f: the file holds NUL bytes");
    write_bytes("f", "\xff\xfe-\0X", 5);
    refused("@f", "f: not valid UTF-16 at byte 4");
    refused("@absent", "absent: cannot open the options file: No such file");
    refused("@.", "cannot read the options file: Is a directory");
    refused("@", "expected the name of an options file");
}

static char *repeated(const char *unit, size_t count)
{
    char *text = malloc(strlen(unit) * count + 1), *end = text;
    for (size_t i = 0; i < count; i++)
        end = stpcpy(end, unit);
    return text;
}

static void expect_limit(const char *unit, size_t max, const char *message)
{
    char *text = repeated(unit, max + 1);
    refused(text, message);
    accepted(text + strlen(unit));
    free(text);
}

Test(flag_syntax, input_past_a_limit_is_refused)
{
    expect_limit(" ", MAX_FLAG_TEXT_SIZE, "limited to 1 MiB");
    expect_limit("-Xmx8m ", MAX_TOKENS, "more than 10000 flags");
    refused("@/dev/zero", "limited to 1 MiB");

    char *text = repeated("#", MAX_FLAG_TEXT_SIZE / 2);
    write_text("half", text);
    accepted("@half");
    refused("@half @half", "limited to 1 MiB");

    sprintf(text, "-Xmx%0*dm", (int)MAX_TOKEN_LENGTH - 5, 8);
    cr_assert_eq(accepted(text).max_heap, 8 * MIB);
    sprintf(text, "-Xmx %0*dm", (int)MAX_TOKEN_LENGTH - 5, 8);
    refused(text, "limited to 8192 bytes");
    free(text);
}
