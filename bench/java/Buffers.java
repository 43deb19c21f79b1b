final class Buffers extends Workload {
    private static final int POOL = 256, STEPS = 24000, MIN_BYTES = 4096, DOUBLINGS = 8;

    @Override
    long run() {
        byte[][] pool = new byte[scaleCount(POOL)][];
        Random random = new Random(1);
        long checksum = 0;
        for (int step = scaleCount(STEPS); step > 0; step--) {
            int index = random.nextBelow(pool.length);
            int min = MIN_BYTES << random.nextBelow(DOUBLINGS);
            byte[] added = allocateFilled(min + random.nextBelow(min), step);
            if (pool[index] != null)
                checksum = mixChecksum(checksum, sampleBytes(pool[index]));
            pool[index] = added;
        }
        return checksum;
    }
}
