package java.lang.ref;

public class ReferenceQueue<T> {
    static { new ReferenceHandler().start(); }

    private final Object lock = new Object();
    private Reference<?> head;

    public Reference<? extends T> poll() {
        synchronized (lock) {
            Reference<?> first = head;
            if (first == null) return null;
            head = first.next;
            first.next = null;
            return (Reference<? extends T>) first;
        }
    }

    public Reference<? extends T> remove() throws InterruptedException { return remove(0); }

    public Reference<? extends T> remove(long millis) throws InterruptedException {
        long start = System.nanoTime();
        synchronized (lock) {
            for (long waited = 0; head == null && (millis == 0 || waited < millis);) {
                lock.wait(millis == 0 ? 0 : millis - waited);
                waited = (System.nanoTime() - start) / 1000000;
            }
            return poll();
        }
    }

    final boolean add(Reference<?> reference) {
        synchronized (lock) {
            if (reference.wasEnqueued) return false;
            reference.wasEnqueued = true;
            reference.next = head;
            head = reference;
            lock.notifyAll();
            return true;
        }
    }
}
