#include "runtime/clone.h"

#include "runtime/allocate.h"
#include "thread/entry.h"

/* The bytes of an array that are copied between two safepoints. */
constexpr size_t MAX_SLICE_SIZE = 256 * KIB;

/* Both arrays are large, so neither moves. A collection may promote the clone, so each slice needs
 * the barrier; and the caller's initialising stores rely on the last touch. */
static void copy_in_slices(tn_thread *thread, void *clone, void *original, size_t length,
                           size_t slice_length)
{
    TN_ROOT(thread, clone);
    TN_ROOT(thread, original);
    for (size_t index = 0; index < length; index += slice_length) {
        world_yield(thread);
        tn_array_copy(thread, clone, index, original, index, MIN(slice_length, length - index));
    }
    tn_touch(thread, clone);
}

object *require_copyable(tn_thread *thread, void *reference, const char *call)
{
    object *obj = thread_may_call(thread, call) ? require_object(thread, reference, call) : nullptr;
    if (!obj)
        return nullptr;
    const gc_descriptor *descriptor = get_descriptor(&thread->heap->spaces.classes, obj);
    const tn_layout *layout = &descriptor->cls->layout;
    if (!layout->trace && !layout->destroy && !(descriptor->flags & CLASS_ANY_WEAK))
        return obj;
    fail(&thread->error, TN_BAD_ARGUMENT,
         "%s: '%.60s' is a weak object, or has a trace or destroy callback", call, layout->name);
    return nullptr;
}

/* `*root` is updated if its object moves. */
static void *allocate_keeping(tn_thread *thread, const tn_class *cls, size_t length, void **root)
{
    tn_root_push(thread, root);
    class_flags flags = cls->gc_descriptor.flags;
    void *reference = flags & CLASS_SIZED   ? allocate_object(thread, cls, length, SPACE_EDEN)
                      : flags & CLASS_ARRAY ? tn_new_array(thread, cls, length)
                                            : tn_new(thread, cls);
    tn_root_pop(thread, 1);
    return reference;
}

void *clone_object(tn_thread *thread, void *reference, size_t size_field)
{
    const heap_spaces *spaces = &thread->heap->spaces;
    const tn_class *cls =
        get_descriptor(&spaces->classes, get_object(&spaces->map, reference))->cls;
    const gc_descriptor *descriptor = &cls->gc_descriptor;
    void *clone = allocate_keeping(thread, cls, size_field, &reference);
    if (!clone)
        return nullptr;
    const object *obj = get_object(&spaces->map, reference);
    object *copy = get_object(&spaces->map, clone);
    if ((descriptor->flags & (CLASS_ARRAY | CLASS_SIZED)) == CLASS_ARRAY) {
        size_t length = MIN(size_field, get_array_length(obj, descriptor));
        size_t slice_length = MAX_SLICE_SIZE >> descriptor->element_shift;
        bool is_sliced = length > slice_length && plan_may_collect(&thread->heap->plan);
        memcpy(copy, obj, cls->layout.size + (is_sliced ? 0 : length << descriptor->element_shift));
        set_array_length(copy, descriptor, size_field);
        if (is_sliced)
            copy_in_slices(thread, clone, reference, length, slice_length);
    } else {
        memcpy(copy, obj, get_object_size(obj, descriptor) - TN_HEADER_SIZE);
    }
    if (cls->layout.moved)
        cls->layout.moved(copy, (uintptr_t)obj);
    return clone;
}

RUNTIME_ENTRY(void *, tn_clone, (tn_thread * thread, void *reference), (thread, reference))
{
    const object *obj = require_copyable(thread, reference, "tn_clone");
    if (!obj)
        return nullptr;
    const gc_descriptor *descriptor = get_descriptor(&thread->heap->spaces.classes, obj);
    return clone_object(thread, reference,
                        descriptor->flags & CLASS_ARRAY ? get_size_field(obj, descriptor) : 0);
}
