import java.util.Arrays;

/** A stack is an array in the heap, so a fiber needs neither a trace callback nor a destructor. */
final class Fibers extends Interpreter {
    private static final int SLICES = 500000, FIBER_COUNT = 2000, MAX_INITIAL_DEPTH = 512;
    private static final int EXIT_EVERY = 256, MAX_MOVEMENT = 8, TEMPORARY_COUNT = 12;
    private static final int FIBER_CLASS = FIRST_WORKLOAD_CLASS;
    private static final Object[] EMPTY_STACK = {};

    private static final class Fiber {
        ClassObject type;
        Object[] stack = EMPTY_STACK;
        int depth;
    }

    private void pushValues(Fiber running, int count, long number) {
        int depth = running.depth + count;
        if (depth > running.stack.length)
            running.stack = Arrays.copyOf(running.stack, depth * 3 / 2);
        Double boxed = (double) number;
        for (int i = running.depth; i < depth; i++)
            running.stack[i] = i % 2 != 0 ? boxed : createPair(number, null);
        running.depth = depth;
    }

    private static long popValues(Fiber running, int count) {
        long sum = 0;
        for (; count > 0 && running.depth > 0; count--) {
            Object value = running.stack[--running.depth];
            running.stack[running.depth] = null;
            sum += value instanceof Double number ? number.longValue()
                : ((NumberPair) value).first();
        }
        return sum;
    }

    private Fiber spawnFiber(int index) {
        Fiber spawned = new Fiber();
        spawned.type = classes[FIBER_CLASS];
        pushValues(spawned, 1 + random.nextBelow(MAX_INITIAL_DEPTH), index);
        return spawned;
    }

    private long computeWithTemporaries(int seed) {
        NumberPair list = null;
        for (int i = 0; i < TEMPORARY_COUNT; i++)
            list = createPair(seed ^ i, list);
        mayEscape(list, seed);
        long sum = 0;
        for (; list != null; list = list.second())
            sum += list.first();
        return sum;
    }

    @Override
    long runProgram() {
        Fiber[] fibers = new Fiber[scaleCount(FIBER_COUNT)];
        for (int i = 0; i < fibers.length; i++)
            fibers[i] = spawnFiber(i);
        long checksum = 0;
        for (int slice = scaleCount(SLICES); slice > 0; slice--) {
            int index = random.nextBelow(fibers.length);
            long result = computeWithTemporaries(slice);
            checksum =
                mixChecksum(checksum, popValues(fibers[index], 1 + random.nextBelow(MAX_MOVEMENT)));
            pushValues(fibers[index], 1 + random.nextBelow(MAX_MOVEMENT), result);
            if (slice % EXIT_EVERY == 0)
                fibers[index] = spawnFiber(index);
        }
        return checksum;
    }
}
