/* Classes as the stepper sees them. All of this lives in the method area, in memory that belongs
 * to the class's loader, and goes when the heap unloads that loader. */
#ifndef STEPPER_CLASS_H
#define STEPPER_CLASS_H

#include "slot.h"

#include <stdatomic.h>
#include <tenure/class.h>

typedef struct java_class java_class;
typedef struct java_thread java_thread;

/* Limits beyond those of the class file format. */
enum {
    MAX_CLASS_FILE_SIZE = 16 << 20,
    MAX_CLASS_NAME = 1000, /* bytes */
    MAX_ANCESTORS = 256,   /* a class, its superclasses and all their interfaces */
    MAX_DIMENSIONS = 255,
    MAX_ARGUMENT_SLOTS = 255
};

enum {
    ACC_PUBLIC = 0x1,
    ACC_PRIVATE = 0x2,
    ACC_PROTECTED = 0x4,
    ACC_STATIC = 0x8,
    ACC_FINAL = 0x10,
    ACC_SYNCHRONIZED = 0x20,
    ACC_VOLATILE = 0x40,
    ACC_NATIVE = 0x100,
    ACC_INTERFACE = 0x200,
    ACC_ABSTRACT = 0x400
};

typedef enum {
    CONSTANT_UNUSABLE = 0,
    CONSTANT_UTF8 = 1,
    CONSTANT_INTEGER = 3,
    CONSTANT_FLOAT,
    CONSTANT_LONG,
    CONSTANT_DOUBLE,
    CONSTANT_CLASS,
    CONSTANT_STRING,
    CONSTANT_FIELD,
    CONSTANT_METHOD,
    CONSTANT_INTERFACE_METHOD,
    CONSTANT_NAME_AND_TYPE,
    CONSTANT_METHOD_HANDLE = 15,
    CONSTANT_METHOD_TYPE,
    CONSTANT_INVOKE_DYNAMIC = 18
} constant_tag;

/* The types of fields and elements, by their letters in descriptors. */
typedef enum {
    TYPE_NONE = 0,
    TYPE_BYTE = 'B',
    TYPE_CHAR = 'C',
    TYPE_DOUBLE = 'D',
    TYPE_FLOAT = 'F',
    TYPE_INT = 'I',
    TYPE_LONG = 'J',
    TYPE_REFERENCE = 'L',
    TYPE_SHORT = 'S',
    TYPE_BOOLEAN = 'Z'
} java_type;

static const struct {
    const char *name;
    size_t size;
    tn_kind kind;
    slot_tag tag;
    constant_tag constant; /* what a static field may start as */
} types[TYPE_BOOLEAN + 1] = {
    [TYPE_BOOLEAN] = {"boolean", 1, TN_I8, TAG_INT, CONSTANT_INTEGER},
    [TYPE_BYTE] = {"byte", 1, TN_I8, TAG_INT, CONSTANT_INTEGER},
    [TYPE_CHAR] = {"char", 2, TN_I16, TAG_INT, CONSTANT_INTEGER},
    [TYPE_SHORT] = {"short", 2, TN_I16, TAG_INT, CONSTANT_INTEGER},
    [TYPE_INT] = {"int", 4, TN_I32, TAG_INT, CONSTANT_INTEGER},
    [TYPE_FLOAT] = {"float", 4, TN_F32, TAG_FLOAT, CONSTANT_FLOAT},
    [TYPE_LONG] = {"long", 8, TN_I64, TAG_LONG, CONSTANT_LONG},
    [TYPE_DOUBLE] = {"double", 8, TN_F64, TAG_DOUBLE, CONSTANT_DOUBLE},
    [TYPE_REFERENCE] = {"reference", 8, TN_REF, TAG_REFERENCE, CONSTANT_STRING},
};

typedef struct {
    constant_tag tag;
    uint16_t first, second; /* the constants that this one refers to */
    union {
        const char *text;
        value number;
        size_t static_offset; /* a string is kept among the statics, so it dies with the class */
        void *_Atomic target; /* the java_class, java_field or java_method, once resolved */
    };
} constant;

/* What fields and methods have in common. */
typedef struct {
    java_class *holder;
    const char *name, *descriptor;
    uint16_t flags;
} java_member;

typedef struct {
    java_member member;
    java_type type;
    uint16_t initial_value; /* the constant that a static field starts as, or 0 */
    size_t offset;          /* in an instance, or in the statics */
} java_field;

/* The arguments are in the native method's frame, which keeps them up to date as objects move. */
typedef value native_function(java_thread *thread, const slot *arguments);

typedef struct {
    java_member member;
    uint16_t index; /* among its holder's methods */
    uint16_t argument_slots, max_locals, max_stack;
    slot_tag result;
    const uint8_t *argument_tags; /* a slot_tag for each slot, the receiver's included */
    const uint8_t *code;          /* NULL if it is abstract or native */
    native_function *native;
    const uint8_t *handlers, *lines; /* as in the class file */
    uint16_t code_size, handler_count, line_count;
} java_method;

/* An entry of a method's exception table. */
typedef struct {
    uint16_t start, end, target, catch_type;
} handler;

