final class GcBench extends Workload {
    private static final int MIN_DEPTH = 4, DEPTH = 18, STRETCH = 2, ARRAY_BYTES_PER_NODE = 32;

    private static final class Node {
        Node left, right;
        int i, j;
    }

    private static int nodes(int depth) {
        return (2 << depth) - 1;
    }

    private static Node buildBottomUp(int depth) {
        if (depth == 0)
            return new Node();
        Node left = buildBottomUp(depth - 1);
        Node right = buildBottomUp(depth - 1);
        Node parent = new Node();
        parent.left = left;
        parent.right = right;
        return parent;
    }

    private static void populate(Node parent, int depth) {
        parent.left = new Node();
        parent.right = new Node();
        if (depth > 1) {
            populate(parent.left, depth - 1);
            populate(parent.right, depth - 1);
        }
    }

    private static Node buildTopDown(int depth) {
        Node root = new Node();
        populate(root, depth);
        return root;
    }

    private static long count(Node tree) {
        return tree.left == null ? 1 : 1 + count(tree.left) + count(tree.right);
    }

    private static long discard(Node tree) {
        long height = 0;
        for (; tree != null; height++)
            tree = height % 2 != 0 ? tree.left : tree.right;
        return height;
    }

    @Override
    long run() {
        int maxDepth = scaleDepth(DEPTH);
        long checksum = discard(buildBottomUp(maxDepth + STRETCH));
        Node longLived = buildTopDown(maxDepth);
        byte[] array = allocateFilled(nodes(maxDepth) * ARRAY_BYTES_PER_NODE, 1);
        for (int depth = MIN_DEPTH; depth <= maxDepth; depth += 2) {
            int trees = 2 * nodes(maxDepth + STRETCH) / nodes(depth);
            for (int i = 0; i < trees; i++)
                checksum = mixChecksum(checksum, discard(buildTopDown(depth)));
            for (int i = 0; i < trees; i++)
                checksum = mixChecksum(checksum, discard(buildBottomUp(depth)));
        }
        return mixChecksum(checksum, count(longLived) + sampleBytes(array));
    }
}
