/* Creating a heap, and writing what observes it, when the system refuses memory, files or room. */
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trial.h"
#include "unit/scratch.h"

#define SMALL_HEAP "-Xmx8m -XX:ParallelGCThreads=1 "

TestSuite(files, .timeout = 120, .init = scratch_enter, .fini = scratch_remove);

/* Has `check`, if given, look at each file first. Returns their number. */
static size_t remove_files(const char *pattern, void (*check)(const char *path))
{
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    size_t count = found.gl_pathc;
    for (size_t i = 0; i < count; i++) {
        if (check)
            check(found.gl_pathv[i]);
        cr_assert_eq(remove(found.gl_pathv[i]), 0);
    }
    globfree(&found);
    return count;
}

/* ---- Creating a heap ---- */

static const char *creation_flags;

static void create_heap(void)
{
    tn_error error = {0};
    the_heap =
        tn_heap_create(&(tn_config){.flags = creation_flags, .ignore_environment = true}, &error);
    if (!the_heap) {
        assert_explained(&error, "tn_heap_create");
        return;
    }
    injector_pause();
    self = tn_attach(the_heap);
    cr_assert_not_null(tn_weak_new(self, NULL, TN_WEAK));
    collect_full();
    assert_heap_is_sound();
    if (strchr(creation_flags, '@'))
        cr_assert_eq(heap_stats().max_heap, 6 * MIB);
    injector_resume();
}

Test(files, creating_a_heap_that_fits_the_machine)
{
    creation_flags = "";
    fail_each_call((scenario){.run = create_heap,
                              .must_fail = "mmap mprotect madvise getentropy getrlimit "
                                           "sched_getaffinity pthread_key_create"});
}

static bool has_seen_pre_touch_notice;

static void record_pre_touch_notice(void)
{
    has_seen_pre_touch_notice |= has_notice("-XX:+AlwaysPreTouch has no effect");
}

Test(files, creating_a_pre_touched_heap)
{
    creation_flags = "-Xmx2m -XX:ParallelGCThreads=1 -XX:+AlwaysPreTouch";
    fail_each_call((scenario){
        .run = create_heap, .afterwards = record_pre_touch_notice, .must_fail = "madvise"});
    cr_assert(has_seen_pre_touch_notice);
}

static void expect_no_counters_left(void)
{
    char pattern[64];
    snprintf(pattern, sizeof pattern, "/tmp/hsperfdata_*/%d", getpid());
    cr_assert_eq(remove_files(pattern, NULL), 0, "after %s failed", first_failure());
    remove_files("out*", NULL);
    write_text("out.log", "of an earlier run\n");
}

Test(files, creating_a_heap_with_every_observer)
{
    static const char utf16[] = "\xff\xfe-\0X\0m\0x\0006\0m";
    write_bytes("options", utf16, sizeof utf16);
    creation_flags = "@options -Xms1m -XX:+AlwaysPreTouch "
                     "-Xlog:gc:out.log -XX:+UsePerfData -XX:+ReportOnOutOfMemoryError "
                     "-XX:+ProfileAllocations -XX:AllocationProfilePath=out.pprof "
                     "-XX:+HeapDumpOnOutOfMemoryError";
    fail_each_call((scenario){.run = create_heap,
                              .afterwards = expect_no_counters_left,
                              .must_fail =
                                  "fopen iconv_open getcwd mkdir openat flock rename "
                                  "posix_fallocate pthread_create write stat lstat fstat read"});
}

/* ---- The log ---- */

enum { LOGGED = 6 };

static size_t logged_lines;

static void collect_repeatedly(void)
{
    for (size_t i = 0; i < LOGGED; i++)
        collect_young();
    cr_assert_eq(collection_count(), LOGGED);
}

static void count_lines(const char *path)
{
    for (const char *at = text_of(path); (at = strstr(at, "Pause Young")); at++)
        logged_lines += strchr(at, '\n') != NULL;
    const char *text = text_of(path);
    cr_assert(!text[0] || strrchr(text, '\0')[-1] == '\n' || failure_count() > 1,
              "half a line is left after %s failed", first_failure());
}

