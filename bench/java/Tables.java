import java.util.Arrays;

final class Tables extends Interpreter {
    private static final int DOCUMENTS = 5000, RETAINED_COUNT = 400, RETAIN_EVERY = 3;
    private static final int RECORD_COUNT = 100, MAX_KEY_COUNT = 12, VOCABULARY_SIZE = 4096;
    private static final int STRING_EVERY = 3, INITIAL_CAPACITY = 4;
    private static final int STRING_CLASS = FIRST_WORKLOAD_CLASS, LIST_CLASS = STRING_CLASS + 1;
    private static final int TABLE_CLASS = STRING_CLASS + 2;

    private record Text(ClassObject type, int hash, byte[] bytes) {}

    private static final class Collection {
        final ClassObject type;
        Object[] storage;
        int count;

        Collection(ClassObject type, int length) {
            this.type = type;
            storage = new Object[length];
        }
    }

    private Collection symbols;

    private Text createString(int word) {
        byte[] bytes = new byte[4 + word % 8];
        int hash = (int) 2166136261L;
        for (int i = 0; i < bytes.length; i++, word >>>= 4) {
            bytes[i] = (byte) ('a' + (word & 15));
            hash = (hash ^ bytes[i]) * 16777619;
        }
        return new Text(classes[STRING_CLASS], hash >>> 8, bytes);
    }

    private static boolean areEqualStrings(Text first, Text second) {
        return first.hash == second.hash && Arrays.equals(first.bytes, second.bytes);
    }

    private static int findEntry(Object[] storage, Text key, boolean isInterned) {
        for (int index = 2 * key.hash;; index += 2) {
            index &= storage.length - 1;
            Object found = storage[index];
            if (found == null || (isInterned ? found == key : areEqualStrings((Text) found, key)))
                return index;
        }
    }

    private static void reserveEntry(Collection table) {
        Object[] from = table.storage;
        if (8 * table.count < 3 * from.length)
            return;
        Object[] to = new Object[2 * from.length];
        for (int i = 0; i < from.length; i += 2) {
            if (from[i] == null)
                continue;
            int index = findEntry(to, (Text) from[i], true);
            to[index] = from[i];
            to[index + 1] = from[i + 1];
        }
        table.storage = to;
    }

    private static int insertKey(Collection table, Text key, boolean isInterned) {
        int index = findEntry(table.storage, key, isInterned);
        if (table.storage[index] == null) {
            table.storage[index] = key;
            table.count++;
        }
        return index;
    }

    private Text internWord(int word) {
        reserveEntry(symbols);
        return (Text) symbols.storage[insertKey(symbols, createString(word), false)];
    }

    private Collection loadRecord(int keyCount) {
        Collection table = new Collection(classes[TABLE_CLASS], 2 * INITIAL_CAPACITY);
        for (int i = 0; i < keyCount; i++) {
            int word = random.nextBelow(VOCABULARY_SIZE);
            reserveEntry(table);
            int index = insertKey(table, internWord(word), true);
            table.storage[index + 1] =
                i % STRING_EVERY == 0 ? createString(word + 1) : (double) word;
        }
        return table;
    }

    private Collection loadDocument() {
        Collection list = new Collection(classes[LIST_CLASS], INITIAL_CAPACITY);
        for (; list.count < RECORD_COUNT; list.count++) {
            if (list.count == list.storage.length)
                list.storage = Arrays.copyOf(list.storage, 2 * list.count);
            list.storage[list.count] = loadRecord(1 + list.count % MAX_KEY_COUNT);
        }
        return list;
    }

    private long sampleDocument(Collection list) {
        Object[] storage = ((Collection) list.storage[random.nextBelow(list.count)]).storage;
        long sum = 0;
        for (int i = 1; i < storage.length; i += 2)
            if (storage[i] instanceof Double number)
                sum = mixChecksum(sum, number.longValue());
            else if (storage[i] != null)
                sum = mixChecksum(sum, ((Text) storage[i]).hash);
        return sum;
    }

    @Override
    long runProgram() {
        symbols = new Collection(classes[TABLE_CLASS], 2 * INITIAL_CAPACITY);
        Collection[] retained = new Collection[scaleCount(RETAINED_COUNT)];
        long checksum = 0;
        for (int step = scaleCount(DOCUMENTS); step > 0; step--) {
            Collection document = loadDocument();
            checksum = mixChecksum(checksum, sampleDocument(document));
            if (step % RETAIN_EVERY != 0)
                continue;
            int index = step / RETAIN_EVERY % retained.length;
            if (retained[index] != null)
                checksum = mixChecksum(checksum, sampleDocument(retained[index]));
            retained[index] = document;
        }
        return mixChecksum(checksum, symbols.count);
    }
}
