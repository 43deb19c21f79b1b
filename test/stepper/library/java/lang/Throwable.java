package java.lang;

/** The machine makes some without a constructor, so all zero must be a valid state. */
public class Throwable implements java.io.Serializable {
    private static final int MAX_CAUSES_SHOWN = 16;

    // The machine expects these two first.
    private String message;
    private byte[] trace; // UTF-8, to the end or to a zero

    private Throwable cause;
    private Throwable[] suppressed;

    public Throwable() { this(null, null); }
    public Throwable(String message) { this(message, null); }
    public Throwable(Throwable cause) { this(cause == null ? null : cause.toString(), cause); }

    public Throwable(String message, Throwable cause) {
        this.message = message;
        this.cause = cause;
        fillInStackTrace();
    }

    public String getMessage() { return message; }
    public String getLocalizedMessage() { return getMessage(); }
    public Throwable getCause() { return cause; }
    public void printStackTrace() { printStackTrace(System.err); }
    public void printStackTrace(java.io.PrintStream out) { out.print(report()); }

    public Throwable initCause(Throwable cause) {
        this.cause = cause;
        return this;
    }

    public Throwable fillInStackTrace() {
        trace = captureTrace();
        return this;
    }

    public final synchronized Throwable[] getSuppressed() {
        return suppressed == null ? new Throwable[0] : suppressed.clone();
    }

    public final synchronized void addSuppressed(Throwable other) {
        Throwable[] earlier = getSuppressed();
        suppressed = new Throwable[earlier.length + 1];
        System.arraycopy(earlier, 0, suppressed, 0, earlier.length);
        suppressed[earlier.length] = other;
    }

    public String toString() {
        String text = getLocalizedMessage();
        return text == null ? getClass().getName() : getClass().getName() + ": " + text;
    }

    final String report() {
        StringBuilder text = new StringBuilder();
        Throwable next = this;
        for (int i = 0; next != null && i < MAX_CAUSES_SHOWN; i++, next = next.getCause()) {
            text.append(i == 0 ? "" : "Caused by: ").append(next).append('\n');
            int length = 0;
            while (next.trace != null && length < next.trace.length && next.trace[length] != 0) length++;
            text.append(new String(next.trace, 0, length));
        }
        return text.toString();
    }

    private static native byte[] captureTrace();
}
