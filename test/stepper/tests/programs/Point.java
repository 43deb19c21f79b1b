/** Small enough to trace and step through. */
public class Point {
    static Point origin;

    Point next;
    int x;
    byte flag;

    static long widen(int n) { return n + 1L; }

    public static void main(String[] args) {
        origin = new Point();
        origin.x = (int) widen(origin.hashCode() & 0);
        for (String argument : args) System.out.println(argument);
    }
}
