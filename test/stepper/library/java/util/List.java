package java.util;

public interface List<E> extends Iterable<E> {
    boolean add(E element);
    E get(int index);
    E set(int index, E element);
    E remove(int index);
    void clear();
    int size();
    default boolean isEmpty() { return size() == 0; }
}
