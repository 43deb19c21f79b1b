import java.util.Arrays;
import java.util.function.IntToLongFunction;

/** The twin of a workload in bench/workloads, which explains it. Both give the same checksum. */
abstract class Workload {
    double scale;
    int threads;
    static Object escaped;

    abstract long run() throws InterruptedException;

    int scaleCount(int count) {
        return (int) scaleLongCount(count);
    }

    long scaleLongCount(int count) {
        return (long) Math.ceil(scale * count);
    }

    int scaleDepth(int depth) {
        return depth + Math.getExponent(scale);
    }

    static long mixChecksum(long checksum, long value) {
        return checksum * 31 + value;
    }

    /** Keeps escape analysis from removing an allocation, for the price of one test. */
    static void mayEscape(Object object, long counter) {
        if ((counter & 1023) == 0)
            escaped = object;
    }

    static byte[] allocateFilled(int length, long fill) {
        byte[] array = new byte[length];
        Arrays.fill(array, (byte) fill);
        return array;
    }

    static long sampleBytes(byte[] array) {
        return array.length + (array[array.length - 1] & 0xff);
    }

    static long runThreads(int count, IntToLongFunction body) throws InterruptedException {
        long[] results = new long[count];
        Thread[] started = new Thread[count];
        for (int i = 0; i < count; i++) {
            int index = i;
            Runnable task = () -> results[index] = body.applyAsLong(index);
            started[i] = new Thread(null, task, "workload", 1L << 30);
            started[i].start();
        }
        for (Thread thread : started)
            thread.join();
        return Arrays.stream(results).sum();
    }

    static final class Random {
        private long state;

        Random(long seed) {
            state = seed;
        }

        int nextBelow(int bound) {
            state = state * 6364136223846793005L + 1442695040888963407L;
            return (int) ((state >>> 32) * bound >>> 32);
        }
    }
}
