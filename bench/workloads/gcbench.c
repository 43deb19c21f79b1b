/* The steps of Ellis, Kovac and Boehm's GCBench, four times its usual size: trees built from the
 * top and from the bottom, beside a tree and an array that stay. */
#include "workload.h"

enum { MIN_DEPTH = 4, DEPTH = 18, STRETCH = 2, ARRAY_BYTES_PER_NODE = 32 };

typedef struct {
    ref_field left, right;
    int32_t i, j;
} node;

SHAPE(node, 2, NO_ELEMENTS);
SHAPE(byte_array, 0, BYTE_ELEMENTS);

#include "tree.h"

/* Parents first, so that every store needs the barrier. */
static void populate(mutator *m, ref parent, int depth)
{
    ROOT(m, parent);
    ref child = CONSTRUCT(m, node, .i = 0);
    STORE(m, node, parent, left, child);
    child = CONSTRUCT(m, node, .i = 0);
    STORE(m, node, parent, right, child);
    if (depth > 1) {
        populate(m, LOAD(node, parent, left), depth - 1);
        populate(m, LOAD(node, parent, right), depth - 1);
    }
}

static ref build_top_down(mutator *m, int depth)
{
    ref root = CONSTRUCT(m, node, .i = 0);
    ROOT(m, root);
    populate(m, root, depth);
    return root;
}

/* GCBench never reads its temporary trees. One path is enough for a checksum. */
static uint64_t discard(ref tree)
{
    uint64_t height = 0;
    for (ref at = tree; at; height++)
        at = height % 2 ? LOAD(node, at, left) : LOAD(node, at, right);
    if (FREES)
        consume_tree(tree);
    return height;
}

static uint64_t run(mutator *m, const job *j)
{
    define_shape(m, &node_shape);
    define_shape(m, &byte_array_shape);
    int max_depth = scale_depth(j, DEPTH);
    uint64_t checksum = discard(build_tree(m, max_depth + STRETCH));

    ref long_lived = build_top_down(m, max_depth);
    ROOT(m, long_lived);
    ref array = allocate_filled(m, &byte_array_shape,
                                count_tree_nodes(max_depth) * ARRAY_BYTES_PER_NODE, 1);
    ROOT(m, array);
    for (int depth = MIN_DEPTH; depth <= max_depth; depth += 2) {
        size_t trees = 2 * count_tree_nodes(max_depth + STRETCH) / count_tree_nodes(depth);
        for (size_t i = 0; i < trees; i++)
            checksum = mix_checksum(checksum, discard(build_top_down(m, depth)));
        for (size_t i = 0; i < trees; i++)
            checksum = mix_checksum(checksum, discard(build_tree(m, depth)));
    }
    return mix_checksum(checksum, consume_tree(long_lived) + sample_bytes(array));
}

static size_t get_live_bytes(const job *j)
{
    return count_tree_nodes(scale_depth(j, DEPTH) + STRETCH) * get_footprint(&node_shape, 0);
}

const workload VARIANT(gcbench) = {"gcbench", "core", "trees built top down and bottom up",
                                   get_live_bytes, .run = run};
