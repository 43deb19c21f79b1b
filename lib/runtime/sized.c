/* Objects with a raw part. The collectors size one by its byte size, and scan it by its length. */
#include "runtime/allocate.h"
#include "thread/entry.h"

static void *allocate_sized(tn_thread *thread, const char *call, const tn_class *cls, size_t size,
                            size_t length, allocation_space space)
{
    if (!class_may_use(thread, cls, call))
        return nullptr;
    const tn_layout *layout = &cls->layout;
    if (!layout->has_raw_part) {
        fail(&thread->error, TN_BAD_ARGUMENT, "%s: '%.60s' does not set has_raw_part", call,
             layout->name);
        return nullptr;
    }
    if (size < layout->size || length > (size - layout->size) >> cls->gc_descriptor.element_shift) {
        fail(&thread->error, TN_BAD_ARGUMENT,
             "%s: size %zu cannot hold the %zu bytes of '%.60s' and %zu elements", call, size,
             layout->size, layout->name, length);
        return nullptr;
    }
    void *reference = allocate_object(thread, cls, size, space);
    if (reference)
        set_array_length(get_object(&thread->heap->spaces.map, reference), &cls->gc_descriptor,
                         length);
    return reference;
}

RUNTIME_ENTRY(void *, tn_new_sized,
              (tn_thread * thread, const tn_class *cls, size_t size, size_t length),
              (thread, cls, size, length))
{
    return allocate_sized(thread, "tn_new_sized", cls, size, length, SPACE_EDEN);
}

RUNTIME_ENTRY(void *, tn_new_sized_fixed,
              (tn_thread * thread, const tn_class *cls, size_t size, size_t length),
              (thread, cls, size, length))
{
    return allocate_sized(thread, "tn_new_sized_fixed", cls, size, length, SPACE_FIXED);
}
