package java.lang;

import java.lang.reflect.Field;

/** A mirror. Only the machine makes one. */
public final class Class<T> {
    private static final int INTERFACE = 0x200;

    // The machine expects these two first.
    private long handle; // its record of the class
    private Object lock; // held during initialisation; programs may lock the mirror itself

    private Class() {}

    public static Class<?> forName(String name) throws ClassNotFoundException {
        return forName(name, true, ClassLoader.getSystemClassLoader());
    }

    public static Class<?> forName(String name, boolean initialise, ClassLoader loader)
            throws ClassNotFoundException {
        Class<?> found = loader == null ? ClassLoader.findInLibrary(name) : loader.loadClass(name);
        if (found == null) throw new ClassNotFoundException(name);
        if (initialise) found.initialise();
        return found;
    }

    public native String getName();
    public native boolean isAssignableFrom(Class<?> other);
    public native T newInstance() throws InstantiationException, IllegalAccessException;

    public boolean isInterface() { return (flags() & INTERFACE) != 0; }
    public boolean isArray() { return getName().startsWith("["); }
    public boolean isInstance(Object o) { return o != null && isAssignableFrom(o.getClass()); }
    public boolean desiredAssertionStatus() { return false; }
    public String toString() { return (isInterface() ? "interface " : "class ") + getName(); }

    public Class<? super T> getSuperclass() {
        return isInterface() ? null : isArray() ? Object.class : superclass();
    }

    public String getSimpleName() {
        String name = getName();
        return name.substring(Math.max(name.lastIndexOf('.'), name.lastIndexOf('$')) + 1);
    }

    public ClassLoader getClassLoader() {
        if (inLibrary()) return null;
        return definingLoader() != null ? definingLoader() : ClassLoader.getSystemClassLoader();
    }

    /** Only for a static field that holds a reference. */
    public Field getDeclaredField(final String name) throws NoSuchFieldException {
        final byte[] utf8 = name.getBytes();
        staticValue(utf8);
        return new Field() {
            public String getName() { return name; }

            public Object get(Object ignored) {
                initialise();
                return staticValue(utf8);
            }
        };
    }

    native boolean inLibrary();
    native void initialise();
    native Object staticValue(byte[] name);
    private native int flags();
    private native Class<? super T> superclass();
    private native ClassLoader definingLoader();
}
