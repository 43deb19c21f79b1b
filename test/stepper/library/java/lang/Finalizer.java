package java.lang;

/** Runs finalizers after each collection. It starts when a class first has one. */
final class Finalizer extends Thread {
    private static Finalizer daemon;

    private Finalizer() {
        super("Finalizer");
        setDaemon(true);
    }

    private static synchronized void ensureRunning() {
        if (daemon == null) (daemon = new Finalizer()).start();
    }

    public void run() {
        while (awaitCollection()) runPending();
    }

    /** Under a lock, so that it returns only when those that another thread took have run too. */
    static void runPending() {
        if (daemon == null) return;
        synchronized (daemon) {
            for (Object dying; (dying = nextFinalizable()) != null;) {
                try {
                    dying.finalize();
                } catch (Throwable ignoredAsInJava) {
                }
            }
        }
    }

    private static native Object nextFinalizable();
    private static native boolean awaitCollection();
}
