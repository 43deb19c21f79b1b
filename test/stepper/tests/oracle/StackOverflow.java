// flags: -Xss256k
// stress interval: 2000
/** Overflows, with references in every frame, and goes deeper on a larger stack. */
public class StackOverflow implements Runnable {
    int depth;

    synchronized int descend(int[] above) {
        depth++;
        return descend(new int[] {above[0] + 1}) + above[0];
    }

    public void run() {
        try {
            descend(new int[1]);
        } catch (StackOverflowError e) {
            System.out.println(e + " " + (depth > 500) + " " + Thread.holdsLock(this));
        }
    }

    public static void main(String[] args) throws InterruptedException {
        StackOverflow small = new StackOverflow(), large = new StackOverflow();
        small.run();
        Thread roomy = new Thread(null, large, "roomy", 4 << 20);
        roomy.start();
        roomy.join();
        System.out.println(large.depth > 2 * small.depth);
    }
}
