/* Address space, and the pages behind it. A function that fails sets errno. */
#pragma once

#include <sys/mman.h>

#include "os/base.h"

/* Only writable pages count against `ulimit -d` and the kernel's commit limit. */
typedef enum {
    ACCESS_NONE = PROT_NONE,
    ACCESS_READ = PROT_READ,
    ACCESS_WRITE = PROT_READ | PROT_WRITE
} page_access;

size_t get_page_size(void);

/* Zeroed pages, without huge pages and excluded from core dumps. NULL on failure. */
void *pages_reserve(size_t size, page_access access);
/* The same at a multiple of `alignment`, which takes that much more address space meanwhile. */
void *pages_reserve_aligned(size_t size, size_t alignment, page_access access);
void pages_unreserve(void *start, size_t size); /* NULL is ignored */

[[nodiscard]] bool pages_protect(void *start, size_t size, page_access access);

/* Makes reserved pages writable, and includes them in core dumps. */
[[nodiscard]] bool pages_commit(void *start, size_t size);

/* Discards the pages, and leaves the range as pages_reserve() returns it. */
bool pages_decommit(void *start, size_t size, page_access access);

/* Returns the pages to the kernel; they stay committed and read as zero. False if it kept them. */
bool pages_release(void *start, size_t size);

/* Whether page faults and khugepaged may put huge pages in the range. Existing ones stay. */
bool pages_allow_huge(void *start, size_t size, bool is_allowed);

/* Faults the pages in, without changing their contents. */
bool pages_touch(void *start, size_t size);

/* Transfers the page frames of `source`, which lies in one mapping and then reads as zero, to the
 * untouched range `destination`. Both are committed. */
bool pages_move(void *source, void *destination, size_t size);
