/** Each rule of the memory model hands plain data from one thread to another. */
public class HappensBefore {
    static class Box {
        final int fixed;
        int plain;

        Box(int value) { fixed = plain = value; }
    }

    abstract static class Task extends Thread {
        abstract void work() throws InterruptedException;

        public void run() {
            try {
                work();
            } catch (InterruptedException e) {
                System.out.println("interrupted, and sees " + box.plain + " " + isInterrupted());
            }
        }

        Task go() {
            start();
            return this;
        }
    }

    static class Slow {
        static final Box VALUE;
        static {
            for (int i = 0; i < 100; i++) Thread.yield();
            VALUE = new Box(++count);
        }
    }

    static final int ROUNDS = 300;
    static final Object lock = new Object();
    static Box box;
    static int count;
    static volatile int turn;
    static volatile Box published;

    static void startAndJoin() throws InterruptedException {
        box = new Box(1);
        Task task = new Task() { void work() { box = new Box(box.plain + 1); } }.go();
        task.join();
        System.out.println("start and join " + box.plain + " " + task.isAlive());
    }

    static void monitors() throws InterruptedException {
        Task[] tasks = new Task[4];
        for (int i = 0; i < tasks.length; i++) {
            tasks[i] = new Task() {
                void work() {
                    for (int n = 0; n < ROUNDS; n++) synchronized (lock) { box = new Box(box.plain + 1); }
                }
            }.go();
        }
        for (Task task : tasks) task.join();
        System.out.println("monitor " + box.plain);
    }

    static void volatiles() throws InterruptedException {
        Task task = new Task() {
            void work() {
                for (int n = 0; n < 20; n++) {
                    while (turn != 1) Thread.yield();
                    published = new Box(box.plain + 1);
                    turn = 0;
                }
            }
        }.go();
        for (int n = 0; n < 20; n++) {
            box = new Box(published == null ? 0 : published.plain + published.fixed);
            turn = 1;
            while (turn != 0) Thread.yield();
        }
        task.join();
        System.out.println("volatile " + published.plain);
    }

    static void waitAndNotify() throws InterruptedException {
        box = null;
        new Task() {
            void work() throws InterruptedException {
                for (int n = 1; n <= 50; n++) {
                    synchronized (lock) {
                        while (box != null) lock.wait();
                        box = new Box(n);
                        lock.notifyAll();
                    }
                }
            }
        }.go();
        int sum = 0;
        for (int n = 1; n <= 50; n++) {
            synchronized (lock) {
                while (box == null) lock.wait();
                sum += n * box.plain;
                box = null;
                lock.notify();
            }
        }
        System.out.println("wait " + sum);
    }

    static void interrupts() throws InterruptedException {
        Task sleeper = new Task() { void work() throws InterruptedException { sleep(1000000); } }.go();
        sleeper.join(5);
        box = new Box(7);
        sleeper.interrupt();
        sleeper.join();
        Thread.currentThread().interrupt();
        System.out.println(Thread.interrupted() + " " + Thread.interrupted());
        Thread.sleep(1);
    }

    static void initialisation() throws InterruptedException {
        Task task = new Task() { void work() { box = Slow.VALUE; } }.go();
        Box mine = Slow.VALUE;
        task.join();
        System.out.println("initialiser " + count + " " + (mine == box));
    }

    public static void main(String[] args) throws InterruptedException {
        startAndJoin();
        monitors();
        volatiles();
        waitAndNotify();
        interrupts();
        initialisation();

        Task spinner = new Task() { void work() { while (true) {} } };
        spinner.setDaemon(true);
        spinner.start();
        System.gc();
        final Thread main = Thread.currentThread();
        new Task() {
            void work() throws InterruptedException {
                main.join();
                System.out.println("after " + main.getName());
            }
        }.go();
    }
}
