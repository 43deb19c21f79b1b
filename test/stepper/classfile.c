/* Parses a class file, and trusts nothing in it. The result points into the file's own bytes, and
 * all else comes from the loader's metadata too, so an error leaves nothing to free. */
#include "bytecode.h"

#include <string.h>

enum { OLDEST_VERSION = 45, JAVA_8_VERSION = 52 };

typedef struct {
    java_thread *thread;
    const char *origin;
    java_class *cls;
    uint8_t *next, *end;
} reader;

static void require(const reader *in, bool condition, const char *complaint)
{
    if (!condition)
        throw_new(in->thread, "ClassFormatError", "%s: %s", in->origin, complaint);
}

static uint8_t *take(reader *in, size_t size)
{
    require(in, size <= (size_t)(in->end - in->next), "truncated class file");
    in->next += size;
    return in->next - size;
}

static uint16_t read_u2(reader *in)
{
    return u2_at(take(in, 2));
}

static uint32_t read_u4(reader *in)
{
    return (uint32_t)s4_at(take(in, 4));
}

/* Every entry takes a byte or more of the file, so a short file cannot ask for much. */
static void *new_table(const reader *in, size_t count, size_t entry_size)
{
    require(in, count <= (size_t)(in->end - in->next), "truncated class file");
    return count ? new_metadata(in->thread, in->cls->loader, count * entry_size) : NULL;
}

/* ---- The constant pool ---- */

static uint16_t check_index(const reader *in, uint16_t index, constant_tag tag)
{
    require(in, has_constant(in->cls, index, tag), "a constant is missing or of the wrong kind");
    return index;
}

static const char *read_name(reader *in)
{
    return in->cls->constants[check_index(in, read_u2(in), CONSTANT_UTF8)].text;
}

/* Slides the text over its length, which makes room to end it with a zero. */
static const char *read_text(reader *in)
{
    size_t length = read_u2(in);
    uint8_t *text = take(in, length);
    for (size_t i = 0; i < length; i++)
        require(in, text[i] != 0 && text[i] < 0xF0, "a string is not in modified UTF-8");
    char *moved = memmove(text - 2, text, length);
    moved[length] = '\0';
    return moved;
}

static void read_constant(reader *in, constant *entry)
{
    static const uint8_t sizes[UINT8_MAX + 1] = {
        [CONSTANT_INTEGER] = 4,       [CONSTANT_FLOAT] = 4,         [CONSTANT_LONG] = 8,
        [CONSTANT_DOUBLE] = 8,        [CONSTANT_CLASS] = 2,         [CONSTANT_STRING] = 2,
        [CONSTANT_FIELD] = 4,         [CONSTANT_METHOD] = 4,        [CONSTANT_INTERFACE_METHOD] = 4,
        [CONSTANT_NAME_AND_TYPE] = 4, [CONSTANT_METHOD_HANDLE] = 3, [CONSTANT_METHOD_TYPE] = 2,
        [CONSTANT_INVOKE_DYNAMIC] = 4};
    entry->tag = *take(in, 1);
    size_t size = sizes[entry->tag];
    const uint8_t *body = take(in, size);
    if (entry->tag == CONSTANT_UTF8) {
        entry->text = read_text(in);
    } else if (size == 0) {
        require(in, false, formatted("unknown constant tag %u", entry->tag).text);
    } else if (entry->tag <= CONSTANT_DOUBLE) {
        for (size_t i = 0; i < size; i++)
            entry->number.bits = entry->number.bits << 8 | body[i];
    } else {
        entry->first = u2_at(body);
        entry->second = u2_at(body + size - 2);
    }
}

