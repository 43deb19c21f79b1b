final class Frames extends Interpreter {
    private static final int STEPS = 6000, RETAINED_COUNT = 800, RETAIN_EVERY = 2;
    private static final int TREE_DEPTH = 8, FRAME_SLOTS = 4, FRAME_CLASS = FIRST_WORKLOAD_CLASS;

    private static final byte ARGUMENT = 0, NUMBER = 1, PUSH_NIL = 2, ADD = 3, IF_ZERO = 4;
    private static final byte IF_NIL = 5, FIELD = 6, PAIR = 7, CALL = 8, RETURN = 9, HALT = 10;
    private static final byte BUILD = 1, BUILD_LEAF = 13, COUNT = 17, COUNT_LEAF = 30;

    private static final byte[] PROGRAM = {
        HALT, 0,
        ARGUMENT, 0, IF_ZERO, BUILD_LEAF,
        ARGUMENT, 0, NUMBER, -1, ADD, 0, CALL, BUILD,
        ARGUMENT, 0, NUMBER, -1, ADD, 0, CALL, BUILD, PAIR, 0, RETURN, 0,
        PUSH_NIL, 0, PUSH_NIL, 0, PAIR, 0, RETURN, 0,
        ARGUMENT, 0, FIELD, 0, IF_NIL, COUNT_LEAF,
        ARGUMENT, 0, FIELD, 0, CALL, COUNT,
        ARGUMENT, 0, FIELD, 1, CALL, COUNT, ADD, 0, NUMBER, 1, ADD, 0, RETURN, 0,
        NUMBER, 1, RETURN, 0,
    };

    private static final class Frame {
        final ClassObject type;
        final Frame caller;
        final int returnAddress;
        final Object[] slots = new Object[FRAME_SLOTS];
        int top;

        Frame(ClassObject type, Frame caller, int returnAddress) {
            this.type = type;
            this.caller = caller;
            this.returnAddress = returnAddress;
        }

        void push(Object value) {
            slots[top++] = value;
        }

        Object pop() {
            return slots[--top];
        }
    }

    private Frame enterFrame(Frame caller, int returnAddress) {
        Frame callee = new Frame(classes[FRAME_CLASS], caller, returnAddress);
        callee.push(caller.pop());
        return callee;
    }

    private static Object readField(Pair receiver, int index) {
        if (receiver.type().id() != PAIR_CLASS)
            return null;
        return index != 0 ? receiver.second() : receiver.first();
    }

    private void callMethod(Frame caller, int pc) {
        Frame active = enterFrame(caller, 0);
        while (true) {
            int operand = PROGRAM[2 * pc + 1];
            switch (PROGRAM[2 * pc++]) {
                case ARGUMENT -> active.push(active.slots[0]);
                case NUMBER -> active.push((long) operand);
                case PUSH_NIL -> active.push(null);
                case ADD -> active.push((Long) active.pop() + (Long) active.pop());
                case IF_ZERO -> pc = (Long) active.pop() == 0 ? operand : pc;
                case IF_NIL -> pc = active.pop() == null ? operand : pc;
                case FIELD -> active.push(readField((Pair) active.pop(), operand));
                case PAIR -> {
                    Object second = active.pop();
                    active.push(new Pair(classes[PAIR_CLASS], active.pop(), second));
                }
                case CALL -> {
                    active = enterFrame(active, pc);
                    pc = operand;
                }
                case RETURN -> {
                    Object result = active.pop();
                    pc = active.returnAddress;
                    active = active.caller;
                    active.push(result);
                }
                default -> {
                    return;
                }
            }
        }
    }

    @Override
    long runProgram() {
        Object[] retained = new Object[scaleCount(RETAINED_COUNT)];
        Frame bottom = new Frame(classes[FRAME_CLASS], null, 0);
        long checksum = 0;
        for (int step = scaleCount(STEPS); step > 0; step--) {
            bottom.push((long) TREE_DEPTH);
            callMethod(bottom, BUILD);
            if (step % RETAIN_EVERY == 0)
                retained[random.nextBelow(retained.length)] = bottom.slots[0];
            callMethod(bottom, COUNT);
            checksum = mixChecksum(checksum, (Long) bottom.pop());
        }
        java.lang.ref.Reference.reachabilityFence(retained);
        return checksum;
    }
}
