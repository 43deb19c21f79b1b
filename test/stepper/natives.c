/* The class library's native methods. The tags of their arguments have been checked, but not the
 * classes of the references among them: each keeps [checked] itself. */
#include "vm.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Arguments are numbered by slot, as locals are. */
#define REF(index) reference_in(arguments[index])
#define OBJECT(index) non_null(thread, REF(index))
#define INT(index) read_slots(arguments + (index), TAG_INT).i
#define LONG(index) read_slots(arguments + (index), TAG_LONG).j
#define DOUBLE(index) read_slots(arguments + (index), TAG_DOUBLE).d
#define CLASS(index) mirrored_class(thread, REF(index))
#define NAME(index) name_in(thread, REF(index)).text

/* From an array of UTF-8. A name that is too long, or has a zero in it, comes back empty. */
static short_text name_in(java_thread *thread, void *bytes)
{
    const java_array *array = as_array(thread, bytes, TYPE_BYTE);
    bool valid = array->length <= MAX_CLASS_NAME && !memchr(array->elements, 0, array->length);
    return formatted("%.*s", valid ? (int)array->length : 0, array->elements);
}

static void *clone_object(java_thread *thread, void *original)
{
    const java_class *cls = class_of(thread, original);
    if (find_ancestor(cls, vm.loader_class)) /* the copy would outlive the loader in its handle */
        throw_with(thread, "CloneNotSupportedException", NULL);
    return with_finalizer(thread, or_throw(thread, tn_clone(thread->heap, original)), cls);
}

/* False if the arrays or the ranges need a closer look, which System.arraycopy gives them. */
static bool copy_alike(java_thread *thread, const slot *arguments)
{
    const java_class *to = class_of(thread, OBJECT(2));
    return is_assignable(class_of(thread, OBJECT(0)), to) && to->element_type &&
           tn_array_copy(thread->heap, REF(2), INT(3), REF(0), INT(1), INT(4));
}

static void *instantiate(java_thread *thread, java_class *cls)
{
    const java_method *constructor = find_method(cls, "<init>", "()V");
    if (!constructor || constructor->argument_slots != 1 || (cls->flags & ACC_ABSTRACT))
        throw_with(thread, "InstantiationException", dotted(cls->name).text);
    initialise_class(thread, cls);
    slot object = (slot)new_object(thread, cls);
    tn_root_push_value(thread->heap, &object);
    call_method(thread, constructor, &object);
    tn_root_pop(thread->heap, 1);
    return reference_in(object);
}

static void *static_value(java_thread *thread, const java_class *cls, const char *name)
{
    const java_field *field = find_field(cls, name, NULL);
    if (!field || field->member.holder != cls)
        throw_with(thread, "NoSuchFieldException", name);
    if (!(field->member.flags & ACC_STATIC) || field->type != TYPE_REFERENCE)
        throw_new(thread, "UnsupportedOperationException",
                  "%s: the stepper reflects only on static fields that hold references", name);
    return tn_load_volatile(cls->statics + field->offset);
}

/* The arguments are a ClassLoader, a name or null, and the whole class file. */
static java_class *define_from_bytes(java_thread *thread, const slot *arguments)
{
    short_text name = REF(1) ? name_in(thread, REF(1)) : (short_text){"<unnamed class>"};
    tn_loader *loader = loader_of(thread, REF(0));
    size_t size = as_array(thread, REF(2), TYPE_BYTE)->length;
    uint8_t *bytes = new_class_file(thread, loader, name.text, size);
    memcpy(bytes, as_array(thread, REF(2), TYPE_BYTE)->elements, size); /* it may have moved */
    java_class *cls = parse_class(thread, loader, name.text, bytes, size);
    return define_class(thread, cls, REF(1) ? name.text : cls->name);
}

static java_class *find_loaded(java_thread *thread, const slot *arguments)
{
    tn_loader *loader = loader_of(thread, REF(0)); /* may move the name */
    return find_loaded_class(thread, loader, NAME(1));
}

static int64_t nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* A write can wait for ever on a pipe, so the bytes are pinned and collections go on meanwhile. */
static void write_bytes(java_thread *thread, FILE *out, const slot *array)
{
    const java_array *bytes = as_array(thread, reference_in(*array), TYPE_BYTE);
    succeed(thread, tn_pin(thread->heap, reference_in(*array)));
    tn_block_begin(thread->heap);
    fwrite(bytes->elements, 1, bytes->length, out);
    fflush(out);
    tn_block_end(thread->heap);
    tn_unpin(thread->heap, reference_in(*array));
}

