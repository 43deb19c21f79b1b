package java.lang;

public abstract class Enum<E extends Enum<E>> implements Comparable<E>, java.io.Serializable {
    private final String name;
    private final int ordinal;

    protected Enum(String name, int ordinal) {
        this.name = name;
        this.ordinal = ordinal;
    }

    public static <T extends Enum<T>> T valueOf(Class<T> type, String name) {
        type.initialise();
        for (T constant : (T[]) type.staticValue("$VALUES".getBytes())) // where javac keeps them
            if (name.equals(constant.name())) return constant;
        throw new IllegalArgumentException(
                "No enum constant " + type.getName().replace('$', '.') + "." + name);
    }

    public final String name() { return name; }
    public final int ordinal() { return ordinal; }
    public final int compareTo(E other) { return ordinal - other.ordinal(); }
    public String toString() { return name; }
}
