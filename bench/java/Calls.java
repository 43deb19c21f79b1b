import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.function.LongFunction;

/** The twins of some probes in bench/measure/calls.c: java Calls NAME SIZE prints [nanoseconds]. */
final class Calls {
    private static final long BATCH_NS = 200_000_000;
    private static final byte[] DIGITS = new byte[16];

    private static String[] known;
    private static long serial;

    private static String internNumber(long number) {
        for (int i = 0; i < DIGITS.length; i++, number >>>= 4)
            DIGITS[i] = (byte) ('a' + (number & 15));
        return new String(DIGITS, StandardCharsets.ISO_8859_1).intern();
    }

    private static LongFunction<Object> prepare(String name, int size) {
        switch (name) {
        case "intern-known":
            known = new String[size];
            for (int i = 0; i < size; i++)
                known[i] = internNumber(i);
            return i -> internNumber(i * 40503 & (size - 1));
        case "intern-unknown":
            return i -> internNumber(serial++);
        case "buffer":
            return i -> ByteBuffer.allocateDirect(size);
        default:
            throw new IllegalArgumentException(name);
        }
    }

    private static double timeBatches(LongFunction<Object> call) {
        for (long count = 1;; count *= 2) {
            long start = System.nanoTime();
            for (long i = 0; i < count; i++)
                Workload.mayEscape(call.apply(i), i);
            long elapsed = System.nanoTime() - start;
            if (elapsed >= BATCH_NS && count > 1)
                return (double) elapsed / count;
        }
    }

    public static void main(String[] args) {
        System.out.println("[" + timeBatches(prepare(args[0], Integer.parseInt(args[1]))) + "]");
    }
}
