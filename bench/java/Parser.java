import java.util.Arrays;

final class Parser extends Workload {
    private static final int LINES = 1000, MAX_LINE_WORDS = 24, MAX_WORD_LENGTH = 14,
        FIRST_CAPACITY = 4;
    private static final int DOCUMENTS = 1600, RETAINED_COUNT = 64, RETAIN_EVERY = 4;

    private static final class Vector {
        Object[] items = new Object[FIRST_CAPACITY];
        int count;

        void append(Object item) {
            if (count == items.length)
                items = Arrays.copyOf(items, 2 * count);
            items[count++] = item;
        }
    }

    private static byte[] writeText() {
        byte[] text = new byte[LINES * (MAX_LINE_WORDS * (MAX_WORD_LENGTH + 1) + 1) + 1];
        Random random = new Random(1);
        int end = 0;
        for (int line = 0; line < LINES; line++) {
            for (int words = 1 + random.nextBelow(MAX_LINE_WORDS); words > 0; words--) {
                for (int letters = 1 + random.nextBelow(MAX_WORD_LENGTH); letters > 0; letters--)
                    text[end++] = (byte) ('a' + random.nextBelow(26));
                text[end++] = ' ';
            }
            text[end++] = '\n';
        }
        return text;
    }

    private static Vector parse(byte[] text) {
        Vector document = new Vector();
        for (int at = 0; text[at] != 0; at++) {
            Vector line = new Vector();
            for (; text[at] != '\n'; at++) {
                int start = at;
                while (text[at] != ' ')
                    at++;
                line.append(Arrays.copyOfRange(text, start, at));
            }
            document.append(line);
        }
        return document;
    }

    private static long consume(Vector document) {
        long sum = 0;
        for (int i = 0; i < document.count; i++) {
            Vector line = (Vector) document.items[i];
            sum = mixChecksum(sum, sampleBytes((byte[]) line.items[line.count - 1]));
        }
        return sum;
    }

    @Override
    long run() {
        byte[] text = writeText();
        Vector[] retained = new Vector[scaleCount(RETAINED_COUNT)];
        long checksum = 0;
        for (int round = scaleCount(DOCUMENTS); round > 0; round--) {
            Vector document = parse(text);
            if (round % RETAIN_EVERY == 0) {
                int index = round / RETAIN_EVERY % retained.length;
                Vector evicted = retained[index];
                retained[index] = document;
                document = evicted;
            }
            if (document != null)
                checksum = mixChecksum(checksum, consume(document));
        }
        return checksum;
    }
}
