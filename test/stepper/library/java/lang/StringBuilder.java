package java.lang;

public final class StringBuilder implements CharSequence {
    private char[] chars;
    private int length;

    public StringBuilder() { this(16); }
    public StringBuilder(int capacity) { chars = new char[capacity]; }

    public StringBuilder(String text) {
        this(text.length() + 16);
        append(text);
    }

    public StringBuilder append(Object o) { return append(String.valueOf(o)); }
    public StringBuilder append(CharSequence text) { return append(String.valueOf(text)); }
    public StringBuilder append(char[] text) { return append(String.valueOf(text)); }
    public StringBuilder append(boolean b) { return append(String.valueOf(b)); }
    public StringBuilder append(int i) { return append(Long.toString(i)); }
    public StringBuilder append(long l) { return append(Long.toString(l)); }
    public StringBuilder append(float f) { return append(Float.toString(f)); }
    public StringBuilder append(double d) { return append(Double.toString(d)); }

    public StringBuilder append(char c) {
        if (length == chars.length) grow(1);
        chars[length++] = c;
        return this;
    }

    public StringBuilder append(String text) {
        if (text == null) text = "null";
        int count = text.length();
        if (count > chars.length - length) grow(count);
        text.getChars(0, count, chars, length);
        length += count;
        return this;
    }

    public StringBuilder appendCodePoint(int code) {
        if (code < 0x10000) return append((char) code);
        return append((char) (0xD800 + (code - 0x10000 >> 10))).append((char) (0xDC00 | code & 0x3FF));
    }

    public StringBuilder insert(int at, String text) {
        String tail = toString().substring(at);
        length = at;
        return append(text).append(tail);
    }

    public StringBuilder reverse() {
        String forward = toString();
        for (int i = 0; i < length; i++) chars[i] = forward.charAt(length - 1 - i);
        return this;
    }

    public void setLength(int newLength) {
        String.checkRange(0, newLength, newLength);
        while (length < newLength) append('\0');
        length = newLength;
    }

    public char charAt(int index) {
        String.checkRange(index, index + 1, length);
        return chars[index];
    }

    public int length() { return length; }
    public String toString() { return new String(chars, 0, length); }

    private void grow(int more) {
        char[] larger = new char[(int) Math.min(2L * length + more, Integer.MAX_VALUE)];
        System.arraycopy(chars, 0, larger, 0, length);
        chars = larger;
    }
}
