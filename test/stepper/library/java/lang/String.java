package java.lang;

public final class String implements CharSequence, Comparable<String>, java.io.Serializable {
    // The machine expects these two first.
    private final char[] chars;
    private Object symbol; // the machine sets it in the one interned copy

    private int hash;

    public String() { chars = new char[0]; }
    public String(String original) { chars = original.chars; }
    public String(char[] source) { this(source, 0, source.length); }

    public String(char[] source, int offset, int count) {
        checkRange(offset, offset + count, source.length);
        chars = new char[count];
        System.arraycopy(source, offset, chars, 0, count);
    }

    public String(byte[] utf8) { this(utf8, 0, utf8.length); }

    public String(byte[] utf8, int offset, int count) {
        StringBuilder text = new StringBuilder(count);
        for (int i = offset, end = offset + count; i < end;) {
            int lead = utf8[i++] & 0xFF;
            int more = lead < 0xC0 ? 0 : lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
            int code = lead < 0x80 ? lead : more == 0 ? 0xFFFD : lead & 0x3F >> more;
            for (; more > 0 && i < end && (utf8[i] & 0xC0) == 0x80; more--)
                code = code << 6 | utf8[i++] & 0x3F;
            text.appendCodePoint(more == 0 ? code : 0xFFFD);
        }
        chars = text.toString().chars;
    }

    public static String valueOf(Object o) { return o == null ? "null" : o.toString(); }
    public static String valueOf(char[] chars) { return new String(chars); }
    public static String valueOf(boolean b) { return b ? "true" : "false"; }
    public static String valueOf(char c) { return new String(new char[] {c}); }
    public static String valueOf(int i) { return Long.toString(i); }
    public static String valueOf(long l) { return Long.toString(l); }
    public static String valueOf(float f) { return Float.toString(f); }
    public static String valueOf(double d) { return Double.toString(d); }

    public native String intern();

    public int length() { return chars.length; }
    public boolean isEmpty() { return chars.length == 0; }
    public String toString() { return this; }
    public char[] toCharArray() { return chars.clone(); }
    public String concat(String tail) { return tail.isEmpty() ? this : this + tail; }
    public String substring(int begin) { return substring(begin, chars.length); }
    public String substring(int begin, int end) { return new String(chars, begin, end - begin); }
    public boolean startsWith(String prefix) { return startsWith(prefix, 0); }
    public boolean endsWith(String suffix) { return startsWith(suffix, length() - suffix.length()); }
    public boolean contains(CharSequence part) { return indexOf(part.toString()) >= 0; }
    public int indexOf(int c) { return indexOf(valueOf((char) c)); }
    public int indexOf(String part) { return indexOf(part, 0); }

    public char charAt(int index) {
        if (index < 0 || index >= chars.length)
            throw new StringIndexOutOfBoundsException("String index out of range: " + index);
        return chars[index];
    }

    public void getChars(int begin, int end, char[] to, int at) {
        System.arraycopy(chars, begin, to, at, end - begin);
    }

    public boolean startsWith(String part, int at) {
        if (at < 0 || at > chars.length - part.chars.length) return false;
        for (char c : part.chars) if (chars[at++] != c) return false;
        return true;
    }

    public int indexOf(String part, int from) {
        for (int i = Math.max(from, 0); i <= chars.length; i++) if (startsWith(part, i)) return i;
        return -1;
    }

    public int lastIndexOf(int c) {
        int i = chars.length - 1;
        while (i >= 0 && chars[i] != c) i--;
        return i;
    }

    public String replace(char from, char to) {
        String copy = new String(chars);
        for (int i = 0; i < chars.length; i++) if (chars[i] == from) copy.chars[i] = to;
        return copy;
    }

    public String trim() {
        int begin = 0, end = chars.length;
        while (begin < end && chars[begin] <= ' ') begin++;
        while (begin < end && chars[end - 1] <= ' ') end--;
        return substring(begin, end);
    }

    public boolean equals(Object other) {
        return this == other || other instanceof String && ((String) other).length() == length()
                && startsWith((String) other);
    }

    public int hashCode() {
        int h = hash;
        if (h != 0) return h;
        for (char c : chars) h = 31 * h + c;
        return hash = h;
    }

    public int compareTo(String other) {
        for (int i = 0; i < chars.length && i < other.chars.length; i++)
            if (chars[i] != other.chars[i]) return chars[i] - other.chars[i];
        return chars.length - other.chars.length;
    }

    /** In UTF-8. */
    public byte[] getBytes() {
        byte[] bytes = new byte[3 * chars.length];
        int count = 0;
        for (int i = 0; i < chars.length; i++) {
            int code = chars[i];
            if (code >> 10 == 0xD800 >> 10 && i + 1 < chars.length && chars[i + 1] >> 10 == 0xDC00 >> 10)
                code = 0x10000 + ((code & 0x3FF) << 10 | chars[++i] & 0x3FF);
            else if (code >> 11 == 0xD800 >> 11)
                code = '?';
            int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
            bytes[count++] = (byte) (more == 0 ? code : 0xFF80 >> more | code >> 6 * more);
            while (more-- > 0) bytes[count++] = (byte) (0x80 | code >> 6 * more & 0x3F);
        }
        byte[] exact = new byte[count];
        System.arraycopy(bytes, 0, exact, 0, count);
        return exact;
    }

    static void checkRange(int begin, int end, int length) {
        if (begin < 0 || begin > end || end > length)
            throw new StringIndexOutOfBoundsException(
                    "begin " + begin + ", end " + end + ", length " + length);
    }
}
