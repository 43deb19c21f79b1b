package java.lang;

import java.io.PrintStream;

public final class System {
    public static final PrintStream out = new PrintStream(false), err = new PrintStream(true);

    public static native int identityHashCode(Object o);

    public static long nanoTime() { return clock(false); }
    public static long currentTimeMillis() { return clock(true) / 1000000; }
    public static String lineSeparator() { return "\n"; }
    public static void gc() { Runtime.getRuntime().gc(); }
    public static void runFinalization() { Runtime.getRuntime().runFinalization(); }
    public static void exit(int status) { Runtime.getRuntime().exit(status); }

    public static void arraycopy(Object from, int fromAt, Object to, int toAt, int count) {
        if (copyAlike(from, fromAt, to, toAt, count)) return;
        boolean references = from instanceof Object[] && to instanceof Object[];
        if (!references && (from.getClass() != to.getClass() || !to.getClass().isArray()))
            throw new ArrayStoreException("arraycopy: cannot copy " + from.getClass().getName()
                    + " into " + to.getClass().getName());
        if (!references || (fromAt | toAt | count) < 0 || count > ((Object[]) from).length - fromAt
                || count > ((Object[]) to).length - toAt)
            throw new ArrayIndexOutOfBoundsException(
                    "arraycopy: " + count + " elements from index " + fromAt + " to index " + toAt);
        for (int i = 0; i < count; i++) ((Object[]) to)[toAt + i] = ((Object[]) from)[fromAt + i];
    }

    /** False, with nothing copied, unless the ranges are right and no element needs a check. */
    private static native boolean copyAlike(Object from, int fromAt, Object to, int toAt, int count);
    private static native long clock(boolean sinceEpoch);
}
