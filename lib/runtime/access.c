/* The barrier's slow path, and the ways of writing to an object that go beyond one plain store. */
#include "runtime/heap.h"
#include "thread/fork.h"

/* For fewer elements than this, the barrier runs on each; for more, their blocks are made dirty. A
 * small object's block is its whole region. */
constexpr size_t MIN_ELEMENTS_FOR_CARD_MARKING = 64;

static void remember_whole_object(tn_thread *thread, object *obj)
{
    if (UNLIKELY(thread->remembered.cursor == thread->remembered.end))
        plan_check_remembered_set(&thread->heap->plan, thread);
    thread_begin_critical(thread);
    remember_object(&thread->heap->remembered, &thread->remembered, obj);
    thread_end_critical(thread);
}

/* Shading the target at once spares the next young collection, and lets background threads start on
 * it. Another thread may have overwritten the slot, but then that thread's barrier runs too. */
static NEVER_INLINE void record_old_target(tn_thread *thread, slot_id slot, object *target,
                                           bool is_declared)
{
    thread_begin_critical(thread);
    if (is_declared)
        cycle_record_store(&thread->heap->gc, slot, target);
    else
        cycle_keep_alive(&thread->heap->gc, target);
    thread_end_critical(thread);
}

/* A traced slot may lie in a buffer that is freed or moved before the next collection. */
static bool has_only_declared_slots(const tn_heap *heap, const object *obj)
{
    return !(get_descriptor(&heap->spaces.classes, obj)->flags & (CLASS_TRACED | CLASS_ANY_WEAK));
}

static slot_id *get_recent_entry(tn_thread *thread, slot_id slot)
{
    /* The second term separates two TN_REF32 slots in one word. */
    return &thread->recent[(slot / WORD + slot % WORD * WORD) % RECENT_SLOTS];
}

static NEVER_INLINE void remember_any_store(tn_thread *thread, void *owner_bytes, slot_id slot,
                                            object *target)
{
    tn_heap *heap = thread->heap;
    const heap_map *map = &heap->spaces.map;
    bool is_declared = has_only_declared_slots(heap, owner_bytes);

    if (get_object_state(map, target) & IS_OLD) {
        if (heap->spaces.is_marking)
            record_old_target(thread, slot, target, is_declared);
        return;
    }
    if (!is_declared) {
        remember_whole_object(thread, owner_bytes);
        return;
    }
    if (UNLIKELY(thread->remembered.cursor == thread->remembered.end))
        plan_check_remembered_set(&thread->heap->plan, thread);
    thread_begin_critical(thread);
    remember_slot(&heap->remembered, &thread->remembered, slot);
    thread_end_critical(thread);
    /* The filter is emptied along with the chunk, so it stays empty without one. */
    if (thread->remembered.end)
        *get_recent_entry(thread, slot) = slot;
}

/* The usual cases, in a function that saves no registers. A logged slot needs nothing more, even
 * in a cycle, which rescans it. */
void tn_remember_store(tn_thread *thread, void *owner_bytes, uintptr_t slot, uint64_t word)
{
    slot_id *recent = get_recent_entry(thread, slot);
    if (*recent == slot)
        return;
    const tn_heap *heap = thread->heap;
    const heap_map *map = &heap->spaces.map;
    uintptr_t *entry = thread->remembered.cursor;
    if (!has_object_state(map, owner_bytes, IS_OLD))
        return;
    object *target =
        resolve_reference(map, decode_reference(map, word, slot & TN_VALUE_SLOT), map->mode);
    if (!is_in_heap(map, target))
        return;
    if (UNLIKELY(entry == thread->remembered.end || !(get_object_state(map, target) & IS_YOUNG) ||
                 !has_only_declared_slots(heap, owner_bytes))) {
        remember_any_store(thread, owner_bytes, slot, target);
        return;
    }
    *entry = *recent = slot;
    /* The release keeps the log valid at every point, for the child of a fork. */
    __atomic_store_n(&thread->remembered.cursor, entry + 1, __ATOMIC_RELEASE);
}

/* Order [publish]: the slot may by now hold another thread's new object. */
void tn_remember(tn_thread *thread, void *owner_bytes, uintptr_t slot)
{
    tn_remember_store(
        thread, owner_bytes, slot,
        load_slot_word(get_slot_address(slot), get_slot_kind(slot), __ATOMIC_ACQUIRE));
}