typedef struct {
    java_class *cls;
    size_t first_entry; /* where its methods start in the dispatch table */
} ancestor;

typedef enum { CLASS_LINKED, CLASS_INITIALISING, CLASS_READY, CLASS_FAILED } class_state;

struct java_class {
    const char *name; /* "java/lang/String", "[I" */
    const char *source_file;
    uint16_t flags;
    bool in_library;
    tn_loader *loader; /* NULL for the library and the class path */

    constant *constants;
    java_field *fields;
    java_method *methods;
    const uint8_t *interface_names; /* indices of constants, as in the class file */
    uint16_t constant_count, field_count, method_count, interface_count, super_name;

    const tn_class *heap_class;
    java_class *super;
    size_t instance_size;
    char *statics;
    bool has_finalizer;
    bool has_instance_code; /* in an interface, default methods */

    /* Invariant [prefix]: the list starts with the superclass's, ends with the class itself, and
     * has each interface after those that it extends. So a class has the same place in the lists
     * of all its subclasses, and a backward search meets the most specific ancestor first. */
    ancestor *ancestors;
    size_t ancestor_count, dispatch_size;

    /* For each method of each ancestor, what a call of it runs. Filled as calls are made. */
    const java_method *_Atomic *dispatch;

    java_type element_type; /* TYPE_NONE unless it is an array */
    java_class *element;    /* of an array of references */
    java_class *_Atomic array_class;

    _Atomic class_state state; /* changes under the lock in the mirror */
};

ALWAYS_INLINE uint16_t u2_at(const uint8_t *bytes)
{
    return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

ALWAYS_INLINE int32_t s4_at(const uint8_t *bytes)
{
    return (int32_t)((uint32_t)u2_at(bytes) << 16 | u2_at(bytes + 2));
}

static inline handler handler_at(const java_method *method, size_t index)
{
    const uint8_t *entry = method->handlers + 8 * index;
    return (handler){u2_at(entry), u2_at(entry + 2), u2_at(entry + 4), u2_at(entry + 6)};
}

static inline bool has_constant(const java_class *cls, size_t index, constant_tag tag)
{
    return index < cls->constant_count && cls->constants[index].tag == tag;
}

ALWAYS_INLINE slot_tag number_tag(constant_tag tag)
{
    static const slot_tag tags[] = {TAG_INT, TAG_FLOAT, TAG_LONG, TAG_DOUBLE};
    return tags[tag - CONSTANT_INTEGER];
}

/* The text of a class or string constant. */
static inline const char *text_of(const java_class *cls, size_t index)
{
    return cls->constants[cls->constants[index].first].text;
}

/* The name and descriptor in a field or method constant. */
static inline java_member member_named_by(const java_class *cls, size_t index)
{
    const constant *pair = &cls->constants[cls->constants[index].second];
    return (java_member){.name = cls->constants[pair->first].text,
                         .descriptor = cls->constants[pair->second].text};
}

/* The entry for `target` among the ancestors of `cls`, or NULL if it is none of them. */
ALWAYS_INLINE const ancestor *find_ancestor(const java_class *cls, const java_class *target)
{
    size_t i = target->ancestor_count - 1; /* no earlier than in its own list: [prefix] */
    for (; i < cls->ancestor_count; i++)
        if (cls->ancestors[i].cls == target)
            return &cls->ancestors[i];
    return NULL;
}

/* classfile.c: parse_class() takes over bytes from new_class_file(). */
uint8_t *new_class_file(java_thread *thread, tn_loader *loader, const char *origin, size_t size);
java_class *parse_class(java_thread *thread, tn_loader *loader, const char *origin, uint8_t *bytes,
                        size_t size);
bool is_class_name(const char *name, size_t length);

/* link.c */
void link_class(java_thread *thread, java_class *cls);
void make_mirror(java_thread *thread, java_class *cls);
java_class *mirrored_class(java_thread *thread, void *mirror);

/* loader.c */
java_class *load_class(java_thread *thread, tn_loader *loader, const char *name);
java_class *find_built_in_class(java_thread *thread, const char *name); /* or NULL */
java_class *find_loaded_class(java_thread *thread, tn_loader *loader, const char *name);
java_class *define_class(java_thread *thread, java_class *parsed, const char *name);
java_class *array_class_of(java_thread *thread, java_type type, java_class *element);
tn_loader *loader_of(java_thread *thread, void *class_loader);

/* resolve.c: each find_ returns NULL where the others throw. */
java_field *find_field(const java_class *cls, const char *name, const char *descriptor);
java_method *find_method(const java_class *cls, const char *name, const char *descriptor);
void *resolve_constant(java_thread *thread, java_class *from, size_t index);
void *resolve_string(java_thread *thread, java_class *from, size_t index);
const java_method *select_method(const java_class *receiver, const java_method *named);
bool is_assignable(const java_class *from, const java_class *to);
void initialise_class(java_thread *thread, java_class *cls);

/* The class library, which the build compiles into the program. Ends with a NULL name. */
typedef struct {
    const char *name;
    const uint8_t *bytes;
    size_t size;
} library_class;

extern const library_class library_classes[];

#endif
