import java.nio.ByteBuffer;

/** A direct ByteBuffer is Java's object that owns memory from malloc. */
final class NativeBuffers extends Interpreter {
    private static final int STEPS = 800000, RETAINED_COUNT = 50000, RETAIN_EVERY = 8;
    private static final int SIZE_STEP = 16, SIZE_COUNT = 15, BLOB_CLASS = FIRST_WORKLOAD_CLASS;

    private record Blob(ClassObject type, ByteBuffer bytes) {}

    private Blob createBlob(int seed) {
        ByteBuffer bytes = ByteBuffer.allocateDirect(SIZE_STEP * (1 + seed % SIZE_COUNT));
        for (int i = 0; i < bytes.capacity(); i += Long.BYTES)
            bytes.putLong(i, (seed & 0xff) * 0x0101010101010101L);
        return new Blob(classes[BLOB_CLASS], bytes);
    }

    private static long sampleBlob(Blob sampled) {
        return sampled.bytes.capacity() + (sampled.bytes.get(sampled.bytes.capacity() - 1) & 0xff);
    }

    @Override
    long runProgram() {
        Blob[] retained = new Blob[scaleCount(RETAINED_COUNT)];
        for (int i = 0; i < retained.length; i++)
            retained[i] = createBlob(i);
        long checksum = 0;
        for (int step = scaleCount(STEPS); step > 0; step--) {
            Blob created = createBlob(step);
            checksum = mixChecksum(checksum, sampleBlob(created));
            if (step % RETAIN_EVERY != 0)
                continue;
            int index = random.nextBelow(retained.length);
            checksum = mixChecksum(checksum, sampleBlob(retained[index]));
            retained[index] = created;
        }
        return checksum;
    }
}
