final class MessageWindow extends RequestLoop {
    private static final int RATE = 100000, BODY_BYTES = 1024, ENTRY_BYTES = 1072;

    private record Message(byte[] body, long sequence) {}

    private Message[] window;
    private Random random;

    private void publishMessage(long sequence) {
        byte[] body = allocateFilled(BODY_BYTES, sequence);
        window[(int) (sequence % window.length)] = new Message(body, sequence);
    }

    @Override
    long handleRequest(long index) {
        publishMessage(window.length + index);
        Message delivered = window[random.nextBelow(window.length)];
        return delivered.sequence + sampleBytes(delivered.body);
    }

    @Override
    long run() {
        random = new Random(1);
        window = new Message[(int) (getTargetLiveBytes() / ENTRY_BYTES + 1)];
        for (int i = 0; i < window.length; i++)
            publishMessage(i);
        return runRequestLoop(RATE, window.length);
    }
}
