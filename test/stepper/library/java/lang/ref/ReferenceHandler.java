package java.lang.ref;

/** After each collection, puts the references that it cleared on their queues. */
final class ReferenceHandler extends Thread {
    ReferenceHandler() {
        super("Reference Handler");
        setDaemon(true);
    }

    public void run() {
        while (awaitCollection())
            for (Object weak; (weak = nextCleared()) != null;) attachment(weak).queue.add(attachment(weak));
    }

    private static native Object nextCleared();
    private static native Reference<?> attachment(Object weak);
    private static native boolean awaitCollection();
}
