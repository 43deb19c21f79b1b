/* What the heap asks of the kernel: committed memory, huge pages, mappings and CPU affinity. */
#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support/fixture.h"
#include "support/process.h"

SUITE(kernel);

static void skip_under_sanitizer(void)
{
    if (is_sanitized())
        cr_skip_test("a sanitizer maps and touches memory of its own");
}

static void set_limit(int resource, size_t bytes)
{
    cr_assert_eq(setrlimit(resource, &(struct rlimit){bytes, RLIM_INFINITY}), 0);
}

typedef size_t mapping_measure(char *start, size_t size, const char *flags);

/* Sums `measure` over this process's mappings. `flags` is a mapping's VmFlags line. */
static size_t sum_mappings(mapping_measure *measure)
{
    FILE *smaps = fopen("/proc/self/smaps", "r");
    cr_assert_not_null(smaps);
    size_t sum = 0;
    uintptr_t start = 0, end = 0;
    for (char line[1024], *rest; fgets(line, sizeof line, smaps);) {
        uintptr_t number = strtoull(line, &rest, 16);
        if (*rest == '-') {
            start = number;
            end = strtoull(rest + 1, nullptr, 16);
        } else if (strncmp(line, "VmFlags:", strlen("VmFlags:")) == 0) {
            sum += measure((char *)start, end - start, line);
        }
    }
    fclose(smaps);
    return sum;
}

static size_t measure_writable([[maybe_unused]] char *start, size_t size, const char *flags)
{
    return strstr(flags, " wr ") && !strstr(flags, " gd ") ? size : 0;
}

static size_t measure_dumped([[maybe_unused]] char *start, size_t size, const char *flags)
{
    return strstr(flags, " dd ") ? 0 : size;
}

/* ---- Committed memory ---- */

Test(kernel, committed_and_dumped_memory_follow_the_heap_and_not_its_maximum)
{
    skip_under_sanitizer();
    mapping_measure *const measures[] = {measure_writable, measure_dumped};
    for (size_t i = 0; i < 2 * COUNT_OF(measures); i++) {
        mapping_measure *measure = measures[i % 2];
        size_t length = i / 2 ? 100 * KIB : 1000;
        close_heap();
        size_t before = sum_mappings(measure);
        open_heap("-Xms4m -Xmx64g -XX:ParallelGCThreads=1 -XX:-ShrinkHeapInSteps");
        cr_assert_lt(sum_mappings(measure), before + 16 * MIB, "case %zu, empty", i);
        void **arrays = keep_filled_arrays(100 * MIB / length, length);
        cr_assert_gt(sum_mappings(measure), before + 100 * MIB, "case %zu", i);
        cr_assert_lt(sum_mappings(measure), before + 250 * MIB, "case %zu", i);
        *arrays = nullptr;
        for (size_t step = 0; step < 5; step++)
            collect_full();
        cr_assert_lt(sum_mappings(measure), before + 70 * MIB, "case %zu, freed", i);
    }
}

Test(kernel, a_refused_commit_is_an_out_of_memory_error_and_the_heap_recovers)
{
    skip_under_sanitizer();
    const size_t lengths[] = {30, 20000, 30};
    for (size_t policy = 0; policy < POLICIES; policy++) {
        open_heap("-Xmx4g -XX:ParallelGCThreads=1 %s", policies[policy]);
        void **list = keep(new_list(1000));
        void **chain = keep(nullptr);
        set_limit(RLIMIT_DATA, sum_mappings(measure_writable) + 48 * MIB);
        for (size_t i = 0; i < COUNT_OF(lengths); i++) {
            size_t bytes = fill_heap(chain, lengths[i]) * lengths[i] * sizeof(void *);
            assert_error(TN_OUT_OF_MEMORY, "the kernel refused to commit memory");
            cr_assert_gt(bytes, 24 * MIB, "%zu KiB in arrays of %zu", bytes / KIB, lengths[i]);
            collect_young();
            assert_heap_is_sound();
            *chain = nullptr;
            collect_full();
        }
        assert_list(*list, 1000);
        set_limit(RLIMIT_DATA, RLIM_INFINITY);
    }
}

Test(kernel, the_default_heap_fits_a_limit_on_data)
{
    skip_under_sanitizer();
    set_limit(RLIMIT_DATA, GIB);
    open_heap_with((tn_config){});
    cr_assert_leq(heap_stats().max_heap, 256 * MIB);
    keep_filled_arrays(32, MIB);
}

