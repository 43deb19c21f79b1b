package java.io;

/** Standard output or standard error, in UTF-8 and unbuffered. */
public class PrintStream {
    private final boolean error;

    public PrintStream(boolean error) { this.error = error; }

    public void print(String text) { send(error, String.valueOf(text).getBytes()); }
    public void print(Object o) { print(String.valueOf(o)); }
    public void print(char[] text) { print(String.valueOf(text)); }
    public void print(boolean b) { print(String.valueOf(b)); }
    public void print(char c) { print(String.valueOf(c)); }
    public void print(int i) { print(String.valueOf(i)); }
    public void print(long l) { print(String.valueOf(l)); }
    public void print(float f) { print(String.valueOf(f)); }
    public void print(double d) { print(String.valueOf(d)); }

    public void println() { print("\n"); }
    public void println(String text) { print(text + "\n"); }
    public void println(Object o) { println(String.valueOf(o)); }
    public void println(char[] text) { println(String.valueOf(text)); }
    public void println(boolean b) { println(String.valueOf(b)); }
    public void println(char c) { println(String.valueOf(c)); }
    public void println(int i) { println(String.valueOf(i)); }
    public void println(long l) { println(String.valueOf(l)); }
    public void println(float f) { println(String.valueOf(f)); }
    public void println(double d) { println(String.valueOf(d)); }

    public void flush() {}

    private static native void send(boolean error, byte[] bytes);
}
