/* What a class does lazily: resolving its constants, choosing the methods that calls run, and
 * running its initialiser. */
#include "vm.h"

#include <string.h>

/* ---- Lookup ---- */

/* A NULL descriptor matches any. */
static bool matches(const java_member *member, const char *name, const char *descriptor)
{
    return strcmp(member->name, name) == 0 &&
           (!descriptor || strcmp(member->descriptor, descriptor) == 0);
}

java_field *find_field(const java_class *cls, const char *name, const char *descriptor)
{
    for (size_t i = cls->ancestor_count; i-- > 0;) {
        const java_class *holder = cls->ancestors[i].cls;
        for (size_t j = 0; j < holder->field_count; j++)
            if (matches(&holder->fields[j].member, name, descriptor))
                return &holder->fields[j];
    }
    return NULL;
}

static bool is_virtual(const java_method *method)
{
    return !(method->member.flags & (ACC_PRIVATE | ACC_STATIC));
}

static size_t package_length(const java_class *cls)
{
    const char *slash = strrchr(cls->name, '/');
    return slash ? (size_t)(slash - cls->name) : 0;
}

/* Natives trust the library's private fields and methods, so these must stay private. */
static bool can_access(const java_class *from, const java_member *member)
{
    const java_class *holder = member->holder;
    if (member->flags & (ACC_PUBLIC | ACC_PROTECTED | ACC_PRIVATE))
        return !(member->flags & ACC_PRIVATE) || from == holder;
    return from->loader == holder->loader && from->in_library == holder->in_library &&
           package_length(from) == package_length(holder) &&
           strncmp(from->name, holder->name, package_length(from)) == 0;
}

/* The most specific method, by [prefix], among the ancestors that are classes, or else among those
 * that are interfaces. If `overridden` is given, only methods that override it count. */
static java_method *search(const java_class *cls, bool interfaces, const char *name,
                           const char *descriptor, const java_member *overridden)
{
    for (size_t i = cls->ancestor_count; i-- > 0;) {
        const java_class *holder = cls->ancestors[i].cls;
        if (interfaces != (holder != cls && (holder->flags & ACC_INTERFACE)) ||
            (overridden && !can_access(holder, overridden)))
            continue;
        for (size_t j = 0; j < holder->method_count; j++)
            if (matches(&holder->methods[j].member, name, descriptor) &&
                (is_virtual(&holder->methods[j]) || !(interfaces || overridden)))
                return &holder->methods[j];
    }
    return interfaces ? NULL : search(cls, true, name, descriptor, overridden);
}

/* Constructors and initialisers are not inherited. */
java_method *find_method(const java_class *cls, const char *name, const char *descriptor)
{
    java_method *method = search(cls, false, name, descriptor, NULL);
    return method && *name == '<' && method->member.holder != cls ? NULL : method;
}

const java_method *select_method(const java_class *receiver, const java_method *named)
{
    const java_member *target = &named->member;
    if (!is_virtual(named) || (target->flags & ACC_FINAL))
        return named;
    return search(receiver, false, target->name, target->descriptor, target);
}

bool is_assignable(const java_class *from, const java_class *to)
{
    while (from->element && to->element) {
        from = from->element;
        to = to->element;
    }
    return find_ancestor(from, to) != NULL;
}

/* ---- Constants ---- */

static java_member *resolve_member(java_thread *thread, java_class *from, size_t index)
{
    const java_class *cls = resolve_constant(thread, from, from->constants[index].first);
    java_member target = member_named_by(from, index);
    bool is_field = from->constants[index].tag == CONSTANT_FIELD;
    java_member *found = is_field ? (java_member *)find_field(cls, target.name, target.descriptor)
                                  : (java_member *)find_method(cls, target.name, target.descriptor);
    if (!found)
        throw_new(thread, is_field ? "NoSuchFieldError" : "NoSuchMethodError", "%s.%s%s%s",
                  dotted(cls->name).text, target.name, is_field ? "" : target.descriptor,
                  cls->in_library ? " (not in the stepper's class library)" : "");
    if (!can_access(from, found))
        throw_new(thread, "IllegalAccessError", "%s may not use %s.%s", dotted(from->name).text,
                  dotted(cls->name).text, target.name);
    return found;
}

/* Threads that race here find the same target. */
void *resolve_constant(java_thread *thread, java_class *from, size_t index)
{
    constant *entry = &from->constants[index];
    if (!entry->target && entry->tag == CONSTANT_CLASS)
        entry->target = load_class(thread, from->loader, text_of(from, index));
    else if (!entry->target)
        entry->target = resolve_member(thread, from, index);
    return entry->target;
}

void *resolve_string(java_thread *thread, java_class *from, size_t index)
{
    void *kept = from->statics + from->constants[index].static_offset;
    void *string = tn_load_volatile(kept);
    if (!string) {
        string = intern_string(thread, new_string(thread, text_of(from, index)));
        tn_store_static(thread->heap, from->heap_class, kept, string);
    }
    return string;
}

/* ---- Initialisation ---- */

static void run_initialisers(java_thread *thread, void *argument)
{
    java_class *cls = argument;
    check_nesting(thread);
    for (size_t i = 0; i < cls->field_count; i++) {
        const java_field *field = &cls->fields[i];
        if (field->initial_value && field->type == TYPE_REFERENCE)
            tn_store_static(thread->heap, cls->heap_class, cls->statics + field->offset,
                            resolve_string(thread, cls, field->initial_value));
        else if (field->initial_value)
            store_primitive(cls->statics + field->offset, field->type,
                            cls->constants[field->initial_value].number, memory_order_relaxed);
    }
    if (cls->super && !(cls->flags & ACC_INTERFACE)) {
        initialise_class(thread, cls->super);
        for (size_t i = cls->super->ancestor_count; i + 1 < cls->ancestor_count; i++)
            if (cls->ancestors[i].cls->has_instance_code)
                initialise_class(thread, cls->ancestors[i].cls);
    }
    if (cls->has_finalizer)
        call_library(thread, "java/lang/Finalizer", "ensureRunning", 0, NULL);
    const java_method *initialiser = find_method(cls, "<clinit>", "()V");
    if (initialiser && (initialiser->member.flags & ACC_STATIC))
        call_method(thread, initialiser, NULL);
}

/* Other threads wait for the lock. The initialiser itself enters it again, and goes ahead. */
void initialise_class(java_thread *thread, java_class *cls)
{
    if (cls->state == CLASS_READY)
        return;
    succeed(thread,
            tn_monitor_enter(thread->heap, *word_at(thread, mirror_of(thread, cls), CLASS_LOCK)));
    class_state found = cls->state;
    if (found == CLASS_LINKED) {
        cls->state = CLASS_INITIALISING;
        cls->state = attempt(thread, run_initialisers, cls) ? CLASS_READY : CLASS_FAILED;
    }
    tn_monitor_exit(thread->heap, *word_at(thread, mirror_of(thread, cls), CLASS_LOCK));
    if (found == CLASS_FAILED)
        throw_new(thread, "NoClassDefFoundError", "Could not initialize class %s",
                  dotted(cls->name).text);
    if (found != CLASS_LINKED || cls->state == CLASS_READY)
        return;
    slot thrown = (slot)thread->exception;
    if (!thrown || find_ancestor(class_of(thread, thread->exception), vm.error_class))
        rethrow(thread, thread->exception);
    rethrow(thread,
            call_library(thread, "java/lang/ExceptionInInitializerError", "of", 1, &thrown).ref);
}
