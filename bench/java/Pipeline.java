import java.util.concurrent.Semaphore;

final class Pipeline extends Workload {
    private static final int BATCHES = 12000, BATCH_LENGTH = 1000, QUEUE_LENGTH = 256;
    private static final int BODY_BYTES = 32;

    private static final class Message {
        Message next;
        byte[] body;
    }

    private final class Queue {
        final Message[] ring = new Message[scaleCount(QUEUE_LENGTH)];
        final int batches = scaleCount(BATCHES);
        final Semaphore filled = new Semaphore(0), vacant = new Semaphore(ring.length);

        long produce() {
            for (int number = 0; number < batches; number++) {
                vacant.acquireUninterruptibly();
                Message batch = null;
                for (int i = 0; i < BATCH_LENGTH; i++) {
                    byte[] body = allocateFilled(BODY_BYTES, number + i);
                    Message added = new Message();
                    added.next = batch;
                    added.body = body;
                    batch = added;
                }
                ring[number % ring.length] = batch;
                filled.release();
            }
            return 0;
        }

        long consume() {
            long checksum = 0;
            for (int number = 0; number < batches; number++) {
                filled.acquireUninterruptibly();
                Message batch = ring[number % ring.length];
                ring[number % ring.length] = null;
                vacant.release();
                for (; batch != null; batch = batch.next) {
                    checksum = mixChecksum(checksum, sampleBytes(batch.body));
                    batch.body = allocateFilled(BODY_BYTES, checksum);
                }
            }
            return checksum;
        }
    }

    @Override
    long run() throws InterruptedException {
        Queue[] queues = new Queue[(threads + 1) / 2];
        for (int i = 0; i < queues.length; i++)
            queues[i] = new Queue();
        return runThreads(2 * queues.length,
            index -> index % 2 != 0 ? queues[index / 2].consume() : queues[index / 2].produce());
    }
}
