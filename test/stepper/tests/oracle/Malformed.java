/**
 * Bad class files and bad bytecode must fail with the errors that Java's verifier gives. With an
 * argument, it prints the messages too.
 */
public class Malformed {
    static boolean verbose;
    static ClassFile file = new ClassFile("T");

    static String outcome(byte[] bytes) {
        try {
            return "ran " + new ClassFile.Loader().define(bytes).newInstance().hashCode();
        } catch (Throwable e) {
            return verbose ? e.toString() : e.getClass().getName();
        }
    }

    static void load(byte[] bytes) {
        System.out.println(outcome(bytes));
        file = new ClassFile("T");
    }

    static void run(int... code) { load(file.define(ClassFile.PUBLIC, "hashCode", "()I", 3, 3, code).bytes()); }

    static void patch(int at, int value) {
        byte[] bytes = file.bytes();
        bytes[at] = (byte) value;
        load(bytes);
    }

    static void files() {
        byte[] whole = file.bytes();
        int refused = 0;
        for (int length = 0; length <= whole.length + 1; length++) {
            byte[] part = new byte[length];
            System.arraycopy(whole, 0, part, 0, Math.min(length, whole.length));
            if (outcome(part).startsWith("java.lang.ClassFormatError")) refused++;
        }
        System.out.println(whole.length + 2 - refused + " length is right");
        patch(0, 0);     // the magic number
        patch(7, 99);    // the version
        patch(10, 2);    // a constant's tag
        patch(13, 0xFF); // a byte of a name
        patch(13, '.');
        patch(16, 200);  // an index
        load(file.declare(0, "f", "Lnot closed").bytes());
        load(file.define(0, "m", "(Q)V", 0, 1, 0xb1).bytes());
        load(file.define(0, "m", "(J)V", 0, 2, 0xb1).bytes());
        run();
    }

    static void shapes() {
        run(0xfe);
        run(0x03);
        run(0x11, 0);
        run(0xa7, 0, 1, 0xac);
        run(0xa7, 0xff, 0);
        run(0x15, 3, 0xac);
        run(0x09, 0x41, 0x03, 0xac);
        run(0x12, file.text("x"), 0xac);
        run(0x03, 0xbc, 3, 0xac);
        run(0x03, 0x03, 0xc5, 0, file.type("[I"), 2, 0xbe, 0xac);
        run(0x03, 0xaa, 0, 0, 0, 0, 0, 0, 0x80, 0, 0, 0, 0x7f, 0xff, 0xff, 0xff);
    }

    static void slots() {
        run(0x2a, 0xac);                   // a reference as an int
        run(0x04, 0xbe, 0xac);             // an int as a reference
        run(0x1b, 0xac);                   // an unset local
        run(0x60, 0xac);                   // an empty stack
        run(0x57, 0x03, 0xac);
        run(0x03, 0x03, 0x03, 0x03, 0xac); // a full one
        run(0x09, 0x57, 0xac);             // half a long
        run(0x09, 0x40, 0x03, 0x3d, 0x1f, 0x88, 0xac);
        run(0x2a, 0xb0);                   // the wrong return
        run(0x03, 0x3c, 0xa9, 1);          // a forged return address
        run(0x0b, 0xb8, 0, file.method("java/lang/Math", "abs", "(I)I"), 0xac);
    }

    static void objects() {
        run(0x2a, 0xbe, 0xac);
        run(0x2a, 0xbf);
        run(0x04, 0xbc, 8, 0x03, 0x2f, 0x88, 0xac); // a byte[] as a long[]
        run(0x04, 0xbc, 11, 0x03, 0x32, 0xbe, 0xac); // a long[] as an Object[]
        run(0x2a, 0xb6, 0, file.method("java/lang/String", "length", "()I"), 0xac);
        file.declare(0, "f", "I");
        run(0x12, file.string("s"), 0xb4, 0, file.field("T", "f", "I"), 0xac);
        run(0x12, file.type("T"), 0x2a, 0xb6, 0,
                file.method("java/lang/Class", "isAssignableFrom", "(Ljava/lang/Class;)Z"), 0xac);
    }

    public static void main(String[] args) {
        verbose = args.length > 0;
        files();
        shapes();
        slots();
        objects();
        if (verbose) // the library's pointers are out of reach
            run(0x12, file.type("T"), 0x0a, 0xb5, 0, file.field("java/lang/Class", "handle", "J"), 0x03, 0xac);
    }
}
