package sun.misc;

/** Native memory. Unlike Java's, it checks each address against the blocks that it has given out. */
public final class Unsafe {
    private static final Unsafe theUnsafe = new Unsafe();

    /** The start and the end of each block, in the order of addresses. */
    private long[] bounds = new long[16];
    private int used;

    private Unsafe() {}

    public static Unsafe getUnsafe() { throw new SecurityException("Unsafe"); }

    public int addressSize() { return 8; }
    public long allocateMemory(long size) { return reallocateMemory(0, size); }
    public void freeMemory(long address) { reallocateMemory(address, 0); }

    public long getAddress(long address) { return load(address, 8); }
    public long getLong(long address) { return load(address, 8); }
    public int getInt(long address) { return (int) load(address, 4); }
    public byte getByte(long address) { return (byte) load(address, 1); }
    public void putAddress(long address, long value) { store(address, 8, value); }
    public void putLong(long address, long value) { store(address, 8, value); }
    public void putInt(long address, int value) { store(address, 4, value); }
    public void putByte(long address, byte value) { store(address, 1, value); }

    public synchronized long reallocateMemory(long address, long size) {
        size = size < 0 ? size : size + 7 & -8;
        if (size < 0) throw new IllegalArgumentException();
        int at = blockAt(address);
        if (address != 0 && (at < 0 || bounds[at] != address))
            throw new IllegalArgumentException("no block starts at 0x" + Long.toHexString(address));
        if (used == bounds.length) {
            long[] larger = new long[2 * used];
            System.arraycopy(bounds, 0, larger, 0, used);
            bounds = larger;
        }
        // The old block leaves the table first, so that no error can leave a freed one in it.
        long end = address == 0 ? 0 : bounds[at + 1], moved = 0;
        if (address != 0) {
            System.arraycopy(bounds, at + 2, bounds, at, used - at - 2);
            used -= 2;
        }
        try {
            if (size != 0) moved = reallocate(address, size);
            else if (address != 0) free(address);
        } catch (OutOfMemoryError e) {
            insert(address, end);
            throw e;
        }
        insert(moved, moved + size);
        return moved;
    }

    private void insert(long start, long end) {
        if (start == 0) return;
        int at = blockAt(start) + 2;
        System.arraycopy(bounds, at, bounds, at + 2, used - at);
        bounds[at] = start;
        bounds[at + 1] = end;
        used += 2;
    }

    /** The index of the last block that starts at or before `address`, or -2. */
    private int blockAt(long address) {
        int low = 0, high = used / 2;
        while (low < high) {
            int middle = low + high >>> 1;
            if (bounds[2 * middle] <= address) low = middle + 1;
            else high = middle;
        }
        return 2 * (low - 1);
    }

    private long checked(long address, int size) {
        int at = blockAt(address);
        if (at < 0 || address > bounds[at + 1] - size)
            throw new IndexOutOfBoundsException(
                    size + " bytes at 0x" + Long.toHexString(address) + " are not inside a block");
        return address;
    }

    private synchronized long load(long address, int size) { return read(checked(address, size), size); }
    private synchronized void store(long address, int size, long bits) { write(checked(address, size), size, bits); }

    private static native long reallocate(long address, long size);
    private static native void free(long address);
    private static native long read(long address, int size);
    private static native void write(long address, int size, long bits);
}
