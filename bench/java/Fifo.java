final class Fifo extends Workload {
    private static final int LENGTH = 1500000, STEPS = 30000000;

    private static final class Message {
        Message next;
        long number, square;
    }

    @Override
    long run() {
        Message head = new Message();
        Message tail = head;
        long length = scaleCount(LENGTH);
        long checksum = 0;
        for (long step = 0, steps = scaleLongCount(STEPS); step < steps; step++) {
            Message added = new Message();
            added.number = step;
            added.square = step * step;
            tail.next = added;
            tail = added;
            if (step < length)
                continue;
            Message done = head;
            head = done.next;
            done.next = null;
            checksum = mixChecksum(checksum, head.number ^ head.square);
        }
        return checksum;
    }
}
