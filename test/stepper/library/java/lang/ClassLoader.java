package java.lang;

public abstract class ClassLoader {
    private static final ClassLoader SYSTEM = new ClassLoader(null) {
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            Class<?> found = findBuiltIn(internal(name));
            return found != null ? found : super.findClass(name);
        }
    };

    private long handle; // the heap's loader, made on first use; the machine expects it first
    private final ClassLoader parent;

    /** Other loaders' classes that this one's refer to, as {class, rest}: they must stay loaded. */
    private Object[] borrowed;

    protected ClassLoader() { this(SYSTEM); }
    protected ClassLoader(ClassLoader parent) { this.parent = parent; }

    public static ClassLoader getSystemClassLoader() { return SYSTEM; }
    public final ClassLoader getParent() { return parent; }

    public Class<?> loadClass(String name) throws ClassNotFoundException {
        return loadClass(name, false);
    }

    protected synchronized Class<?> loadClass(String name, boolean resolve)
            throws ClassNotFoundException {
        Class<?> found = findLoadedClass(name);
        try {
            if (found == null) found = Class.forName(name, false, parent);
        } catch (ClassNotFoundException notInParent) {
            found = findClass(name);
        }
        return found;
    }

    protected Class<?> findClass(String name) throws ClassNotFoundException {
        throw new ClassNotFoundException(name);
    }

    protected final void resolveClass(Class<?> linked) {}
    protected final Class<?> findLoadedClass(String name) { return findLoaded(internal(name)); }

    protected final Class<?> defineClass(String name, byte[] file, int offset, int length) {
        if (length < 0 || length > file.length) throw new ArrayIndexOutOfBoundsException();
        byte[] whole = length == file.length && offset == 0 ? file : new byte[length];
        if (whole != file) System.arraycopy(file, offset, whole, 0, length);
        return define(name == null ? null : internal(name), whole);
    }

    static Class<?> findInLibrary(String name) {
        Class<?> found = findBuiltIn(internal(name));
        return found != null && found.inLibrary() ? found : null;
    }

    static byte[] internal(String name) { return name.replace('.', '/').getBytes(); }

    /** The machine calls this for a name that one of this loader's classes uses. */
    private synchronized Class<?> resolve(String name) {
        try {
            Class<?> found = loadClass(name);
            if (found.getClassLoader() != this) borrowed = new Object[] {found, borrowed};
            return found;
        } catch (ClassNotFoundException e) {
            throw (Error) new NoClassDefFoundError(name.replace('.', '/')).initCause(e);
        }
    }

    static native Class<?> findBuiltIn(byte[] name);
    private synchronized native Class<?> findLoaded(byte[] name);
    private synchronized native Class<?> define(byte[] name, byte[] file);
}
