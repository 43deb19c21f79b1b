/* The virtual machine: its threads and frames, its objects, and how C code throws.
 *
 * Any function that takes a java_thread may collect, and may throw instead of returning. So a
 * reference that is needed after such a call is read again from its slot, or is put in a root.
 *
 * Most files call the heap's exported functions, which serve either reference mode. The
 * interpreter wants the inline ones, so it defines ONE_REFERENCE_MODE and is compiled twice. */
#ifndef STEPPER_VM_H
#define STEPPER_VM_H

#ifndef ONE_REFERENCE_MODE
#define TN_NO_INLINE
#endif
#include <tenure.h>

#include "class.h"

#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* A thread's stack is one block. Slots grow up from its start, and frames down from its end:
 *
 *     | locals | guard | operands | locals | guard | operands | ->      <- | frame | frame | root |
 *
 * A callee's first locals are the arguments that were on top of its caller's operands. */
typedef struct {
    const java_method *method;     /* NULL in the root frame */
    const uint8_t *pc;             /* the instruction in progress; NULL in a native method */
    const uint8_t *return_address; /* NULL if C code made the call */
    slot *locals;
    slot *top;   /* as the instruction began, so what it pops is still a root */
    slot *limit; /* of the operand stack */
} java_frame;

struct java_thread {
    tn_thread *heap; /* NULL until it runs */
    java_frame *frame;
    slot *stack;
    void *object;    /* its java.lang.Thread */
    void *exception; /* in flight. If one is rethrown as NULL, no Java handler catches it. */
    value result;    /* of the method that C code called */
    jmp_buf *catcher;
    unsigned nesting; /* of attempt() */
    unsigned number;  /* 0 for the main thread */
    java_thread *next;
};

typedef struct {
    size_t length;
    char elements[];
} java_array;

/* Text that is passed by value, so that a throw leaves nothing to free. Any excess is cut. */
typedef struct {
    char text[1024];
} short_text;

typedef void thread_action(java_thread *thread, void *argument);

typedef struct {
    const char *heap_flags;
    const char *class_path;
    tn_reference_mode mode;
    size_t stack_size;
    void (*on_step)(java_thread *thread); /* if given, runs before each instruction */
    bool step_into_library;
} vm_options;

/* The offsets of the library's fields that C uses. Each class declares these first. */
enum { CLASS_HANDLE = 0, CLASS_LOCK = 8, LOADER_HANDLE = 0 };
enum { STRING_CHARS = 0, STRING_SYMBOL = 8 };
enum { THROWABLE_MESSAGE = 0, THROWABLE_TRACE = 8 };

typedef struct {
    vm_options options;
    tn_heap *heap;
    bool booted;

    java_class *object_class, *class_class, *string_class, *loader_class;
    java_class *throwable_class, *error_class;
    java_class *_Atomic primitive_arrays[COUNT_OF(types)];
    const tn_class *symbol_class;
    void *spare_errors[2], *spare_trace; /* for OutOfMemoryError, made while there was room */

    sem_t wake_finalizer, wake_references; /* posted after each collection, and at exit */
    _Atomic bool exiting;

    pthread_mutex_t lock; /* of the next two; collections take it, so never collect under it */
    java_thread *threads;
    unsigned threads_made;
} java_vm;

extern java_vm vm;

/* vm.c */
enum { MIN_STACK_SIZE = 16 << 10 };

java_thread *start_vm(const vm_options *options); /* exits if it cannot */
_Noreturn void exit_vm(java_thread *thread, int status);
bool run_thread(java_thread *thread, thread_action *action, void *argument); /* false if it threw */
void start_thread(java_thread *starter, void *object, size_t stack_size);
#define die(...) die_with(formatted(__VA_ARGS__).text)
_Noreturn void die_with(const char *message);
__attribute__((format(printf, 1, 2))) short_text formatted(const char *format, ...);
short_text dotted(const char *name); /* "java.lang.String" */

/* call.c */
value call_method(java_thread *thread, const java_method *method, const slot *arguments);
value call_library(java_thread *thread, const char *cls, const char *name, size_t count,
                   slot *arguments);
value call_native(java_thread *thread, const java_method *method, slot *arguments);
void check_nesting(java_thread *thread);

/* Runs `action`, and returns false if it threw thread->exception. */
bool attempt(java_thread *thread, thread_action *action, void *argument);
_Noreturn void rethrow(java_thread *thread, void *exception);

