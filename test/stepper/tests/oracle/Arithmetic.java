/** Every arithmetic instruction, over the values at which C and Java differ. */
public class Arithmetic {
    static final int[] INTS = {0, 1, -1, 7, -7, 33, 65, 40000, Integer.MAX_VALUE, Integer.MIN_VALUE};
    static final long[] LONGS = {0, 1, -1, 7, -9, 1L << 32, 0x20000020000001L, Long.MAX_VALUE, Long.MIN_VALUE};
    static final double[] REALS = {0.0, -0.0, 1, -2.5, 0.1, 3e9, -1e19, 1e300, 4.9e-324, 1 / 0.0, -1 / 0.0, 0.0 / 0};

    static long sum;

    static void mix(long... values) { for (long v : values) sum = sum * 1000003 + v; }
    static void mix(double... values) { for (double v : values) mix(Double.doubleToLongBits(v)); }
    static void mix(boolean... values) { for (boolean v : values) mix(v ? 1L : 2L); }

    public static void main(String[] args) {
        for (int a : INTS) {
            for (int b : INTS) {
                mix(new long[] {a + b, a - b, a * b, a & b, a | b, a ^ b, a << b, a >> b, a >>> b});
                if (b != 0) mix(new long[] {a / b, a % b});
                mix(a < b, a <= b, a == b, a != b, a > b, a >= b, a < 0, a <= 0, a == 0, a > 0, a >= 0);
            }
            int stepped = a;
            stepped += 1000;
            System.out.println(sum + " " + -a + " " + (byte) a + " " + (short) a + " " + (int) (char) a
                    + " " + (double) a + " " + Float.floatToIntBits(a) + " " + --stepped);
        }
        for (long a : LONGS) {
            for (long b : LONGS) {
                mix(new long[] {a + b, a - b, a * b, a & b, a | b, a ^ b, a << b, a >> b, a >>> b});
                if (b != 0) mix(new long[] {a / b, a % b});
                mix(a < b, a == b, a > b);
            }
            mix((double) a, (float) a);
            System.out.println(sum + " " + -a + " " + (int) a + " " + Long.toHexString(a));
        }
        for (double a : REALS) {
            float x = (float) a;
            for (double b : REALS) {
                float y = (float) b;
                mix(a + b, a - b, a * b, a / b, a % b, x + y, x - y, x * y, x / y, x % y, -a, -x);
                mix(Math.min(a, b), Math.max(a, b), Math.abs(a), Math.floor(a), Math.sqrt(a), x * 2f + 1f);
                mix(a < b, a == b, a > b, x < y, x == y, x > y);
            }
            System.out.println(sum + " " + a + " " + (int) a + " " + (long) a + " " + (int) x + " "
                    + (long) x + " " + Math.round(a));
        }
        System.out.println(0.001 + " " + 0.0001 + " " + 1234567.0 + " " + 1e7 + " " + 100f / 3 + " " + 1.1f);
        try {
            System.out.println(INTS[1] / INTS[0]);
        } catch (ArithmeticException e) {
            System.out.println(e);
        }
    }
}
