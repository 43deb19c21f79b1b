/* What this process may really use of the machine. */
#pragma once

#include <stddef.h>

typedef struct {
    size_t memory; /* the minimum of physical memory, `ulimit -d` and every cgroup's limits */
    size_t address_space;  /* what `ulimit -v` or valgrind leaves; SIZE_MAX if there is no limit */
    unsigned cpus;         /* the minimum of the affinity mask and every enclosing cgroup's quota */
    size_t core_cache;     /* the largest cache that a core has to itself */
    size_t huge_page_size; /* 0 if the kernel has no transparent huge pages */
    size_t mapped_bytes;   /* of this process */
    size_t heap_count;     /* in this process */
    bool is_commit_limited; /* by `ulimit -d`, strict overcommit or locked memory */
} machine_limits;

/* `root` is put before /proc and /sys: "" for the real machine, or a mock tree. */
machine_limits limits_read(const char *root);

/* Adds `change` to the `heap_count` that limits_read() reports. */
void limits_count_heap(int change);

/* The address space that one more heap may take by default. The fraction of what is free falls as
 * heaps are added, so that shares shrink slowly and never use it up. */
size_t limits_get_address_share(const machine_limits *limits);
