#include <math.h>

#include "observing.h"
#include "support/mutators.h"

OBSERVER_SUITE(profile);

static const char *pprof(const char *options, const char *path)
{
    return output_of("PPROF_TMPDIR=. go tool pprof -nodefraction=0 %s '%s'", options, path);
}

/* The cumulative column of a function's row in -top. */
static double total_in(const char *top, const char *function)
{
    char ending[80];
    snprintf(ending, sizeof ending, "%%  %s\n", function);
    const char *row = strstr(top, ending);
    if (!row)
        return 0;
    while (row[-1] != '\n')
        row--;
    for (int column = 0; column < 3; column++)
        row = strchr(row + strspn(row, " "), ' ');
    return strtod(row, NULL);
}

static void assert_near(const char *top, const char *function, size_t expected, double tolerance)
{
    cr_assert(fabs(total_in(top, function) - (double)expected) <= tolerance * (double)expected,
              "%s should have about %zu in:\n%s", function, expected, top);
}

#define SITE static __attribute__((noinline)) void

SITE waste_nodes(size_t count)
{
    for (size_t i = 0; i < count; i++)
        cr_assert_not_null(tn_new(self, node_class));
}

SITE waste_buffers(size_t count)
{
    for (size_t i = 0; i < count; i++)
        cr_assert_not_null(tn_new_array(self, bytes_class, 64 * KIB - 16));
}

SITE hoard_nodes(void **list, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        void *head = tn_new_keeping(self, node_class, list, list);
        set_next(head, *list);
        *list = head;
    }
}

Test(profile, estimates_are_near_the_truth_for_small_and_large_objects)
{
    for (size_t policy = 0; policy < POLICIES; policy++) {
        open_heap("-Xmx64m %s -XX:+ProfileAllocations -XX:AllocationSampleInterval=16k",
                  policies[policy]);
        void **kept = keep(NULL), **dropped = keep(NULL);
        hoard_nodes(dropped, 8 * MIB / 32);
        for (int round = 0; round < 256; round++) {
            waste_nodes(128 * KIB / 32);
            waste_buffers(4);
            hoard_nodes(kept, 64 * KIB / 32);
        }
        *dropped = NULL;
        cr_assert(tn_profile_write(self, "now.pprof"));
        const char *top = pprof("-top -unit=B", "now.pprof");
        assert_near(top, "waste_nodes", 32 * MIB, 0.1);
        assert_near(top, "waste_buffers", 64 * MIB, 0.1);
        assert_near(top, "hoard_nodes", 24 * MIB, 0.1);
        assert_lacks(top, " (tn_.*|allocate.*|sampled)$");
        top = pprof("-top -unit=B -inuse_space", "now.pprof");
        assert_near(top, "hoard_nodes", 16 * MIB, 0.1);
        assert_near(top, "waste_nodes", 0, 0);
        assert_near(top, "waste_buffers", 0, 0);
    }
}

static void waste_and_hoard(size_t index)
{
    (void)index;
    void **list = keep(NULL);
    for (int round = 0; round < 10; round++) {
        waste_nodes(1000);
        hoard_nodes(list, 100);
    }
}

Test(profile, an_interval_of_one_is_exact_while_threads_collect)
{
    open_heap("-Xmx8m -XX:StressInterval=2000 -XX:AllocationProfilePath=end.pprof "
              "-XX:AllocationSampleInterval=1");
    run_mutators(3, waste_and_hoard);
    collect_full();
    close_heap();
    assert_near(pprof("-top -alloc_objects", "end.pprof"), "waste_nodes", 30000, 0);
    const char *top = pprof("-top -inuse_objects", "end.pprof");
    assert_near(top, "hoard_nodes", 3000, 0);
    assert_near(top, "waste_nodes", 0, 0);
}

static size_t script_frames(tn_thread *thread, tn_frame *frames, size_t capacity, void *user)
{
    cr_assert(thread == self && capacity >= 2);
    frames[0] = (tn_frame){user, "list.scm", 12};
    frames[1] = (tn_frame){.function = "toplevel"};
    return 2;
}

