/**
 * Allocates as its arguments say, so that a test can set up any state of the generations. Sizes are
 * in KiB: "keep 2048" holds an array, "waste 5120" drops one at once, "drop 3" lets go of the
 * three oldest, "gc" collects, and "7x" repeats the next order.
 */
public class Scenario {
    static final Object[] kept = new Object[64];
    static int count, dropped;
    static Object wasted;

    public static void main(String[] orders) {
        for (int i = 0; i < orders.length;) {
            int times = 1;
            if (orders[i].endsWith("x")) times = Integer.parseInt(orders[i].substring(0, orders[i++].length() - 1));
            String verb = orders[i++];
            int amount = verb.equals("gc") ? 0 : Integer.parseInt(orders[i++]);
            while (times-- > 0) obey(verb, amount);
        }
    }

    static void obey(String verb, int amount) {
        switch (verb) {
        case "keep": kept[count++] = new byte[amount << 10]; break;
        case "waste": wasted = new byte[amount << 10]; wasted = null; break;
        case "drop": while (amount-- > 0) kept[dropped++] = null; break;
        default: System.gc();
        }
    }
}
