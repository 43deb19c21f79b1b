/* The reserved address range, and the state byte of each 8 KiB block in it.
 *
 *   | regions: -Xmx | large objects: 1 to 16 x -Xmx | handles | inaccessible shadow of regions |
 *
 * Invariant [generation]: a block's state gives the generation of the objects whose references lie
 * in it, so the barrier and the collectors need not touch them. No two large objects start in one
 * block. Where Eden uses free chunks of an old region, a block has both generations, and a side
 * bitmap tells them apart word by word. */
#pragma once

#include <tenure.h>

#include "object/slots.h"

constexpr size_t BLOCK = (size_t)1 << TN_BLOCK_SHIFT;
constexpr size_t REGION = 64 * KIB;

typedef enum : uint8_t {
    IS_OLD = TN_MAP_OLD,
    /* Only in the stored byte: the block has young objects, or old is being marked. */
    IS_BARRIER_TARGET = TN_MAP_YOUNG,
    IS_COLLECTED = 1 << 2, /* the next young collection empties it, or this one is doing so */
    IS_SURVIVOR = 1 << 3,
    IS_YOUNG = 1 << 4,
    IS_EVACUATING = 1 << 5, /* the marking cycle intends to empty it */

    BLOCK_FREE = 0, /* also the blocks of a large object after its first */
    BLOCK_OLD = IS_OLD,
    BLOCK_EDEN = IS_YOUNG | IS_COLLECTED,
    BLOCK_MIXED = BLOCK_OLD | BLOCK_EDEN,
    BLOCK_EVACUATING = IS_OLD | IS_EVACUATING,
    BLOCK_SURVIVOR = IS_YOUNG | IS_COLLECTED | IS_SURVIVOR,
    BLOCK_TO_SPACE = IS_YOUNG | IS_SURVIVOR,
    BLOCK_YOUNG_HANDLES = IS_YOUNG /* some of its handles may refer to young objects */
} block_state;

typedef struct heap_spaces heap_spaces;

/* Counts the marking cycles that have finished: see sweep.h. */
typedef uint32_t sweep_epoch;

/* Constant for the life of the heap, except for the block states, so hot loops work on a local
 * copy. */
typedef struct {
    char *base;
    uint8_t *states;
    uint64_t *young_bits; /* a bit for each word of the regions; read only in mixed blocks */
    size_t small_size;    /* of the regions */
    size_t objects_size;  /* of the regions and the large objects */
    char *handles;
    size_t handles_size; /* 0 in direct mode */
    tn_encoding encoding;
    tn_reference_mode mode;
} heap_map;

/* Wraps around for an address below the heap. */
static inline size_t get_heap_offset(const heap_map *map, const void *address)
{
    return (uintptr_t)address - (uintptr_t)map->base;
}

static inline bool is_in_heap(const heap_map *map, const void *address)
{
    return get_heap_offset(map, address) < map->objects_size;
}

static inline bool is_in_regions(const heap_map *map, const void *address)
{
    return get_heap_offset(map, address) < map->small_size;
}

static inline bool is_in_handles(const heap_map *map, const void *address)
{
    return (uintptr_t)address - (uintptr_t)map->handles < map->handles_size;
}

/* `address` is in the heap. Relaxed, as are the next: a state changes under a running reader only
 * in ways that keep the generation of every existing object. */
static ALWAYS_INLINE uint8_t get_stored_state(const heap_map *map, const void *address)
{
    return LOAD_RELAXED(&map->states[get_heap_offset(map, address) / BLOCK]);
}

static ALWAYS_INLINE block_state get_block_state(const heap_map *map, const void *address)
{
    return get_stored_state(map, address) & ~IS_BARRIER_TARGET;
}

/* The same, but never BLOCK_MIXED. */
static ALWAYS_INLINE block_state get_object_state(const heap_map *map, const void *address)
{
    block_state state = get_block_state(map, address);
    if (LIKELY(state != BLOCK_MIXED))
        return state;
    size_t bit = get_heap_offset(map, address) / WORD;
    return LOAD_RELAXED(&map->young_bits[bit / WORD_BITS]) & get_bit_mask(bit) ? BLOCK_EDEN
                                                                               : BLOCK_OLD;
}

/* Accepts any address. */
static ALWAYS_INLINE bool has_object_state(const heap_map *map, const void *address,
                                           block_state flags)
{
    return is_in_heap(map, address) && (get_object_state(map, address) & flags);
}

/* The reference in a word that was read from a slot, or NULL if its tag marks a non-reference. */
static ALWAYS_INLINE void *decode_reference(const heap_map *map, uint64_t word, bool tagged)
{
    return (void *)(tagged ? tn_decode(&map->encoding, word) : word);
}

static inline void *load_reference(const heap_map *map, slot_id slot)
{
    return decode_reference(map, slot_load(slot), slot & TN_VALUE_SLOT);
}

/* The one step that handle mode adds. The result need not be in the heap. Pass `mode` as a
 * constant where speed matters. */
static ALWAYS_INLINE object *resolve_reference(const heap_map *map, void *reference,
                                               tn_reference_mode mode)
{
    if (mode == TN_DIRECT_REFERENCES)
        return reference;
    return is_in_handles(map, reference) ? LOAD_RELAXED((object **)reference) : nullptr;
}

/* NULL for NULL and for a pointer outside the heap. */
static inline object *get_object(const heap_map *map, void *reference)
{
    object *obj = resolve_reference(map, reference, map->mode);
    return is_in_heap(map, obj) ? obj : nullptr;
}

/* Order [publish]: a slot may by now hold another thread's new object or handle. */
static ALWAYS_INLINE void *load_published_reference(const heap_map *map, slot_id slot)
{
    return decode_reference(
        map, load_slot_word(get_slot_address(slot), get_slot_kind(slot), __ATOMIC_ACQUIRE),
        slot & TN_VALUE_SLOT);
}

static ALWAYS_INLINE bool refers_to_young(const heap_map *map, slot_id slot)
{
    return has_object_state(
        map, resolve_reference(map, load_published_reference(map, slot), map->mode), IS_YOUNG);
}

/* A visitor that records whether any slot refers to a young object. */
typedef struct {
    tn_visitor visitor;
    const heap_map *map;
    bool found;
} young_finder;

static inline void find_young_reference(tn_visitor *visitor, slot_id slot)
{
    young_finder *finder = CONTAINER_OF(visitor, young_finder, visitor);
    finder->found |= refers_to_young(finder->map, slot);
}

static inline young_finder make_young_finder(const heap_map *map)
{
    return (young_finder){{.visit = find_young_reference}, map, false};
}
