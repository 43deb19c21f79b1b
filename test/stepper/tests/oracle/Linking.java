/** Errors in loading and linking, and the instructions that javac seldom or never writes. */
public class Linking {
    static void tryOut(ClassFile file) {
        try {
            System.out.println(file.instantiate().hashCode());
        } catch (Throwable e) {
            System.out.println(e.getClass());
        }
    }

    static ClassFile returning(ClassFile file, int... code) {
        return file.define(ClassFile.PUBLIC, "hashCode", "()I", 8, 300, code);
    }

    static void rareInstructions() {
        // jsr to a subroutine that adds 5 to local 1, twice: once by way of jsr_w and wide ret.
        tryOut(returning(new ClassFile("T"), 0x03, 0x3c, 0xa8, 0, 10, 0xc9, 0, 0, 0, 13, 0x1b, 0xac,
                0x4d, 0x84, 1, 5, 0xa9, 2, 0xc4, 0x3a, 1, 0, 0x84, 1, 5, 0xc4, 0xa9, 1, 0));
        // nop, wide istore, wide iinc, goto_w, wide iload, swap, isub
        tryOut(returning(new ClassFile("T"), 0x00, 0x08, 0xc4, 0x36, 1, 1, 0xc4, 0x84, 1, 1, 1, 0,
                0xc8, 0, 0, 0, 6, 0x00, 0xc4, 0x15, 1, 1, 0x04, 0x5f, 0x64, 0xac));
        // 1 2 3 4, then each dup; the subtractions that follow depend on the order.
        for (int dup = 0x59; dup <= 0x5e; dup++)
            tryOut(returning(new ClassFile("T"), 0x04, 0x05, 0x10, 30, 0x10, 100, dup, 0x64, 0x68, 0x64, 0x68, 0xac));
    }

    static void members() {
        String[][] uses = {{"Linking", "absent", "()I"}, {"Absent", "any", "()I"}, {"Linking", "hidden", "()I"},
                {"Linking", "hashCode", "()I"}, {"Linking", "unbound", "()I"}};
        for (String[] use : uses) {
            ClassFile file = new ClassFile("T");
            tryOut(returning(file, 0xb8, 0, file.method(use[0], use[1], use[2]), 0xac));
        }
        ClassFile file = new ClassFile("T");
        tryOut(returning(file, 0xb2, 0, file.field("Linking", "absent", "I"), 0xac));
        file = new ClassFile("T", "Linking$Unfinished");
        tryOut(returning(file, 0x2a, 0xb6, 0, file.method("T", "missing", "()I"), 0xac));
        tryOut(new ClassFile("T", "java/lang/Runnable"));
        tryOut(new ClassFile("T", "java/lang/String"));
        tryOut(new ClassFile("java/lang/Intruder"));
    }

    public abstract static class Unfinished { public abstract int missing(); }
    public static native int unbound();
    private static int hidden() { return 0; }

    static void loaders() throws Exception {
        ClassFile.Loader circular = new ClassFile.Loader() {
            protected Class<?> findClass(String name) {
                return define(new ClassFile(name, name.equals("A") ? "B" : "A").bytes());
            }
        };
        byte[] once = new ClassFile("Once").bytes();
        System.out.println(circular.define(once) == Class.forName("Once", true, circular));
        for (int i = 0; i < 3; i++) {
            try {
                if (i == 0) circular.define(once);
                if (i == 1) circular.loadClass("A");
                if (i == 2) new ClassFile.Loader(null).loadClass("Linking");
            } catch (LinkageError | ClassNotFoundException e) {
                System.out.println(e.getClass());
            }
        }
        System.out.println(String.class.getClassLoader() + " "
                + (Linking.class.getClassLoader() == ClassLoader.getSystemClassLoader()));
    }

    public static void main(String[] args) throws Exception {
        rareInstructions();
        members();
        loaders();
    }
}
