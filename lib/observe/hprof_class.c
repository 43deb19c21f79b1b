#include "observe/hprof_class.h"

#include "observe/observers.h"

constexpr size_t ROOT_CLASS_SIZE = TN_HEADER_SIZE + WORD; /* readers infer the reference width */

/* ---- The classes that readers expect of any dump ---- */

enum stub_index : unsigned { STUB_OBJECT, STUB_REFERENCE, STUB_WEAK, STUB_OBJECTS };

static const struct {
    const char *name;
    unsigned super;
} stubs[] = {{"java/lang/Object", STUB_OBJECT},
             {"java/lang/ref/Reference", STUB_OBJECT},
             {"java/lang/ref/WeakReference", STUB_REFERENCE},
             {"[Ljava/lang/Object;", STUB_OBJECT},
             {"java/lang/ref/SoftReference", STUB_REFERENCE},
             {"java/lang/ref/FinalReference", STUB_REFERENCE},
             {"java/lang/ref/PhantomReference", STUB_REFERENCE},
             {"java/lang/Class", STUB_OBJECT},
             {"java/lang/ClassLoader", STUB_OBJECT},
             {"java/lang/String", STUB_OBJECT},
             {"[B", STUB_OBJECT},
             {"[S", STUB_OBJECT},
             {"[I", STUB_OBJECT},
             {"[J", STUB_OBJECT},
             {"[F", STUB_OBJECT},
             {"[D", STUB_OBJECT}};

enum synthetic_name : unsigned {
    NAME_REFERENT,
    NAME_VALUE,
    NAME_ELEMENTS,
    NAME_RAW_PART,
    NAME_TRACED,
    NAME_MIRROR,
    NAME_LOADER
};
static const char *const synthetic_names[] = {"referent", "value",    "<elements>", "<raw>",
                                              "<traced>", "<mirror>", "<loader>"};

hprof_id hprof_get_array_class(void)
{
    return to_id(&stubs[STUB_OBJECTS]);
}

/* ---- Fields ---- */

/* One field in the file. `address` is the location of the value; without one, the value is `id`. */
typedef struct {
    hprof_id name;
    tn_kind kind;
    const void *address;
    hprof_id id;
} field_entry;

typedef enum { FIELD_COUNT, FIELD_NAME = 1, FIELD_VALUE = 2 } field_parts;

typedef struct {
    size_t count, value_bytes;
} field_total;

/* Writes the chosen parts of each field that it is given, and adds them up. */
typedef struct {
    hprof_writer *out;
    field_parts parts;
    field_total total;
} field_writer;

static void add_field(field_writer *writer, field_entry field)
{
    size_t size = get_dumped_size(field.kind);
    writer->total.count++;
    writer->total.value_bytes += size;
    if (writer->parts & FIELD_NAME) {
        put_number(writer->out, field.name, ID_SIZE);
        hprof_put_type(writer->out, field.kind);
    }
    if (writer->parts & FIELD_VALUE && field.address)
        put_value(writer->out, field.address, field.kind, size);
    else if (writer->parts & FIELD_VALUE)
        put_number(writer->out, field.id, ID_SIZE);
}

static void add_synthetic_field(field_writer *writer, enum synthetic_name name, uintptr_t address,
                                hprof_id id)
{
    add_field(writer, (field_entry){to_id(&synthetic_names[name]), TN_REF, (void *)address, id});
}

/* A tagged word is shown twice: as the object that it refers to, if any, and as its bits. */
static void add_declared_fields(field_writer *writer, const tn_field *fields, size_t count,
                                uintptr_t base)
{
    for (const tn_field *field = fields; field < fields + MIN(count, MAX_NAMED_FIELDS); field++) {
        const void *address = (void *)(base + field->offset);
        add_field(writer, (field_entry){to_id(field->name), field->kind, address, 0});
        if (field->kind == TN_VALUE)
            add_field(writer, (field_entry){to_id(field->name) + RAW_BITS_ID, TN_I64, address, 0});
    }
}

