/** An array may be too long for the machine, whatever the heap. */
public class OutOfArraySize {
    public static void main(String[] args) {
        for (int i = 0; i < 2; i++) {
            try {
                System.out.println(new byte[Integer.MAX_VALUE - i].length);
            } catch (OutOfMemoryError e) {
                System.out.println(e);
            }
        }
    }
}
