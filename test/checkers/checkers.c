/* The ordinary library, in a program that runs under AddressSanitizer or valgrind. */
#include <criterion/criterion.h>
#include <string.h>

#include "support/shell.h"

TestSuite(checkers, .timeout = 120);

#define ASAN "ASAN_OPTIONS=detect_stack_use_after_return=1 " BUILD_DIR "/subject-asan"
#define VALGRIND "valgrind -q --error-exitcode=9 " BUILD_DIR "/subject"

static void assert_reported(const char *program, const char *arguments, const char *report)
{
    const shell_result *run = shell("%s %s", program, arguments);
    cr_assert(run->status != 0 && strstr(run->output, report) &&
                  strstr(run->output, "use_stale_pointer"),
              "%s", run->output);
}

static void assert_clean(const char *program, const char *arguments)
{
    const shell_result *run = shell("%s %s", program, arguments);
    cr_assert(run->status == 0 && run->output[0] == '\0', "%s: %s", arguments, run->output);
}

Test(checkers, asan_reports_a_stale_pointer_where_it_is_used)
{
    assert_reported(ASAN, "moved", "use-after-poison");
    assert_reported(ASAN, "large", "use-after-poison");
    assert_reported(ASAN "-handles", "moved", "use-after-poison");
}

Test(checkers, valgrind_reports_a_stale_pointer_where_it_is_used)
{
    assert_reported(VALGRIND, "moved", "Invalid read");
    assert_reported(VALGRIND "-handles", "large", "Invalid read");
}

Test(checkers, asan_accepts_scanned_stacks_and_the_verifier)
{
    assert_clean(ASAN, "scan -XX:StressInterval=20");
    assert_clean(ASAN "-handles", "scan -XX:StressInterval=20");
    assert_clean(ASAN, "verify -XX:+StressGC");
}

Test(checkers, valgrind_accepts_scanned_stacks_and_the_verifier)
{
    assert_clean(VALGRIND, "scan -XX:+StressGC");
    assert_clean(VALGRIND "-handles", "verify -XX:+StressGC");
}
