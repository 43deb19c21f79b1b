package java.lang;

public class Object {
    public final native Class<?> getClass();
    public native int hashCode();
    public final native void notify();
    public final native void notifyAll();

    public boolean equals(Object other) { return this == other; }
    public String toString() { return getClass().getName() + "@" + Integer.toHexString(hashCode()); }
    protected void finalize() throws Throwable {}

    protected Object clone() throws CloneNotSupportedException {
        if (!(this instanceof Cloneable)) throw new CloneNotSupportedException(getClass().getName());
        return copy(this);
    }

    public final void wait() throws InterruptedException { wait(0); }

    public final void wait(long millis) throws InterruptedException {
        if (millis < 0) throw new IllegalArgumentException("timeout value is negative");
        if (!Thread.holdsLock(this))
            throw new IllegalMonitorStateException("current thread is not owner");
        if (!Thread.currentThread().isInterrupted() && Thread.await(this, millis)) return;
        Thread.interrupted();
        throw new InterruptedException();
    }

    private static native Object copy(Object original);
}
