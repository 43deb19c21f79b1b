import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import sun.misc.Unsafe;

/** Buffers and Unsafe. With an argument, it also makes the accesses that Java would not check. */
public class DirectMemory {
    public static void main(String[] args) throws Exception {
        ByteBuffer buffer = ByteBuffer.allocateDirect(16);
        buffer.putInt(0x01020304).putLong(-2).put((byte) 9).flip();
        System.gc();
        System.out.println(buffer.get(1) + " " + buffer.getInt() + " " + buffer.getLong() + " " + buffer.remaining());
        try {
            buffer.getInt(10);
        } catch (IndexOutOfBoundsException e) {
            System.out.println("past the limit");
        }

        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        Unsafe unsafe = (Unsafe) field.get(null);
        long[] blocks = new long[40];
        for (int i = 0; i < blocks.length; i++) unsafe.putAddress(blocks[i] = unsafe.allocateMemory(1), 100 + i);
        long sum = 0;
        for (long block : blocks) {
            block = unsafe.reallocateMemory(block, 5000);
            unsafe.putAddress(block + 4992, 1);
            sum += unsafe.getAddress(block) + unsafe.getAddress(block + 4992);
            unsafe.freeMemory(block);
        }
        System.out.println(sum + " " + unsafe.allocateMemory(0));

        long block = unsafe.allocateMemory(1);
        for (int misuse = 0; args.length > 0 && misuse < 5; misuse++) {
            try {
                if (misuse == 0) unsafe.putAddress(block + 1, 0);
                if (misuse == 1) unsafe.getAddress(block - 1);
                if (misuse == 2) unsafe.freeMemory(block + 4);
                if (misuse == 3) unsafe.freeMemory(block);
                if (misuse >= 3) unsafe.getAddress(misuse == 3 ? block : 0);
            } catch (RuntimeException e) {
                System.out.println(e.getClass().getSimpleName());
            }
        }
    }
}
