final class BinaryTrees extends Workload {
    private static final int MIN_DEPTH = 4, DEPTH = 18, THREAD_DEPTH = 17, THREAD_ROUNDS = 2;

    private static final class Node {
        final Node left, right;

        Node(Node left, Node right) {
            this.left = left;
            this.right = right;
        }
    }

    private static Node build(int depth) {
        if (depth == 0)
            return new Node(null, null);
        Node left = build(depth - 1);
        Node right = build(depth - 1);
        return new Node(left, right);
    }

    private static long consume(Node tree) {
        return tree.left == null ? 1 : 1 + consume(tree.left) + consume(tree.right);
    }

    private static long buildAndWalk(int maxDepth) {
        long checksum = consume(build(maxDepth + 1));
        Node longLived = build(maxDepth);
        for (int depth = MIN_DEPTH; depth <= maxDepth; depth += 2)
            for (int i = 1 << (maxDepth - depth + MIN_DEPTH); i > 0; i--)
                checksum = mixChecksum(checksum, consume(build(depth)));
        return mixChecksum(checksum, consume(longLived));
    }

    @Override
    long run() {
        return buildAndWalk(scaleDepth(DEPTH));
    }

    static final class Independent extends Workload {
        @Override
        long run() throws InterruptedException {
            return runThreads(threads, index -> {
                long checksum = index;
                for (int round = 0; round < THREAD_ROUNDS; round++)
                    checksum = mixChecksum(checksum, buildAndWalk(scaleDepth(THREAD_DEPTH)));
                return checksum;
            });
        }
    }
}
