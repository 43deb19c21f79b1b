final class DeepStacks extends Workload {
    private static final int DEPTH = 100000, DESCENTS = 10, TEMPORARIES = 16;

    private static final class Binding {
        final Binding next;
        final long number;

        Binding(Binding next, long number) {
            this.next = next;
            this.number = number;
        }
    }

    private static long evaluate(long seed) {
        Binding list = null;
        for (int i = 0; i < TEMPORARIES; i++)
            list = new Binding(list, seed ^ i);
        mayEscape(list, seed);
        long sum = 0;
        for (; list != null; list = list.next)
            sum += list.number;
        return sum;
    }

    private static long descend(int depth, Binding outer) {
        long number = evaluate(depth);
        Binding local = new Binding(outer, number);
        long below = evaluate(depth > 0 ? descend(depth - 1, local) : 0);
        return mixChecksum(below, local.number);
    }

    @Override
    long run() throws InterruptedException {
        return runThreads(1, index -> {
            long checksum = index;
            for (int i = 0; i < DESCENTS; i++)
                checksum = mixChecksum(checksum, descend(scaleCount(DEPTH), null));
            return checksum;
        });
    }
}