Test(profile, a_runtime_adds_its_frames_and_names_stay_text)
{
    char function[] = "make\033list";
    open_heap("-XX:+ProfileAllocations -XX:AllocationSampleInterval=1");
    tn_profile_frames(the_heap, script_frames, function);
    waste_nodes(10);
    memset(function, 'x', strlen(function));
    cr_assert(tn_profile_write(self, "now.pprof"));
    assert_has(pprof("-traces -lines", "now.pprof"),
               "class: +node\n +320B +make\\?list list.scm:12\n +toplevel\n +waste_nodes$");
}

SITE allocate_in_every_way(void)
{
    cr_assert(tn_new(self, node_class) && tn_new(self, mortal_class) &&
              tn_try_new(self, node_class, 0) && tn_new_fixed(self, node_class, 0) &&
              tn_clone(self, tn_new_array(self, refs_class, 3)) &&
              tn_array_resize(self, tn_new_array(self, refs_class, 3), 5000) &&
              tn_weak_new(self, nullptr, TN_WEAK) && tn_ephemeron_new(self, nullptr, nullptr) &&
              tn_intern_elements(self, bytes_class, "text", 4) && tn_buffer_new(self, 10));
}

Test(profile, the_innermost_frame_is_the_caller_of_the_library)
{
    open_heap("-XX:+ProfileAllocations -XX:AllocationSampleInterval=1");
    allocate_in_every_way();
    cr_assert(tn_profile_write(self, "now.pprof"));
    assert_has(pprof("-top", "now.pprof"), "B +100% +100% .*%  allocate_in_every_way$");
}

static void allocate_and_exit(void)
{
    setenv("TENURE_OPTIONS", "-XX:AllocationProfilePath=run.pprof -XX:AllocationSampleInterval=1",
           1);
    the_heap = tn_heap_create(NULL, NULL);
    self = tn_attach(the_heap);
    node_class = define_class((tn_layout){.name = "node", .size = sizeof(node)});
    waste_nodes(100);
}

Test(profile, a_program_that_never_destroys_its_heap_writes_one_at_exit)
{
    cr_assert_eq(run_child(allocate_and_exit), 0);
    assert_near(pprof("-top -unit=B", "run.pprof"), "waste_nodes", 3200, 0);
}

static void waste_one_buffer(void)
{
    waste_buffers(1);
}

Test(profile, a_forked_child_does_not_overwrite_its_parents)
{
    open_heap("-XX:AllocationProfilePath=run.pprof -XX:AllocationSampleInterval=1");
    cr_assert_eq(run_child(waste_one_buffer), 0);
    close_heap();
    assert_near(pprof("-top -unit=B", "run-2.pprof"), "waste_buffers", 64 * KIB, 0);
    assert_near(pprof("-top -unit=B", "run.pprof"), "waste_buffers", 0, 0);
}

Test(profile, failures_name_their_cause)
{
    open_heap("-Xmx8m");
    cr_assert_not(tn_profile_write(self, "now.pprof"));
    assert_error(TN_BAD_STATE, "-XX:+ProfileAllocations");
    open_heap("-XX:+ProfileAllocations");
    cr_assert_not(tn_profile_write(self, "/dev/full"));
    assert_error(TN_IO_ERROR, "No space left");
}

/* The name of `script::make_nodes(int)` in C++. */
static void make_nodes(int count) __asm__("_ZN6script10make_nodesEi");

SITE make_nodes(int count)
{
    for (int i = 0; i < count; i++)
        cr_assert_not_null(tn_new(self, node_class));
}

Test(profile, pprof_demangles_native_names_and_knows_the_main_binary)
{
    open_heap("-XX:+ProfileAllocations -XX:AllocationSampleInterval=1");
    make_nodes(10);
    cr_assert(tn_profile_write(self, "now.pprof"));
    const char *top = pprof("-top -unit=B", "now.pprof");
    assert_near(top, "script::make_nodes", 320, 0);
    assert_has(top, "^File: test-observe");
}
