/* Finds classes by name: in the library, on the class path, or by asking a ClassLoader. The heap
 * keeps each loader's table of names, and settles races to fill it. */
#include "vm.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

static bool is_reserved(const char *name)
{
    return strncmp(name, "java/", strlen("java/")) == 0;
}

/* ---- The library and the class path: each of these gives NULL if there is no such class ---- */

static java_class *read_class_file(java_thread *thread, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    uint8_t *bytes = new_class_file(thread, NULL, path, (size_t)status.st_size);
    FILE *file = fopen(path, "rb");
    if (!file)
        throw_new(thread, "NoClassDefFoundError", "%s: %s", path, strerror(errno));
    size_t size = fread(bytes, 1, (size_t)status.st_size, file);
    fclose(file);
    return parse_class(thread, NULL, path, bytes, size);
}

static java_class *read_built_in(java_thread *thread, const char *name)
{
    java_class *cls = NULL;
    for (const library_class *entry = library_classes; entry->name && !cls; entry++) {
        if (strcmp(entry->name, name) == 0) {
            uint8_t *bytes = new_class_file(thread, NULL, name, entry->size);
            cls = parse_class(thread, NULL, name, memcpy(bytes, entry->bytes, entry->size),
                              entry->size);
            cls->in_library = true;
        }
    }
    for (const char *directory = vm.options.class_path; directory && !cls && !is_reserved(name);) {
        char path[PATH_MAX];
        int length = (int)strcspn(directory, ":");
        const char *slash = length ? "/" : ""; /* an empty entry is the current directory */
        if (snprintf(path, sizeof path, "%.*s%s%s.class", length, directory, slash, name) <
            PATH_MAX)
            cls = read_class_file(thread, path);
        directory = directory[length] ? directory + length + 1 : NULL;
    }
    return cls;
}

/* ---- The heap's tables of names ---- */

/* One call of tn_class_load(). Its source must return, so what is thrown is held until then. */
typedef struct {
    java_thread *thread;
    const char *name;
    java_class *cls;
    bool ran, threw;
} request;

static void run_request(java_thread *thread, void *argument)
{
    request *r = argument;
    if (!r->cls)
        r->cls = read_built_in(thread, r->name);
    if (r->cls && strcmp(r->cls->name, r->name) != 0)
        throw_new(thread, "NoClassDefFoundError", "%s (wrong name: %s)", r->name, r->cls->name);
    if (r->cls && !r->cls->heap_class)
        link_class(thread, r->cls);
}

static const tn_class *source(tn_thread *heap, tn_loader *loader, const char *name, void *user)
{
    (void)heap, (void)loader, (void)name;
    request *r = user;
    r->ran = true;
    r->threw = !attempt(r->thread, run_request, r);
    return r->cls && !r->threw ? r->cls->heap_class : NULL;
}

/* The class that `loader` knows as `name`. If it knows none yet, that becomes `candidate`, or
 * without one the built-in class, if there is any. */
static java_class *load_once(java_thread *thread, tn_loader *loader, const char *name,
                             java_class *candidate)
{
    request r = {.thread = thread, .name = name, .cls = candidate};
    const tn_class *loaded = tn_class_load(thread->heap, loader, name, source, &r);
    if (loaded)
        return tn_class_layout(loaded)->data;
    if (r.threw)
        rethrow(thread, thread->exception);
    if (r.ran && !r.cls)
        return NULL;
    if (tn_last_error(thread->heap)->status == TN_BAD_STATE)
        throw_with(thread, "ClassCircularityError", name);
    throw_heap_error(thread);
}

java_class *find_built_in_class(java_thread *thread, const char *name)
{
    return is_class_name(name, strlen(name)) ? load_once(thread, NULL, name, NULL) : NULL;
}

java_class *find_loaded_class(java_thread *thread, tn_loader *loader, const char *name)
{
    const tn_class *found = tn_class_find(thread->heap, loader, name);
    return found ? tn_class_layout(found)->data : NULL;
}

/* ---- Class loaders ---- */

