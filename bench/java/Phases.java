final class Phases extends Workload {
    private static final int CYCLES = 4, RECORDS = 600000, NAME_BYTES = 24, QUERIES = 12;
    private static final int MATCHES = 16, RETAIN_EVERY = 8, RECORDS_PER_PAGE = 32,
        PAGE_BYTES = 65536;

    private static final class Row {
        Row next;
        final Object item;
        final long number;

        Row(Row next, Object item, long number) {
            this.next = next;
            this.item = item;
            this.number = number;
        }
    }

    private Row records;

    private static Row load(int count) {
        Row list = null;
        for (int i = 0; i < count; i++) {
            byte[] name = allocateFilled(NAME_BYTES, i);
            list = new Row(list, name, i);
        }
        return list;
    }

    private static long query(Row at) {
        long sum = 0;
        Row matches = null;
        for (int seen = 1; at != null; seen++) {
            matches = new Row(matches, at, seen);
            at = at.next;
            if (seen % MATCHES == 0 || at == null)
                for (; matches != null; matches = matches.next)
                    sum += matches.number ^ ((Row) matches.item).number;
        }
        return sum;
    }

    private static void dropMostRecords(Row retained) {
        for (; retained != null; retained = retained.next) {
            Row next = retained.next;
            for (int i = 1; i < RETAIN_EVERY && next != null; i++)
                next = next.next;
            retained.next = next;
        }
    }

    private long writePages() {
        long sum = 0;
        while (records != null) {
            byte[] page = allocateFilled(PAGE_BYTES, sum);
            for (int i = 0; i < RECORDS_PER_PAGE && records != null; i++, records = records.next) {
                byte[] name = (byte[]) records.item;
                page[(int) sum & (PAGE_BYTES - 1)] = (byte) sampleBytes(name);
                sum = mixChecksum(sum, sampleBytes(name) + sampleBytes(page));
            }
        }
        return sum;
    }

    @Override
    long run() {
        long checksum = 0;
        for (int cycle = 0; cycle < CYCLES; cycle++) {
            records = load(scaleCount(RECORDS));
            for (int i = 0; i < QUERIES; i++)
                checksum = mixChecksum(checksum, query(records));
            dropMostRecords(records);
            checksum = mixChecksum(checksum, writePages());
        }
        return checksum;
    }
}
