/* Classes: how the runtime describes its structs. */
#ifndef TENURE_CLASS_H
#define TENURE_CLASS_H

#include <tenure/base.h>

TN_BEGIN_DECLS

typedef enum {
    TN_NONE,
    TN_REF,   /* a reference, NULL, or a pointer outside the heap, which is left alone */
    TN_VALUE, /* a tn_value in the heap's encoding */
    TN_I8,
    TN_I16,
    TN_I32,
    TN_I64,
    TN_F32,
    TN_F64,
    TN_REF32 /* a tn_ref32: a reference or NULL in 32 bits */
} tn_kind;

typedef struct {
    const char *name;
    size_t offset;
    tn_kind kind;
} tn_field;

// clang-format off
#define TN_FIELD(type, member, kind) {#member, offsetof(type, member), kind}
// clang-format on

/* The callbacks get the object's bytes in either reference mode. They read only that object and
 * its buffers, since others may be half moved, and call nothing in Tenure but the visitor. */
typedef struct {
    const char *name;
    size_t size;            /* sizeof the struct; for an array, offsetof its elements */
    const tn_field *fields; /* every slot that holds a reference; others only to name them */
    size_t field_count;
    tn_kind element;       /* TN_NONE: not an array */
    size_t length_offset;  /* arrays: the read-only size_t length, inside `size`; not a field */
    const tn_class *super; /* its fields and callbacks are inherited; offsets are from the start */
    tn_loader *loader;     /* NULL: lives as long as the heap */

    /* Reports further slots, in or outside the heap. Runs on any worker, perhaps several times,
     * and perhaps on an object that is unreachable but not yet destroyed. */
    void (*trace)(tn_visitor *, void *object);
    /* Repairs pointers into itself. Runs once a move, on the new copy, before trace. */
    void (*moved)(void *object, uintptr_t old_place);
    /* Frees what it owns. Runs exactly once, at tn_heap_destroy() if not before. */
    void (*destroy)(void *object, void *user);

    /* For the method area: see <tenure/loader.h>. */
    size_t static_size; /* of the struct of static variables, which starts zeroed */
    const tn_field *static_fields;
    size_t static_field_count;
    const tn_class *const *interfaces;
    size_t interface_count;
    uint32_t modifiers; /* the runtime's own bits */
    void *data;         /* the runtime's own record of the class */

    size_t alignment; /* of the struct: a power of two up to TN_MAX_ALIGNMENT, or 0 for 8 */

    /* For tn_new_sized(): raw bytes follow the elements, which must hold references. */
    bool has_raw_part;
    size_t size_offset; /* the read-only size_t byte size, inside `size`; not a field */
} tn_layout;

enum { TN_MAX_ALIGNMENT = 64 };

/* A layout's name, size and alignment, from a C type: {TN_TYPE(node), .fields = ...}. The second
 * form is for an array class, whose elements are the flexible member `elements`. */
#define TN_TYPE(type) .name = #type, .size = sizeof(type), .alignment = __alignof__(type)
#define TN_ARRAY_TYPE(type, elements) \
    .name = #type, .size = offsetof(type, elements), .alignment = __alignof__(type)

/* Copies `layout`, names included, into the method area. May collect. A callback that is NULL is
 * inherited; one that is given replaces the superclass's.
 *
 * Fails with TN_BAD_ARGUMENT, naming the member at fault, or with TN_OUT_OF_MEMORY. */
TN_API const tn_class *tn_class_define(tn_thread *thread, const tn_layout *layout);

/* The class's copy of its layout: its own fields only, and the callbacks in force. */
TN_API const tn_layout *tn_class_layout(const tn_class *cls);

/* True if `cls` is `ancestor`, or reaches it through superclasses and interfaces. */
TN_API bool tn_class_is_a(const tn_class *cls, const tn_class *ancestor);

TN_END_DECLS

#endif
