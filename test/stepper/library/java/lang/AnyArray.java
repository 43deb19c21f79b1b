package java.lang;

/** The machine makes this the superclass of every array class, to give them their interfaces. */
abstract class AnyArray implements Cloneable, java.io.Serializable {
    private AnyArray() {}
}
