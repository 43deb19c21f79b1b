final class Splay extends Workload {
    private static final int NODES = 8000, STEPS = 120000, PAYLOAD_DEPTH = 5;
    private static final int NUMBERS_BYTES = 40, TEXT_BYTES = 32, KEYS = 1 << 30;

    private static final class Node {
        Node left, right;
        Object payload;
        long key;

        Node child(boolean onRight) {
            return onRight ? right : left;
        }

        void setChild(boolean onRight, Node child) {
            if (onRight)
                right = child;
            else
                left = child;
        }
    }

    private static final class Pair {
        Object first, second;
    }

    private static Object newPayload(int depth, long key) {
        Object first = depth > 0 ? newPayload(depth - 1, key) : allocateFilled(NUMBERS_BYTES, key);
        Object second =
            depth > 0 ? newPayload(depth - 1, key) : allocateFilled(TEXT_BYTES, key >> 8);
        Pair both = new Pair();
        both.first = first;
        both.second = second;
        return both;
    }

    private static long samplePayload(Object payload, int path) {
        for (int depth = 0; depth <= PAYLOAD_DEPTH; depth++, path /= 2)
            payload = path % 2 != 0 ? ((Pair) payload).first : ((Pair) payload).second;
        return sampleBytes((byte[]) payload);
    }

    private static Node rotate(Node root, boolean side) {
        Node lifted = root.child(side);
        root.setChild(side, lifted.child(!side));
        lifted.setChild(!side, root);
        return lifted;
    }

    private static Node splay(Node root, long key) {
        boolean side = key > root.key;
        Node below = root.child(side);
        if (key == root.key || below == null)
            return root;
        boolean nextSide = key > below.key;
        if (key != below.key && below.child(nextSide) != null) {
            below.setChild(nextSide, splay(below.child(nextSide), key));
            if (nextSide == side)
                root = rotate(root, side);
            else
                root.setChild(side, rotate(below, nextSide));
        }
        return rotate(root, side);
    }

    private static Node insert(Node tree, Random random) {
        long key;
        do {
            key = random.nextBelow(KEYS);
            tree = tree == null ? null : splay(tree, key);
        } while (tree != null && tree.key == key);

        Object payload = newPayload(PAYLOAD_DEPTH, key);
        Node added = new Node();
        added.payload = payload;
        added.key = key;
        if (tree != null) {
            boolean side = key > tree.key;
            added.setChild(side, tree.child(side));
            added.setChild(!side, tree);
            tree.setChild(side, null);
        }
        return added;
    }

    private static Node removeNeighbour(Node root) {
        boolean side = root.left == null;
        Node neighbour = splay(root.child(side), root.key);
        root.setChild(side, neighbour.child(side));
        return neighbour;
    }

    @Override
    long run() {
        Random random = new Random(1);
        long checksum = 0;
        Node tree = null;
        for (int i = scaleCount(NODES); i > 0; i--)
            tree = insert(tree, random);
        for (int step = scaleCount(STEPS); step > 0; step--) {
            tree = insert(tree, random);
            Node removed = removeNeighbour(tree);
            checksum = mixChecksum(checksum, removed.key + samplePayload(removed.payload, step));
        }
        return checksum;
    }
}
