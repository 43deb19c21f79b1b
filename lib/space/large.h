/* The large object space. Its objects never move. */
#pragma once

#include "space/free_list.h"
#include "space/map.h"

constexpr size_t LARGE_GRANULE = 1024;
constexpr unsigned LARGE_BINS = 64;

typedef struct large_object {
    char *start; /* of its header: that of a granule, plus any padding */
    size_t size;
    struct large_object *previous, *next;         /* by address */
    struct large_object *bin_previous, *bin_next; /* by the size of the free range after it */
    struct large_object *next_young;
    struct {
        struct large_object *next;
        char *cursor;    /* NULL unless it is queued */
    } scan[GENERATIONS]; /* that tracer's queue */
    sweep_epoch sweep_epoch;
    bool marked;   /* by the collection in progress */
    bool promoted; /* by the young collection in progress */
} large_object;

typedef struct {
    large_object first; /* empty, at the start of the range */
    large_object *last;
    large_object *young;
    large_object *bins[LARGE_BINS];
    uint64_t bins_in_use;
    large_object **block_owners; /* by block: the object that holds its last byte */
    size_t footprint;

    char *end;   /* nothing from here on has ever been used */
    char *rover; /* under quarantine, the next object goes here or later */
} large_space;

void large_init(heap_spaces *spaces);

/* Allocates `size` bytes in `state`, Eden or old. NULL if the footprint would exceed `limit`, or if
 * the kernel refuses the commit. The caller claims its pages. */
large_object *large_allocate(heap_spaces *spaces, size_t size, size_t max_padding,
                             block_state state, size_t limit);

/* Gives `large` a `size` over MAX_SMALL, which the free range after it must allow. Only growth can
 * fail, and as large_allocate() does. */
bool large_resize(heap_spaces *spaces, large_object *large, size_t size, size_t limit);

/* The caller removes it from the young list. */
void large_free(heap_spaces *spaces, large_object *large);

/* The same for one that collection number `collection` has found dead. */
void large_reclaim(heap_spaces *spaces, large_object *large, uint64_t collection);

/* The large object that holds `address`, which is in the large range; or NULL. */
large_object *find_large_object(const heap_spaces *spaces, const void *address);

/* The free range between `large` and the next. */
address_range get_free_range_after(const heap_spaces *spaces, const large_object *large);

void large_set_state(heap_spaces *spaces, const large_object *large, block_state state);
