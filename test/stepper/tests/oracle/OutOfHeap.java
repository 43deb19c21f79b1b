// flags: -Xmx8m -XX:-UseGCOverheadLimit -XX:MaxGCPauseMillis=200
// stress interval: 20000
// Stress verifies the heap at each pause, and under ThreadSanitizer short slices are too many.
/** Fills the heap with large objects and then with small ones, recovers, and at last does not. */
public class OutOfHeap {
    static Object[] chain;

    static void fill(int size) {
        while (true) chain = new Object[] {chain, new byte[size]};
    }

    public static void main(String[] args) {
        for (int size : new int[] {100000, 100, 1 << 30}) {
            try {
                fill(size);
            } catch (OutOfMemoryError e) {
                chain = null;
                System.out.println(e);
            }
        }
        fill(100000);
    }
}