/* The fields that `cls` adds to its superclass's. `obj` matters only for their values. */
static void add_class_fields(field_writer *writer, const tn_class *cls, uintptr_t obj)
{
    const tn_class *super = cls->layout.super;
    add_declared_fields(writer, cls->layout.fields, cls->layout.field_count, obj);
    if (has_elements_field(cls) && !has_elements_field(super))
        add_synthetic_field(writer, NAME_ELEMENTS, 0, obj + ELEMENTS_ID);
    if (cls->layout.has_raw_part && !(super && super->layout.has_raw_part))
        add_synthetic_field(writer, NAME_RAW_PART, 0, obj + RAW_PART_ID);
    if (has_unnamed_slots(cls) && !has_unnamed_slots(super))
        add_synthetic_field(writer, NAME_TRACED, 0, obj + TRACED_ID);
    if (cls->gc_descriptor.flags & CLASS_EPHEMERON)
        add_synthetic_field(writer, NAME_VALUE, obj + offsetof(ephemeron, value), 0);
}

static field_total write_declarations(hprof_writer *out, const tn_class *cls, field_parts parts)
{
    field_writer writer = {out, parts, {0}};
    add_class_fields(&writer, cls, 0);
    return writer.total;
}

static field_total write_values(hprof_writer *out, const tn_class *cls, const object *obj,
                                field_parts parts)
{
    field_writer writer = {out, parts, {0}};
    bool has_referent = cls->gc_descriptor.flags & CLASS_ANY_WEAK;
    for (const tn_class *ancestor = cls; ancestor; ancestor = ancestor->layout.super)
        add_class_fields(&writer, ancestor, to_id(obj));
    if (has_referent)
        add_synthetic_field(&writer, NAME_REFERENT, to_id(obj) + offsetof(weak_node, target), 0);
    return writer.total;
}

static field_total write_statics(hprof_writer *out, const tn_class *cls, field_parts parts)
{
    field_writer writer = {out, parts, {0}};
    add_declared_fields(&writer, cls->layout.static_fields, cls->layout.static_field_count,
                        to_id(cls->statics));
    if (cls->class_roots.node.target)
        add_synthetic_field(&writer, NAME_MIRROR, to_id(&cls->class_roots.node.target), 0);
    if (cls->layout.loader)
        add_synthetic_field(&writer, NAME_LOADER,
                            to_id(&cls->layout.loader->class_roots.node.target), 0);
    return writer.total;
}

void hprof_write_instance(hprof_writer *out, const tn_class *cls, const object *obj)
{
    size_t size = write_values(out, cls, obj, FIELD_COUNT).value_bytes;
    hprof_start_entry(out, ENTRY_INSTANCE, to_id(obj), 4 + ID_SIZE + 4 + size);
    put_number(out, EMPTY_TRACE, 4);
    put_number(out, to_id(cls), ID_SIZE);
    put_number(out, size, 4);
    write_values(out, cls, obj, FIELD_VALUE);
}

/* ---- Names ---- */

static void write_load_record(hprof_writer *out, hprof_id cls, hprof_id name)
{
    hprof_start_record(out, RECORD_LOAD_CLASS, 4 + ID_SIZE + 4 + ID_SIZE);
    put_number(out, ++out->class_serial, 4);
    put_number(out, cls, ID_SIZE);
    put_number(out, EMPTY_TRACE, 4);
    put_number(out, name, ID_SIZE);
}

static void write_field_names(hprof_writer *out, const tn_field *fields, size_t count)
{
    for (size_t i = 0; i < MIN(count, MAX_NAMED_FIELDS); i++) {
        char unnamed[32];
        snprintf(unnamed, sizeof unnamed, "<offset %zu>", fields[i].offset);
        printable_text name = make_printable(fields[i].name[0] ? fields[i].name : unnamed);
        hprof_write_string(out, to_id(fields[i].name), "", name.text, "");
        if (fields[i].kind == TN_VALUE)
            hprof_write_string(out, to_id(fields[i].name) + RAW_BITS_ID, "", name.text, " bits");
    }
}

static bool strip_suffix(char *text, const char *suffix)
{
    size_t stem_length = subtract_saturating(strlen(text), strlen(suffix));
    bool found = strcmp(text + stem_length, suffix) == 0;
    if (found)
        text[stem_length] = '\0';
    return found;
}

/* Whether a reader would parse the name as an array, as markup or as one of Java's classes. */
static bool needs_quotes(const char *name)
{
    return !name[0] || strchr("[<", name[0]) || name[strlen(name) - 1] == ']' ||
           strncmp(name, "java/", 5) == 0 || strncmp(name, "java.", 5) == 0;
}