static void read_constants(reader *in)
{
    java_class *cls = in->cls;
    cls->constant_count = read_u2(in);
    cls->constants = new_table(in, cls->constant_count, sizeof(constant));
    for (size_t i = 1; i < cls->constant_count; i++) {
        read_constant(in, &cls->constants[i]);
        if (cls->constants[i].tag == CONSTANT_LONG || cls->constants[i].tag == CONSTANT_DOUBLE)
            i++; /* these take two entries */
    }

    for (size_t i = 1; i < cls->constant_count; i++) {
        const constant *entry = &cls->constants[i];
        if (entry->tag < CONSTANT_CLASS || entry->tag > CONSTANT_NAME_AND_TYPE)
            continue;
        bool member = entry->tag >= CONSTANT_FIELD && entry->tag <= CONSTANT_INTERFACE_METHOD;
        check_index(in, entry->first, member ? CONSTANT_CLASS : CONSTANT_UTF8);
        if (entry->tag >= CONSTANT_FIELD)
            check_index(in, entry->second, member ? CONSTANT_NAME_AND_TYPE : CONSTANT_UTF8);
    }
}

/* ---- Names and descriptors ---- */

/* Without dots or empty parts, a name cannot lead out of a directory of the class path. */
bool is_class_name(const char *name, size_t length)
{
    if (length == 0 || length > MAX_CLASS_NAME || strcspn(name, ".;[") < length)
        return false;
    return name[0] != '/' && name[length - 1] != '/' && !memmem(name, length, "//", 2);
}

/* Moves `*descriptor` past one type. */
static java_type read_type(const reader *in, const char **descriptor)
{
    size_t dimensions = strspn(*descriptor, "[");
    const char *letter = *descriptor + dimensions;
    require(in, dimensions <= MAX_DIMENSIONS && *letter && strchr("BCDFIJLSZ", *letter),
            "a descriptor is malformed");
    *descriptor = letter + 1;
    if (*letter == TYPE_REFERENCE) {
        const char *end = strchr(letter, ';');
        require(in, end && is_class_name(letter + 1, (size_t)(end - letter - 1)),
                "a descriptor has a malformed class name");
        *descriptor = end + 1;
    }
    return dimensions ? TYPE_REFERENCE : (java_type)*letter;
}

static java_type read_last_type(const reader *in, const char *descriptor)
{
    java_type type = read_type(in, &descriptor);
    require(in, *descriptor == '\0', "a descriptor is malformed");
    return type;
}

static void read_signature(const reader *in, java_method *method)
{
    const char *next = method->member.descriptor;
    uint8_t tags[MAX_ARGUMENT_SLOTS + 2] = {TAG_REFERENCE};
    uint16_t count = !(method->member.flags & ACC_STATIC);
    require(in, *next++ == '(', "a descriptor is malformed");
    while (*next != ')') {
        slot_tag tag = types[read_type(in, &next)].tag;
        tags[count++] = tag;
        if (width_of(tag) == 2)
            tags[count++] = tag + 1;
        require(in, count <= MAX_ARGUMENT_SLOTS, "a method has too many parameters");
    }
    method->result = strcmp(next, ")V") == 0 ? TAG_VOID : types[read_last_type(in, next + 1)].tag;
    method->argument_slots = method->max_locals = count;
    method->argument_tags =
        memcpy(new_metadata(in->thread, in->cls->loader, count + 1), tags, count);
}

/* ---- Members ---- */

/* Reads a table of attributes, and returns whether `target_name` was among them. */
static bool find_attribute(reader *in, const char *target_name, reader *body)
{
    bool found = false;
    for (size_t count = read_u2(in); count > 0; count--) {
        const char *name = read_name(in);
        uint8_t *start = take(in, read_u4(in));
        if (strcmp(name, target_name) == 0) {
            *body = (reader){in->thread, in->origin, in->cls, start, in->next};
            found = true;
        }
    }
    return found;
}

static java_member read_member(reader *in)
{
    uint16_t flags = read_u2(in);
    const char *name = read_name(in);
    return (java_member){in->cls, name, read_name(in), flags};
}

static void read_field(reader *in, java_field *field)
{
    field->member = read_member(in);
    field->type = read_last_type(in, field->member.descriptor);
    bool is_static = field->member.flags & ACC_STATIC;
    require(in, is_static || !(in->cls->flags & ACC_INTERFACE),
            "an interface has an instance field");
    reader body;
    if (find_attribute(in, "ConstantValue", &body) && is_static)
        field->initial_value = check_index(in, read_u2(&body), types[field->type].constant);
}

