/* A long queue. Every object outlives the young generation and then dies, oldest first. */
#include "workload.h"

enum { LENGTH = 1500000, STEPS = 30000000 };

typedef struct {
    ref_field next;
    uint64_t number, square;
} message;

SHAPE(message, 1, NO_ELEMENTS);

static uint64_t run(mutator *m, const job *j)
{
    define_shape(m, &message_shape);
    ref head = NEW(m, message);
    ref tail = head;
    size_t length = scale_count(j, LENGTH);
    size_t steps = scale_count(j, STEPS);
    uint64_t checksum = 0;
    for (size_t step = 0; step < steps; step++) {
        ref added =
            CONSTRUCT_KEEPING(m, message, head, tail, encode_ref(nullptr), step, step * step);
        STORE(m, message, tail, next, added);
        tail = added;
        if (step < length)
            continue;
        ref done = head;
        head = LOAD(message, done, next);
        /* Or one stale pointer, or one dead old object, would keep all that follows. */
        STORE(m, message, done, next, NULL);
        release(done);
        checksum = mix_checksum(checksum, AS(message, head)->number ^ AS(message, head)->square);
    }
    return checksum;
}

static size_t get_live_bytes(const job *j)
{
    return (scale_count(j, LENGTH) + 2) * get_footprint(&message_shape, 0);
}

const workload VARIANT(fifo) = {"fifo", "core", "a long queue", get_live_bytes, .run = run};
