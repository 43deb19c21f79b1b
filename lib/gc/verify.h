/* The heap verifier. It trusts the library's own lists, but no word that the runtime can reach, so
 * a corrupt heap gives a message and not a crash. Everything here runs inside a pause. */
#pragma once

#include "gc/collector.h"
#include "os/error.h"

/* The address ranges of the process's other heaps. */
typedef struct {
    address_range *ranges;
    size_t count;
} foreign_heaps;

/* Fails with TN_CORRUPT_HEAP, naming the first error. */
bool verify_heap(collector *gc, foreign_heaps others, tn_error *error);

/* After a collection: warns, once for each class and offset, of an undeclared word that leads to
 * where an object no longer is. */
void verify_layouts(collector *gc);

/* ---- For the verifier's own files ---- */

#define CORRUPT(error, ...) fail(error, TN_CORRUPT_HEAP, __VA_ARGS__)

/* A bit for each word of the regions, set at the header of each small object. Between young
 * collections their overflow bitmap is unused. */
static inline uint64_t *get_start_bits(const heap_spaces *spaces)
{
    return spaces->overflow_bits[GENERATION_YOUNG];
}

/* Checks regions, large objects, headers, free lists, handles and usage counters. Sets the start
 * bits, for the functions below. The caller always clears them. */
bool verify_spaces(const collector *gc, tn_error *error);

/* `address` may be any value. */
static inline bool is_object_start(const heap_spaces *spaces, const void *address)
{
    const heap_map *map = &spaces->map;
    const char *start = (const char *)((uintptr_t)address - TN_HEADER_SIZE);
    if (is_in_regions(map, start))
        return (uintptr_t)start % WORD == 0 &&
               bitmap_get(get_start_bits(spaces), get_mark_bit_index(map, start));
    const large_object *large = is_in_heap(map, start) ? find_large_object(spaces, start) : nullptr;
    return large && large->start == start && !is_dead(spaces, address);
}

/* As spaces_find_object(), but from the start bits: it does not use the block offset table. */
object *find_verified_object(const heap_spaces *spaces, const char *address);

static inline const char *get_class_name(const heap_spaces *spaces, const object *obj)
{
    return get_descriptor(&spaces->classes, obj)->cls->layout.name;
}

static inline bool is_array(const heap_spaces *spaces, const object *obj)
{
    return obj && get_descriptor(&spaces->classes, obj)->flags & CLASS_ARRAY;
}

/* Part of a message, returned by value so that it can be an argument. */
typedef struct {
    char text[160];
} message_buffer;

__attribute__((format(printf, 1, 2))) message_buffer format_message(const char *format, ...);

/* The declared field, own or inherited, that starts in the `size` bytes at `offset`; or NULL. */
const tn_field *find_field(const tn_layout *layout, size_t offset, size_t size);

/* "field 'next' of the 'node' at 0x...", "static 'main' of 'Thread'", "local root 3 of ..." */
message_buffer name_slot(const heap_spaces *spaces, const object *owner, slot_id slot);
message_buffer name_static(const class_roots *roots, slot_id slot);
message_buffer name_root(const thread_world *world, slot_id slot);

/* A sentence that names `obj` as the likely cause of an error; empty unless it is an array. */
message_buffer format_length_hint(const heap_spaces *spaces, const object *obj);

/* Describes what is at `reference`, which lies in the heap's reservation but leads to no object. */
message_buffer explain_bad_reference(const heap_spaces *spaces, const void *reference);
