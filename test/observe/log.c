#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "observing.h"
#include "support/clock.h"
#include "support/mutators.h"

OBSERVER_SUITE(log);

#define SMALL "-Xms8m -Xmx8m -Xmn2m "
#define SUMMARY \
    "GC\\([0-9]+\\) Pause (Young|Full) \\(.*\\) [0-9]+K->[0-9]+K\\([0-9]+K\\) [0-9.]+ms$"

static const char *log_under(const char *flags)
{
    open_heap(SMALL "%s", flags);
    keep(new_node(1));
    collect_young();
    collect_full();
    close_heap();
    return text_of("gc.log");
}

/* Sizes, units, padding, causes and addresses are taken out. What is left must be HotSpot's. */
Test(log, every_line_has_a_shape_that_hotspot_prints)
{
    static const char shapes[] =
        "sed -E 's/ \\[0x.*//; s/[0-9]+/0/g; s/0[KM]/0U/g; s/ +/ /g; s/ \\]/]/g;"
        " s/(Young|Full) \\([A-Za-z .]+(\\(\\))?\\)/\\1 ()/; s/\"[A-Za-z]+\"/\"\"/;"
        " s/(Version|Page Support): .*/\\1/'";
    output_of("java -XX:+UseSerialGC -Xms20m -Xmx20m -Xmn12m "
              "'-Xlog:gc*,gc+age=trace,safepoint:java.log:time,uptime,pid,tid,level,tags' Churn");
    open_heap(SMALL "-XX:PromotionFailureALotInterval=3 "
                    "-Xlog:gc*,gc+age=trace,safepoint:gc.log:time,uptime,pid,tid,level,tags");
    for (int round = 0; round < 4; round++) {
        keep_nodes(5000);
        make_garbage(2 * MIB);
    }
    collect_full();
    close_heap();
    output_of("%s java.log | sort -u > theirs; %s gc.log | sort -u > ours", shapes, shapes);
    const char *only_ours = output_of("comm -13 theirs ours");
    assert_count(only_ours, ".", 3);
    assert_count(only_ours, "gc,init] (Parallel Workers|Sizing Policy|References):", 3);
    assert_lacks(output_of("comm -23 theirs ours"), "GC\\(0\\)|Heap|generation|Safepoint|Using");
}

static void open_heap_with_help()
{
    open_heap("-Xlog:help");
}

Test(log, help_lists_the_syntax_and_the_tag_sets)
{
    cr_assert_eq(run_child(open_heap_with_help), 0);
    assert_has(text_of("out"), "^-Xlog\\[:\\[selectors]");
    assert_has(text_of("out"), "^  gc\\+heap\\+exit$");
}

Test(log, figures_are_those_of_the_event)
{
    open_heap(SMALL "-Xlog:gc*,gc+age=trace:gc.log:none");
    keep(new_list(3200));
    make_garbage(MIB);
    collect_young();
    tn_event event = *last_event();
    char expected[600];
    snprintf(expected, sizeof expected,
             "GC(0) Desired survivor size 98304 bytes, new threshold 1 (max threshold 15)\n"
             "GC(0) Age table with threshold 1 (max threshold 15)\n"
             "GC(0) - age   1:     102400 bytes,     102400 total\n"
             "GC(0) DefNew: %zuK(1856K)->100K(1856K) Eden: %zuK(1664K)->0K(1664K) "
             "From: 0K(192K)->100K(192K)\n"
             "GC(0) Tenured: 0K(6144K)->0K(6144K)\n",
             event.before.eden.used / KIB, event.before.eden.used / KIB);
    const char *log = text_of("gc.log");
    cr_assert(strstr(log, expected), "%s", log);
    snprintf(expected, sizeof expected, "Young (System.gc()) %zuK->100K(8000K) %.3fms\n",
             event.before.eden.used / KIB, (double)(event.pause_ns - event.pause_ns % 1000) / 1e6);
    cr_assert(strstr(log, expected), "%s", log);
}

