import java.util.ArrayList;

/** Fills its heap, so that HotSpot logs each kind of line that Tenure's log is compared with. */
public class Churn {
    static ArrayList<byte[]> kept = new ArrayList<>();
    static volatile byte[] garbage;

    public static void main(String[] arguments) {
        System.gc();
        try {
            for (int round = 0; ; round++) {
                garbage = new byte[10_000];
                /* Little survives at first, so that a promotion that will fail is still tried. */
                if (round > 3000 || round % 100 == 0)
                    kept.add(garbage);
            }
        } catch (OutOfMemoryError full) {
            kept = null;
        }
    }
}