Test(kernel, locking_all_memory_does_not_populate_the_reservation)
{
    skip_under_sanitizer();
    if (mlockall(MCL_FUTURE) != 0 ||
        mmap(nullptr, 4 * GIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
        cr_skip_test("locking a reservation needs CAP_IPC_LOCK");
    size_t before = resident_bytes();
    open_heap("-Xmx128m -XX:ParallelGCThreads=1");
    void **list = keep(new_list(1000));
    collect_full();
    assert_list(*list, 1000);
    cr_assert_lt(resident_bytes(), before + 16 * MIB);
}

Test(kernel, the_verifier_names_a_reference_to_uncommitted_memory)
{
    open_heap("-Xmx256m");
    void **root = keep(new_node(0));
    *root = (char *)*root + 100 * MIB;
    cr_assert_not(tn_heap_verify(self));
    cr_assert(strstr(tn_last_error(self)->message, "the global root"));
    *root = nullptr;
}

/* ---- Huge pages ---- */

/* khugepaged may add the absent pages of each partly resident 2 MiB that allows huge pages. */
static size_t measure_refillable(char *start, size_t size, const char *flags)
{
    size_t page_size = (size_t)getpagesize(), sum = 0;
    for (size_t offset = 0; strstr(flags, " hg ") && offset + 2 * MIB <= size; offset += 2 * MIB) {
        unsigned char pages[2 * MIB / (4 * KIB)];
        cr_assert_eq(mincore(start + offset, 2 * MIB, pages), 0);
        size_t resident = 0;
        for (size_t i = 0; i < 2 * MIB / page_size; i++)
            resident += pages[i] & 1 ? page_size : 0;
        sum += resident ? 2 * MIB - resident : 0;
    }
    return sum;
}

static size_t measure_huge([[maybe_unused]] char *start, size_t size, const char *flags)
{
    return strstr(flags, " hg ") ? size : 0;
}

Test(kernel, khugepaged_cannot_refill_released_pages_and_reuse_gets_huge_pages_again)
{
    skip_under_sanitizer();
    const size_t lengths[] = {8000, 50 * KIB};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        open_heap("-Xms4m -Xmx256m -XX:ParallelGCThreads=1 -XX:-ShrinkHeapInSteps");
        size_t count = 128 * MIB / lengths[i];
        size_t before = resident_bytes(), mappings = mapping_count();
        void **arrays = keep_filled_arrays(count, lengths[i]);
        if (!sum_mappings(measure_huge) || getpagesize() != 4 * KIB)
            cr_skip_test("the kernel has no 2 MiB transparent huge pages");
        for (size_t index = 0; index < count; index += 3 * MIB / lengths[i])
            cr_assert(tn_pin(self, as_refs(*arrays)->at[index]));
        *arrays = nullptr;
        for (size_t step = 0; step < 5; step++)
            collect_full();
        cr_assert_lt(resident_bytes(), before + 40 * MIB);
        cr_assert_leq(sum_mappings(measure_refillable), 4 * MIB);
        cr_assert_lt(mapping_count(), mappings + 60);
        keep_filled_arrays(count, lengths[i]);
        cr_assert_gt(sum_mappings(measure_huge), 64 * MIB);
    }
}

/* ---- -XX:+AlwaysPreTouch ---- */

static size_t count_page_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (size_t)usage.ru_minflt;
}

Test(kernel, pre_touched_pages_serve_large_and_small_objects_in_turn)
{
    skip_under_sanitizer();
    open_heap("-Xms128m -Xmx128m -XX:+AlwaysPreTouch -XX:-UseTransparentHugePages "
              "-XX:ParallelGCThreads=1");
    const size_t lengths[] = {300 * KIB, 4000, 5 * MIB, 4000};
    size_t resident = resident_bytes(), mappings = mapping_count();
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        size_t faults = count_page_faults();
        void **arrays = keep_filled_arrays(80 * MIB / lengths[i], lengths[i]);
        faults = count_page_faults() - faults;
        cr_assert_lt(faults * (size_t)getpagesize(), 8 * MIB, "round %zu: %zu faults", i, faults);
        *arrays = nullptr;
        collect_full();
    }
    cr_assert_lt(resident_bytes(), resident + 8 * MIB);
    cr_assert_lt(mapping_count(), mappings + 60);
}

/* ---- Address space ---- */

