/* Makes a parsed class usable: finds its ancestors, lays out its fields, and describes it to the
 * heap. */
#include "vm.h"

#include <stdlib.h>
#include <string.h>

/* ---- Ancestors ---- */

static java_class *load_parent(java_thread *thread, const java_class *cls, size_t name_index,
                               bool interface)
{
    java_class *parent = load_class(thread, cls->loader, text_of(cls, name_index));
    if (interface != ((parent->flags & ACC_INTERFACE) != 0) || (parent->flags & ACC_FINAL) ||
        (!interface && (cls->flags & ACC_INTERFACE) && parent != vm.object_class))
        throw_new(thread, "IncompatibleClassChangeError", "%s cannot %s %s", dotted(cls->name).text,
                  interface ? "implement" : "extend", dotted(parent->name).text);
    return parent;
}

/* Appends those of the `count` ancestors at `more` that `cls` lacks. */
static void add_ancestors(java_thread *thread, java_class *cls, const ancestor *more, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (more[i].cls != cls && find_ancestor(cls, more[i].cls))
            continue;
        if (cls->ancestor_count == MAX_ANCESTORS)
            throw_new(thread, "LinkageError",
                      "a class may have at most %d ancestors, and %s is one more", MAX_ANCESTORS,
                      dotted(more[i].cls->name).text);
        cls->ancestors[cls->ancestor_count++] = (ancestor){more[i].cls, cls->dispatch_size};
        cls->dispatch_size += more[i].cls->method_count;
    }
}

/* Keeps [prefix]. Fills `interfaces` with the direct ones. */
static void link_ancestors(java_thread *thread, java_class *cls, const tn_class **interfaces)
{
    ancestor list[MAX_ANCESTORS]; /* until their number is known */
    cls->ancestors = list;
    if (cls->super_name)
        cls->super = load_parent(thread, cls, cls->super_name, false);
    if (cls->super)
        add_ancestors(thread, cls, cls->super->ancestors, cls->super->ancestor_count);
    for (size_t i = 0; i < cls->interface_count; i++) {
        const java_class *parent =
            load_parent(thread, cls, u2_at(cls->interface_names + 2 * i), true);
        interfaces[i] = parent->heap_class;
        add_ancestors(thread, cls, parent->ancestors, parent->ancestor_count);
    }
    add_ancestors(thread, cls, &(ancestor){cls, 0}, 1);

    size_t size = cls->ancestor_count * sizeof(ancestor);
    cls->ancestors = memcpy(new_metadata(thread, cls->loader, size), list, size);
    cls->dispatch = new_metadata(thread, cls->loader, cls->dispatch_size * sizeof *cls->dispatch);
}

/* ---- Layout ---- */

typedef struct {
    tn_field *fields;
    size_t count, size;
} struct_layout;

static size_t place(struct_layout *layout, const char *name, java_type type)
{
    size_t size = types[type].size;
    size_t offset = (layout->size + size - 1) / size * size;
    layout->fields[layout->count++] = (tn_field){name, offset, types[type].kind};
    layout->size = offset + size;
    return offset;
}

/* The widest go first, which leaves the least padding. */
static void place_fields(java_class *cls, struct_layout *instance, struct_layout *statics)
{
    for (size_t i = 1; i < cls->constant_count; i++)
        if (cls->constants[i].tag == CONSTANT_STRING)
            cls->constants[i].static_offset = place(statics, "<constant>", TYPE_REFERENCE);
    for (size_t size = 8; size > 0; size /= 2) {
        for (size_t i = 0; i < cls->field_count; i++) {
            java_field *field = &cls->fields[i];
            struct_layout *layout = field->member.flags & ACC_STATIC ? statics : instance;
            if (types[field->type].size == size)
                field->offset = place(layout, field->member.name, field->type);
        }
    }
}

static void define_in_heap(java_thread *thread, java_class *cls, const tn_class **interfaces)
{
    tn_field *fields = calloc(2U * cls->field_count + cls->constant_count + 1, sizeof *fields);
    if (!fields)
        throw_new(thread, "OutOfMemoryError", "C heap space");
    struct_layout instance = {fields, 0, cls->super ? cls->super->instance_size : 0};
    struct_layout statics = {fields + cls->field_count, 0, 0};
    place_fields(cls, &instance, &statics);
    cls->instance_size = cls->element_type ? offsetof(java_array, elements) : instance.size;

    tn_layout layout = {
        .name = cls->name,
        .size = cls->instance_size,
        .fields = instance.fields,
        .field_count = instance.count,
        .element = types[cls->element_type].kind,
        .length_offset = offsetof(java_array, length),
        .super = cls->super ? cls->super->heap_class : NULL,
        .loader = cls->loader,
        .static_size = statics.size,
        .static_fields = statics.fields,
        .static_field_count = statics.count,
        .interfaces = interfaces,
        .interface_count = cls->interface_count,
        .modifiers = cls->flags,
        .data = cls,
    };
    cls->heap_class = tn_class_define(thread->heap, &layout);
    free(fields);
    succeed(thread, cls->heap_class);
    cls->statics = tn_class_statics(cls->heap_class);
}

/* ---- Mirrors ---- */

void make_mirror(java_thread *thread, java_class *cls)
{
    void *mirror = new_object(thread, vm.class_class);
    *word_at(thread, mirror, CLASS_HANDLE) = cls;
    tn_class_set_mirror(thread->heap, cls->heap_class, mirror);
    tn_root_push(thread->heap, &mirror);
    void *lock = new_object(thread, vm.object_class);
    tn_root_pop(thread->heap, 1);
    set_reference(thread, mirror, CLASS_LOCK, lock);
}

java_class *mirrored_class(java_thread *thread, void *mirror)
{
    as_instance(thread, mirror, vm.class_class);
    return non_null(thread, *word_at(thread, mirror, CLASS_HANDLE));
}

void link_class(java_thread *thread, java_class *cls)
{
    const tn_class *interfaces[MAX_ANCESTORS];
    check_nesting(thread);
    link_ancestors(thread, cls, interfaces);
    define_in_heap(thread, cls, interfaces);

    for (size_t i = 0; cls->in_library && i < cls->method_count; i++)
        if (cls->methods[i].member.flags & ACC_NATIVE)
            cls->methods[i].native = find_native(&cls->methods[i].member);
    const java_method *finalize = find_method(cls, "finalize", "()V");
    cls->has_finalizer = finalize && finalize->code_size > 1; /* more than a return */
    if (vm.class_class)
        make_mirror(thread, cls);
}
