package java.lang;

public class ExceptionInInitializerError extends LinkageError {
    public ExceptionInInitializerError(Throwable cause) { initCause(cause); }

    /** The machine calls this. */
    private static Throwable of(Throwable cause) { return new ExceptionInInitializerError(cause); }
}
