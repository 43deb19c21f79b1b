/* Producers pass batches of messages through bounded queues to consumers, one each, so that objects
 * die on another thread than the one that made them. */
#include <semaphore.h>

#include "../harness/threads.h"
#include "workload.h"

enum { BATCHES = 12000, BATCH_LENGTH = 1000, QUEUE_LENGTH = 256, BODY_BYTES = 32 };

typedef struct {
    ref_field next, body;
} message;

SHAPE(message, 2, NO_ELEMENTS);
SHAPE(ref_array, 0, REF_ELEMENTS);
SHAPE(byte_array, 0, BYTE_ELEMENTS);

typedef struct {
    ref ring; /* a root */
    size_t length, batches;
    sem_t filled, vacant;
} queue;

static void *wait_for(void *semaphore)
{
    while (sem_wait(semaphore) != 0) /* a signal is no reason to stop */
        continue;
    return NULL;
}

static void acquire(mutator *m, sem_t *semaphore)
{
    if (sem_trywait(semaphore) != 0)
        block_mutator(m, wait_for, semaphore);
}

static void produce(mutator *m, queue *q)
{
    ref batch = NULL;
    ref body = NULL;
    ROOT(m, batch);
    ROOT(m, body);
    for (size_t number = 0; number < q->batches; number++) {
        acquire(m, &q->vacant);
        for (size_t i = 0; i < BATCH_LENGTH; i++) {
            body = allocate_filled(m, &byte_array_shape, BODY_BYTES, number + i);
            batch = CONSTRUCT(m, message, encode_ref(batch), encode_ref(body));
        }
        STORE(m, ref_array, q->ring, at[number % q->length], batch);
        batch = NULL;
        sem_post(&q->filled);
    }
}

/* Answers each message with a reply that is dropped with its batch. */
static uint64_t consume(mutator *m, queue *q)
{
    uint64_t checksum = 0;
    ref batch = NULL;
    ROOT(m, batch);
    for (size_t number = 0; number < q->batches; number++) {
        acquire(m, &q->filled);
        batch = LOAD(ref_array, q->ring, at[number % q->length]);
        STORE(m, ref_array, q->ring, at[number % q->length], NULL);
        sem_post(&q->vacant);
        while (batch) {
            checksum = mix_checksum(checksum, sample_bytes(LOAD(message, batch, body)));
            ref reply = allocate_filled(m, &byte_array_shape, BODY_BYTES, checksum);
            ref done = batch;
            batch = LOAD(message, done, next);
            release(LOAD(message, done, body));
            STORE(m, message, done, body, reply);
            __asm__("" : : "r"(done) : "memory"); /* or the compiler would not malloc the reply */
            release(reply);
            release(done);
        }
    }
    return checksum;
}

static uint64_t run_one_thread(mutator *m, unsigned index, void *queues)
{
    queue *q = (queue *)queues + index / 2;
    if (index % 2)
        return consume(m, q);
    produce(m, q);
    return 0;
}

static unsigned get_pair_count(const job *j)
{
    return (j->threads + 1) / 2;
}

/* Opens the queues from `index` on, each rooted by a frame of its own, and runs the threads. */
static uint64_t open_and_run(mutator *m, const job *j, queue *queues, unsigned index)
{
    if (index == get_pair_count(j))
        return run_threads(m, 2 * get_pair_count(j), run_one_thread, queues);
    queue *q = &queues[index];
    q->length = scale_count(j, QUEUE_LENGTH);
    q->batches = scale_count(j, BATCHES);
    q->ring = NEW_ARRAY(m, ref_array, q->length);
    ROOT(m, q->ring);
    sem_init(&q->filled, 0, 0);
    sem_init(&q->vacant, 0, (unsigned)q->length);
    return open_and_run(m, j, queues, index + 1);
}

static uint64_t run(mutator *m, const job *j)
{
    define_shape(m, &message_shape);
    define_shape(m, &ref_array_shape);
    define_shape(m, &byte_array_shape);
    queue queues[MAX_THREADS / 2];
    return open_and_run(m, j, queues, 0);
}

static size_t get_live_bytes(const job *j)
{
    size_t each = get_footprint(&message_shape, 0) + get_footprint(&byte_array_shape, BODY_BYTES);
    return get_pair_count(j) * (scale_count(j, QUEUE_LENGTH) + 1) * BATCH_LENGTH * each;
}

const workload VARIANT(pipeline) = {"pipeline", "threaded", "producers and consumers",
                                    get_live_bytes, .run = run};