static void read_code(reader *in, java_method *method)
{
    method->max_stack = read_u2(in);
    method->max_locals = read_u2(in);
    require(in, method->max_locals >= method->argument_slots,
            "a method's arguments do not fit in its locals");
    uint32_t size = read_u4(in);
    require(in, size > 0 && size <= UINT16_MAX, "a method's code is empty or over 65535 bytes");
    method->code_size = (uint16_t)size;
    method->code = take(in, size);
    method->handler_count = read_u2(in);
    method->handlers = take(in, method->handler_count * sizeof(handler));
    reader lines;
    if (find_attribute(in, "LineNumberTable", &lines)) {
        method->line_count = read_u2(&lines);
        method->lines = take(&lines, 4 * (size_t)method->line_count);
    }
    check_code(in->thread, method);
}

static void read_method(reader *in, java_method *method)
{
    method->member = read_member(in);
    method->index = (uint16_t)(method - in->cls->methods);
    read_signature(in, method);
    reader body;
    bool has_code = find_attribute(in, "Code", &body);
    require(in, has_code == !(method->member.flags & (ACC_NATIVE | ACC_ABSTRACT)),
            "a method must have code unless it is native or abstract, and then none");
    in->cls->has_instance_code |= has_code && !(method->member.flags & ACC_STATIC);
    if (has_code)
        read_code(&body, method);
}

/* ---- The class ---- */

static void read_header(reader *in)
{
    require(in, read_u4(in) == 0xCAFEBABE, "not a class file");
    take(in, 2);
    unsigned version = read_u2(in);
    if (version < OLDEST_VERSION || version > JAVA_8_VERSION)
        throw_new(in->thread, "UnsupportedClassVersionError",
                  "%s has class file version %u, and the stepper reads %d to %d: "
                  "compile it with javac --release 8",
                  in->origin, version, OLDEST_VERSION, JAVA_8_VERSION);
    read_constants(in);

    java_class *cls = in->cls;
    cls->flags = read_u2(in);
    cls->name = text_of(cls, check_index(in, read_u2(in), CONSTANT_CLASS));
    require(in, is_class_name(cls->name, strlen(cls->name)),
            "the class's name is malformed or too long");
    cls->super_name = read_u2(in);
    if (strcmp(cls->name, "java/lang/Object") != 0)
        check_index(in, cls->super_name, CONSTANT_CLASS);
    cls->interface_count = read_u2(in);
    cls->interface_names = in->next;
    require(in, cls->interface_count < MAX_ANCESTORS, "the class has too many interfaces");
    for (size_t i = 0; i < cls->interface_count; i++)
        check_index(in, read_u2(in), CONSTANT_CLASS);
}

uint8_t *new_class_file(java_thread *thread, tn_loader *loader, const char *origin, size_t size)
{
    if (size > MAX_CLASS_FILE_SIZE)
        throw_new(thread, "ClassFormatError", "%s: larger than the limit of %d MiB", origin,
                  MAX_CLASS_FILE_SIZE >> 20);
    return new_metadata(thread, loader, size);
}

java_class *parse_class(java_thread *thread, tn_loader *loader, const char *origin, uint8_t *bytes,
                        size_t size)
{
    java_class *cls = new_metadata(thread, loader, sizeof *cls);
    cls->loader = loader;
    reader in = {thread, origin, cls, bytes, bytes + size};
    read_header(&in);

    cls->field_count = read_u2(&in);
    cls->fields = new_table(&in, cls->field_count, sizeof(java_field));
    for (size_t i = 0; i < cls->field_count; i++)
        read_field(&in, &cls->fields[i]);

    cls->method_count = read_u2(&in);
    cls->methods = new_table(&in, cls->method_count, sizeof(java_method));
    for (uint16_t i = 0; i < cls->method_count; i++)
        read_method(&in, &cls->methods[i]);

    reader body;
    if (find_attribute(&in, "SourceFile", &body))
        cls->source_file = read_name(&body);
    require(&in, in.next == in.end, "extra bytes at the end of the class file");
    return cls;
}
