package java.util;

public class ArrayList<E> implements List<E> {
    private Object[] elements;
    private int size;

    public ArrayList() { this(10); }
    public ArrayList(int capacity) { elements = new Object[capacity]; }

    public int size() { return size; }
    public void clear() { while (size > 0) elements[--size] = null; }

    public boolean add(E element) {
        if (size == elements.length) {
            Object[] larger = new Object[size + size / 2 + 1];
            System.arraycopy(elements, 0, larger, 0, size);
            elements = larger;
        }
        elements[size++] = element;
        return true;
    }

    public E get(int index) {
        if (index < 0 || index >= size)
            throw new IndexOutOfBoundsException("Index " + index + " out of bounds for length " + size);
        return (E) elements[index];
    }

    public E set(int index, E element) {
        E old = get(index);
        elements[index] = element;
        return old;
    }

    public E remove(int index) {
        E old = get(index);
        System.arraycopy(elements, index + 1, elements, index, --size - index);
        elements[size] = null;
        return old;
    }

    public Iterator<E> iterator() {
        return new Iterator<E>() {
            private int next;

            public boolean hasNext() { return next < size(); }
            public E next() { return get(next++); }
        };
    }

    public String toString() {
        StringBuilder text = new StringBuilder("[");
        for (int i = 0; i < size; i++) text.append(i == 0 ? "" : ", ").append(elements[i]);
        return text.append(']').toString();
    }
}