Test(log, selectors_choose_lines)
{
    static const struct {
        const char *flags, *present, *absent;
    } cases[] = {
        {"-Xlog:gc:gc.log", "^\\[[0-9]+\\.[0-9]{3}s]\\[info]\\[gc] " SUMMARY, "gc,"},
        {"-Xlog:gc*:file=gc.log", "gc,heap,exit", "gc,age|safepoint"},
        {"-Xlog:GC+Age=Debug:gc.log", "Desired survivor", "- age|Pause"},
        {"-Xlog:age*=trace:gc.log", "- age   1:", "Pause"},
        {"-Xlog:gc*,gc+heap*=off:gc.log", "gc,cpu", "gc,heap"},
        {"-Xlog::gc.log", "Safepoint \"GenCollectFull\"", "gc,age"},
        {"-Xlog:gc:gc.log:none -Xlog:heap+gc:gc.log:tg", "^\\[gc,heap] GC", "info|gc,cpu"},
        {"-Xlog:gc*:gc.log -Xlog:disable -Xlog:safepoint:gc.log", "Safepoint", "\\[gc"},
        {"'-Xlog:gc, gc+cpu:gc.log:uptime, tags'", "s]\\[gc,cpu]", "info"},
        {"-Xloggc:gc.log", SUMMARY, "gc,"},
        {"-XX:+PrintGCDetails -Xloggc:gc.log -XX:+PrintGCDateStamps", "^\\[2.*T.*DefNew", "gc,age"},
        {"-Xloggc:gc.log -XX:+PrintTenuringDistribution", "- age", "DefNew"},
        {"-Xloggc:gc.log -XX:+PrintGCDetails -XX:-PrintGCDetails", SUMMARY, "DefNew"},
        {"-Xlog:gc:gc.log:tg,l,ti,p,hn,un,tn,um,tm,u,utc,t",
         "^(\\[2[-0-9]+T[0-9:.]{12}[-+][0-9]{4}]){2}\\[[0-9.]+s](\\[[0-9]+ms *]){2}"
         "(\\[[0-9]+ns *]){2}\\[[^]]+](\\[[0-9]+]){2}\\[info]\\[gc] Using Serial$",
         "gc,"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *log = log_under(cases[i].flags);
        assert_has(log, cases[i].present);
        assert_lacks(log, cases[i].absent);
    }
}

Test(log, mistakes_are_named_when_flags_are_only_checked)
{
    static const char *const cases[][2] = {
        {"-Xlog:gcc", "-Xlog:gcc: 'gcc' is not a tag"},
        {"-Xlog:gc=loud", "'loud' is not a level"},
        {"-Xlog:gc,,gc", "'' is not a tag"},
        {"-Xlog:gc::uptim", "'uptim' is not a decorator"},
        {"-Xlog:gc:fil=a.log", "'fil=a.log' is not an output"},
        {"-Xlog:gc:a.log::count=2", "'count' is not an option"},
        {"-Xlog:gc:a.log::filecount=1001", "filecount is 0 to 1000"},
        {"-Xlog:gc:a.log::filesize=big", "'big' is not a size"},
        {"-Xlog:gc:missing/a.log", "No such file or directory"},
        {"-Xlog:gc:.", "Is a directory"},
        {"-Xloggc:", "cannot be written"},
        {"-Xlog::1 -Xlog::2 -Xlog::3 -Xlog::4 -Xlog::5 -Xlog::6 -Xlog::7 -Xlog::8 -Xlog::9",
         "one output too many"},
        {"-XX:AllocationProfilePath=missing/a", "No such file or directory"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        tn_error error;
        cr_assert_not(tn_flags_check(cases[i][0], &error), "%s", cases[i][0]);
        cr_assert_eq(error.status, TN_BAD_FLAG);
        cr_assert(strstr(error.message, cases[i][1]), "%s", error.message);
    }
    cr_assert(tn_flags_check("-Xlog:gc*,gc+ref=debug,class+load:a.log -Xlog:async", NULL));
    cr_assert_str_empty(output_of("ls"));
}

Test(log, rotation_keeps_the_latest_files_whole)
{
    open_heap(SMALL "-Xlog:gc:gc.log::filecount=3,filesize=1k");
    cr_assert(mkdir("elsewhere", 0700) == 0 && chdir("elsewhere") == 0);
    for (int i = 0; i < 200; i++)
        collect_young();
    close_heap();
    cr_assert_eq(chdir(".."), 0);
    cr_assert_str_eq(output_of("ls gc* elsewhere/* 2>/dev/null; true"),
                     "gc.log\ngc.log.0\ngc.log.1\ngc.log.2\n");
    const char *lines = output_of("cat gc.log*");
    size_t count = count_matches(lines, ".");
    assert_count(lines, SUMMARY, count);
    cr_assert(count > 30 && count < 70);
    for (size_t number = 200 - count; number < 200; number++) {
        char start[32];
        snprintf(start, sizeof start, "GC(%zu)", number);
        cr_assert(strstr(lines, start), "%s", start);
    }
}

Test(log, an_earlier_file_is_archived_or_with_no_archives_replaced)
{
    write_text("gc.log", "earlier\n");
    assert_lacks(log_under("-Xlog:gc:gc.log"), "earlier");
    cr_assert_str_eq(text_of("gc.log.0"), "earlier\n");
    assert_count(log_under("-Xlog:gc:gc.log::filecount=0"), "Using Serial", 1);
    cr_assert_not(exists("gc.log.1"));
}

Test(log, names_take_the_pid_and_the_time)
{
    cr_assert_eq(mkdir("at 10:30=late", 0700), 0);
    open_heap(SMALL "'-Xlog:gc:./at 10:30=late/100%%%%-%%p-%%t.log:none'");
    char pattern[80];
    snprintf(pattern, sizeof pattern, "^100%%-%d-[-0-9]{10}_[-0-9]{8}\\.log$", getpid());
    assert_has(output_of("ls at*"), pattern);
}

Test(log, heaps_that_live_at_once_get_a_file_each)
{
    open_heap(SMALL "-Xlog:gc:gc.log");
    tn_heap *second = another_heap(SMALL "-Xlog:gc:gc.log");
    collect_young();
    tn_collect(tn_attach(second), TN_COLLECT_FULL);
    tn_heap_destroy(second);
    assert_count(text_of("gc.log"), "Using|Young", 2);
    assert_count(text_of("gc-2.log"), "Using|Full", 2);
}

static void do_nothing(void)
{
}

Test(log, a_forked_child_gets_a_file_once_it_collects)
{
    open_heap(SMALL "-Xlog:gc*:gc.log");
    cr_assert_eq(run_child(do_nothing), 0);
    cr_assert_not(exists("gc-2.log"));
    cr_assert_eq(run_child(collect_full), 0);
    assert_count(text_of("gc-2.log"), SUMMARY "|] Heap$", 2);
    assert_lacks(text_of("gc.log"), "Pause|exit");
}

static void print_around_a_collection(void)
{
    open_heap(SMALL "-verbose:gc -Xlog:gc+heap+exit:stderr");
    puts("before");
    collect_young();
    puts("after");
}

Test(log, standard_output_keeps_its_order_and_exit_prints_the_summary)
{
    cr_assert_eq(run_child(print_around_a_collection), 0);
    assert_has(text_of("out"), "Using Serial\nbefore\n.*" SUMMARY "\nafter$");
    assert_count(text_of("err"), "def new generation   total 1856K", 1);
}

static void die_in_trace(tn_visitor *visitor, void *object)
{
    (void)visitor, (void)object;
    raise(SIGKILL);
}

static void die_in_a_collection(void)
{
    open_heap(SMALL "-Xlog:gc*:gc.log");
    collect_young();
    keep(tn_new(self, define_class((tn_layout){.name = "bomb", .size = 8, .trace = die_in_trace})));
    collect_young();
}

Test(log, a_crash_loses_no_line)
{
    cr_assert_eq(run_child(die_in_a_collection), 128 + SIGKILL);
    assert_has(output_of("tail -2 gc.log"),
               "GC\\(0\\) User=.*\n.*gc,start *] GC\\(1\\) Pause Young");
}

static void log_to_dead_ends(void)
{
    int ends[2];
    cr_assert(pipe(ends) == 0 && close(ends[0]) == 0 && dup2(ends[1], STDOUT_FILENO) >= 0);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, usual.rlim_max});
    open_heap(SMALL "-Xlog:gc -Xlog:gc:/dev/full -Xlog:gc:gc.log");
    void **list = keep(new_list(100));
    for (int i = 0; i < 50; i++)
        collect_young();
    assert_list(*list, 100);
    setrlimit(RLIMIT_FSIZE, &usual); /* A coverage build writes its counts at exit. */
}

