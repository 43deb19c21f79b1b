import java.util.ArrayList;
import java.util.List;

/** Dispatch, initialisation, arrays, switches, enums and strings. */
public class Language {
    static int say(Object what) {
        System.out.println(what);
        return 0;
    }

    interface Named {
        int ORDER = say("Named initialised");
        default String name() { return "named"; }
        static String describe(Named n) { return n.name() + "!"; }
    }

    interface Polite extends Named {
        default String name() { return "polite " + Named.super.name(); }
    }

    interface Sized {
        int ORDER = say("Sized initialised");
        long size(int scale, double bias);
    }

    abstract static class Base implements Named, Sized {
        static final long LIMIT = 1L << 40;
        static { say("Base initialised"); }
        byte b = -1; char c = 'c'; short s = -2; boolean z = true; float f = 1.5f; double d = 2.5;
        volatile long j = LIMIT;
        private String who() { return "base"; }
        String ask() { return who() + " " + size(2, 0.5); }
    }

    static class Derived extends Base implements Polite, Cloneable {
        static { say("Derived initialised"); }
        byte b = 3;
        int[] shared = {1};
        String who() { return "derived"; }
        String ask() { return super.ask() + " " + who(); }
        public long size(int scale, double bias) { return j++ * scale + (long) (d += bias); }
        public Derived clone() throws CloneNotSupportedException { return (Derived) super.clone(); }
    }

    static class Broken { static int value = 1 / say("Broken initialised"); }

    enum Colour { RED, GREEN { public String toString() { return "verdant"; } }, BLUE }

    class Inner { int twice() { return 2 * seed; } }

    private int seed = 21;

    static void objects() throws Exception {
        say(Base.LIMIT);
        Derived d = new Derived();
        Base base = d;
        say(base.ask() + " " + Named.describe(base) + " " + ((Sized) d).size(1, 1));
        Derived copy = d.clone();
        say(copy.b + " " + ((Base) copy).b + copy.c + copy.s + copy.z + copy.f + copy.d + (copy.shared == d.shared));
        say((base instanceof Polite) + " " + ((Object) base instanceof Runnable) + " " + d.getClass().getSuperclass());
        say(d.hashCode() == System.identityHashCode(d) && d.hashCode() != copy.hashCode());
        say(new Language().new Inner().twice() + " " + Sized.ORDER);
        for (int i = 0; i < 2; i++) {
            try {
                say(Broken.value);
            } catch (LinkageError e) {
                say(e + " " + (i == 0 ? e.getCause() : ""));
            }
        }
    }

    static void arrays() {
        long[][][] cube = new long[2][3][];
        cube[1][2] = new long[] {5, 6};
        long carried = cube[1][2][0] += cube[1][2][1]++;
        say(cube.getClass().getName() + carried + cube[1].length + cube[0][0] + cube[1][2].clone()[1]);
        Object grid = new String[1][1];
        say((grid instanceof Object[][]) + " " + (grid instanceof Cloneable[]) + " "
                + (grid instanceof String[]) + " " + ((Object) new int[0] instanceof Object[]));
        byte[] bytes = {1, 2, 3, (byte) 200};
        System.arraycopy(bytes, 1, bytes, 0, 3);
        int chained = bytes[0] = bytes[3];
        say(chained + " " + new short[] {-5}[0] + new char[] {'x'}[0] + new boolean[] {true}[0]
                + new float[] {1}[0] + new double[] {2}[0]);
        String[] strings = new String[2];
        try {
            System.arraycopy(new Object[] {"fits", 1}, 0, strings, 0, 2);
        } catch (ArrayStoreException e) {
            say(strings[0] + strings[1]);
        }
    }

    static void switches() {
        StringBuilder out = new StringBuilder();
        for (int i = -2; i < 6; i++) {
            switch (i) { case -1: case 0: out.append('a'); case 1: out.append('b'); break; case 3: continue; default: out.append('z'); }
            switch (i * 1000) { case -2000: out.append('L'); break; case 1000: out.append('M'); break; case 5000: out.append('N'); }
        }
        for (String s : new String[] {"Aa", "BB", "other"})
            switch (s) { case "Aa": out.append(1); break; case "BB": out.append(2); break; default: out.append(3); }
        for (Colour c : Colour.values())
            switch (c) { case GREEN: out.append(c); break; default: out.append(c.ordinal()); }
        say(out.append(Colour.valueOf("BLUE").compareTo(Colour.RED)));
    }

    static void strings(String[] args) {
        String built = new StringBuilder("lite").append("ral").toString();
        String fresh = new StringBuilder("unheard").append(args.length).toString();
        say((built == "literal") + " " + (built.intern() == "literal") + " " + (fresh.intern() == fresh));
        String text = " caf\u00e9 \u20ac \ud83d\ude00\0 ";
        say(text.trim() + text.length() + " " + text.hashCode() + " " + text.getBytes().length + " "
                + new String(text.getBytes()).equals(text) + text.indexOf("\u20ac") + "abc".compareTo("abd"));
        List<Integer> boxes = new ArrayList<>();
        for (String n : new String[] {"127", "-2147483648", "+5", "2147483648", "-", "1x"}) {
            try {
                boxes.add(Integer.parseInt(n));
            } catch (NumberFormatException e) {
                say(e.getMessage());
            }
        }
        say(boxes + " " + (boxes.remove(0) == Integer.valueOf(127)) + boxes.size());
    }

    public static void main(String[] args) throws Exception {
        objects();
        arrays();
        switches();
        strings(args);
    }
}
