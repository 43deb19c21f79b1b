package java.lang;

public final class Long extends Number implements Comparable<Long> {
    public static final long MIN_VALUE = 0x8000000000000000L, MAX_VALUE = 0x7FFFFFFFFFFFFFFFL;

    private static final class Small {
        static final Long[] BOXES = new Long[256];
        static { for (int i = 0; i < 256; i++) BOXES[i] = new Long(i - 128); }
    }

    private final long value;

    public Long(long value) { this.value = value; }

    public static Long valueOf(long l) { return l == (byte) l ? Small.BOXES[(int) l + 128] : new Long(l); }
    public static long parseLong(String text) { return parse(text, MIN_VALUE, MAX_VALUE); }
    public static String toHexString(long l) { return unsigned(l, 4); }
    public static String toBinaryString(long l) { return unsigned(l, 1); }
    public static int compare(long a, long b) { return a < b ? -1 : a > b ? 1 : 0; }
    public static int bitCount(long l) { return l == 0 ? 0 : 1 + bitCount(l & l - 1); }

    public static String toString(long l) {
        char[] digits = new char[20];
        int at = digits.length;
        long rest = l < 0 ? l : -l; // every long has a negative, but not a positive
        do digits[--at] = (char) ('0' - rest % 10); while ((rest /= 10) != 0);
        if (l < 0) digits[--at] = '-';
        return new String(digits, at, digits.length - at);
    }

    private static String unsigned(long l, int bits) {
        StringBuilder digits = new StringBuilder();
        do digits.append("0123456789abcdef".charAt((int) l & (1 << bits) - 1)); while ((l >>>= bits) != 0);
        return digits.reverse().toString();
    }

    static long parse(String text, long min, long max) {
        if (text == null) throw new NumberFormatException("Cannot parse null string");
        boolean negative = text.startsWith("-");
        int at = negative || text.startsWith("+") ? 1 : 0;
        long limit = negative ? min : -max, sum = 0;
        do {
            int digit = at < text.length() ? text.charAt(at) - '0' : -1;
            if (digit < 0 || digit > 9 || sum < (limit + digit) / 10)
                throw new NumberFormatException("For input string: \"" + text + "\"");
            sum = sum * 10 - digit;
        } while (++at < text.length());
        return negative ? sum : -sum;
    }

    public int intValue() { return (int) value; }
    public long longValue() { return (long) value; }
    public float floatValue() { return (float) value; }
    public double doubleValue() { return (double) value; }
    public int compareTo(Long other) { return compare(value, other.value); }
    public boolean equals(Object o) { return o instanceof Long && ((Long) o).value == value; }
    public int hashCode() { return (int) (value ^ value >>> 32); }
    public String toString() { return toString(value); }
}