void tn_remember_object(tn_thread *thread, void *owner_bytes)
{
    const heap_spaces *spaces = &thread->heap->spaces;
    if (has_object_state(&spaces->map, owner_bytes, IS_OLD) &&
        get_descriptor(&spaces->classes, owner_bytes)->has_slots)
        remember_whole_object(thread, owner_bytes);
}

void *tn_bytes_of(tn_thread *thread, void *reference)
{
    return is_in_handles(&thread->heap->spaces.map, reference) ? *(void **)reference : reference;
}

/* ---- Volatile access ---- */

static ALWAYS_INLINE void run_barrier(tn_thread *thread, object *owner, slot_id slot, uint64_t word)
{
    tn_barrier(thread, owner, slot, word,
               slot & TN_VALUE_SLOT ? thread->abi.encoding.address_mask : UINT64_MAX);
}

static void store_volatile(tn_thread *thread, void *owner, slot_id slot, uint64_t word)
{
    __atomic_store_n(get_slot_address(slot), word, __ATOMIC_SEQ_CST);
    run_barrier(thread, tn_owner_bytes(thread, owner), slot, word);
}

static bool compare_and_swap(tn_thread *thread, void *owner, slot_id slot, void *expected,
                             uint64_t word)
{
    if (!__atomic_compare_exchange_n(get_slot_address(slot), (slot_word *)expected, word, false,
                                     __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
        return false;
    run_barrier(thread, tn_owner_bytes(thread, owner), slot, word);
    return true;
}

tn_value tn_load_volatile_value(const tn_value *slot)
{
    return __atomic_load_n(get_slot_address(make_ref_slot(slot)), __ATOMIC_SEQ_CST);
}

void *tn_load_volatile(const void *slot)
{
    return (void *)tn_load_volatile_value(slot);
}

void tn_store_volatile(tn_thread *thread, void *owner, void *slot, void *reference)
{
    store_volatile(thread, owner, make_ref_slot(slot), (uintptr_t)reference);
}

void tn_store_volatile_value(tn_thread *thread, void *owner, tn_value *slot, tn_value value)
{
    store_volatile(thread, owner, make_value_slot(slot), value);
}

bool tn_compare_and_swap(tn_thread *thread, void *owner, void *slot, void **expected,
                         void *reference)
{
    return compare_and_swap(thread, owner, make_ref_slot(slot), expected, (uintptr_t)reference);
}

bool tn_compare_and_swap_value(tn_thread *thread, void *owner, tn_value *slot, tn_value *expected,
                               tn_value value)
{
    return compare_and_swap(thread, owner, make_value_slot(slot), expected, value);
}

/* ---- Bulk operations ---- */

typedef struct {
    object *owner;
    const gc_descriptor *descriptor;
    address_range bytes;
} element_range;

static ALWAYS_INLINE bool find_range(tn_thread *thread, const char *call, void *array, size_t at,
                                     size_t count, element_range *range)
{
    object *obj = require_object(thread, array, call);
    if (!obj)
        return false;
    const gc_descriptor *descriptor = get_descriptor(&thread->heap->spaces.classes, obj);
    if (!(descriptor->flags & CLASS_ARRAY)) {
        fail(&thread->error, TN_BAD_ARGUMENT, "%s: '%.60s' is not an array class", call,
             descriptor->cls->layout.name);
        return false;
    }
    size_t length = get_array_length(obj, descriptor);
    if (at > length || count > length - at) {
        fail(&thread->error, TN_BAD_ARGUMENT,
             "%s: %zu elements from index %zu are out of bounds for length %zu", call, count, at,
             length);
        return false;
    }
    char *start = get_array_elements(obj, descriptor) + (at << descriptor->element_shift);
    *range =
        (element_range){obj, descriptor, {start, start + (count << descriptor->element_shift)}};
    return true;
}

static void run_range_barrier(tn_thread *thread, element_range range)
{
    tn_heap *heap = thread->heap;
    if (!is_slot_kind(range.descriptor->element) ||
        !has_object_state(&heap->spaces.map, range.owner, IS_OLD))
        return;
    size_t count = get_range_size(range.bytes) >> range.descriptor->element_shift;
    bool is_small = is_in_regions(&heap->spaces.map, range.owner);
    if (is_small && count >= MIN_ELEMENTS_FOR_CARD_MARKING &&
        4 * count >= get_array_length(range.owner, range.descriptor)) {
        remember_whole_object(thread, range.owner);
    } else if (!is_small && count >= MIN_ELEMENTS_FOR_CARD_MARKING) {
        thread_begin_critical(thread);
        remember_range(&heap->remembered, range.bytes);
        thread_end_critical(thread);
    } else {
        slot_kind kind = to_slot_kind(range.descriptor->element);
        for (char *slot = range.bytes.start; slot < range.bytes.end; slot += get_slot_size(kind))
            run_barrier(thread, range.owner, make_slot(slot, kind),
                        load_slot_word(slot, kind, __ATOMIC_ACQUIRE));
    }
}

/* Whether a background thread may be reading the elements, so each must be stored whole. */
static bool is_read_concurrently(const tn_thread *thread, element_range range)
{
    const tn_heap *heap = thread->heap;
    return heap->spaces.is_marking && heap->gc.cycle.background_count &&
           is_slot_kind(range.descriptor->element) &&
           has_object_state(&heap->spaces.map, range.owner, IS_OLD);
}

static void move_slots(char *to, const char *from, size_t count, slot_kind kind)
{
    for (size_t i = 0; i < count; i++) {
        size_t offset = (to < from ? i : count - 1 - i) * get_slot_size(kind);
        uint64_t word = load_slot_word(from + offset, kind, __ATOMIC_RELAXED);
        store_slot_word(to + offset, kind, word, __ATOMIC_RELEASE); /* [publish] */
    }
}

bool tn_array_copy(tn_thread *thread, void *to, size_t to_at, void *from, size_t from_at,
                   size_t count)
{
    element_range target;
    element_range source;
    if (!find_range(thread, "tn_array_copy", to, to_at, count, &target) ||
        !find_range(thread, "tn_array_copy", from, from_at, count, &source))
        return false;
    if (target.descriptor->element != source.descriptor->element)
        return fail(&thread->error, TN_BAD_ARGUMENT,
                    "tn_array_copy: '%.60s' and '%.60s' have different kinds of element",
                    target.descriptor->cls->layout.name, source.descriptor->cls->layout.name);
    release_fence(); /* [publish] */
    if (is_read_concurrently(thread, target))
        move_slots(target.bytes.start, source.bytes.start, count,
                   to_slot_kind(target.descriptor->element));
    else
        memmove(target.bytes.start, source.bytes.start, get_range_size(source.bytes));
    run_range_barrier(thread, target);
    return true;
}

bool tn_array_fill(tn_thread *thread, void *array, size_t at, size_t count, const void *element)
{
    constexpr size_t WORD_FILL_SIZE = 256;
    constexpr size_t MAX_COPY_SIZE = 4096; /* so that the source stays in L1 */
    element_range target;
    if (!find_range(thread, "tn_array_fill", array, at, count, &target))
        return false;
    size_t size = get_range_size(target.bytes);
    size_t filled_size = MIN(size, (size_t)1 << target.descriptor->element_shift);
    release_fence(); /* [publish] */
    /* Doubling from one element would wait for each store in turn. */
    size_t word_fill_size = is_read_concurrently(thread, target) ? size : MIN(size, WORD_FILL_SIZE);
    if (filled_size == sizeof(tn_ref32)) {
        uint32_t bits;
        memcpy(&bits, element, sizeof bits);
        for (filled_size = 0; filled_size < word_fill_size; filled_size += sizeof bits)
            __atomic_store_n((slot_half_word *)(target.bytes.start + filled_size), bits,
                             __ATOMIC_RELEASE);
    } else if (filled_size == WORD) {
        uint64_t word;
        memcpy(&word, element, WORD);
        for (filled_size = 0; filled_size < word_fill_size; filled_size += WORD)
            __atomic_store_n((slot_word *)(target.bytes.start + filled_size), word,
                             __ATOMIC_RELEASE);
    } else {
        memmove(target.bytes.start, element, filled_size);
    }
    while (filled_size < size) {
        size_t copy_size = MIN(MIN(filled_size, size - filled_size), MAX_COPY_SIZE);
        memcpy(target.bytes.start + filled_size, target.bytes.start, copy_size);
        filled_size += copy_size;
    }
    run_range_barrier(thread, target);
    return true;
}
