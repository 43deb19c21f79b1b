/* An object's identity hash, class and description. */
#include "runtime/identity.h"
#include "os/random.h"

uint32_t tn_identity_hash(tn_thread *thread, void *reference)
{
    object *obj = get_object(&thread->heap->spaces.map, reference);
    if (!obj) /* An external pointer never moves, so its address is hashed. */
        return (uint32_t)hash_address(reference, 31);
    header word = get_header(obj);
    while (get_hash(word) == 0) {
        header hashed = add_hash(word, random_next(&thread->random));
        if (replace_header(obj, &word, hashed))
            word = hashed;
    }
    return get_hash(word);
}

tn_object_info heap_describe(const tn_heap *heap, const object *obj)
{
    header word = get_header(obj);
    const gc_descriptor *descriptor = get_header_descriptor(&heap->spaces.classes, word);
    block_state state = get_object_state(&heap->spaces.map, obj);
    tn_space survivor = heap->plan.totals.occupied_survivor ? TN_IN_S1 : TN_IN_S0;
    size_t length = descriptor->flags & CLASS_ARRAY ? get_array_length(obj, descriptor) : 0;
    size_t size = get_object_size(obj, descriptor);
    size_t unpadded_size =
        descriptor->flags & CLASS_SIZED
            ? get_size_field(obj, descriptor)
            : descriptor->cls->layout.size + (length << descriptor->element_shift);
    return (tn_object_info){.cls = descriptor->cls,
                            .space = state & IS_OLD        ? TN_IN_OLD
                                     : state & IS_SURVIVOR ? survivor
                                                           : TN_IN_EDEN,
                            .age = get_age(word),
                            .large = size > MAX_SMALL,
                            .locked = word & HEADER_LOCKED,
                            .hash = get_hash(word),
                            .header = word,
                            .length = length,
                            .size = size,
                            .padding = size - TN_HEADER_SIZE - unpadded_size};
}

bool tn_inspect(tn_thread *thread, void *reference, tn_object_info *info)
{
    const object *obj = require_object(thread, reference, "tn_inspect");
    if (obj)
        *info = heap_describe(thread->heap, obj);
    return obj != nullptr;
}
