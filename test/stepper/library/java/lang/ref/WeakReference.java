package java.lang.ref;

public class WeakReference<T> extends Reference<T> {
    public WeakReference(T referent) { this(referent, null); }
    public WeakReference(T referent, ReferenceQueue<? super T> queue) { super(referent, WEAK, queue); }
}
