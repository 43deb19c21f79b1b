/* A recursive evaluator. Every frame of a very deep stack holds an object of its own, and makes
 * garbage on the way down and on the way up, so each collection has the whole stack for roots. */
#include "../harness/threads.h"
#include "workload.h"

enum { DEPTH = 100000, DESCENTS = 10, TEMPORARIES = 16 };

typedef struct {
    ref_field next;
    uint64_t number;
} binding;

SHAPE(binding, 1, NO_ELEMENTS);

static __attribute__((noinline)) uint64_t evaluate(mutator *m, uint64_t seed)
{
    ref list = NULL;
    for (size_t i = 0; i < TEMPORARIES; i++) {
        ref added = CONSTRUCT_KEEPING(m, binding, list, list, encode_ref(list), seed ^ i);
        list = added;
    }
    uint64_t sum = 0;
    while (list) {
        binding first = *AS(binding, list);
        release(list);
        sum += first.number;
        list = decode_ref(first.next);
    }
    return sum;
}

/* `*outer` is the caller's binding, in its root. */
static uint64_t descend(mutator *m, size_t depth, const ref *outer)
{
    uint64_t number = evaluate(m, depth);
    ref local = CONSTRUCT(m, binding, encode_ref(*outer), number);
    ROOT(m, local);
    uint64_t below = evaluate(m, depth > 0 ? descend(m, depth - 1, &local) : 0);
    number = AS(binding, local)->number;
    release(local);
    return mix_checksum(below, number);
}

static uint64_t run_one_thread(mutator *m, unsigned index, void *depth)
{
    uint64_t checksum = index;
    ref outermost = NULL;
    for (int i = 0; i < DESCENTS; i++)
        checksum = mix_checksum(checksum, descend(m, *(size_t *)depth, &outermost));
    return checksum;
}

static uint64_t run(mutator *m, const job *j)
{
    define_shape(m, &binding_shape);
    size_t depth = scale_count(j, DEPTH);
    return run_threads(m, 1, run_one_thread, &depth);
}

static size_t get_live_bytes(const job *j)
{
    return (scale_count(j, DEPTH) + TEMPORARIES) * get_footprint(&binding_shape, 0);
}

const workload VARIANT(deep_stacks) = {
    "deep-stacks", "held-out", "100,000 frames that hold objects", get_live_bytes, .run = run};
