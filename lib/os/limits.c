#include "os/limits.h"

#include <fcntl.h>
#include <limits.h>

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include "os/bitmap.h"
#include "os/poison.h"
#include "os/thread.h"

constexpr size_t DEFAULT_CORE_CACHE_SIZE = 512 * 1024;

constexpr size_t STRICT_OVERCOMMIT = 2;

static atomic_size_t heap_count;

typedef struct {
    char text[4096]; /* empty if the file cannot be read */
} small_file;

__attribute__((format(printf, 2, 3))) static char *read_small_file(small_file *file,
                                                                   const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);

    ssize_t length = 0;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        length = read(descriptor, file->text, sizeof file->text - 1);
        close(descriptor);
    }
    file->text[MAX(length, 0)] = '\0';
    return file->text;
}

/* 0 where the text sets no limit: it is then empty, "max" or "-1". */
static size_t parse_limit(const char *text)
{
    long long number = strtoll(text, nullptr, 10);
    return number > 0 ? (size_t)number : 0;
}

static void limit_memory(machine_limits *limits, size_t bytes)
{
    if (bytes)
        limits->memory = MIN(limits->memory, bytes);
}

static void limit_cpus(machine_limits *limits, size_t quota, size_t period)
{
    if (quota && period)
        limits->cpus = (unsigned)MIN(limits->cpus, (quota + period - 1) / period);
}

typedef void group_reader(machine_limits *limits, const char *directory);

static void read_v2_group(machine_limits *limits, const char *directory)
{
    small_file file;
    limit_memory(limits, parse_limit(read_small_file(&file, "%s/memory.max", directory)));
    limit_memory(limits, parse_limit(read_small_file(&file, "%s/memory.high", directory)));
    const char *quota = read_small_file(&file, "%s/cpu.max", directory);
    limit_cpus(limits, parse_limit(quota), parse_limit(strchrnul(quota, ' ')));
}

static void read_v1_memory(machine_limits *limits, const char *directory)
{
    small_file file;
    limit_memory(limits,
                 parse_limit(read_small_file(&file, "%s/memory.limit_in_bytes", directory)));
}

static void read_v1_cpu(machine_limits *limits, const char *directory)
{
    small_file file;
    size_t quota = parse_limit(read_small_file(&file, "%s/cpu.cfs_quota_us", directory));
    if (quota)
        limit_cpus(limits, quota,
                   parse_limit(read_small_file(&file, "%s/cpu.cfs_period_us", directory)));
}

/* Reads a group and each of its parents. A container often has only its own group, mounted at the
 * top, though /proc reports the host's path: the walk reaches that too. */
static void read_groups(machine_limits *limits, const char *root, const char *mount,
                        const char *group, group_reader *read_group)
{
    char directory[PATH_MAX];
    int length = snprintf(directory, sizeof directory, "%s/sys/fs/cgroup%s%s", root, mount,
                          strcmp(group, "/") == 0 ? "" : group);
    if (length >= (int)sizeof directory)
        return;
    char *below_top = directory + strlen(root) + strlen("/sys/fs/cgroup") + strlen(mount);
    read_group(limits, directory);
    for (char *slash; (slash = strrchr(below_top, '/'));) {
        *slash = '\0';
        read_group(limits, directory);
    }
}

/* Each line is "number:controllers:group". Version 2 names no controllers. */
static void read_cgroups(machine_limits *limits, const char *root)
{
    small_file file;
    char *lines = read_small_file(&file, "%s/proc/self/cgroup", root);
    for (char *group; (group = strsep(&lines, "\n"));) {
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        for (char *name; group && (name = strsep(&controllers, ","));) {
            if (name[0] == '\0')
                read_groups(limits, root, "", group, read_v2_group);
            else if (strcmp(name, "memory") == 0)
                read_groups(limits, root, "/memory", group, read_v1_memory);
            else if (strcmp(name, "cpu") == 0)
                read_groups(limits, root, "/cpu", group, read_v1_cpu);
        }
    }
}

/* SIZE_MAX if there is no limit. */
static size_t read_resource_limit(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : SIZE_MAX;
}

static bool has_locked_memory(const char *root)
{
    small_file file;
    const char *line = strstr(read_small_file(&file, "%s/proc/self/status", root), "VmLck:");
    return line && parse_limit(line + strlen("VmLck:"));
}

/* Entries 0 and 1 are the first level's two halves; later levels are shared between cores. */
static size_t read_core_cache_size(const char *root)
{
    small_file file;
    size_t kib = parse_limit(
        read_small_file(&file, "%s/sys/devices/system/cpu/cpu0/cache/index2/size", root));
    return kib ? kib * KIB : DEFAULT_CORE_CACHE_SIZE;
}

machine_limits limits_read(const char *root)
{
    small_file file;
    cpu_mask mask;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t data_limit = read_resource_limit(RLIMIT_DATA);
    size_t address_limit = read_resource_limit(RLIMIT_AS);
    unsigned cpu_count = cpu_mask_read(&mask);
    machine_limits limits = {
        .memory = MIN((size_t)sysconf(_SC_PHYS_PAGES) * page, data_limit),
        .cpus = MAX(cpu_count, 1),
        .core_cache = read_core_cache_size(root),
        .heap_count = atomic_load(&heap_count),
    };
    limits.huge_page_size = parse_limit(
        read_small_file(&file, "%s/sys/kernel/mm/transparent_hugepage/hpage_pmd_size", root));
    limits.mapped_bytes = parse_limit(read_small_file(&file, "%s/proc/self/statm", root)) * page;
    if (address_limit != SIZE_MAX)
        address_limit = subtract_saturating(address_limit, limits.mapped_bytes);
    limits.address_space = MIN(address_limit, checker_address_space());
    limits.is_commit_limited =
        data_limit != SIZE_MAX || has_locked_memory(root) ||
        parse_limit(read_small_file(&file, "%s/proc/sys/vm/overcommit_memory", root)) ==
            STRICT_OVERCOMMIT;
    read_cgroups(&limits, root);
    return limits;
}

void limits_count_heap(int change)
{
    atomic_fetch_add(&heap_count, (size_t)change);
}

/* Of what `ulimit -v` leaves, successive heaps get 3/8, 3/11, 3/14 and so on. Of the free address
 * space they get 1/3, 1/7, 1/11: that still leaves the 10,000th hundreds of MiB. */
size_t limits_get_address_share(const machine_limits *limits)
{
    /* The kernel puts the initial stack, and AT_RANDOM in it, at the top of the address space. */
    size_t total = (size_t)2 << find_highest_bit(getauxval(AT_RANDOM));
    return MIN(limits->address_space / (8 + 3 * limits->heap_count) * 3,
               subtract_saturating(total, limits->mapped_bytes) / (3 + 4 * limits->heap_count));
}
