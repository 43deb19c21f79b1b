/* The heap's address space, and the part of it that is committed: writable, and so counted by
 * `ulimit -d`, strict overcommit, mlockall() and core dumps.
 *
 * Invariant [committed]: a prefix of each range is committed, it contains everything in use, and
 * its entries in every side table are committed too. So a collection needs no commit to complete.
 * The rest of a range is inaccessible. The rest of a table reads as zero. */
#pragma once

#include "os/pages.h"
#include "space/map.h"

typedef enum : uint8_t { RANGE_REGIONS, RANGE_LARGE, RANGE_HANDLES, RANGE_COUNT } range_id;

typedef struct {
    char *start;
    size_t size;
    size_t committed;     /* the length of the prefix */
    size_t max_committed; /* its high-water mark, up to which the tables stay committed */
} heap_range;

/* A table of the first three kinds is indexed by an offset. A trim may zero its entries for free
 * memory. */
typedef enum : uint8_t {
    TABLE_REGIONS,  /* by the offset in the regions */
    TABLE_HANDLES,  /* by the offset in the handles */
    TABLE_HEAP,     /* by get_heap_offset(), for all three ranges */
    TABLE_LIST,     /* filled from index 0, with at most one entry per `unit` bytes in use */
    TABLE_FIXED,    /* `size` bytes, committed at once */
    TABLE_ON_DEMAND /* `size` bytes, which the owner commits with commit_table_range() */
} table_kind;

typedef struct {
    void *pointer; /* to the pointer that receives the table's address */
    table_kind kind;
    size_t size, unit; /* `size` bytes for each `unit` bytes of heap */
    bool is_scratch;   /* all zero, or unused, between collections */
    bool prefers_huge; /* TABLE_REGIONS only: accessed at random, so huge pages pay if large */
} side_table;

constexpr size_t MAX_SIDE_TABLES = 48;

typedef struct {
    side_table layout;
    char *start;
    size_t reserved_size;
} reserved_table;

typedef struct {
    heap_range ranges[RANGE_COUNT];
    reserved_table tables[MAX_SIDE_TABLES];
    size_t table_count;
    char *table_cursor; /* the next table goes here, if it fits in the reservation */
    size_t huge_size;   /* the alignment of the ranges; the huge page size if `uses_huge_pages` */
    bool uses_huge_pages;
    bool is_writable; /* the whole reservation is, to save mappings */
    int error;        /* the errno of the last commit_grow(), or 0 if it succeeded */
} commit_state;

/* Reserves the address space, and sets the addresses and sizes in `spaces->map`. */
bool commit_init(heap_spaces *spaces, size_t max_span, tn_error *error);
void commit_free(heap_spaces *spaces);

/* Reserves zeroed, page-aligned tables for the life of the heap, before anything is allocated. */
bool commit_add_tables(heap_spaces *spaces, const side_table *tables, size_t count,
                       tn_error *error);

/* The heap bytes for which each TABLE_LIST has committed entries. */
static inline size_t get_list_coverage(const commit_state *commit)
{
    return commit->ranges[RANGE_REGIONS].max_committed + commit->ranges[RANGE_LARGE].max_committed +
           commit->ranges[RANGE_HANDLES].max_committed;
}

/* For TABLE_ON_DEMAND. Both take whole pages, and need no lock. Committing is idempotent. */
[[nodiscard]] bool commit_table_range(const heap_spaces *spaces, void *start, size_t size);
void decommit_table_range(const heap_spaces *spaces, void *start, size_t size);

static inline bool is_committed(const commit_state *commit, const void *address)
{
    for (const heap_range *range = commit->ranges; range < commit->ranges + RANGE_COUNT; range++)
        if ((uintptr_t)address - (uintptr_t)range->start < range->committed)
            return true;
    return false;
}

/* Change the length of the committed prefix to `size`. False if the kernel refuses. */
[[nodiscard]] bool commit_grow(heap_spaces *spaces, range_id id, size_t size);
bool commit_shrink(heap_spaces *spaces, range_id id, size_t size);

/* Releases the table entries for the uncommitted part of range `id`. */
void commit_release_table_tails(const heap_spaces *spaces, range_id id);

void commit_release_scratch_tables(const heap_spaces *spaces);