/* interpret.c: each runs the top frame until a method returns to C */
thread_action interpret_direct, interpret_handles;

/* exception.c: `cls` names a class of java.lang */
#define throw_new(thread, cls, ...) throw_with(thread, cls, formatted(__VA_ARGS__).text)
_Noreturn void throw_with(java_thread *thread, const char *cls, const char *message); /* or NULL */
_Noreturn void throw_heap_error(java_thread *thread); /* for the heap call that has just failed */
#define throw_misuse(thread, ...) throw_verify_error(thread, formatted(__VA_ARGS__).text)
_Noreturn void throw_verify_error(java_thread *thread, const char *complaint);
_Noreturn void throw_wrong_tag(java_thread *thread, slot_tag expected, slot found);
_Noreturn void throw_wrong_class(java_thread *thread, const char *expected, void *found);
void make_spare_errors(java_thread *thread);
void *capture_trace(java_thread *thread);
short_text describe_frame(const java_frame *frame);
size_t get_profile_frames(const java_thread *thread, tn_frame *frames, size_t capacity);

/* object.c */
void *new_metadata(java_thread *thread, tn_loader *loader, size_t size);
void *new_array(java_thread *thread, const java_class *cls, int64_t length);
void *new_nested_arrays(java_thread *thread, const java_class *cls, const slot *lengths,
                        size_t count);
void define_symbol_class(java_thread *thread);
void *new_string(java_thread *thread, const char *utf8);
void *intern_string(java_thread *thread, void *string);
void print_string(java_thread *thread, void *string, size_t max_length, const char *quote);

/* step.c: hooks for vm_options.on_step */
void trace_step(java_thread *thread);
void interactive_step(java_thread *thread);

/* natives.c */
native_function *find_native(const java_member *method);

/* ---- Access to objects. These collect only where they throw or allocate. ---- */

ALWAYS_INLINE char *bytes_of(java_thread *thread, void *reference)
{
#ifdef ONE_REFERENCE_MODE
    (void)thread;
    return tn_deref(reference);
#else
    return tn_bytes_of(thread->heap, reference);
#endif
}

/* The heap's own objects, such as weak references, pass as plain Objects. */
ALWAYS_INLINE java_class *class_of(java_thread *thread, void *reference)
{
    java_class *cls = tn_class_layout(tn_class_of(thread->heap, reference))->data;
    return cls ? cls : vm.object_class;
}

ALWAYS_INLINE void *mirror_of(java_thread *thread, const java_class *cls)
{
    return tn_class_mirror(thread->heap, cls->heap_class);
}

ALWAYS_INLINE void *non_null(java_thread *thread, void *reference)
{
    if (RARELY(!reference))
        throw_with(thread, "NullPointerException", NULL);
    return reference;
}

/* For a call of the heap that returns false or NULL when it fails. */
ALWAYS_INLINE void succeed(java_thread *thread, bool succeeded)
{
    if (RARELY(!succeeded))
        throw_heap_error(thread);
}

ALWAYS_INLINE void *or_throw(java_thread *thread, void *result)
{
    succeed(thread, result);
    return result;
}

/* Passes on a new instance of `cls`. */
ALWAYS_INLINE void *with_finalizer(java_thread *thread, void *object, const java_class *cls)
{
    if (RARELY(cls->has_finalizer))
        succeed(thread, tn_finalize_later(thread->heap, object));
    return object;
}

ALWAYS_INLINE void *new_object(java_thread *thread, const java_class *cls)
{
    return with_finalizer(thread, or_throw(thread, tn_new(thread->heap, cls->heap_class)), cls);
}

/* Invariant [checked]: tags say only that a slot holds some reference, so nothing reads an
 * object's bytes before one of the next two has checked its class. */
ALWAYS_INLINE char *as_instance(java_thread *thread, void *reference, const java_class *cls)
{
    if (RARELY(tn_class_of(thread->heap, non_null(thread, reference)) != cls->heap_class) &&
        !find_ancestor(class_of(thread, reference), cls))
        throw_wrong_class(thread, cls->name, reference);
    return bytes_of(thread, reference);
}

ALWAYS_INLINE java_array *as_array(java_thread *thread, void *reference, java_type type)
{
    java_type found = class_of(thread, non_null(thread, reference))->element_type;
    if (RARELY(found != type) && !(type == TYPE_BYTE && found == TYPE_BOOLEAN)) /* as baload */
        throw_misuse(thread, "expected an array of %s, found an instance of %s", types[type].name,
                     dotted(class_of(thread, reference)->name).text);
    return (java_array *)bytes_of(thread, reference);
}

