package java.lang;

public final class Runtime {
    private static final int USED = 0, TOTAL = 1, MAXIMUM = 2;
    private static final Runtime INSTANCE = new Runtime();

    private Runtime() {}

    public static Runtime getRuntime() { return INSTANCE; }

    public native void gc();
    public native void exit(int status);
    public native int availableProcessors();

    public void runFinalization() { Finalizer.runPending(); }
    public long totalMemory() { return memory(TOTAL); }
    public long freeMemory() { return memory(TOTAL) - memory(USED); }
    public long maxMemory() { return memory(MAXIMUM); }

    private static native long memory(int figure);
}