Test(log, a_failed_write_is_reported_once_and_harms_nothing)
{
    cr_assert_eq(run_child(log_to_dead_ends), 0);
    const char *errors = text_of("err");
    assert_count(errors, "^tenure", 3);
    assert_has(errors, "standard output: Broken pipe");
    assert_has(errors, "/dev/full: No space left");
    assert_has(errors, "gc.log: File too large");
    assert_has(output_of("tail -1 gc.log"), SUMMARY);
}

static sem_t running;
static pid_t straggler;

static void come_late(size_t index)
{
    (void)index;
    straggler = gettid();
    sem_post(&running);
    while (collection_count() == 0) {
        usleep(20000);
        tn_poll(self);
    }
}

Test(log, a_safepoint_names_the_thread_that_came_last)
{
    open_heap(SMALL "-Xlog:safepoint:gc.log");
    sem_init(&running, 0, 0);
    pthread_t thread = start_mutator(come_late, 0);
    await(&running);
    collect_young();
    join_thread(thread);
    char pattern[120];
    snprintf(pattern, sizeof pattern,
             "Reaching safepoint: [1-9].*\n.*Last to stop: thread %d, of 2 attached$", straggler);
    assert_count(text_of("gc.log"), pattern, 1);
}

static size_t tenured_in_place;

static void count_in_place(const tn_event *event, void *user)
{
    (void)user;
    tenured_in_place += event->tenured_in_place;
}

Test(log, tenuring_in_place_has_a_line)
{
    use_virtual_clock();
    open_heap_with((tn_config){"-Xmx256m -Xlog:gc+tenure:gc.log", .on_collection = count_in_place});
    keep(new_list(2000000));
    cr_assert_gt(tenured_in_place, 0);
    assert_count(text_of("gc.log"), "\\[gc,tenure] GC\\([0-9]+\\) Tenured in place: [1-9][0-9]*K$",
                 tenured_in_place);
}
