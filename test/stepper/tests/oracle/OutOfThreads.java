/** A thread whose stack cannot be allocated. */
public class OutOfThreads {
    public static void main(String[] args) {
        Thread giant = new Thread(null, null, "giant", 1L << 60);
        try {
            giant.start();
        } catch (OutOfMemoryError e) {
            System.out.println(e + " " + giant.isAlive());
        }
        System.exit(3);
    }
}
