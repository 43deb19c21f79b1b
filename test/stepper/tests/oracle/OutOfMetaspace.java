// flags: -XX:MaxMetaspaceSize=4m
// stress interval: 20000
/** Keeps classes until there is no room for more, drops them, and goes on. */
public class OutOfMetaspace {
    static Object[] chain;

    public static void main(String[] args) throws Exception {
        byte[] file = Unloading.plugin(30000);
        System.out.println("start " + 1);
        try {
            while (true) chain = new Object[] {chain, new ClassFile.Loader().define(file)};
        } catch (OutOfMemoryError e) {
            chain = null;
            System.out.println(e);
        }
        System.out.println(new ClassFile.Loader().define(file).newInstance());
    }
}
