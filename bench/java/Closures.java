final class Closures extends Interpreter {
    private static final int STEPS = 800000, HANDLER_COUNT = 150000, RETAIN_EVERY = 4;
    private static final int LIST_LENGTH = 6, NUMBER_MASK = 0xFFFFF;
    private static final int ADDER_CLASS = FIRST_WORKLOAD_CLASS, RECORDER_CLASS = ADDER_CLASS + 1;
    private static final int COMPOSITION_CLASS = ADDER_CLASS + 2, VARIABLE_CLASS = ADDER_CLASS + 3;

    private record Closure(ClassObject type, Object first, Object second) {}

    private static final class Variable {
        final ClassObject type;
        NumberPair contents;

        Variable(ClassObject type, NumberPair contents) {
            this.type = type;
            this.contents = contents;
        }
    }

    private Closure createHandler(long addend) {
        Variable captured = new Variable(classes[VARIABLE_CLASS], createPair(0, null));
        Closure recorder = new Closure(classes[RECORDER_CLASS], captured, null);
        Closure adder = new Closure(classes[ADDER_CLASS], addend, null);
        return new Closure(classes[COMPOSITION_CLASS], adder, recorder);
    }

    private long callClosure(Closure callee, long argument) {
        long classId = callee.type.id();
        if (classId == ADDER_CLASS)
            return (argument + (Long) callee.first) & NUMBER_MASK;
        if (classId == COMPOSITION_CLASS)
            return callClosure((Closure) callee.first,
                callClosure((Closure) callee.second, argument));
        Variable captured = (Variable) callee.first;
        NumberPair previous = captured.contents;
        captured.contents = createPair(argument, null);
        return argument + previous.first();
    }

    private NumberPair mapList(Closure function, NumberPair list) {
        if (list == null)
            return null;
        long result = callClosure(function, list.first());
        return createPair(result, mapList(function, list.second()));
    }

    @Override
    long runProgram() {
        Closure[] handlers = new Closure[scaleCount(HANDLER_COUNT)];
        for (int i = 0; i < handlers.length; i++)
            handlers[i] = createHandler(i);
        NumberPair list = null;
        for (int i = 0; i < LIST_LENGTH; i++)
            list = createPair(i, list);
        long checksum = 0;
        for (int step = scaleCount(STEPS); step > 0; step--) {
            Closure handler = createHandler(step);
            list = mapList(handler, list);
            checksum = mixChecksum(checksum, list.first());
            if (step % RETAIN_EVERY != 0)
                continue;
            checksum =
                mixChecksum(checksum, callClosure(handlers[random.nextBelow(handlers.length)], step));
            handlers[random.nextBelow(handlers.length)] = handler;
        }
        return checksum;
    }
}
