final class KeyValue extends RequestLoop {
    private static final int RATE = 40000, TEMPORARY_COUNT = 50, VALUE_DEPTH = 4;
    private static final int ENTRY_BYTES = 1496;

    private static final class Node {
        final Node left, right;
        long key, version, length;

        Node(Node left, Node right, long key) {
            this.left = left;
            this.right = right;
            this.key = key;
        }
    }

    private record Token(Token next, long number) {}

    private Node[] table;
    private Random random;

    private static Node buildValue(int depth, long key) {
        if (depth == 0)
            return new Node(null, null, key);
        Node left = buildValue(depth - 1, key + 1);
        Node right = buildValue(depth - 1, key + 2);
        return new Node(left, right, key);
    }

    private static long sumKeys(Node value) {
        return value.key + (value.left != null ? sumKeys(value.left) + sumKeys(value.right) : 0);
    }

    @Override
    long handleRequest(long index) {
        Token tokens = null;
        for (int i = 0; i < TEMPORARY_COUNT; i++)
            tokens = new Token(tokens, index ^ i);
        long sum = 0;
        for (; tokens != null; tokens = tokens.next)
            sum += tokens.number;
        sum += sumKeys(table[random.nextBelow(table.length)]);
        table[random.nextBelow(table.length)] = buildValue(VALUE_DEPTH, index);
        return sum;
    }

    @Override
    long run() {
        random = new Random(1);
        table = new Node[(int) (getTargetLiveBytes() / ENTRY_BYTES + 1)];
        for (int i = 0; i < table.length; i++)
            table[i] = buildValue(VALUE_DEPTH, i);
        return runRequestLoop(RATE, table.length);
    }
}
