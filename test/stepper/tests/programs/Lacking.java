/** Uses what the stepper does not have. */
public class Lacking {
    static class Endless extends ClassFile.Loader {
        protected Class<?> findClass(String name) { return define(new ClassFile(name, name + "x").bytes()); }
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
        case "lambda": ((Runnable) () -> {}).run(); break;
        case "class": new java.util.HashMap<String, String>(); break;
        case "method": String.format("%d", 1); break;
        case "nesting": new Endless().loadClass("x"); break;
        default:
            ClassFile.Loader loader = new ClassFile.Loader();
            loader.define(new ClassFile("C0").bytes());
            for (int i = 1;; i++) loader.define(new ClassFile("C" + i, "C" + (i - 1)).bytes());
        }
    }
}
