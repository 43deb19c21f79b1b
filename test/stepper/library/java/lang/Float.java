package java.lang;

/** Conversions only: a float cannot be boxed. */
public final class Float {
    public static native int floatToRawIntBits(float f);
    public static native float intBitsToFloat(int bits);

    public static boolean isNaN(float f) { return f != f; }
    public static int floatToIntBits(float f) { return f != f ? 0x7FC00000 : floatToRawIntBits(f); }
    public static String toString(float f) { return Double.format(f, true); }
}
