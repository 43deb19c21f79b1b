package java.lang;

public final class Character {
    private static final Character[] ASCII = new Character[128];
    static { for (char c = 0; c < ASCII.length; c++) ASCII[c] = new Character(c); }

    private final char value;

    public Character(char value) { this.value = value; }

    public static Character valueOf(char c) { return c < ASCII.length ? ASCII[c] : new Character(c); }

    public char charValue() { return value; }
    public boolean equals(Object o) { return o instanceof Character && ((Character) o).value == value; }
    public int hashCode() { return value; }
    public String toString() { return String.valueOf(value); }
}
