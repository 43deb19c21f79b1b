/* Writes the objects and roots of a heap as an HPROF file. */
#include "observe/hprof.h"

#include <errno.h>

#include "observe/hprof_class.h"
#include "observe/observers.h"
#include "os/native.h"

constexpr size_t MAX_TRACED_SLOTS = INT32_MAX / ID_SIZE - RECORD_HEADER_SIZE; /* fill a record */

/* ---- Arrays ---- */

static void start_array(hprof_writer *out, hprof_id id, hprof_id cls, tn_kind kind, size_t length)
{
    bool references = is_slot_kind(kind);
    hprof_start_entry(out, references ? ENTRY_REFERENCES : ENTRY_PRIMITIVES, id,
                      4 + 4 + (references ? ID_SIZE : 1) + length * get_dumped_size(kind));
    put_number(out, EMPTY_TRACE, 4);
    put_number(out, length, 4);
    if (references)
        put_number(out, cls, ID_SIZE);
    else
        hprof_put_type(out, kind);
}

static void write_array_segment(hprof_writer *out, hprof_id id, hprof_id cls, tn_kind kind,
                                address_range bytes)
{
    size_t size = get_kind_size(kind);
    start_array(out, id, cls, kind, get_range_size(bytes) / size);
    if (size == 1)
        writer_append(&out->file, bytes.start, get_range_size(bytes));
    else
        for (const char *element = bytes.start; element < bytes.end; element += size)
            put_value(out, element, kind, size);
}

/* An array that exceeds a segment becomes an array of its segments. */
static void write_array(hprof_writer *out, hprof_id id, hprof_id cls, tn_kind kind,
                        address_range bytes)
{
    size_t size = get_range_size(bytes);
    size_t step = round_down(out->heap->options.dump_segment, WORD) / get_dumped_size(kind) *
                  get_kind_size(kind);
    if (size <= step) {
        write_array_segment(out, id, cls, kind, bytes);
        return;
    }
    char *start = bytes.start;
    start_array(out, id, cls, TN_REF, (size + step - 1) / step);
    for (size_t offset = 0; offset < size; offset += step)
        put_number(out, to_id(start + offset) + ELEMENTS_ID, ID_SIZE);
    for (size_t offset = 0; offset < size; offset += step)
        write_array_segment(out, to_id(start + offset) + ELEMENTS_ID, hprof_get_array_class(), kind,
                            (address_range){start + offset, start + MIN(offset + step, size)});
}

static address_range get_element_range(const object *obj, const gc_descriptor *descriptor)
{
    char *start = get_array_elements(obj, descriptor);
    return (address_range){
        start, start + (get_array_length(obj, descriptor) << descriptor->element_shift)};
}

static void write_elements(hprof_writer *out, hprof_id id, hprof_id cls, const object *obj,
                           const gc_descriptor *descriptor)
{
    write_array(out, id, cls, descriptor->element, get_element_range(obj, descriptor));
}

static void write_raw_part(hprof_writer *out, object *obj, const gc_descriptor *descriptor)
{
    write_array(out, to_id(obj) + RAW_PART_ID, hprof_get_array_class(), TN_I8,
                (address_range){get_element_range(obj, descriptor).end,
                                (char *)obj + get_size_field(obj, descriptor)});
}

/* ---- Slots that only a visitor finds ---- */

typedef struct {
    tn_visitor visitor;
    hprof_writer *out;
    size_t count, limit; /* the first `limit` references are written, and all are counted */
} slot_lister;

static void list_slot(tn_visitor *visitor, slot_id slot)
{
    slot_lister *lister = CONTAINER_OF(visitor, slot_lister, visitor);
    hprof_id id = load_id(lister->out, slot);
    if (id && lister->count++ < lister->limit)
        put_number(lister->out, id, ID_SIZE);
}

static void visit_unnamed_fields(tn_visitor *visitor, const tn_field *fields, size_t count,
                                 char *base)
{
    for (size_t i = MAX_NAMED_FIELDS; i < count; i++)
        if (is_slot_kind(fields[i].kind))
            visitor->visit(visitor,
                           make_slot(base + fields[i].offset, to_slot_kind(fields[i].kind)));
}

