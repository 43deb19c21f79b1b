/* Builds short lists of points, reads each once and drops it. Next to nothing ever survives. */
#include "workload.h"

enum { LISTS = 1500000, LIST_LENGTH = 24 };

typedef struct {
    ref_field next, item;
} cell;

typedef struct {
    uint64_t x, y;
} point;

SHAPE(cell, 2, NO_ELEMENTS);
SHAPE(point, 0, NO_ELEMENTS);

static uint64_t consume(ref list)
{
    uint64_t sum = 0;
    while (list) {
        cell first = *AS(cell, list);
        ref item = decode_ref(first.item);
        sum += AS(point, item)->x ^ AS(point, item)->y;
        release(item);
        release(list);
        list = decode_ref(first.next);
    }
    return sum;
}

static uint64_t run(mutator *m, const job *j)
{
    define_shape(m, &cell_shape);
    define_shape(m, &point_shape);
    ref list = NULL;
    uint64_t checksum = 0;
    for (size_t round = scale_count(j, LISTS); round > 0; round--) {
        for (size_t i = 0; i < LIST_LENGTH; i++) {
            ref item = CONSTRUCT_KEEPING(m, point, list, list, round, i);
            list = CONSTRUCT_KEEPING(m, cell, list, item, encode_ref(list), encode_ref(item));
        }
        checksum = mix_checksum(checksum, consume(list));
        list = NULL;
    }
    return checksum;
}

static size_t get_live_bytes(const job *j)
{
    (void)j;
    return LIST_LENGTH * (get_footprint(&cell_shape, 0) + get_footprint(&point_shape, 0));
}

const workload VARIANT(short_lived) = {"short-lived", "core", "small objects that die at once",
                                       get_live_bytes, .run = run};
