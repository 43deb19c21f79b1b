import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;

/** A latency workload: the twin of bench/harness/request_loop.c, which explains it. */
abstract class RequestLoop extends Workload {
    private static final double MIB = 1 << 20;
    private static final double AGING_LIVE_SIZES = 2, MAX_AGING_BYTES = 512 * MIB;
    private static final double WARM_UP_FRACTION = 0.1;

    double liveMib, rate, durationSeconds;
    Runnable onMeasurementStart = () -> {};
    DoubleBuffer latencyMs; // outside the heap, as in C

    private long nextIndex, checksum;

    abstract long handleRequest(long index);

    long getTargetLiveBytes() {
        return (long) (scale * liveMib * MIB);
    }

    private void serveRequests(int count, double intervalNs, DoubleBuffer recorded) {
        long start = System.nanoTime();
        long now = start;
        for (int i = 0; i < count; i++) {
            long scheduled = start + (long) (i * intervalNs);
            while (now < scheduled)
                now = System.nanoTime();
            checksum = mixChecksum(checksum, handleRequest(nextIndex++));
            now = System.nanoTime();
            if (recorded != null)
                recorded.put(i, (now - scheduled) / 1e6);
        }
    }

    long runRequestLoop(double defaultRate, int requestsPerLiveSize) {
        double actualRate = rate > 0 ? rate : defaultRate;
        double count = Math.ceil(actualRate * durationSeconds * scale);
        double aging = Math.min(AGING_LIVE_SIZES, MAX_AGING_BYTES / getTargetLiveBytes());
        latencyMs = ByteBuffer.allocateDirect(Math.multiplyExact((int) count, Double.BYTES))
            .order(ByteOrder.nativeOrder()).asDoubleBuffer();
        nextIndex = checksum = 0;
        serveRequests((int) (aging * requestsPerLiveSize), 0, null);
        serveRequests((int) (WARM_UP_FRACTION * count), 1e9 / actualRate, null);
        onMeasurementStart.run();
        serveRequests((int) count, 1e9 / actualRate, latencyMs);
        return checksum;
    }
}