/* Each round fills the heap with larger arrays, and then frees every second array of each size. */
static void fragment_large_objects(size_t first_length, size_t growth_percent)
{
    constexpr size_t LIVE_BYTES = 26 * MIB;
    open_heap("-Xmx32m");
    void **arrays = keep(new_refs(4 * LIVE_BYTES / first_length));
    size_t count = 0, live = 0;
    for (size_t length = first_length; length < 8 * MIB; length = length * growth_percent / 100) {
        for (; live + length <= LIVE_BYTES; live += length) {
            void *array = new_bytes(length);
            set_element(*arrays, count++, array);
        }
        size_t old_count = count;
        count = 0;
        for (size_t i = 0; i < old_count; i++) {
            void *array = as_refs(*arrays)->at[i];
            set_element(*arrays, i, nullptr);
            if (i % 2 == 0)
                set_element(*arrays, count++, array);
            else
                live -= as_bytes(array)->length;
        }
    }
}

Test(kernel, fragmentation_of_large_objects_causes_no_out_of_memory_error)
{
    fragment_large_objects(9 * KIB, 200);
    fragment_large_objects(9 * KIB, 210);
    fragment_large_objects(12 * KIB, 150);
    fragment_large_objects(10 * KIB, 300);
}

/* Creates a heap with default flags that holds a small and a large object. */
static tn_heap *create_used_heap(void)
{
    tn_error error;
    tn_heap *heap = tn_heap_create(&(tn_config){.ignore_environment = true}, &error);
    cr_assert_not_null(heap, "%s", error.message);
    tn_thread *thread = tn_attach(heap);
    const tn_class *cls = tn_class_define(
        thread, &(tn_layout){.name = "bytes", .size = sizeof(size_t), .element = TN_I8});
    cr_assert(tn_new_array(thread, cls, 10) && tn_new_array(thread, cls, 10 * KIB));
    tn_detach(thread);
    return heap;
}

Test(kernel, many_heaps_take_few_mappings_each)
{
    skip_under_sanitizer();
    constexpr size_t HEAP_COUNT = 300;
    tn_heap *heaps[HEAP_COUNT];
    size_t mappings = 0;
    for (size_t i = 0; i < HEAP_COUNT; i++) {
        if (i == HEAP_COUNT / 3)
            mappings = mapping_count();
        heaps[i] = create_used_heap();
    }
    /* At this rate, 10,000 heaps fit in the default vm.max_map_count. */
    cr_assert_leq(mapping_count() - mappings, HEAP_COUNT / 3 * 2 * 63 / 10);
    for (size_t i = 0; i < HEAP_COUNT; i++)
        tn_heap_destroy(heaps[i]);
}

Test(kernel, default_heaps_share_a_limit_on_address_space)
{
    skip_under_sanitizer();
    set_limit(RLIMIT_AS, 4 * GIB);
    tn_heap *heaps[16];
    for (size_t i = 0; i < COUNT_OF(heaps); i++) {
        tn_stats stats;
        heaps[i] = create_used_heap();
        tn_heap_stats(heaps[i], &stats);
        cr_assert_geq(stats.max_heap, (i < 4 ? 50 : 4) * MIB, "heap %zu", i);
    }
    for (size_t i = 0; i < COUNT_OF(heaps); i++)
        tn_heap_destroy(heaps[i]);
}

/* ---- CPU affinity ---- */

Test(kernel, workers_do_not_inherit_the_affinity_of_the_mutator_that_starts_them)
{
    cpu_set_t initial, single = {}, actual;
    cr_assert_eq(sched_getaffinity(0, sizeof initial, &initial), 0);
    if (CPU_COUNT(&initial) < 2)
        cr_skip_test("needs two CPUs");
    open_heap(MOVING_HEAP " -XX:ParallelGCThreads=3");
    size_t threads = thread_count();
    CPU_SET((size_t)sched_getcpu(), &single);
    cr_assert_eq(sched_setaffinity(0, sizeof single, &single), 0);
    keep(new_list(10000));
    collect_full();
    cr_assert_geq(thread_count(), threads + 2);

    glob_t tasks;
    size_t unbound_count = 0;
    cr_assert_eq(glob("/proc/self/task/*", 0, nullptr, &tasks), 0);
    for (size_t i = 0; i < tasks.gl_pathc; i++) {
        pid_t id = (pid_t)strtol(strrchr(tasks.gl_pathv[i], '/') + 1, nullptr, 10);
        cr_assert_eq(sched_getaffinity(id, sizeof actual, &actual), 0);
        unbound_count += CPU_EQUAL(&actual, &initial);
    }
    globfree(&tasks);
    cr_assert_geq(unbound_count, threads - 1 + 2);
}
