// flags: -Xmx16m
import java.lang.ref.*;

/** Weak, soft and phantom references, finalizers, and the weakness of the intern table. */
public class References {
    static class Phoenix {
        static volatile Phoenix risen;
        static volatile int deaths;

        protected void finalize() {
            risen = this;
            deaths++;
        }
    }

    public static void main(String[] args) throws InterruptedException {
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        Object held = new Object();
        Reference<Object> kept = new WeakReference<>(held, queue);
        Reference<Object> lost = new WeakReference<>(new Object(), queue);
        Reference<Object> interned = new WeakReference<Object>(("unused " + args.length).intern());
        System.gc();
        System.out.println((kept.get() == held) + " " + lost.get() + " " + (queue.remove() == lost)
                + " " + queue.poll() + " " + interned.get() + " " + new WeakReference<>(null).get());
        System.out.println(kept.enqueue() + " " + kept.enqueue() + " " + (queue.remove(1) == kept));

        Phoenix bird = new Phoenix();
        Reference<Object> weak = new WeakReference<Object>(bird);
        Reference<Object> phantom = new PhantomReference<Object>(bird, queue);
        bird = null;
        System.gc();
        while (Phoenix.deaths == 0) Thread.sleep(1);
        System.runFinalization();
        System.out.println(weak.get() + " " + phantom.get() + " " + queue.poll() + " " + (Phoenix.risen != null));
        Phoenix.risen = null;
        Reference<?> cleared;
        do System.gc(); while ((cleared = queue.remove(10)) == null);
        System.out.println((cleared == phantom) + " " + Phoenix.deaths);

        Reference<?>[] cache = new Reference<?>[64];
        for (int i = 0; i < cache.length; i++) cache[i] = new SoftReference<>(new byte[1 << 20]);
        // Read before any allocation: in a full heap, a collection may clear even the newest.
        Object newest = cache[cache.length - 1].get();
        System.out.println(cache[0].get() + " " + (newest != null));
    }
}
