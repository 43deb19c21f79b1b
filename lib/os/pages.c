#include "os/pages.h"

#include <unistd.h>

size_t get_page_size(void)
{
    return (size_t)getpagesize();
}

/* Replaces the mapping at `address`, unless that is NULL. */
static void *map_pages(void *address, size_t size, page_access access)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0);
    void *start = mmap(address, size, (int)access, flags, -1, 0);
    if (start == MAP_FAILED)
        return nullptr;
    pages_allow_huge(start, size, false); /* The system's default may be "always". */
    madvise(start, size, MADV_DONTDUMP);
    return start;
}

void *pages_reserve(size_t size, page_access access)
{
    return map_pages(nullptr, size, access);
}

void *pages_reserve_aligned(size_t size, size_t alignment, page_access access)
{
    size_t padding = alignment - get_page_size();
    char *padded = pages_reserve(size + padding, access);
    if (!padded)
        return nullptr;
    char *start = (char *)round_up((uintptr_t)padded, alignment);
    if (start > padded)
        munmap(padded, (size_t)(start - padded));
    if (start < padded + padding)
        munmap(start + size, (size_t)(padded + padding - start));
    return start;
}

void pages_unreserve(void *start, size_t size)
{
    if (start)
        munmap(start, size);
}

bool pages_protect(void *start, size_t size, page_access access)
{
    return mprotect(start, size, (int)access) == 0;
}

bool pages_commit(void *start, size_t size)
{
    if (!pages_protect(start, size, ACCESS_WRITE))
        return false;
    madvise(start, size, MADV_DODUMP);
    return true;
}

/* mprotect() would leave the range charged to the commit limit. */
bool pages_decommit(void *start, size_t size, page_access access)
{
    return map_pages(start, size, access) != nullptr;
}

bool pages_release(void *start, size_t size)
{
    return madvise(start, size, MADV_DONTNEED) == 0;
}

bool pages_allow_huge(void *start, size_t size, bool is_allowed)
{
    return madvise(start, size, is_allowed ? MADV_HUGEPAGE : MADV_NOHUGEPAGE) == 0;
}

bool pages_touch(void *start, size_t size)
{
    return madvise(start, size, MADV_POPULATE_WRITE) == 0;
}

/* Two steps, since MREMAP_FIXED may unmap `destination` before it rejects `source`. */
bool pages_move(void *source, void *destination, size_t size)
{
    void *moved = mremap(source, size, size, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, nullptr);
    if (moved == MAP_FAILED)
        return false;
    if (mremap(moved, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, destination) != MAP_FAILED)
        return true;
    munmap(moved, size);
    return false;
}
