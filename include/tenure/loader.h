/* The method area: loaders, the classes and metadata that they own, and interned strings.
 *
 * A loader lives while its object, a mirror or an instance of one of its classes is reachable, or
 * while a class that extends or implements one of them lives. It keeps its object, its mirrors and
 * its static variables alive in turn. Otherwise a marking cycle or a full collection unloads it,
 * and every pointer to it, its classes and its metadata becomes invalid. The NULL loader lives as
 * long as the heap. */
#ifndef TENURE_LOADER_H
#define TENURE_LOADER_H

#include <tenure/base.h>
#include <tenure/class.h>

TN_BEGIN_DECLS

/* `reference` is the object that stands for the loader in the heap. May collect. `unloaded`, if
 * given, is called with `data` just before the loader's memory is freed, under the rules for a
 * destructor. */
TN_API tn_loader *tn_loader_new(tn_thread *thread, void *reference, void (*unloaded)(void *data),
                                void *data);
TN_API void *tn_loader_object(tn_thread *thread, const tn_loader *loader);

/* Zeroed memory, aligned to 8, for methods, code and the like. It is freed with the loader, and
 * counts against -XX:MaxMetaspaceSize. May collect. */
TN_API void *tn_metadata_new(tn_thread *thread, tn_loader *loader, size_t size);

typedef const tn_class *tn_class_source(tn_thread *thread, tn_loader *loader, const char *name,
                                        void *user);

/* The class that `loader` knows as `name`. The first caller runs `source`, which defines the class
 * or gets it from another loader, while others who ask for that name wait. If it returns NULL then
 * so does this call, and the next caller tries again. It must not leave by longjmp. May collect.
 *
 * A request that would wait for itself, even by way of other threads, fails with TN_BAD_STATE. */
TN_API const tn_class *tn_class_load(tn_thread *thread, tn_loader *loader, const char *name,
                                     tn_class_source *source, void *user);

/* What tn_class_load() has recorded, or NULL. Never waits, collects or sets an error. */
TN_API const tn_class *tn_class_find(tn_thread *thread, tn_loader *loader, const char *name);

/* The object that stands for the class in the heap: NULL until it is set. */
TN_API void *tn_class_mirror(tn_thread *thread, const tn_class *cls);
TN_API void tn_class_set_mirror(tn_thread *thread, const tn_class *cls, void *mirror);

/* The struct of static variables. It never moves. Read it plainly. */
TN_API void *tn_class_statics(const tn_class *cls);

/* Store and write barrier for a static slot that `cls` itself declares. Sequentially consistent, so
 * they serve volatiles. Never collect. */
TN_API void tn_store_static(tn_thread *thread, const tn_class *cls, void *slot, void *reference);
TN_API void tn_store_static_value(tn_thread *thread, const tn_class *cls, tn_value *slot,
                                  tn_value value);

/* A string is an array of any class whose elements hold no references. Two are equal when class
 * and elements are. The table is weak, and the elements of a string in it must not change. */

/* The table's string that equals `string`, which is entered if there is none. Never collects. */
TN_API void *tn_intern(tn_thread *thread, void *string);

/* The same from `length` elements outside the heap, allocating only if need be. May collect. */
TN_API void *tn_intern_elements(tn_thread *thread, const tn_class *cls, const void *elements,
                                size_t length);

TN_END_DECLS

#endif
