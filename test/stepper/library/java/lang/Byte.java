package java.lang;

/** Constants only: a byte cannot be boxed. javac needs the class to exist. */
public final class Byte {
    public static final byte MIN_VALUE = -128, MAX_VALUE = 127;
}
