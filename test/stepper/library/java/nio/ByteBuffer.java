package java.nio;

/** Always direct, and big-endian. */
public final class ByteBuffer extends Buffer {
    private final Object memory; // the heap's buffer, which frees its block when it dies
    private final long address;

    private ByteBuffer(int capacity) {
        super(capacity);
        memory = newMemory(capacity);
        address = addressOf(memory);
    }

    public static ByteBuffer allocateDirect(int capacity) {
        if (capacity < 0) throw new IllegalArgumentException("capacity < 0: (" + capacity + " < 0)");
        return new ByteBuffer(capacity);
    }

    public boolean isDirect() { return true; }

    public byte get() { return (byte) take(1); }
    public int getInt() { return (int) take(4); }
    public long getLong() { return take(8); }
    public byte get(int index) { return (byte) load(index, 1); }
    public int getInt(int index) { return (int) load(index, 4); }
    public long getLong(int index) { return load(index, 8); }

    public ByteBuffer put(byte b) { return append(1, b); }
    public ByteBuffer putInt(int i) { return append(4, i); }
    public ByteBuffer putLong(long l) { return append(8, l); }
    public ByteBuffer put(int index, byte b) { return store(index, 1, b); }
    public ByteBuffer putInt(int index, int i) { return store(index, 4, i); }
    public ByteBuffer putLong(int index, long l) { return store(index, 8, l); }

    private long take(int size) {
        if (remaining() < size) throw new BufferUnderflowException();
        return load((position += size) - size, size);
    }

    private ByteBuffer append(int size, long bits) {
        if (remaining() < size) throw new BufferOverflowException();
        return store((position += size) - size, size, bits);
    }

    private long load(int index, int size) {
        long at = checked(index, size), bits = 0;
        while (size-- > 0) bits = bits << 8 | read(at++);
        return bits;
    }

    private ByteBuffer store(int index, int size, long bits) {
        for (long at = checked(index, size); size-- > 0; bits >>= 8) write(at + size, (int) bits);
        return this;
    }

    /** The block outlives the address, since the caller's frame holds `this`. */
    private long checked(int index, int size) {
        if (index < 0 || index > limit - size) throw new IndexOutOfBoundsException();
        return address + index;
    }

    private static native Object newMemory(int size);
    private static native long addressOf(Object memory);
    private static native int read(long address);
    private static native void write(long address, int b);
}
