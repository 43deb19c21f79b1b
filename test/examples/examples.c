/* The programs in doc/examples/, and the guide that quotes them. */
#include <criterion/criterion.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "support/process.h"
#include "support/shell.h"

TestSuite(examples, .timeout = 300);

#define PROGRAMS "doc/examples/scheme/programs/"
#define SCHEME BUILD_DIR "/scheme"

static const char *const modes[] = {"", "-handles"};

/* Stress is slow under ThreadSanitizer, and the examples have one mutator. */
static size_t count_modes(void)
{
    return is_thread_sanitized() ? 1 : 2;
}

static const char *const flag_sets[] = {"", "-XX:+StressGC -XX:+CheckLayouts",
                                        "-XX:+StressGC -XX:MaxTenuringThreshold=0"};

/* `stem`.out has the output, and `stem`.scm, if there is one, the input. */
static void assert_output(const char *program, const char *mode, const char *flags,
                          const char *stem, int status)
{
    char *expected = strdup(shell("cat %s.out", stem)->output);
    const shell_result *run = shell("cat %s.scm 2>/dev/null | TENURE_OPTIONS='%s' %s/%s%s", stem,
                                    flags, BUILD_DIR, program, mode);
    cr_assert(run->status == status && strcmp(run->output, expected) == 0,
              "%s%s on %s with '%s' gave status %d:\n%s", program, mode, stem, flags, run->status,
              run->output);
    free(expected);
}

static void assert_every_way(const char *program, const char *stem, int status)
{
    for (size_t mode = 0; mode < count_modes(); mode++)
        for (size_t flags = 0; flags < 3; flags++)
            assert_output(program, modes[mode], flag_sets[flags], stem, status);
}

Test(examples, the_first_program)
{
    for (size_t flags = 0; flags < 3; flags++)
        assert_output("first", "", flag_sets[flags], "doc/examples/first", 0);
}

Test(examples, the_tour)
{
    assert_every_way("tour", "doc/examples/tour", 0);
}

Test(examples, the_stack_machine)
{
    assert_every_way("machine", "doc/examples/machine", 0);
}

Test(examples, the_fibers)
{
    if (is_sanitized())
        cr_skip_test("the example does not announce its switches to the sanitizers");
    assert_every_way("fibers", "doc/examples/fibers", 0);
}

Test(examples, the_methods)
{
    assert_every_way("methods", "doc/examples/methods", 0);
}

Test(examples, the_cpp_objects)
{
    assert_every_way("objects", "doc/examples/objects", 0);
}

Test(examples, scheme_programs)
{
    assert_every_way("scheme", PROGRAMS "closures", 0);
    assert_every_way("scheme", PROGRAMS "symbols", 0);
    assert_every_way("scheme", PROGRAMS "tail-calls", 0);
    assert_every_way("scheme", PROGRAMS "vectors", 0);
    assert_every_way("scheme", PROGRAMS "errors", 1);
}

/* The tour's million allocations would take minutes under a sanitizer. */
Test(examples, a_correct_program_passes_under_the_flag_for_test_suites)
{
    const char *stem = is_sanitized() ? "doc/examples/methods" : "doc/examples/tour";
    for (size_t mode = 0; mode < count_modes(); mode++)
        assert_output(strrchr(stem, '/') + 1, modes[mode], "-XX:+StressGCALot", stem, 0);
}

Test(examples, scheme_lacks_no_root_with_a_collection_at_every_allocation)
{
    const char *flags = "-XX:StressInterval=1 -XX:ParallelGCThreads=1";
    for (size_t mode = 0; mode < count_modes(); mode++) {
        assert_output("scheme", modes[mode], flags, PROGRAMS "closures", 0);
        assert_output("scheme", modes[mode], flags, PROGRAMS "errors", 1);
    }
}

static void assert_failure(const shell_result *run, const char *text)
{
    cr_assert(run->status == 1 && strstr(run->output, text), "status %d: %s", run->status,
              run->output);
}

Test(examples, scheme_goes_on_after_running_out_of_memory_or_stack)
{
    for (size_t mode = 0; mode < count_modes(); mode++) {
        const shell_result *run =
            shell("echo '(define (hoard all) (hoard (cons (make-vector 99 0) all))) (hoard 0)"
                  "(define (dive) (+ 1 (dive))) (dive) (list 4 2)' | TENURE_OPTIONS=-Xmx4m %s%s",
                  SCHEME, modes[mode]);
        assert_failure(run, "out of memory");
        assert_failure(run, "more than 10000 deep\n(4 2)\n");
    }
    assert_failure(shell("head -c 20000 /dev/zero | tr '\\0' '(' | " SCHEME), "10000 deep");
}

Test(examples, scheme_stops_at_the_first_bad_file_or_flag)
{
    cr_assert_str_eq(shell(SCHEME " " PROGRAMS "errors.scm " PROGRAMS "vectors.scm")->output,
                     PROGRAMS "errors.scm:3: car: not a pair: 5\n");
    assert_failure(shell(SCHEME " absent.scm"), "absent.scm: No such file");
    assert_failure(shell(SCHEME " " PROGRAMS), "Is a directory");
    assert_failure(shell("TENURE_OPTIONS=-Xmz1m " SCHEME " absent.scm"), "-Xmz1m");
}

Test(examples, scheme_reads_what_a_windows_editor_saves)
{
    cr_assert_str_eq(
        shell("printf '\\357\\273\\277; sum\\r\\n(+ 1\\r\\n2)\\r\\n' | " SCHEME)->output, "3\n");
}

static char *without_spaces(const char *text, size_t length)
{
    char *result = calloc(length + 1, 1);
    for (size_t from = 0, to = 0; from < length; from++)
        if (!isspace((unsigned char)text[from]))
            result[to++] = text[from];
    return result;
}

/* Each code block that opens with `fence` in `page` must be in one of the files `source_glob`. */
static void assert_blocks_are_quoted(const char *page, const char *fence, const char *source_glob)
{
    char *sources = strdup(shell("cat %s | tr -d ' \\n'", source_glob)->output);
    const char *text = shell("cat %s", page)->output;
    size_t block_count = 0;
    for (const char *code = text; (code = strstr(code, fence)); block_count++) {
        code += strlen(fence);
        int length = (int)(strstr(code, "```") - code);
        char *quoted = without_spaces(code, (size_t)length);
        cr_expect(strstr(sources, quoted), "no example has:\n%.*s", length, code);
        free(quoted);
    }
    cr_assert_gt(block_count, 0);
    free(sources);
}

Test(examples, all_code_in_the_guides_comes_from_the_examples)
{
    assert_blocks_are_quoted("doc/embedding.md", "```c\n",
                             "doc/examples/*.c doc/examples/scheme/*.[ch]");
    assert_blocks_are_quoted("doc/cpp.md", "```cpp\n", "doc/examples/*.cc");
}
