/* Arrays and strings. */
#include "vm.h"

enum { MAX_ARRAY_LENGTH = INT32_MAX - 2 }; /* HotSpot's; the heap itself allows more */

void *new_metadata(java_thread *thread, tn_loader *loader, size_t size)
{
    return or_throw(thread, tn_metadata_new(thread->heap, loader, size));
}

void *new_array(java_thread *thread, const java_class *cls, int64_t length)
{
    if (length < 0)
        throw_new(thread, "NegativeArraySizeException", "%d", (int)length);
    if (length > MAX_ARRAY_LENGTH)
        throw_new(thread, "OutOfMemoryError", "Requested array size exceeds VM limit");
    return or_throw(thread, tn_new_array(thread->heap, cls->heap_class, (size_t)length));
}

void *new_nested_arrays(java_thread *thread, const java_class *cls, const slot *lengths,
                        size_t count)
{
    int32_t length = read_slots(lengths, TAG_INT).i;
    for (size_t i = 1; length >= 0 && i < count; i++)
        if (read_slots(&lengths[i], TAG_INT).i < 0) /* refused even below an empty dimension */
            length = read_slots(&lengths[i], TAG_INT).i;
    void *outer = new_array(thread, cls, length);
    tn_root_push(thread->heap, &outer);
    for (int32_t i = 0; count > 1 && i < length; i++) {
        void *inner = new_nested_arrays(thread, cls->element, lengths + 1, count - 1);
        set_element(thread, outer, (size_t)i, inner);
    }
    tn_root_pop(thread->heap, 1);
    return outer;
}

/* ---- Strings ----
 *
 * The heap interns arrays, and a String is not one. So an interned String has a symbol: an array
 * with the same characters, and a field that leads back. Each keeps the other alive. */

typedef struct {
    size_t length;
    void *string;
    uint16_t chars[];
} symbol;

void define_symbol_class(java_thread *thread)
{
    static const tn_field fields[] = {TN_FIELD(symbol, string, TN_REF)};
    tn_layout layout = {.name = "Symbol",
                        .size = offsetof(symbol, chars),
                        .fields = fields,
                        .field_count = COUNT_OF(fields),
                        .element = TN_I16,
                        .length_offset = offsetof(symbol, length)};
    vm.symbol_class = tn_class_define(thread->heap, &layout);
    succeed(thread, vm.symbol_class);
}

/* Takes one character of UTF-8, plain or modified. A malformed one becomes U+FFFD. */
static uint32_t decode(const char **text)
{
    uint8_t lead = (uint8_t)*(*text)++;
    if (lead < 0x80)
        return lead;
    unsigned more = (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0);
    uint32_t code = more ? lead & 0x3FU >> more : 0xFFFD;
    for (; more > 0 && (**text & 0xC0) == 0x80; more--)
        code = code << 6 | (*(*text)++ & 0x3FU);
    return more == 0 && code <= 0x10FFFF ? code : 0xFFFD;
}

void *new_string(java_thread *thread, const char *utf8)
{
    int64_t length = 0;
    for (const char *next = utf8; *next;)
        length += decode(&next) > UINT16_MAX ? 2 : 1;
    void *chars = new_array(thread, array_class_of(thread, TYPE_CHAR, NULL), length);
    for (uint16_t *unit = (uint16_t *)as_array(thread, chars, TYPE_CHAR)->elements; *utf8;) {
        uint32_t code = decode(&utf8);
        if (code > UINT16_MAX)
            *unit++ = (uint16_t)(0xD800 + ((code - 0x10000) >> 10));
        *unit++ = (uint16_t)(code > UINT16_MAX ? 0xDC00 + (code & 0x3FF) : code);
    }
    tn_root_push(thread->heap, &chars);
    void *string = new_object(thread, vm.string_class);
    tn_root_pop(thread->heap, 1);
    set_reference(thread, string, STRING_CHARS, chars);
    return string;
}

void *intern_string(java_thread *thread, void *string)
{
    void *chars = tn_load_volatile(as_instance(thread, string, vm.string_class) + STRING_CHARS);
    if (tn_load_volatile(word_at(thread, string, STRING_SYMBOL)))
        return string;
    size_t length = as_array(thread, chars, TYPE_CHAR)->length;
    tn_root_push(thread->heap, &string);
    tn_root_push(thread->heap, &chars);
    void *candidate = or_throw(thread, tn_new_array(thread->heap, vm.symbol_class, length));
    tn_root_pop(thread->heap, 2);
    tn_array_copy(thread->heap, candidate, 0, chars, 0, length);
    set_reference(thread, candidate, offsetof(symbol, string), string);

    void *winner = or_throw(thread, tn_intern(thread->heap, candidate));
    if (winner == candidate)
        set_reference(thread, string, STRING_SYMBOL, winner);
    return *word_at(thread, winner, offsetof(symbol, string));
}

/* To standard error, and escapes all but printable ASCII. Never throws, whatever it is given. */
void print_string(java_thread *thread, void *string, size_t max_length, const char *quote)
{
    bool is_string = string && class_of(thread, string) == vm.string_class;
    void *chars = is_string ? tn_load_volatile(word_at(thread, string, STRING_CHARS)) : NULL;
    if (!chars || class_of(thread, chars)->element_type != TYPE_CHAR)
        return;
    const java_array *array = as_array(thread, chars, TYPE_CHAR);
    fputs(quote, stderr);
    for (size_t i = 0; i < array->length && i < max_length; i++) {
        unsigned unit = ((const uint16_t *)array->elements)[i];
        fprintf(stderr, unit >= ' ' && unit <= '~' ? "%c" : "\\u%04x", unit);
    }
    fprintf(stderr, "%s%s", array->length > max_length ? "..." : "", quote);
}