/* Used, total or maximum. As in HotSpot, the empty survivor space does not count. */
static size_t memory_figure(int which)
{
    tn_stats stats;
    tn_heap_stats(vm.heap, &stats);
    tn_space_stats survivor = stats.survivor[stats.occupied_survivor];
    size_t figures[] = {stats.eden.used + survivor.used + stats.old.used,
                        stats.eden.capacity + survivor.capacity + stats.old.capacity,
                        stats.max_heap - survivor.capacity};
    return figures[which];
}

/* False if an interrupt ended the wait. */
static bool await_notification(java_thread *thread, void *monitor, uint64_t millis)
{
    uint64_t timeout = millis == 0 || millis > TN_FOREVER / 1000000 ? TN_FOREVER : millis * 1000000;
    bool woken = tn_monitor_wait(thread->heap, monitor, timeout);
    succeed(thread, woken || tn_last_error(thread->heap)->status == TN_INTERRUPTED);
    return woken;
}

/* Returns after the next collection, or at once if one ran since the last call. False at exit. */
static bool await_collection(java_thread *thread, sem_t *collected)
{
    tn_block_begin(thread->heap);
    sem_wait(collected);
    tn_block_end(thread->heap);
    while (sem_trywait(collected) == 0)
        continue;
    return !vm.exiting;
}

static int64_t read_block(const void *address, size_t size)
{
    int64_t bits = 0;
    memcpy(&bits, address, size);
    return bits;
}

/* X(class, method, the kind of its result, what it does). No two classes of the library have the
 * same simple name, and no native method is overloaded. Unsafe and ByteBuffer check, in Java, every
 * address that they pass. */
#define NATIVES(X)                                                                               \
    X(Object, getClass, MIRROR, class_of(thread, REF(0)))                                        \
    X(Object, hashCode, INTEGER, tn_identity_hash(heap, REF(0)))                                 \
    X(Object, copy, REFERENCE, clone_object(thread, OBJECT(0)))                                  \
    X(Object, notify, VOID, succeed(thread, tn_monitor_notify(heap, REF(0))))                    \
    X(Object, notifyAll, VOID, succeed(thread, tn_monitor_notify_all(heap, REF(0))))             \
    X(Class, getName, STRING, dotted(CLASS(0)->name))                                            \
    X(Class, flags, INTEGER, CLASS(0)->flags)                                                    \
    X(Class, inLibrary, INTEGER, CLASS(0)->in_library)                                           \
    X(Class, superclass, MIRROR, CLASS(0)->super)                                                \
    X(Class, definingLoader, REFERENCE,                                                          \
      CLASS(0)->loader ? tn_loader_object(heap, CLASS(0)->loader) : NULL)                        \
    X(Class, isAssignableFrom, INTEGER, is_assignable(CLASS(1), CLASS(0)))                       \
    X(Class, initialise, VOID, initialise_class(thread, CLASS(0)))                               \
    X(Class, newInstance, REFERENCE, instantiate(thread, CLASS(0)))                              \
    X(Class, staticValue, REFERENCE, static_value(thread, CLASS(0), NAME(1)))                    \
    X(ClassLoader, findBuiltIn, MIRROR, find_built_in_class(thread, NAME(0)))                    \
    X(ClassLoader, findLoaded, MIRROR, find_loaded(thread, arguments))                           \
    X(ClassLoader, define, MIRROR, define_from_bytes(thread, arguments))                         \
    X(String, intern, REFERENCE, intern_string(thread, REF(0)))                                  \
    X(Throwable, captureTrace, REFERENCE, capture_trace(thread))                                 \
    X(Float, floatToRawIntBits, INTEGER, INT(0))                                                 \
    X(Float, intBitsToFloat, INTEGER, INT(0))                                                    \
    X(Double, doubleToRawLongBits, INTEGER, LONG(0))                                             \
    X(Double, longBitsToDouble, REAL, DOUBLE(0))                                                 \
    X(Double, scientific, STRING, formatted("%.*e", INT(2), DOUBLE(0)))                          \
    X(Double, asDouble, REAL, strtod(NAME(0), NULL))                                             \
    X(Double, asFloat, REAL, strtof(NAME(0), NULL))                                              \
    X(Math, sqrt, REAL, sqrt(DOUBLE(0)))                                                         \
    X(Math, floor, REAL, floor(DOUBLE(0)))                                                       \
    X(Math, ceil, REAL, ceil(DOUBLE(0)))                                                         \
    X(Math, exp, REAL, exp(DOUBLE(0)))                                                           \
    X(Math, log, REAL, log(DOUBLE(0)))                                                           \
    X(Math, sin, REAL, sin(DOUBLE(0)))                                                           \
    X(Math, cos, REAL, cos(DOUBLE(0)))                                                           \
    X(Math, pow, REAL, pow(DOUBLE(0), DOUBLE(2)))                                                \
    X(System, copyAlike, INTEGER, copy_alike(thread, arguments))                                 \
    X(System, identityHashCode, INTEGER, tn_identity_hash(heap, REF(0)))                         \
    X(System, clock, INTEGER, nanoseconds(INT(0) ? CLOCK_REALTIME : CLOCK_MONOTONIC))            \
    X(PrintStream, send, VOID, write_bytes(thread, INT(0) ? stderr : stdout, &arguments[1]))     \
    X(Runtime, gc, VOID, tn_collect(heap, TN_COLLECT_FULL))                                      \
    X(Runtime, exit, VOID, exit_vm(thread, INT(1)))                                              \
    X(Runtime, availableProcessors, INTEGER, sysconf(_SC_NPROCESSORS_ONLN))                      \
    X(Runtime, memory, INTEGER, memory_figure(INT(0)))                                           \
    X(Thread, currentThread, REFERENCE, thread->object)                                          \
    X(Thread, launch, VOID, start_thread(thread, REF(0), LONG(1)))                               \
    X(Thread, await, INTEGER, await_notification(thread, REF(0), LONG(1)))                       \
    X(Thread, ownHandle, INTEGER, heap)                                                          \
    X(Thread, wake, VOID, tn_interrupt((tn_thread *)LONG(0)))                                    \
    X(Thread, cancelWake, VOID, tn_interrupted(heap))                                            \
    X(Thread, yield, VOID, sched_yield())                                                        \
    X(Thread, holdsLock, INTEGER, tn_monitor_held(heap, OBJECT(0)))                              \
    X(Reference, newWeak, NEW, tn_weak_new(heap, REF(0), INT(1)))                                \
    X(Reference, newQueued, NEW, tn_weak_new_queued(heap, REF(0), INT(1), REF(2)))               \
    X(Reference, target, REFERENCE, tn_weak_get(heap, OBJECT(0)))                                \
    X(Reference, clearWeak, VOID, tn_weak_clear(heap, OBJECT(0)))                                \
    X(ReferenceHandler, nextCleared, REFERENCE, tn_next_cleared(heap))                           \
    X(ReferenceHandler, attachment, REFERENCE, tn_weak_attachment(heap, REF(0)))                 \
    X(ReferenceHandler, awaitCollection, INTEGER, await_collection(thread, &vm.wake_references)) \
    X(Finalizer, nextFinalizable, REFERENCE, tn_next_finalizable(heap))                          \
    X(Finalizer, awaitCollection, INTEGER, await_collection(thread, &vm.wake_finalizer))         \
    X(ByteBuffer, newMemory, NEW, tn_buffer_new(heap, INT(0)))                                   \
    X(ByteBuffer, addressOf, INTEGER, tn_buffer_data(heap, REF(0)))                              \
    X(ByteBuffer, read, INTEGER, *(uint8_t *)LONG(0))                                            \
    X(ByteBuffer, write, VOID, *(uint8_t *)LONG(0) = (uint8_t)INT(2))                            \
    X(Unsafe, reallocate, NEW, tn_direct_reallocate(heap, (void *)LONG(0), LONG(2)))             \
    X(Unsafe, free, VOID, tn_direct_free(heap, (void *)LONG(0)))                                 \
    X(Unsafe, read, INTEGER, read_block((void *)LONG(0), INT(2)))                                \
    X(Unsafe, write, VOID, memcpy((void *)LONG(0), &(int64_t){LONG(3)}, INT(2)))

