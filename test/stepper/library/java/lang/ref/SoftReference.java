package java.lang.ref;

public class SoftReference<T> extends Reference<T> {
    public SoftReference(T referent) { this(referent, null); }
    public SoftReference(T referent, ReferenceQueue<? super T> queue) { super(referent, SOFT, queue); }
}
