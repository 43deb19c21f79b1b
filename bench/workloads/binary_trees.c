/* The Benchmarks Game's binary-trees: builds and walks trees of many sizes beside one that stays.
 * In `independent`, each thread does so by itself. */
#include "../harness/threads.h"
#include "workload.h"

enum { MIN_DEPTH = 4, DEPTH = 18, THREAD_DEPTH = 17, THREAD_ROUNDS = 2 };

typedef struct {
    ref_field left, right;
} node;

SHAPE(node, 2, NO_ELEMENTS);

#include "tree.h"

static uint64_t build_and_walk(mutator *m, int max_depth)
{
    uint64_t checksum = consume_tree(build_tree(m, max_depth + 1));
    ref long_lived = build_tree(m, max_depth);
    ROOT(m, long_lived);
    for (int depth = MIN_DEPTH; depth <= max_depth; depth += 2)
        for (size_t i = (size_t)1 << (max_depth - depth + MIN_DEPTH); i > 0; i--)
            checksum = mix_checksum(checksum, consume_tree(build_tree(m, depth)));
    return mix_checksum(checksum, consume_tree(long_lived));
}

static uint64_t run(mutator *m, const job *j)
{
    define_shape(m, &node_shape);
    return build_and_walk(m, scale_depth(j, DEPTH));
}

static size_t get_live_bytes(const job *j)
{
    return count_tree_nodes(scale_depth(j, DEPTH) + 1) * get_footprint(&node_shape, 0);
}

static uint64_t run_one_thread(mutator *m, unsigned index, void *depth)
{
    uint64_t checksum = index;
    for (int round = 0; round < THREAD_ROUNDS; round++)
        checksum = mix_checksum(checksum, build_and_walk(m, *(int *)depth));
    return checksum;
}

static uint64_t run_threaded(mutator *m, const job *j)
{
    define_shape(m, &node_shape);
    int depth = scale_depth(j, THREAD_DEPTH);
    return run_threads(m, j->threads, run_one_thread, &depth);
}

static size_t get_threaded_live_bytes(const job *j)
{
    return j->threads * count_tree_nodes(scale_depth(j, THREAD_DEPTH) + 1) *
           get_footprint(&node_shape, 0);
}

const workload VARIANT(binary_trees) = {
    "binary-trees", "core", "trees of many sizes, built and walked", get_live_bytes, .run = run};
const workload VARIANT(independent) = {"independent", "threaded", "binary trees on every thread",
                                       get_threaded_live_bytes, .run = run_threaded};
