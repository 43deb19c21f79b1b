/* Everything outside the heap that keeps objects alive. */
#pragma once

#include "gc/weak.h"

/* A higher layer that holds references. Either function may be NULL. `visit_roots` may run several
 * times in a collection. `sweep` runs once, when addresses are final, and also after in-place
 * promotion; it passes each weak slot to the visitor's `survives` once. */
typedef struct root_provider {
    void (*visit_roots)(struct root_provider *provider, tn_visitor *visitor);
    void (*sweep)(struct root_provider *provider, tn_visitor *visitor);
    /* If not NULL, a marking cycle calls this in place of `sweep`, until it returns true. It drops
     * the entries for which is_dead() holds. Meanwhile lookups use cycle_filter_weak(). */
    bool (*remove_dead)(struct root_provider *provider, work_budget *budget);
    struct root_provider *next;
} root_provider;

/* Under the heap's lock. A provider stays for the life of the heap. */
void collector_add_provider(collector *gc, root_provider *provider);

/* Every precise root but those of classes and loaders. */
void roots_visit(collector *gc, tn_visitor *visitor);

/* Calls `action` for every pinned object, and every object that a scanned stack points at, with its
 * reference if that is known. Unless `full`, old objects may be omitted. `marker` is NULL or, if
 * nothing can move, the worker that `action` gives its objects to: it then traces meanwhile. */
typedef void pin_action(void *context, object *obj, void *reference);
void roots_for_each_pinned(collector *gc, bool full, pin_action *action, void *context,
                           gc_worker *marker);

/* The same for some ambiguous words, such as those of a suspended fiber's stack. */
void roots_pin_words(collector *gc, const uintptr_t *words, size_t count, pin_action *action,
                     void *context);

void visit_class_roots(class_roots *roots, tn_visitor *visitor);
void roots_visit_classes(collector *gc, tn_visitor *visitor);

/* Removes promoted objects from the lists that young collections read. Block states must be
 * final. */
void roots_age(collector *gc);
