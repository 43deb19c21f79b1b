/** Handlers, finally, the exceptions that instructions throw, and one that nobody catches. */
public class Exceptions {
    static class Resource implements AutoCloseable {
        public void close() { throw new IllegalStateException("on close"); }
    }

    static Object none, text = "text";

    static void fault(int which) throws Exception {
        switch (which) {
        case 0: ((int[]) none)[0] = 1; break;
        case 1: none.hashCode(); break;
        case 2: synchronized (none) { break; }
        case 3: throw (Error) none;
        case 4: ((Runnable) text).run(); break;
        case 5: System.arraycopy(new int[1], 1, new int[1], 0, 1); break;
        case 6: System.arraycopy(new int[1], 0, new long[1], 0, 1); break;
        case 7: text = (new long[2][2])[1][2]; break;
        case 8: text = new int[-which]; break;
        case 9: text = new int[0][-which]; break;
        case 10: ((Object[]) new String[1])[0] = 1; break;
        case 11: text.notify(); break;
        case 12: text.wait(); break;
        case 13: new Exceptions().clone(); break;
        case 14: Class.forName("no.Such"); break;
        default: text = (new int[1])[-1];
        }
    }

    static synchronized int unwind(int depth) {
        try {
            if (depth == 0) throw new UnsupportedOperationException("deep");
            return 1 + unwind(depth - 1);
        } catch (ArithmeticException | NullPointerException wrong) {
            return -1;
        } finally {
            System.out.print(depth);
        }
    }

    public static void main(String[] args) {
        for (int i = 0; i < 16; i++) {
            try {
                fault(i);
            } catch (Exception e) {
                System.out.println(i < 7 ? e.getClass() : e); // the first have HotSpot's own wording
            }
        }
        try {
            unwind(5);
        } catch (RuntimeException e) {
            System.out.println(e + " " + Thread.holdsLock(Exceptions.class));
        }
        try (Resource r = new Resource()) {
            throw new java.io.IOException("in body");
        } catch (Exception e) {
            System.out.println(e + " " + e.getSuppressed()[0]);
        }
        throw new IllegalArgumentException("uncaught", new Error("cause"));
    }
}
