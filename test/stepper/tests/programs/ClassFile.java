import java.util.ArrayList;
import java.util.List;

/** Writes class files, for what javac cannot: classes made at run time, and bad bytecode. */
class ClassFile {
    static final int PUBLIC = 1, STATIC = 8;

    /** Its defineClass, made callable. */
    static class Loader extends ClassLoader {
        Loader() {}
        Loader(ClassLoader parent) { super(parent); }

        Class<?> define(byte[] file) { return defineClass(null, file, 0, file.length); }
    }

    /** A char for each byte. */
    private final StringBuilder pool = new StringBuilder();
    private final List<String> fields = new ArrayList<>(), methods = new ArrayList<>();
    private final String ancestry;
    private int constants = 1;

    ClassFile(String name) { this(name, "java/lang/Object"); }

    ClassFile(String name, String parent) {
        ancestry = u2(0x21) + u2(type(name)) + u2(type(parent)) + u2(0);
        int constructor = method(parent, "<init>", "()V");
        define(PUBLIC, "<init>", "()V", 1, 1, 0x2a, 0xb7, 0, constructor, 0xb1);
    }

    static String u2(int n) { return "" + (char) (n >> 8 & 0xFF) + (char) (n & 0xFF); }
    static String u4(int n) { return u2(n >> 16) + u2(n); }

    int constant(int tag, String body) {
        pool.append((char) tag).append(body);
        return constants++;
    }

    int text(String text) { return constant(1, u2(text.length()) + text); }
    int type(String name) { return constant(7, u2(text(name))); }
    int string(String text) { return constant(8, u2(text(text))); }
    int field(String holder, String name, String type) { return member(9, holder, name, type); }
    int method(String holder, String name, String type) { return member(10, holder, name, type); }

    private int member(int tag, String holder, String name, String type) {
        return constant(tag, u2(type(holder)) + u2(constant(12, u2(text(name)) + u2(text(type)))));
    }

    ClassFile declare(int flags, String name, String type) {
        fields.add(u2(flags) + u2(text(name)) + u2(text(type)) + u2(0));
        return this;
    }

    ClassFile define(int flags, String name, String type, int stack, int locals, int... code) {
        StringBuilder body = new StringBuilder(u2(stack) + u2(locals) + u4(code.length));
        for (int b : code) body.append((char) (b & 0xFF));
        body.append(u2(0) + u2(0));
        methods.add(u2(flags) + u2(text(name)) + u2(text(type)) + u2(1) + u2(text("Code"))
                + u4(body.length()) + body);
        return this;
    }

    /** Version 49 needs no stack maps, and still has jsr. */
    byte[] bytes() {
        StringBuilder file = new StringBuilder(u4(0xCAFEBABE) + u4(49) + u2(constants) + pool + ancestry);
        file.append(u2(fields.size()));
        for (String field : fields) file.append(field);
        file.append(u2(methods.size()));
        for (String method : methods) file.append(method);
        file.append(u2(0));
        byte[] bytes = new byte[file.length()];
        for (int i = 0; i < bytes.length; i++) bytes[i] = (byte) file.charAt(i);
        return bytes;
    }

    Object instantiate() throws Exception { return new Loader().define(bytes()).newInstance(); }
}