static void expect_whole_log_or_notice(void)
{
    logged_lines = 0;
    remove_files("gc*", count_lines);
    cr_assert(logged_lines == LOGGED || has_notice("cannot write the log"),
              "%zu lines and no notice after %s failed", logged_lines, first_failure());
}

Test(files, the_log)
{
    fail_each_call((scenario){.flags = SMALL_HEAP "-Xlog:gc:gc.log::filecount=9,filesize=150",
                              .run = collect_repeatedly,
                              .afterwards = expect_whole_log_or_notice,
                              .must_fail = "write rename open"});
}

/* ---- Dumps, profiles and reports ---- */

static void assert_dump_is_whole(const char *path)
{
    static const char end_record[9] = {0x2c};
    struct stat status;
    const char *bytes = text_of(path);
    cr_assert(stat(path, &status) == 0 && (size_t)status.st_size > sizeof end_record);
    cr_assert_arr_eq(bytes + status.st_size - sizeof end_record, end_record, sizeof end_record);
}

/* A second dump succeeds only if the first left no file. */
static void dump(void)
{
    injector_pause();
    keep(new_bytes(300 * KIB)); /* More than one write takes. */
    injector_resume();
    INSIST(tn_heap_dump(self, "called.hprof"));
    collect_and_check();
}

static void expect_whole_dumps(void)
{
    cr_assert_eq(remove_files("called.hprof", assert_dump_is_whole), 1);
    cr_assert(remove_files("flagged*", assert_dump_is_whole) > 0 || has_notice("Unable to create"));
}

Test(files, dumps)
{
    fail_each_call((scenario){.flags = SMALL_HEAP "-XX:+HeapDumpAfterFullGC "
                                                  "-XX:HeapDumpPath=flagged.hprof",
                              .run = dump,
                              .afterwards = expect_whole_dumps,
                              .must_fail = "open write close native_alloc_zeroed"});
}

static size_t one_frame(tn_thread *thread, tn_frame *frames, size_t capacity, void *user)
{
    (void)thread, (void)capacity, (void)user;
    frames[0] = (tn_frame){"main", "main.scm", 1};
    return 1;
}

static void profile(void)
{
    tn_profile_frames(the_heap, one_frame, NULL);
    make_garbage(256 * KIB);
    INSIST(tn_profile_write(self, "called.pprof"));
}

static void expect_profile_or_notice(void)
{
    cr_assert(text_of("flagged.pprof")[0] || has_notice("cannot write the allocation profile"));
    cr_assert_eq(remove_files("*.pprof", NULL), 2);
}

Test(files, profiles)
{
    fail_each_call((scenario){.flags = SMALL_HEAP "-XX:+ProfileAllocations "
                                                  "-XX:AllocationSampleInterval=32k "
                                                  "-XX:AllocationProfilePath=flagged.pprof",
                              .run = profile,
                              .afterwards = expect_profile_or_notice,
                              .must_fail = "open write close ftruncate native_alloc_zeroed"});
}

static void report(void)
{
    injector_pause();
    FILE *out = fopen("report", "w");
    injector_resume();
    if (!out)
        abort();
    INSIST(tn_heap_histogram(self, out));
    INSIST(tn_heap_describe(self, out));
    cr_assert_eq(fclose(out), 0);
    cr_assert_null(tn_new_array(self, bytes_class, GIB));
    assert_error(TN_OUT_OF_MEMORY, "Java heap space");
}

static void expect_histogram(void)
{
    cr_assert(strstr(text_of("report"), "#instances") && strstr(text_of("report"), "node"));
    cr_assert(has_notice("#instances") || has_notice("no memory to describe"));
}

Test(files, reports)
{
    fail_each_call((scenario){.flags = SMALL_HEAP "-XX:+ReportOnOutOfMemoryError "
                                                  "-XX:+PrintClassHistogramAfterFullGC",
                              .run = report,
                              .afterwards = expect_histogram,
                              .must_fail = "open_memstream native_alloc_zeroed"});
}