static void write_class_names(hprof_writer *out, const tn_class *cls)
{
    const tn_layout *layout = &cls->layout;
    printable_text name = make_printable(layout->name);
    if (is_plain_array(cls)) {
        bool is_descriptor = strncmp(name.text, "[L", 2) == 0 && strip_suffix(name.text, ";");
        strip_suffix(name.text, "[]");
        hprof_write_string(out, to_id(layout->name), is_descriptor ? "" : "[L", name.text, ";");
    } else {
        const char *quote = needs_quotes(name.text) ? "'" : "";
        hprof_write_string(out, to_id(layout->name), quote, name.text, quote);
    }
    write_field_names(out, layout->fields, layout->field_count);
    write_field_names(out, layout->static_fields, layout->static_field_count);
    write_load_record(out, to_id(cls), to_id(layout->name));
}

void hprof_write_names(hprof_writer *out)
{
    for (size_t i = 0; i < COUNT_OF(synthetic_names); i++)
        hprof_write_string(out, to_id(&synthetic_names[i]), "", synthetic_names[i], "");
    for (size_t i = 0; i < COUNT_OF(stubs); i++) {
        hprof_write_string(out, to_id(stubs[i].name), "", stubs[i].name, "");
        write_load_record(out, to_id(&stubs[i]), to_id(stubs[i].name));
    }
    hprof_for_each_class(out, write_class_names);
}

/* ---- Classes ---- */

/* `body_size` is the size of the static fields and the declarations, without their counts. */
static void start_class(hprof_writer *out, hprof_id cls, hprof_id super, size_t size,
                        size_t body_size)
{
    constexpr int UNUSED_IDS = 5;
    hprof_start_entry(out, ENTRY_CLASS, cls,
                      4 + ID_SIZE + UNUSED_IDS * ID_SIZE + 4 + 3 * 2 + body_size);
    put_number(out, EMPTY_TRACE, 4);
    put_number(out, super, ID_SIZE);
    for (int i = 0; i < UNUSED_IDS; i++)
        put_number(out, 0, ID_SIZE);
    put_number(out, size, 4);
    put_number(out, 0, 2);
}

static void write_stub(hprof_writer *out, size_t index)
{
    bool has_referent = index == STUB_REFERENCE;
    start_class(out, to_id(&stubs[index]),
                index == STUB_OBJECT ? 0 : to_id(&stubs[stubs[index].super]), ROOT_CLASS_SIZE,
                has_referent ? ID_SIZE + 1 : 0);
    put_number(out, 0, 2);
    put_number(out, has_referent, 2);
    if (has_referent)
        add_synthetic_field(&(field_writer){out, FIELD_NAME, {0}}, NAME_REFERENT, 0, 0);
}

static void write_class(hprof_writer *out, const tn_class *cls)
{
    const tn_layout *layout = &cls->layout;
    const void *stub = &stubs[cls->gc_descriptor.flags & CLASS_ANY_WEAK ? STUB_WEAK : STUB_OBJECT];
    field_total statics = write_statics(out, cls, FIELD_COUNT);
    field_total fields = write_declarations(out, cls, FIELD_COUNT);
    start_class(out, to_id(cls), to_id(layout->super ? layout->super : stub),
                round_down(cls->gc_descriptor.size, WORD),
                (statics.count + fields.count) * (ID_SIZE + 1) + statics.value_bytes);
    put_number(out, statics.count, 2);
    write_statics(out, cls, FIELD_NAME | FIELD_VALUE);
    put_number(out, fields.count, 2);
    write_declarations(out, cls, FIELD_NAME);
}

void hprof_for_each_class(hprof_writer *out, void (*visit)(hprof_writer *, const tn_class *))
{
    for (const tn_loader *loader = &out->heap->metaspace.boot; loader; loader = loader->next)
        for (const class_roots *roots = loader->class_roots.next; roots; roots = roots->next)
            visit(out, roots->cls);
}

void hprof_write_classes(hprof_writer *out)
{
    for (size_t i = 0; i < COUNT_OF(stubs); i++)
        write_stub(out, i);
    hprof_for_each_class(out, write_class);
}
