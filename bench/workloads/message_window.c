/* A message bus that retains a window of recent messages. A request publishes one message of 1 KiB,
 * which evicts the oldest, and reads another for a subscriber that lags. */
#include "../harness/request_loop.h"
#include "workload.h"

enum { RATE = 100000, BODY_BYTES = 1024, ENTRY_BYTES = 1072 };

typedef struct {
    ref_field body;
    uint64_t sequence;
} message;

SHAPE(message, 1, NO_ELEMENTS);
SHAPE(ref_array, 0, REF_ELEMENTS);
SHAPE(byte_array, 0, BYTE_ELEMENTS);

typedef struct {
    ref window; /* a root */
    size_t length;
    uint64_t random;
} bus;

static size_t get_window_length(const job *j)
{
    return get_target_live_bytes(j) / ENTRY_BYTES + 1;
}

static void publish_message(mutator *m, const bus *b, uint64_t sequence)
{
    ref body = allocate_filled(m, &byte_array_shape, BODY_BYTES, sequence);
    ref added = CONSTRUCT_KEEPING(m, message, body, body, encode_ref(body), sequence);
    STORE(m, ref_array, b->window, at[sequence % b->length], added);
}

static uint64_t handle_request(mutator *m, void *state, uint64_t index)
{
    bus *b = state;
    publish_message(m, b, b->length + index);
    ref delivered = LOAD(ref_array, b->window, at[next_random_below(&b->random, b->length)]);
    return AS(message, delivered)->sequence + sample_bytes(LOAD(message, delivered, body));
}

static uint64_t run(mutator *m, const job *j)
{
    define_shape(m, &message_shape);
    define_shape(m, &ref_array_shape);
    define_shape(m, &byte_array_shape);
    bus b = {.length = get_window_length(j), .random = 1};
    b.window = NEW_ARRAY(m, ref_array, b.length);
    ROOT(m, b.window);
    for (size_t i = 0; i < b.length; i++)
        publish_message(m, &b, i);
    return run_request_loop(m, j, &(request_source){handle_request, RATE, b.length}, &b);
}

static size_t get_live_bytes(const job *j)
{
    return get_footprint(&ref_array_shape, get_window_length(j)) +
           get_window_length(j) *
               (get_footprint(&message_shape, 0) + get_footprint(&byte_array_shape, BODY_BYTES));
}

const workload VARIANT(message_window) = {"message-window", "latency",
                                          "a window of recent 1 KiB messages", get_live_bytes,
                                          .run = FREES ? nullptr : run};
