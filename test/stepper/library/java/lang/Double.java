package java.lang;

public final class Double extends Number {
    private final double value;

    public Double(double value) { this.value = value; }

    public static native long doubleToRawLongBits(double d);
    public static native double longBitsToDouble(long bits);

    public static Double valueOf(double d) { return new Double(d); }
    public static boolean isNaN(double d) { return d != d; }
    public static long doubleToLongBits(double d) { return d != d ? 0x7FF8L << 48 : doubleToRawLongBits(d); }
    public static String toString(double d) { return format(d, false); }

    static String format(double d, boolean isFloat) {
        if (d != d) return "NaN";
        if (doubleToRawLongBits(d) < 0) return "-" + format(-d, isFloat);
        if (d == 1.0 / 0) return "Infinity";
        String scientific = shortestDigits(d, isFloat);
        int e = scientific.indexOf('e'), exponent = Integer.parseInt(scientific.substring(e + 1));
        if (exponent < -3 || exponent >= 7) return scientific.substring(0, e) + "E" + exponent;

        String digits = "000" + scientific.charAt(0) + scientific.substring(2, e) + "000000";
        int point = 4 + exponent, end = digits.length();
        while (end > point + 1 && digits.charAt(end - 1) == '0') end--;
        return digits.substring(Math.min(3, point - 1), point) + "." + digits.substring(point, end);
    }

    public int intValue() { return (int) value; }
    public long longValue() { return (long) value; }
    public float floatValue() { return (float) value; }
    public double doubleValue() { return (double) value; }
    public int hashCode() { return new Long(doubleToLongBits(value)).hashCode(); }
    public String toString() { return toString(value); }

    public boolean equals(Object o) {
        return o instanceof Double && doubleToLongBits(((Double) o).value) == doubleToLongBits(value);
    }

    /** The fewest digits, two at least, that read back as the same number: "1.25e+02". */
    private static String shortestDigits(double d, boolean isFloat) {
        for (int decimals = 1;; decimals++) {
            String digits = scientific(d, decimals);
            byte[] text = digits.getBytes();
            if (decimals == 16 || (isFloat ? asFloat(text) : asDouble(text)) == d) return digits;
        }
    }

    private static native String scientific(double d, int decimals);
    private static native double asDouble(byte[] text);
    private static native double asFloat(byte[] text);
}
