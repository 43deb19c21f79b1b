package java.lang;

/** Constants only: a short cannot be boxed. javac needs the class to exist. */
public final class Short {
    public static final short MIN_VALUE = -32768, MAX_VALUE = 32767;
}
