package java.lang;

public class Thread implements Runnable {
    private static int unnamed;
    private static Thread main;

    /** The started threads that the program must wait for. Its lock guards the count. */
    private static final int[] userThreads = {0};

    private final Runnable task;
    private final long stackSize;
    private volatile String name;
    private volatile boolean daemon, started, alive;

    /**
     * The heap's record of the thread while it runs, or 0. Its lock keeps the record from being
     * freed, and `interrupted` in step with the heap's flag, which ends a wait.
     */
    private final long[] handle = {0};
    private volatile boolean interrupted;

    public Thread() { this((Runnable) null); }
    public Thread(String name) { this(null, name); }
    public Thread(Runnable task) { this(task, nextName()); }
    public Thread(Runnable task, String name) { this(null, task, name, 0); }

    public Thread(ThreadGroup group, Runnable task, String name, long stackSize) {
        this.task = task;
        this.name = name;
        this.stackSize = Math.max(stackSize, 0);
        daemon = currentThread() != null && currentThread().daemon;
    }

    public static native Thread currentThread();
    public static native void yield();
    public static native boolean holdsLock(Object monitor);

    public final String getName() { return name; }
    public final void setName(String name) { this.name = name; }
    public final boolean isAlive() { return alive; }
    public final boolean isDaemon() { return daemon; }
    public boolean isInterrupted() { return interrupted; }
    public void run() { if (task != null) task.run(); }

    protected Object clone() throws CloneNotSupportedException {
        throw new CloneNotSupportedException();
    }

    public final void setDaemon(boolean daemon) {
        if (alive) throw new IllegalThreadStateException();
        this.daemon = daemon;
    }

    public synchronized void start() {
        if (started) throw new IllegalThreadStateException();
        synchronized (userThreads) {
            launch(stackSize);
            if (!daemon) userThreads[0]++;
        }
        started = alive = true;
    }

    public final void join() throws InterruptedException { join(0); }

    public final synchronized void join(long millis) throws InterruptedException {
        long start = System.nanoTime();
        for (long waited = 0; alive && (millis == 0 || waited < millis);) {
            wait(millis == 0 ? 0 : millis - waited);
            waited = (System.nanoTime() - start) / 1000000;
        }
    }

    public static void sleep(long millis) throws InterruptedException {
        Object unshared = new Object();
        try {
            synchronized (unshared) {
                if (millis != 0 || currentThread().interrupted) unshared.wait(millis);
            }
        } catch (InterruptedException e) {
            throw new InterruptedException("sleep interrupted");
        }
    }

    public void interrupt() {
        synchronized (handle) {
            interrupted = true;
            if (handle[0] != 0) wake(handle[0]);
        }
    }

    public static boolean interrupted() {
        Thread self = currentThread();
        synchronized (self.handle) {
            boolean was = self.interrupted;
            self.interrupted = false;
            cancelWake();
            return was;
        }
    }

    private void setHandle(long value) { synchronized (handle) { handle[0] = value; } }
    private static synchronized String nextName() { return "Thread-" + unnamed++; }

    /** False if an interrupt ended the wait. */
    static native boolean await(Object monitor, long millis);

    private native void launch(long stackSize);
    private static native long ownHandle();
    private static native void wake(long handle);
    private static native void cancelWake();

    // The machine calls the rest.

    private static Thread createMain() {
        main = new Thread("main");
        main.setHandle(ownHandle());
        main.started = main.alive = true;
        return main;
    }

    private void begin() {
        if (!alive) synchronized (this) {} // start() has yet to finish
        setHandle(ownHandle());
        run();
    }

    private static void reportUncaught(Throwable e) {
        System.err.print("Exception in thread \"" + currentThread().name + "\" " + e.report());
    }

    private void finish() {
        setHandle(0);
        boolean counted = !daemon && this != main;
        synchronized (this) {
            alive = false;
            notifyAll();
        }
        synchronized (userThreads) {
            if (counted && --userThreads[0] == 0) userThreads.notifyAll();
            while (this == main && userThreads[0] > 0) await(userThreads, 0);
        }
    }
}
