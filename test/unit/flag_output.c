/* The table itself, the environment, and what is printed. */
#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "flags.h"
#include "flags/lookup.h"

static void capture(void)
{
    unsetenv("TENURE_OPTIONS");
    cr_redirect_stdout();
    cr_redirect_stderr();
}

TestSuite(flag_output, .timeout = 120, .init = capture);

static heap_options read_aloud(const char *flags)
{
    heap_options options;
    cr_assert(
        options_read_for(&options, &(tn_config){.flags = flags}, MOCK_MACHINE, false, nullptr));
    options_free(&options);
    return options;
}

Test(flag_output, every_row_is_found_by_its_name_and_takes_its_own_default)
{
    for (const flag *row = flag_table; row < flag_table + flag_count; row++) {
        if (!row->name)
            continue;
        char word[100];
        snprintf(word, sizeof word, "-XX:%s=%s", row->name, row->preset ? row->preset : "");
        cr_expect_eq(flag_lookup(word).row, row, "%s", word);
        if (row->preset && row->kind != VALUE_TEXT)
            accepted(word);
    }
}

Test(flag_output, the_environment_comes_last)
{
    setenv("TENURE_OPTIONS", "-Xmx32m", 1);
    heap_options options = read_aloud("-Xmx64m -Xms4m");
    cr_assert(options.max_heap == 32 * MIB && options.initial_heap == 4 * MIB);
    cr_assert_eq(accepted("-Xmx64m").max_heap, 64 * MIB);
    cr_assert(options_read(&options, nullptr, nullptr) && options.max_heap == 32 * MIB);

    tn_error error;
    cr_assert_not(options_read(&options, &(tn_config){.flags = "-Xms64m"}, &error));
    cr_assert_str_eq(error.message, "-Xms64m is more than -Xmx32m (TENURE_OPTIONS)");
    setenv("TENURE_OPTIONS", "-Xmx1k", 1);
    cr_assert_not(options_read(&options, nullptr, &error));
    cr_assert_str_eq(error.message, "TENURE_OPTIONS: -Xmx1k: too small; the range is 2m to 8t");
    cr_assert(tn_flags_check("-Xms64m", nullptr));
}

Test(flag_output, a_flag_without_effect_gets_one_line)
{
    cr_assert(tn_flags_check("-XX:+UseZGC -XX:+PrintFlagsFinal", nullptr));
    read_aloud("-Xmx64m -XX:+StressGC");
    read_aloud("-Xss1m -Xss2m");
    read_aloud("-XX:NewRatio=1 -XX:MaxGCPauseMillis=5");
    read_aloud("-Xms8m -Xmx64m -Xmn16m");
    fflush(nullptr);
    cr_assert_stdout_eq_str("");
    cr_assert_stderr_eq_str(
        "tenure: -Xss2m has no effect. The program makes its own threads and stacks.\n"
        "tenure: -XX:MaxGCPauseMillis=5 has no effect: -XX:NewRatio=1 selects the fixed policy\n"
        "tenure: -Xmn16m leaves old no room in -Xms8m, so young is made smaller\n");
}

Test(flag_output, final_values_come_with_their_origin)
{
    setenv("TENURE_OPTIONS", "-XX:MaxGCPauseMillis=2.50", 1);
    read_aloud("-XX:+PrintFlagsFinal -Xms8m");
    fclose(stdout);

    char *found;
    size_t size;
    FILE *lines = open_memstream(&found, &size);
    char line[200], type[20], name[50], value[50], origin[20];
    while (fgets(line, sizeof line, cr_get_redirected_stdout())) {
        if (sscanf(line, "%19s %49s = %49s {product} {%19[^}]", type, name, value, origin) == 4)
            fprintf(lines, "%s %s %s %s;", type, name, value, origin);
    }
    fclose(lines);
    cr_expect(strstr(found, "size_t MaxHeapSize 4294967296 ergonomic;"));
    cr_expect(strstr(found, "size_t InitialHeapSize 8388608 command line;"));
    cr_expect(strstr(found, "double MaxGCPauseMillis 2.5 environment;"));
    cr_expect(strstr(found, "bool UseTLAB true default;"));
    cr_expect(strstr(found, "uintx NewRatio 2 default;"));
    free(found);
}

Test(flag_output, help_has_every_flag_within_80_columns)
{
    char *help;
    size_t size;
    FILE *out = open_memstream(&help, &size);
    tn_flags_help(out);
    fclose(out);
    for (const flag *row = flag_table; row < flag_table + flag_count; row++)
        cr_expect(strstr(help, get_flag_name(row)), "%s", get_flag_name(row));
    for (const char *line = help; *line; line += strcspn(line, "\n") + 1)
        cr_expect_leq(strcspn(line, "\n"), 80, "%.80s", line);
    free(help);
}
