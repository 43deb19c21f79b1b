/**
 * The twin of bench/workloads/interpreter/runtime.h. Java has no tagged values, so as in other
 * interpreters on the JVM a value is an Object: a Long for a tagged integer, or a Double.
 */
abstract class Interpreter extends Workload {
    static final int OBJECT_CLASS = 0, PAIR_CLASS = 1, FIRST_WORKLOAD_CLASS = 3;
    private static final int CLASS_COUNT = 16;

    record ClassObject(ClassObject superclass, long id) {}

    record Pair(ClassObject type, Object first, Object second) {}

    /** A pair whose number is not boxed, as a specializing interpreter would store it. */
    record NumberPair(ClassObject type, long first, NumberPair second) {}

    ClassObject[] classes;
    Random random;

    abstract long runProgram();

    NumberPair createPair(long number, NumberPair rest) {
        return new NumberPair(classes[PAIR_CLASS], number, rest);
    }

    @Override
    final long run() {
        random = new Random(1);
        classes = new ClassObject[CLASS_COUNT];
        for (int id = 0; id < CLASS_COUNT; id++)
            classes[id] = new ClassObject(classes[OBJECT_CLASS], id);
        return runProgram();
    }
}
