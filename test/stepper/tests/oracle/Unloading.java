// flags: -XX:MaxMetaspaceSize=6m
// stress interval: 20000
import java.lang.ref.WeakReference;

/** What keeps a class loaded, and that unloading gives its metaspace back. */
public class Unloading {
    static WeakReference<Object> watched;

    /** Its toString() gives a constant; its hashCode() counts calls in a static. */
    static byte[] plugin(int padding) {
        ClassFile f = new ClassFile("Plugin").declare(ClassFile.STATIC, "calls", "I");
        int calls = f.field("Plugin", "calls", "I");
        f.define(ClassFile.PUBLIC, "toString", "()Ljava/lang/String;", 1, 1, 0x12, f.string("plugged"), 0xb0);
        f.define(ClassFile.PUBLIC, "hashCode", "()I", 2, 1, 0xb2, 0, calls, 0x04, 0x60, 0x59, 0xb3, 0, calls, 0xac);
        int[] code = new int[padding + 1];
        code[padding] = 0xb1;
        return f.define(ClassFile.STATIC, "padding", "()V", 0, 0, code).bytes();
    }

    static Class<?> load() {
        ClassFile.Loader loader = new ClassFile.Loader();
        watched = new WeakReference<Object>(loader);
        return loader.define(plugin(0));
    }

    static void check(String holder) {
        System.gc();
        System.out.println(holder + (watched.get() == null ? ": unloaded" : ": loaded"));
    }

    static Object held;

    /** Finds Plugin through a loader that it does not otherwise keep. */
    static class Borrower extends ClassFile.Loader {
        protected Class<?> findClass(String name) { return load(); }
    }

    public static void main(String[] args) throws Exception {
        held = load().newInstance();
        check("an instance");
        System.out.println(held + " " + held.hashCode() + held.hashCode() + load().newInstance().hashCode());
        held = load();
        check("its mirror");
        held = null;
        check("nothing");

        ClassFile user = new ClassFile("User");
        user.define(ClassFile.PUBLIC, "hashCode", "()I", 2, 1, 0xbb, 0, user.type("Plugin"), 0x59,
                0xb7, 0, user.method("Plugin", "<init>", "()V"),
                0xb6, 0, user.method("Plugin", "hashCode", "()I"), 0xac);
        held = new Borrower().define(user.bytes()).newInstance();
        held.hashCode();
        check("a class that uses it");
        System.out.println(held.hashCode());
        held = null;
        check("nothing");

        byte[] large = plugin(30000);
        int sum = 0;
        for (int i = 0; i < 600; i++) sum += new ClassFile.Loader().define(large).newInstance().hashCode();
        System.out.println(sum + " classes in turn");
    }
}
