import java.util.concurrent.atomic.AtomicReferenceArray;

final class Cache extends Workload {
    private static final int ENTRIES = 400000, STEPS = 3000000, LOOK_UP_EVERY = 4;
    private static final int MIN_VALUE_BYTES = 16, VALUE_SIZES = 13;

    private static final class Entry {
        byte[] value;
        long key;
    }

    private static Entry newEntry(int key) {
        byte[] value = allocateFilled(MIN_VALUE_BYTES + key % VALUE_SIZES * 8, key);
        Entry added = new Entry();
        added.value = value;
        added.key = key;
        return added;
    }

    private static long read(Entry hit) {
        return hit.key + sampleBytes(hit.value);
    }

    @Override
    long run() {
        Entry[] table = new Entry[scaleCount(ENTRIES)];
        for (int i = 0; i < table.length; i++)
            table[i] = newEntry(i);
        Random random = new Random(1);
        long checksum = 0;
        for (int step = 0, steps = scaleCount(STEPS); step < steps; step++) {
            if (step % LOOK_UP_EVERY == 0)
                checksum = mixChecksum(checksum, read(table[random.nextBelow(table.length)]));
            table[random.nextBelow(table.length)] = newEntry(step);
        }
        return checksum;
    }

    static final class Shared extends Workload {
        private long runOneThread(AtomicReferenceArray<Entry> table, int index) {
            Random random = new Random(index);
            long checksum = 0;
            for (int step = scaleCount(STEPS) / 2; step > 0; step--) {
                if (step % LOOK_UP_EVERY == 0)
                    checksum =
                        mixChecksum(checksum, read(table.getAcquire(random.nextBelow(table.length()))));
                int replaced = random.nextBelow(table.length());
                table.setRelease(replaced, newEntry(replaced));
            }
            return checksum;
        }

        @Override
        long run() throws InterruptedException {
            AtomicReferenceArray<Entry> table = new AtomicReferenceArray<>(scaleCount(ENTRIES));
            for (int i = 0; i < table.length(); i++)
                table.setRelease(i, newEntry(i));
            return runThreads(threads, index -> runOneThread(table, index));
        }
    }
}
