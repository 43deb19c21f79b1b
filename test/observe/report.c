#include <signal.h>

#include "observing.h"

OBSERVER_SUITE(report);

static const char *printed_by(bool (*print)(tn_thread *, FILE *))
{
    FILE *out = fopen("printed", "w");
    cr_assert(out && print(self, out));
    fclose(out);
    return text_of("printed");
}

Test(report, the_histogram_counts_what_lives_and_keeps_names_as_text)
{
    open_heap("-Xmx64m");
    keep(new_list(1000));
    keep(new_bytes(100000));
    keep(tn_new(self, define_class((tn_layout){.name = "%s\n\033[2J"})));
    make_garbage(MIB);
    cr_assert_str_eq(printed_by(tn_heap_histogram),
                     " num     #instances         #bytes  class name\n"
                     "-------------------------------------------------------\n"
                     "   1:             1         100016  bytes\n"
                     "   2:          1000          32000  node\n"
                     "   3:             1             16  %s??[2J\n"
                     "Total          1002         132032\n");
}

Test(report, a_description_shows_the_heap_as_it_is)
{
    open_heap("-Xms8m -Xmx8m -Xmn2m -XX:+ReportOnOutOfMemoryError");
    keep(new_list(3200));
    for (int i = 0; i < 12; i++)
        collect_full();
    const char *text = printed_by(tn_heap_describe);
    assert_has(text, "^  Old +100K used of +6144K$");
    assert_has(text, "^Collections \\(0 young, 12 full, 0 cycles, .*\n.* GC\\(2\\) Pause Full");
    assert_count(text, "Pause Full \\(System.gc\\(\\)\\) 100K->100K", 10);
    assert_has(text, " 3200 +102400  node$");
    assert_has(text, "#[0-9]+ +0x[0-9a-f]+ .*a_description_shows_the_heap");
    cr_assert_eq(collection_count(), 12);
}

Test(report, a_stream_that_fails_is_an_error)
{
    open_heap("-Xmx8m");
    FILE *full = fopen("/dev/full", "w");
    cr_assert(full && !tn_heap_describe(self, full));
    assert_error(TN_IO_ERROR, "No space left");
    fclose(full);
    cr_assert_not(tn_heap_histogram(self, NULL));
    assert_error(TN_BAD_ARGUMENT, "NULL");
}

static const char *child_flags;

static void run_out_of_memory(void)
{
    open_heap("-Xmx4m -Xmn1m %s", child_flags);
    void **chain = keep(NULL);
    fill_heap(chain, 100);
    fill_heap(chain, 100);
}

static int run_out_under(const char *flags)
{
    child_flags = flags;
    return run_child(run_out_of_memory);
}

Test(report, out_of_memory_is_described_once_and_only_when_asked)
{
    cr_assert_eq(run_out_under(""), 0);
    assert_lacks(output_of("cat out err"), "tenure|Spaces");
    cr_assert_eq(run_out_under("-XX:+ReportOnOutOfMemoryError"), 0);
    const char *text = text_of("err");
    assert_count(text, "^tenure: out of memory: Java heap space", 1);
    assert_has(text, "Pause Full \\(Last ditch collection\\)");
    assert_has(text, "^   1: .* refs$");
    assert_has(text, " fill_heap$");
}

Test(report, a_process_that_ends_for_lack_of_memory_leaves_every_record)
{
    static const struct {
        const char *flag;
        int status;
    } endings[] = {{"Exit", 3}, {"Crash", 128 + SIGABRT}};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        char flags[256];
        snprintf(flags, sizeof flags,
                 "-XX:+%sOnOutOfMemoryError -XX:+HeapDumpOnOutOfMemoryError -Xlog:gc*:gc.log "
                 "-XX:HeapDumpPath=heap.hprof -XX:AllocationProfilePath=run.pprof",
                 endings[i].flag);
        cr_assert_eq(run_out_under(flags), endings[i].status);
        assert_has(output_of("tail -1 gc.log"), "gc,heap,exit.* Metaspace");
        output_of("test -s heap.hprof -a -s run.pprof && rm heap.hprof run.pprof");
    }
}

Test(report, a_flag_prints_the_histogram_after_full_collections)
{
    cr_assert_eq(run_out_under("-XX:+PrintClassHistogramAfterFullGC"), 0);
    assert_has(text_of("out"), "Class Histogram \\(after full gc\\)\n num .*\n-+\n   1: .* refs$");
}

static void smash_a_header(void)
{
    open_heap("-Xmx8m -XX:+VerifyBeforeGC");
    keep(new_list(100));
    collect_full();
    uint64_t *victim = tn_deref(*keep(new_node(1)));
    victim[-1] = UINT64_MAX << 8;
    collect_young();
}

Test(report, corruption_is_described_before_the_abort)
{
    cr_assert_eq(run_child(smash_a_header), 128 + SIGABRT);
    const char *text = text_of("err");
    assert_has(text, "^  Old +3K used");
    assert_has(text, "GC\\(0\\) Pause Full");
    assert_has(text, "^The count stopped at a damaged object");
    assert_has(text, "^tenure: fatal: the heap is corrupt before collection 1");
    assert_has(text, "#[0-9]+ +0x[0-9a-f]+ run_child$");
}
