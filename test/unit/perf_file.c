/* The counters' file, in a scratch directory that stands for /tmp. */
#include "observe/perf_file.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scratch.h"

static char directory[300], own_file[320];
static user_name user;

static void prepare(void)
{
    scratch_enter();
    user = get_user_name();
    snprintf(directory, sizeof directory, "hsperfdata_%s", user.text);
    snprintf(own_file, sizeof own_file, "%s/%d", directory, getpid());
}

TestSuite(perf_file, .timeout = 120, .init = prepare, .fini = scratch_remove);

static void assert_rejected(const char *reason)
{
    perf_file file;
    tn_error error;
    cr_assert_not(perf_file_open(&file, ".", &user, &error));
    cr_assert(strstr(error.message, reason), "%s", error.message);
    cr_assert_neq(access(own_file, F_OK), 0);
}

Test(perf_file, a_link_instead_of_the_directory_is_rejected)
{
    cr_assert(mkdir("target", 0700) == 0 && symlink("target", directory) == 0);
    assert_rejected("is a link or a file, not a directory");
}

Test(perf_file, a_directory_that_others_can_write_to_is_rejected)
{
    cr_assert(mkdir(directory, 0700) == 0 && chmod(directory, 0770) == 0);
    assert_rejected("other users can write to it");
    if (chmod(directory, 0700) == 0 && chown(directory, geteuid() + 1, getegid()) == 0)
        assert_rejected("other users can write to it");
}

Test(perf_file, a_link_or_a_stale_file_is_replaced_and_not_followed)
{
    write_text("precious", "intact");
    cr_assert_eq(mkdir(directory, 0700), 0);
    for (int hard = 0; hard < 2; hard++) {
        cr_assert_eq(hard ? link("precious", own_file) : symlink("../precious", own_file), 0);
        perf_file file;
        struct stat status;
        cr_assert(perf_file_open(&file, ".", &user, nullptr));
        cr_assert(lstat(own_file, &status) == 0 && status.st_size == PERF_FILE_SIZE);
        cr_assert(stat("precious", &status) == 0 && status.st_size == sizeof "intact" - 1);
        perf_file_remove(&file);
        perf_file_close(&file);
    }
}
