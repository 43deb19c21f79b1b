import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;

/**
 * Churn TOTAL WINDOW KEPT: allocates TOTAL KiB. Each KiB lives while the next WINDOW are allocated,
 * and KEPT of every thousand live for good. Prints the JVM's own counts of its collections.
 */
public class Churn {
    public static void main(String[] arguments) {
        int total = Integer.parseInt(arguments[0]);
        byte[][] window = new byte[Integer.parseInt(arguments[1])][];
        int keptPerThousand = Integer.parseInt(arguments[2]);
        ArrayList<byte[]> kept = new ArrayList<>();
        StringBuilder counts = new StringBuilder("counts:");
        for (int i = 0; i < total; i++) {
            window[i % window.length] = new byte[1024 - 16];
            if (i % 1000 < keptPerThousand)
                kept.add(window[i % window.length]);
        }
        System.gc(); // so that no collection comes between counting and exit
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans())
            counts.append(' ').append(collector.getCollectionCount());
        System.out.println(counts);
    }
}
