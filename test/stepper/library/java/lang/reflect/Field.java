package java.lang.reflect;

public abstract class Field {
    public abstract String getName();
    public abstract Object get(Object owner) throws IllegalAccessException;
    public void setAccessible(boolean accessible) {}
}
