#include <criterion/criterion.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "os/base.h"
#include "os/limits.h"
#include "scratch.h"

TestSuite(limits, .timeout = 120, .init = scratch_enter, .fini = scratch_remove);

Test(limits, an_empty_tree_leaves_the_whole_machine)
{
    machine_limits limits = limits_read(".");
    cr_assert_eq(limits.memory, (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize());
    cr_assert_geq(limits.cpus, 1);
    cr_assert_eq(limits.core_cache, 512 * KIB);
}

Test(limits, the_tightest_version_2_group_wins)
{
    write_text("proc/self/cgroup", "0::/slice/job/task\n");
    write_text("sys/fs/cgroup/slice/memory.max", "268435456\n");
    write_text("sys/fs/cgroup/slice/job/memory.max", "536870912\n");
    write_text("sys/fs/cgroup/slice/job/task/memory.max", "max\n");
    write_text("sys/fs/cgroup/slice/job/cpu.max", "25000 100000\n");
    write_text("sys/fs/cgroup/slice/job/task/cpu.max", "max 100000\n");
    write_text("sys/fs/cgroup/slice/other/memory.max", "4096\n");
    machine_limits limits = limits_read(".");
    cr_assert_eq(limits.memory, 256 * MIB);
    cr_assert_eq(limits.cpus, 1);
}

Test(limits, memory_high_is_a_limit)
{
    write_text("proc/self/cgroup", "0::/job/task\n");
    write_text("sys/fs/cgroup/job/memory.high", "134217728\n");
    write_text("sys/fs/cgroup/job/task/memory.high", "max\n");
    write_text("sys/fs/cgroup/job/task/memory.max", "268435456\n");
    cr_assert_eq(limits_read(".").memory, 128 * MIB);
}

Test(limits, the_huge_page_size_comes_from_the_kernel)
{
    cr_assert_eq(limits_read(".").huge_page_size, 0);
    write_text("sys/kernel/mm/transparent_hugepage/hpage_pmd_size", "33554432\n");
    cr_assert_eq(limits_read(".").huge_page_size, 32 * MIB);
}

Test(limits, strict_overcommit_and_locked_memory_limit_commits)
{
    write_text("proc/sys/vm/overcommit_memory", "2\n");
    cr_assert(limits_read(".").is_commit_limited);
    write_text("proc/sys/vm/overcommit_memory", "0\n");
    write_text("proc/self/status", "VmSize:\t  8 kB\nVmLck:\t  0 kB\n");
    cr_assert_not(limits_read(".").is_commit_limited);
    write_text("proc/self/status", "VmSize:\t  8 kB\nVmLck:\t  4 kB\n");
    cr_assert(limits_read(".").is_commit_limited);
}

Test(limits, a_quota_rounds_up_to_whole_cpus)
{
    unsigned allowed = limits_read(".").cpus;
    write_text("proc/self/cgroup", "0::/\n");
    write_text("sys/fs/cgroup/cpu.max", "110000 100000\n");
    cr_assert_eq(limits_read(".").cpus, MIN(allowed, 2));
}

Test(limits, version_1_has_a_tree_for_each_controller)
{
    write_text("proc/self/cgroup", "5:cpuset:/x\n4:memory:/a/b:c\n3:cpuacct,cpu:/d\n0::/\n");
    write_text("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    write_text("sys/fs/cgroup/memory/a/b:c/memory.limit_in_bytes", "134217728\n");
    write_text("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    write_text("sys/fs/cgroup/cpu/d/cpu.cfs_quota_us", "50000\n");
    write_text("sys/fs/cgroup/cpu/d/cpu.cfs_period_us", "50000\n");
    machine_limits limits = limits_read(".");
    cr_assert_eq(limits.memory, 128 * MIB);
    cr_assert_eq(limits.cpus, 1);
}

Test(limits, a_container_finds_its_group_at_the_top)
{
    write_text("proc/self/cgroup", "4:memory:/docker/0123abcd\n");
    write_text("sys/fs/cgroup/memory/memory.limit_in_bytes", "67108864\n");
    cr_assert_eq(limits_read(".").memory, 64 * MIB);
}

Test(limits, damaged_files_set_no_limit)
{
    machine_limits whole = limits_read(".");
    write_text("proc/self/cgroup", "nonsense\n1:\n\n0::/");
    write_text("sys/fs/cgroup/memory.max", "");
    write_text("sys/fs/cgroup/cpu.max", "1000 0");
    cr_assert_eq(limits_read(".").memory, whole.memory);
    cr_assert_eq(limits_read(".").cpus, whole.cpus);
}

Test(limits, affinity_counts)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    cr_assert_eq(sched_setaffinity(0, sizeof one, &one), 0);
    cr_assert_eq(limits_read("").cpus, 1);
}

Test(limits, ulimit_leaves_what_is_not_yet_mapped)
{
    struct rlimit limit;
    cr_assert_eq(getrlimit(RLIMIT_AS, &limit), 0);
    limit.rlim_cur = MIN(limit.rlim_max, (rlim_t)1 << 50); /* More than any sanitizer maps. */
    cr_assert_eq(setrlimit(RLIMIT_AS, &limit), 0);
    write_text("proc/self/statm", "1000 200 100 1 0 90 0\n");
    cr_assert_eq(limits_read(".").address_space, limit.rlim_cur - 1000 * (size_t)getpagesize());
}

Test(limits, the_core_cache_is_the_second_level)
{
    write_text("sys/devices/system/cpu/cpu0/cache/index2/size", "1280K\n");
    write_text("sys/devices/system/cpu/cpu0/cache/index3/size", "32768K\n");
    cr_assert_eq(limits_read(".").core_cache, 1280 * KIB);
}
