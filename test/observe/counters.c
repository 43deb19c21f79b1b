#include "observing.h"

OBSERVER_SUITE(counters);

#define WATCHED "-Xms8m -Xmx8m -Xmn2m -XX:+UsePerfData"
#define JSTAT "LC_ALL=C jstat -J-XX:TieredStopAtLevel=1 "

/* What this process and its children have in the directories, one path to a line. */
static const char *files_of(pid_t pid)
{
    return output_of("ls -d /tmp/hsperfdata_$(id -un)/%d /tmp/tenure_perfdata_$(id -un)/%d-* "
                     "2>/dev/null; true",
                     pid, pid);
}

/* A background thread refreshes it, from 0. */
static void wait_until_eden_counter_changes(void)
{
    while (count_matches(output_of(JSTAT "-gcutil %d", getpid()), "^ *([0-9.]+ +){2}0.00 ") > 0)
        continue;
}

Test(counters, jstat_follows_a_live_heap)
{
    open_heap(WATCHED);
    keep(new_list(6400));
    collect_full();
    keep(new_list(3200));
    collect_young();
    assert_has(output_of(JSTAT "-gc %d", getpid()),
               "^ *192.0 +192.0 +0.0 +100.0 +1664.0 +0.0 +6144.0 +200.0 +[0-9.]+ +[0-9.]+ +- +- "
               "+1 +0.[0-9]{3} +1 +0.[0-9]{3} +0 +0.000 ");

    /* Eden is seen to fill with no collection. */
    new_bytes(832 * KIB - 16);
    wait_until_eden_counter_changes();
    assert_has(output_of(JSTAT "-gccause -t %d", getpid()),
               "^ *[0-9]+\\.[0-9] +0.00 +52.08 +50.00 +3.26 .* System.gc\\(\\) +No GC");
    collect_young();
    assert_has(output_of(JSTAT "-gcutil %d", getpid()), "^ *0.00 +0.00 +0.00 +4.88 .* - +2 ");
    assert_has(output_of(JSTAT "-gccapacity %d", getpid()), "^ *(2048.0 +){3}(192.0 +){2}1664.0 ");
}

Test(counters, the_file_is_private_and_goes_with_the_heap)
{
    open_heap(WATCHED);
    cr_assert_str_eq(output_of("stat -c %%a /tmp/hsperfdata_$(id -un)/%d", getpid()), "600\n");
    close_heap();
    cr_assert_str_empty(files_of(getpid()));
}

Test(counters, a_second_heap_has_a_file_of_its_own)
{
    open_heap(WATCHED);
    tn_heap *second = another_heap("-Xms16m -Xmx16m -Xmn4m -XX:+UsePerfData");
    assert_has(output_of(JSTAT "-gcold file:/tmp/tenure_perfdata_$(id -un)/%d-2", getpid()),
               " 12288.0 ");
    tn_heap_destroy(second);
    assert_count(files_of(getpid()), ".", 1);
}

static void collect_and_list_files(void)
{
    printf("%d\nbefore: %s\n", getpid(), files_of(getpid()));
    collect_young();
    printf("after: %s", files_of(getpid()));
}

Test(counters, a_forked_child_makes_its_own_and_removes_only_that_at_exit)
{
    open_heap(WATCHED);
    cr_assert_eq(run_child(collect_and_list_files), 0);
    const char *said = text_of("out");
    assert_has(said, "^before: \nafter: /tmp/hsperfdata_");
    cr_assert_str_empty(files_of((pid_t)strtol(said, NULL, 10)));
    assert_count(files_of(getpid()), ".", 1);
}
