// flags: -XX:MaxDirectMemorySize=4m
import java.nio.ByteBuffer;

/** Dead buffers give their memory back, and live ones reach the limit. */
public class OutOfDirectMemory {
    public static void main(String[] args) {
        for (int i = 0; i < 20; i++) ByteBuffer.allocateDirect(1 << 20);
        ByteBuffer[] held = new ByteBuffer[5];
        try {
            for (int i = 0; i < held.length; i++) held[i] = ByteBuffer.allocateDirect(1 << 20);
        } catch (OutOfMemoryError e) {
            System.out.println(e + " " + (held[3] != null));
        }
    }
}
