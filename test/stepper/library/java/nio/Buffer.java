package java.nio;

public abstract class Buffer {
    int position, limit, capacity;

    Buffer(int capacity) { this.capacity = limit = capacity; }

    public abstract boolean isDirect();

    public final int capacity() { return capacity; }
    public final int position() { return position; }
    public final int limit() { return limit; }
    public final int remaining() { return limit - position; }
    public final boolean hasRemaining() { return position < limit; }
    public final Buffer rewind() { return position(0); }

    public final Buffer position(int newPosition) {
        if (newPosition < 0 || newPosition > limit) throw new IllegalArgumentException();
        position = newPosition;
        return this;
    }

    public final Buffer flip() {
        limit = position;
        return rewind();
    }

    public final Buffer clear() {
        limit = capacity;
        return rewind();
    }
}
