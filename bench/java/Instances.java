/** An instance is one array whose first element is its class, which saves an object. */
final class Instances extends Interpreter {
    private static final int STEPS = 24000, RETAINED_COUNT = 2000, RETAIN_EVERY = 2, TREE_DEPTH = 5;
    private static final int MIN_FIELD_COUNT = 2, FIELD_COUNTS = 3, NODE_CLASS_COUNT = 12;
    private static final int CONSTANT_COUNT = 256;

    /** The leaves' few numbers are boxed once, so that no tree has more objects than in C. */
    private final Double[] numbers = new Double[NODE_CLASS_COUNT + MIN_FIELD_COUNT + FIELD_COUNTS];
    private Object[] constants;

    private Object[] buildTree(int depth) {
        int kind = random.nextBelow(NODE_CLASS_COUNT);
        int fieldCount = MIN_FIELD_COUNT + kind % FIELD_COUNTS;
        Object[] node = new Object[1 + fieldCount];
        node[0] = classes[FIRST_WORKLOAD_CLASS + kind];
        if (depth == 0) {
            node[1] = constants[random.nextBelow(CONSTANT_COUNT)];
            for (int i = 1; i < fieldCount; i++)
                node[1 + i] = numbers[kind + i];
            return node;
        }
        for (int i = 0; i < fieldCount; i++)
            node[1 + i] = buildTree(depth - 1);
        return node;
    }

    private long sampleTree(Object value) {
        long sum = 0;
        while (value instanceof Object[] node) {
            sum += ((ClassObject) node[0]).id();
            value = node[1 + random.nextBelow(node.length - 1)];
        }
        return sum + ((Double) value).longValue();
    }

    @Override
    long runProgram() {
        for (int i = 0; i < numbers.length; i++)
            numbers[i] = (double) i;
        constants = new Object[CONSTANT_COUNT];
        for (int i = 0; i < CONSTANT_COUNT; i++)
            constants[i] = new Object[] {classes[OBJECT_CLASS], (double) i};
        Object[] retained = new Object[scaleCount(RETAINED_COUNT)];
        long checksum = 0;
        for (int step = scaleCount(STEPS); step > 0; step--) {
            Object tree = buildTree(TREE_DEPTH);
            checksum = mixChecksum(checksum, sampleTree(tree));
            if (step % RETAIN_EVERY != 0)
                continue;
            int index = random.nextBelow(retained.length);
            if (retained[index] != null)
                checksum = mixChecksum(checksum, sampleTree(retained[index]));
            retained[index] = tree;
        }
        return checksum;
    }
}
