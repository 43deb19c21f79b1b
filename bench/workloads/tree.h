/* Complete binary trees. The including file defines `node`, which starts with `left` and `right`,
 * and its shape. */
#ifndef BENCH_TREE_H
#define BENCH_TREE_H

/* Children first, so that no store needs a barrier. */
static inline ref build_tree(mutator *m, int depth)
{
    if (depth == 0)
        return CONSTRUCT(m, node, .left = encode_ref(nullptr));
    ref left = build_tree(m, depth - 1);
    ROOT(m, left);
    ref right = build_tree(m, depth - 1);
    return CONSTRUCT_KEEPING(m, node, right, right, .left = encode_ref(left),
                             .right = encode_ref(right));
}

/* Counts the nodes, and releases them. */
static inline uint64_t consume_tree(ref tree)
{
    ref left = LOAD(node, tree, left);
    ref right = LOAD(node, tree, right);
    release(tree);
    return left ? 1 + consume_tree(left) + consume_tree(right) : 1;
}

#endif
