package java.lang;

/** Only so that the constructor of Thread that takes a stack size can be called, with null. */
public final class ThreadGroup {
    private ThreadGroup() {}
}