/* The kinds of result. NEW is a reference from a call of the heap that may fail. */
#define GIVE_VOID(action) action
#define GIVE_INTEGER(action) result.j = (int64_t)(action)
#define GIVE_REAL(action) result.d = (action)
#define GIVE_REFERENCE(action) result.ref = (action)
#define GIVE_NEW(action) result.ref = or_throw(thread, action)
#define GIVE_STRING(action) result.ref = new_string(thread, (action).text)
#define GIVE_MIRROR(action)           \
    const java_class *cls = (action); \
    result.ref = cls ? mirror_of(thread, cls) : NULL

#define AS_FUNCTION(cls, name, kind, action)                                                      \
    static value cls##_##name(java_thread *thread, __attribute__((unused)) const slot *arguments) \
    {                                                                                             \
        __attribute__((unused)) tn_thread *heap = thread->heap;                                   \
        value result = {0};                                                                       \
        GIVE_##kind(action);                                                                      \
        return result;                                                                            \
    }
NATIVES(AS_FUNCTION)

#define AS_BINDING(cls, name, kind, action) {#cls, #name, cls##_##name},

native_function *find_native(const java_member *method)
{
    static const struct {
        const char *cls, *name;
        native_function *function;
    } bindings[] = {NATIVES(AS_BINDING)};
    const char *cls = strrchr(method->holder->name, '/') + 1;
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        if (strcmp(bindings[i].cls, cls) == 0 && strcmp(bindings[i].name, method->name) == 0)
            return bindings[i].function;
    return NULL;
}
