/* Finds the handles whose objects are marked, 64 at a time. */
#include "space/handles.h"
#include "space/sweep.h"

constexpr size_t MAX_BATCH_SPAN = 4 * KIB; /* of objects whose marks are checked as one range */

/* True if all 64 `handles` have targets between those of the first and the last. It vectorises. */
static bool are_targets_bounded(object *const *handles)
{
    uintptr_t sign_bits = 0;
    for (size_t i = 0; i < WORD_BITS; i++)
        sign_bits |= ((uintptr_t)handles[i] - (uintptr_t)handles[0]) |
                     ((uintptr_t)handles[WORD_BITS - 1] - (uintptr_t)handles[i]);
    return sign_bits <= INTPTR_MAX;
}

/* Returns the mask of 64 `handles` with marked small targets. `outside` gets those in no region. */
static uint64_t find_marked_handles(const heap_spaces *spaces, object *const *handles,
                                    uint64_t *outside)
{
    const heap_map map = spaces->map;
    const uint64_t *marks = spaces->marks;
    uint64_t marked = 0;
#pragma GCC unroll 8
    for (size_t i = WORD_BITS; i-- > 0;) {
        size_t offset = get_heap_offset(&map, handles[i]) - TN_HEADER_SIZE;
        marked *= 2;
        if (LIKELY(offset < map.small_size))
            marked += bitmap_get(marks, offset / WORD);
        else
            *outside |= get_bit_mask(i);
    }
    return marked;
}

/* Objects that were allocated together are mostly adjacent, and have the same lifetime. */
uint64_t find_live_handles(const heap_spaces *spaces, object *const *handles, uint64_t used)
{
    const object *last = handles[WORD_BITS - 1];
    if (used == UINT64_MAX && (uintptr_t)last - (uintptr_t)handles[0] <= MAX_BATCH_SPAN &&
        is_in_regions(&spaces->map, last)) {
        size_t first = get_mark_bit_index(&spaces->map, get_object_start(handles[0]));
        size_t end = get_mark_bit_index(&spaces->map, get_object_start(last)) + 1;
        bool marked = bitmap_get(spaces->marks, first);
        if (bitmap_find_next(spaces->marks, first, end, !marked) == end &&
            are_targets_bounded(handles))
            return marked ? used : 0;
    }
    uint64_t live = 0;
    if (count_bits(used) >= WORD_BITS / 2) {
        uint64_t outside = 0;
        live = used & find_marked_handles(spaces, handles, &outside);
        used &= outside;
    }
    for (; used; used &= used - 1)
        live |= used & -used & -(uint64_t)is_marked(spaces, handles[find_lowest_bit(used)]);
    return live;
}
