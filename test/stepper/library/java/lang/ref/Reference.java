package java.lang.ref;

public abstract class Reference<T> {
    static final int SOFT = 0, WEAK = 1, PHANTOM = 2; // as the heap numbers them

    private final Object weak; // the heap's weak object
    final ReferenceQueue<? super T> queue;

    // Under the queue's lock.
    Reference<?> next;
    boolean wasEnqueued;

    Reference(T referent, int strength, ReferenceQueue<? super T> queue) {
        this.queue = queue;
        weak = queue == null ? newWeak(referent, strength) : newQueued(referent, strength, this);
    }

    public T get() { return (T) target(weak); }
    public void clear() { clearWeak(weak); }

    public boolean enqueue() {
        clearWeak(weak);
        return queue != null && queue.add(this);
    }

    private static native Object newWeak(Object referent, int strength);
    private static native Object newQueued(Object referent, int strength, Reference<?> toQueue);
    private static native Object target(Object weak);
    private static native void clearWeak(Object weak);
}
