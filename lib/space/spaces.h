/* The heap's memory: regions for small objects, a range for large ones, and handles.
 *
 * Invariant [walkable]: while no thread has a TLAB, every region in use is a sequence of objects
 * and fillers, and every slot of every object in it is valid, whether that object is dead or alive.
 * Invariant [footprint]: regions, the pages under large objects and the handle pages together never
 * exceed -Xmx.
 *
 * Everything here is guarded by the heap's lock or, during a pause, by the workers'. */
#pragma once

#include "flags/options.h"
#include "object/class_table.h"
#include "space/commit.h"
#include "space/large.h"
#include "space/pool.h"
#include "space/resident.h"

typedef struct heap_region heap_region;
typedef struct handle_page handle_page;

typedef struct {
    unit_pool pool;
    handle_page *pages;
    size_t page_footprint; /* of one page and its handle_page */
    handle_page *young;    /* the pages with young handles */
    handle_page *open;     /* pages with enough free handles to be reused */
    size_t last_allocated; /* for round-robin allocation under quarantine, which ignores `open` */
} handle_space;

/* All zero is valid. */
typedef struct {
    heap_region *first, *last;
    size_t free_bytes;
} region_queue;

/* Which regions a marking cycle sets aside as narrow. */
typedef struct {
    size_t min_mean_chunk; /* those whose free ranges are narrower on average, */
    size_t max_free_bytes; /* up to this total */
} narrow_limits;

struct heap_spaces {
    heap_map map;
    const heap_options *options;
    bool quarantine; /* stress mode: freed memory gets tombstones, and its reuse is delayed */
    bool may_move;   /* collections move small objects */
    bool is_marking; /* the barrier reports stores of old references too */
    sweep_epoch sweep_epoch;
    class_table classes;
    const uint8_t *zero_states; /* as long as `map.states`, for a barrier that is disabled */
    void *reservation;
    size_t reservation_size;
    ptrdiff_t shadow_offset; /* from a region to its shadow address */
    commit_state commit;
    residency resident;

    pool_user allocating_user; /* the mutator that holds the lock to allocate */
    unit_pool region_pool;
    heap_region *regions;
    size_t last_allocated;         /* for round-robin allocation under quarantine */
    heap_region *eden, *survivors; /* Eden includes the mixed regions */
    free_list eden_chunks, old_chunks, fixed_chunks;
    region_queue unswept, preswept, narrow; /* with free ranges that are on no list: see sweep.h */
    narrow_limits narrow_limits;
    size_t large_reserve;       /* bytes of -Xmx that regions leave to large objects */
    size_t min_preferred_chunk; /* Eden uses old's chunks of this size before free regions */
    large_space large;
    handle_space handles;

    uint64_t *marks; /* a bit for each word of the regions; all clear between collections */
    uint64_t *overflow_bits[GENERATIONS]; /* likewise */

    /* Bytes of objects; Eden counts whole TLABs. */
    size_t eden_used, survivor_used, old_used;
    uint64_t allocated; /* cumulative; TLABs counted whole until they are retired */
};

/* `spaces` starts zeroed. spaces_free() must be called even after a failure. Every object and
 * handle will lie within `max_span` bytes of the base; SIZE_MAX sets no limit. */
bool spaces_init(heap_spaces *spaces, const heap_options *options, tn_encoding encoding,
                 tn_reference_mode mode, size_t max_span, tn_error *error);
void spaces_free(heap_spaces *spaces);

/* Once every side table has been added: commits the first region, so that entry 0 of each table is
 * always writable, and applies -XX:+AlwaysPreTouch. */
bool spaces_commit_initial(heap_spaces *spaces, tn_error *error);

static inline uint8_t encode_block_state(const heap_spaces *spaces, block_state state)
{
    bool is_target = state & IS_YOUNG || (spaces->is_marking && state != BLOCK_FREE);
    return state | (is_target ? IS_BARRIER_TARGET : 0);
}

static inline void set_block_state(heap_spaces *spaces, const void *address, block_state state)
{
    STORE_RELAXED(&spaces->map.states[get_heap_offset(&spaces->map, address) / BLOCK],
                  encode_block_state(spaces, state));
}

/* The states of eight blocks, as one word. */
typedef uint64_t __attribute__((may_alias)) block_states;
constexpr block_states EACH_BLOCK = 0x0101010101010101;

/* In a pause. Sets `is_marking`, and encodes every state again. */
void spaces_set_marking(heap_spaces *spaces, bool is_marking);

/* The counter that includes an object in `state`. */
static inline size_t *get_used_counter(heap_spaces *spaces, block_state state)
{
    return state & IS_OLD        ? &spaces->old_used
           : state & IS_SURVIVOR ? &spaces->survivor_used
                                 : &spaces->eden_used;
}

static inline size_t get_handles_footprint(const heap_spaces *spaces)
{
    return spaces->handles.pool.used_count * spaces->handles.page_footprint;
}

static inline size_t get_footprint(const heap_spaces *spaces)
{
    return spaces->region_pool.used_count * REGION + spaces->large.footprint +
           get_handles_footprint(spaces);
}

/* The object that holds `address` in its header or its bytes, or NULL. Needs [walkable]. These
 * two skip what a marking cycle has found dead. */
object *spaces_find_object(heap_spaces *spaces, const char *address);

/* Calls `action` on each object, and returns false as soon as that does. Needs [walkable]. */
typedef bool object_action(void *context, object *obj);
bool spaces_for_each_object(heap_spaces *spaces, object_action *action, void *context);