/* Java programs may race, so every access is atomic. `order` must be a constant. */
ALWAYS_INLINE value load_value(const void *address, java_type type, memory_order order)
{
    if (types[type].size == 8)
        return (value){.j = __atomic_load_n((const int64_t *)address, order)};
    if (types[type].size == 4)
        return (value){.j = __atomic_load_n((const int32_t *)address, order)};
    if (type == TYPE_CHAR)
        return (value){.j = __atomic_load_n((const uint16_t *)address, order)};
    if (type == TYPE_SHORT)
        return (value){.j = __atomic_load_n((const int16_t *)address, order)};
    return (value){.j = __atomic_load_n((const int8_t *)address, order)};
}

/* Not for references, which need the barrier. */
ALWAYS_INLINE void store_primitive(void *address, java_type type, value v, memory_order order)
{
    if (types[type].size == 1)
        __atomic_store_n((int8_t *)address, (int8_t)v.j, order);
    else if (types[type].size == 2)
        __atomic_store_n((int16_t *)address, (int16_t)v.j, order);
    else if (types[type].size == 4)
        __atomic_store_n((int32_t *)address, (int32_t)v.j, order);
    else
        __atomic_store_n((int64_t *)address, v.j, order);
}

/* The field of `object` that is at `offset`. */
ALWAYS_INLINE void **word_at(java_thread *thread, void *object, size_t offset)
{
    return (void **)(bytes_of(thread, object) + offset);
}

ALWAYS_INLINE void set_reference(java_thread *thread, void *object, size_t offset, void *reference)
{
    tn_store(thread->heap, object, word_at(thread, object, offset), reference);
}

ALWAYS_INLINE void set_element(java_thread *thread, void *array, size_t index, void *reference)
{
    set_reference(thread, array, offsetof(java_array, elements) + index * sizeof array, reference);
}

/* ---- Frames ---- */

ALWAYS_INLINE slot *guard_of(const java_frame *frame)
{
    return frame->locals + frame->method->max_locals;
}

ALWAYS_INLINE void check_stack_room(java_thread *thread, const java_method *method,
                                    const slot *locals)
{
    size_t slots = (size_t)method->max_locals + 1 + method->max_stack;
    size_t room = (size_t)((const char *)thread->frame - (const char *)locals);
    if (RARELY(room < slots * sizeof(slot) + sizeof(java_frame)))
        throw_with(thread, "StackOverflowError", NULL);
}

/* The arguments are already at `locals`. */
ALWAYS_INLINE java_frame *push_frame(java_thread *thread, const java_method *method, slot *locals,
                                     const uint8_t *return_address)
{
    check_stack_room(thread, method, locals);
    slot *guard = locals + method->max_locals;
    for (slot *local = locals + method->argument_slots; local < guard; local++)
        *local = make_slot(TAG_UNSET, 0);

    /* The guard holds the object that a synchronized method locks, or else a mirror, so that a
     * class is not unloaded while its code runs. */
    void *guarded = NULL;
    if (RARELY((method->member.flags & (ACC_SYNCHRONIZED | ACC_STATIC)) == ACC_SYNCHRONIZED))
        guarded = reference_in(locals[0]);
    else if (RARELY((method->member.flags & ACC_SYNCHRONIZED) || method->member.holder->loader))
        guarded = mirror_of(thread, method->member.holder);
    *guard = make_slot(TAG_GUARD, (uintptr_t)guarded);

    java_frame *frame = --thread->frame;
    *frame = (java_frame){.method = method,
                          .pc = method->code,
                          .return_address = return_address,
                          .locals = locals,
                          .top = guard + 1,
                          .limit = guard + 1 + method->max_stack};
    if (RARELY(method->member.flags & ACC_SYNCHRONIZED) &&
        !tn_monitor_enter(thread->heap, guarded)) {
        thread->frame++;
        throw_heap_error(thread);
    }
    return frame;
}

/* Never collects. */
ALWAYS_INLINE void pop_frame(java_thread *thread)
{
    const java_frame *frame = thread->frame++;
    if (RARELY(frame->method->member.flags & ACC_SYNCHRONIZED))
        tn_monitor_exit(thread->heap, reference_in(*guard_of(frame)));
}

#endif