/* The caller holds the ClassLoader's monitor. */
tn_loader *loader_of(java_thread *thread, void *class_loader)
{
    as_instance(thread, class_loader, vm.loader_class);
    tn_loader *loader = *word_at(thread, class_loader, LOADER_HANDLE);
    if (loader)
        return loader;
    loader = or_throw(thread, tn_loader_new(thread->heap, class_loader, NULL, NULL));
    *word_at(thread, tn_loader_object(thread->heap, loader), LOADER_HANDLE) = loader;
    return loader;
}

java_class *define_class(java_thread *thread, java_class *parsed, const char *name)
{
    if (is_reserved(name))
        throw_new(thread, "SecurityException", "Prohibited package name: %s", dotted(name).text);
    if (load_once(thread, parsed->loader, name, parsed) != parsed)
        throw_new(thread, "LinkageError", "attempted duplicate class definition for %s",
                  dotted(name).text);
    return parsed;
}

/* Java code runs before tn_class_load(), not inside it, since it may define this very name. */
static java_class *ask_loader(java_thread *thread, tn_loader *loader, const char *name)
{
    void *string = new_string(thread, dotted(name).text);
    slot arguments[] = {(slot)tn_loader_object(thread->heap, loader), (slot)string};
    void *mirror = call_library(thread, "java/lang/ClassLoader", "resolve", 2, arguments).ref;
    return load_once(thread, loader, name, mirrored_class(thread, mirror));
}

/* ---- Arrays ---- */

/* An array class belongs to the loader of its elements. */
java_class *array_class_of(java_thread *thread, java_type type, java_class *element)
{
    java_class *_Atomic *known = element ? &element->array_class : &vm.primitive_arrays[type];
    if (*known)
        return *known;
    if (element && strspn(element->name, "[") == MAX_DIMENSIONS)
        throw_misuse(thread, "an array has at most %d dimensions", MAX_DIMENSIONS);

    tn_loader *loader = element ? element->loader : NULL;
    size_t size = (element ? strlen(element->name) : 0) + sizeof "[L;";
    char *name = new_metadata(thread, loader, size);
    if (element)
        snprintf(name, size, element->element_type ? "[%s" : "[L%s;", element->name);
    else
        snprintf(name, size, "[%c", type);
    java_class *cls = new_metadata(thread, loader, sizeof *cls);
    *cls = (java_class){.name = name,
                        .flags = ACC_PUBLIC | ACC_FINAL | ACC_ABSTRACT,
                        .in_library = !element || element->in_library,
                        .loader = loader,
                        .super = load_class(thread, NULL, "java/lang/AnyArray"),
                        .element_type = type,
                        .element = element,
                        .state = CLASS_READY};
    *known = load_once(thread, loader, name, cls);
    return *known;
}

/* NULL if `name` is malformed. */
static java_class *load_array_class(java_thread *thread, tn_loader *loader, const char *name)
{
    size_t dimensions = strspn(name, "[");
    const char *rest = name + dimensions;
    size_t length = strlen(rest);
    java_class *cls = NULL;
    if (length > 2 && *rest == TYPE_REFERENCE && rest[length - 1] == ';' &&
        is_class_name(rest + 1, length - 2))
        cls = load_class(thread, loader, formatted("%.*s", (int)length - 2, rest + 1).text);
    else if (length != 1 || !strchr("BCDFIJSZ", *rest))
        return NULL;
    for (; dimensions > 0; dimensions--)
        cls = array_class_of(thread, cls ? TYPE_REFERENCE : (java_type)*rest, cls);
    return cls;
}

java_class *load_class(java_thread *thread, tn_loader *loader, const char *name)
{
    java_class *cls = find_loaded_class(thread, loader, name);
    if (cls)
        return cls;
    if (*name == '[')
        cls = load_array_class(thread, loader, name);
    else if (!loader)
        cls = find_built_in_class(thread, name);
    else if (is_class_name(name, strlen(name)))
        cls = ask_loader(thread, loader, name);
    if (!cls)
        throw_new(thread, "NoClassDefFoundError", "%s%s", name,
                  is_reserved(name) ? " (not in the stepper's class library)" : "");
    return cls;
}
