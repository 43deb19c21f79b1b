/* Decides when heap pages are committed, tracks which are resident, and returns free ones to the
 * kernel.
 *
 * An extent is an aligned range of the size of a huge page. Invariant [whole-extents]: huge pages
 * are allowed only in extents that are wholly resident or wholly absent. khugepaged would fill any
 * other extent, and so undo a release. */
#pragma once

#include "space/free_list.h"
#include "space/map.h"

typedef struct {
    uint64_t *pages;        /* those that the kernel has probably backed; all others read as zero */
    uint64_t *huge_extents; /* those in which huge pages are allowed */
    unsigned page_shift;
    size_t bytes;
} residency;

/* Commits the range that contains `last_byte`, at least up to it. False if the kernel refuses. */
[[nodiscard]] bool resident_commit(heap_spaces *spaces, const char *last_byte);

/* Records that the range is about to be touched, releasing free pages elsewhere if -Xmx demands it.
 * The range must already count as in use. Returns the address from which it is still zero. */
char *resident_claim(heap_spaces *spaces, address_range range);

/* If the heap is growing into fresh pages at `address`: claims a huge page some way ahead, provided
 * that no more than `limit` bytes are then resident, and returns it. Otherwise NULL. */
char *resident_claim_ahead(heap_spaces *spaces, const char *address, size_t limit);

/* Releases free pages until at most `target` bytes are resident, or none is left. Decommits the
 * unused end of each range, and releases its entries in the side tables. It releases at most
 * `budget` bytes, since the kernel's time is proportional to them. Returns false if another call
 * would release more. */
bool resident_trim(heap_spaces *spaces, size_t target, size_t budget);

/* Releases every free page and the scratch tables. No collection may be in progress. */
void resident_trim_all(heap_spaces *spaces);