static size_t list_unnamed_slots(hprof_writer *out, object *obj, const tn_class *cls, size_t limit)
{
    slot_lister lister = {{.visit = list_slot, .full = true}, out, 0, limit};
    for (const tn_class *ancestor = cls; ancestor; ancestor = ancestor->layout.super)
        visit_unnamed_fields(&lister.visitor, ancestor->layout.fields, ancestor->layout.field_count,
                             (char *)obj);
    if (cls->layout.trace)
        cls->layout.trace(&lister.visitor, obj);
    return lister.count;
}

static void write_traced(hprof_writer *out, object *obj, const tn_class *cls)
{
    size_t length = MIN(list_unnamed_slots(out, obj, cls, 0), MAX_TRACED_SLOTS);
    start_array(out, to_id(obj) + TRACED_ID, hprof_get_array_class(), TN_REF, length);
    /* A callback that reports fewer the second time must not corrupt the file. */
    for (size_t listed = list_unnamed_slots(out, obj, cls, length); listed < length; listed++)
        put_number(out, 0, ID_SIZE);
}

/* ---- Objects and roots ---- */

static bool write_object(void *context, object *obj)
{
    hprof_writer *out = context;
    const gc_descriptor *descriptor = get_descriptor(&out->heap->spaces.classes, obj);
    const tn_class *cls = descriptor->cls;
    if (is_plain_array(cls)) {
        write_elements(out, to_id(obj), to_id(cls), obj, descriptor);
        return !out->file.errnum;
    }
    hprof_write_instance(out, cls, obj);
    if (has_elements_field(cls))
        write_elements(out, to_id(obj) + ELEMENTS_ID, hprof_get_array_class(), obj, descriptor);
    if (cls->layout.has_raw_part)
        write_raw_part(out, obj, descriptor);
    if (has_unnamed_slots(cls))
        write_traced(out, obj, cls);
    return !out->file.errnum;
}

static void write_root_slot(tn_visitor *visitor, slot_id slot)
{
    hprof_writer *out = CONTAINER_OF(visitor, slot_lister, visitor)->out;
    hprof_id id = load_id(out, slot);
    if (id)
        hprof_start_entry(out, ENTRY_ROOT, id, 0);
}

static slot_lister make_root_writer(hprof_writer *out)
{
    return (slot_lister){.visitor = {.visit = write_root_slot, .full = true}, .out = out};
}

static void write_pinned(void *context, object *obj, void *reference)
{
    (void)reference;
    hprof_start_entry(context, ENTRY_ROOT, to_id(obj), 0);
}

/* The format has no edge from a loader to its classes, so each class that is loaded is a root. */
static void write_class_roots(hprof_writer *out, const tn_class *cls)
{
    slot_lister roots = make_root_writer(out);
    hprof_start_entry(out, ENTRY_CLASS_ROOT, to_id(cls), 0);
    visit_unnamed_fields(&roots.visitor, cls->layout.static_fields, cls->layout.static_field_count,
                         cls->statics);
}

static void write_preamble(hprof_writer *out)
{
    static const char format[] = "JAVA PROFILE 1.0.2";
    writer_append(&out->file, format, sizeof format);
    put_number(out, ID_SIZE, 4);
    put_number(out, get_epoch_ns() / NS_PER_MS, 8);
    hprof_write_names(out);
    hprof_start_record(out, RECORD_TRACE, 3 * 4);
    put_number(out, EMPTY_TRACE, 4);
    put_number(out, 0, 4);
    put_number(out, 0, 4);
}

int hprof_write(tn_heap *heap, int descriptor)
{
    hprof_writer *out = native_alloc_zeroed(sizeof *out);
    if (!out)
        return ENOMEM;
    out->heap = heap;
    out->file.descriptor = descriptor;
    write_preamble(out);
    hprof_write_classes(out);
    spaces_for_each_object(&heap->spaces, write_object, out);

    slot_lister roots = make_root_writer(out);
    hprof_for_each_class(out, write_class_roots);
    roots_visit(&heap->gc, &roots.visitor);
    roots_for_each_pinned(&heap->gc, true, write_pinned, out, nullptr);
    hprof_start_record(out, RECORD_END, 0);
    writer_flush(&out->file);
    int errnum = out->file.errnum;
    native_free(out);
    return errnum;
}
