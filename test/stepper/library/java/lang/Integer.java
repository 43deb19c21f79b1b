package java.lang;

public final class Integer extends Number implements Comparable<Integer> {
    public static final int MIN_VALUE = 0x80000000, MAX_VALUE = 0x7FFFFFFF;

    /** Apart, so that a program that boxes nothing does not have them in its heap. */
    private static final class Small {
        static final Integer[] BOXES = new Integer[256];
        static { for (int i = 0; i < 256; i++) BOXES[i] = new Integer(i - 128); }
    }

    private final int value;

    public Integer(int value) { this.value = value; }

    public static Integer valueOf(int i) { return i == (byte) i ? Small.BOXES[i + 128] : new Integer(i); }
    public static Integer valueOf(String text) { return valueOf(parseInt(text)); }
    public static int parseInt(String text) { return (int) Long.parse(text, MIN_VALUE, MAX_VALUE); }
    public static String toString(int i) { return Long.toString(i); }
    public static String toHexString(int i) { return Long.toHexString(i & 0xFFFFFFFFL); }
    public static String toBinaryString(int i) { return Long.toBinaryString(i & 0xFFFFFFFFL); }
    public static int compare(int a, int b) { return Long.compare(a, b); }
    public static int bitCount(int i) { return Long.bitCount(i & 0xFFFFFFFFL); }

    public int intValue() { return (int) value; }
    public long longValue() { return (long) value; }
    public float floatValue() { return (float) value; }
    public double doubleValue() { return (double) value; }
    public int compareTo(Integer other) { return compare(value, other.value); }
    public boolean equals(Object o) { return o instanceof Integer && ((Integer) o).value == value; }
    public int hashCode() { return value; }
    public String toString() { return toString(value); }
}
