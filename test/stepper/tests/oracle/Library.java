import java.nio.ByteBuffer;

/** Checks and waits that the class library does in Java, on behalf of unchecked natives. */
public class Library {
    static class Slow {
        static int value;

        static {
            Thread other = new Thread(new Locker());
            other.start();
            try {
                other.join();
            } catch (InterruptedException e) {
                throw new Error(e);
            }
            value = 7;
        }
    }

    /** An initialiser does not hold its class's own monitor. */
    static class Locker implements Runnable {
        public void run() { synchronized (Slow.class) { System.out.println("locked"); } }
    }

    static void copy(Object from, int fromAt, Object to, int toAt, int count) {
        try {
            System.arraycopy(from, fromAt, to, toAt, count);
            System.out.println("copied");
        } catch (RuntimeException e) {
            System.out.println(e.getClass());
        }
    }

    static void arrays() {
        String[] strings = new String[3];
        Object[] mixed = {"a", 1, "c"};
        copy(mixed, 0, strings, 0, 3);
        System.out.println(strings[0] + strings[1] + strings[2]);
        copy(mixed, 2, strings, 2, 1);
        copy(mixed, 2, strings, 0, 2);
        copy(mixed, 0, strings, -1, 1);
        copy(new int[2], 0, new int[2], 0, -1);
        copy(new int[2], -1, new int[2], 0, 1);
        copy(new int[2], 1, new int[2], 1, Integer.MAX_VALUE);
        copy(new byte[2], 0, new boolean[2], 0, 1);
        copy(strings, 0, new Object(), 0, 0);
        copy("text", 0, "text", 0, 0);
        copy(null, 0, strings, 0, 0);
        copy(strings, 0, null, 0, 0);
        System.out.println(int[].class.getSuperclass() + " " + (strings instanceof Cloneable));
    }

    static void buffers() {
        ByteBuffer buffer = ByteBuffer.allocateDirect(8).putLong(0, 0x80C0_0000_0000_00FFL);
        for (int index : new int[] {Integer.MIN_VALUE, -1, 0, 4, 5, Integer.MAX_VALUE}) {
            try {
                System.out.println(buffer.getInt(index));
            } catch (IndexOutOfBoundsException e) {
                System.out.println("no int at " + index);
            }
        }
    }

    public static void main(String[] args) {
        arrays();
        buffers();
        System.out.println(Slow.value);
        final Thread main = Thread.currentThread();
        new Thread() {
            public void run() {
                try {
                    main.join();
                    main.interrupt();
                    sleep(200);
                } catch (InterruptedException e) {
                    throw new Error(e);
                }
                System.out.println("outlived main");
            }
        }.start();
    }
}
