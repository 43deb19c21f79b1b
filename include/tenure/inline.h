/* The fast paths. Their contracts are with their declarations, in the other headers. */
#ifndef TENURE_INLINE_H
#define TENURE_INLINE_H

#include <tenure/abi.h>
#include <tenure/heap.h>
#include <tenure/object.h>
#include <tenure/roots.h>
#include <tenure/thread.h>

TN_BEGIN_DECLS

#ifdef TN_USE_HANDLES
#define TN_COMPILED_MODE TN_HANDLE_REFERENCES
#else
#define TN_COMPILED_MODE TN_DIRECT_REFERENCES
#endif

#ifdef __cplusplus
#define TN_CAST(type, value) reinterpret_cast<type>(value)
#else
#define TN_CAST(type, value) ((type)(value))
#endif

#define TN_HELPER static inline __attribute__((always_inline))
#define TN_RARELY(condition) __builtin_expect((condition), 0)
#define TN_USUALLY(condition) __builtin_expect((condition), 1)

/* GCC reloads all other memory after an atomic access, but not after a volatile one. */
#if defined(__SANITIZE_THREAD__) || defined(__clang__)
#define TN_LOAD_RELAXED(address) __atomic_load_n(address, __ATOMIC_RELAXED)
#define TN_STORE_RELAXED(address, value) __atomic_store_n(address, value, __ATOMIC_RELAXED)
#else
#define TN_LOAD_RELAXED(address) (*(address))
#define TN_STORE_RELAXED(address, value) (*(address) = (value))
#endif

/* The runtime declares its slots with pointer types of its own. */
typedef void *__attribute__((may_alias)) tn_any_pointer;
typedef uint64_t __attribute__((may_alias)) tn_any_word;

/* What a handle holds. Runtimes seldom store this type, so the compiler can keep it in a register
 * across their stores. */
#ifdef TN_BUILDING_LIBRARY
typedef tn_any_word tn_cell_word;
#else
typedef unsigned long long tn_cell_word;
#endif

TN_HELPER void *tn_bytes_in(void *handle)
{
    return TN_CAST(void *, *TN_CAST(tn_cell_word *, handle));
}

TN_HELPER tn_thread_abi *tn_abi_of(tn_thread *thread)
{
    return TN_CAST(tn_thread_abi *, thread);
}

/* The library's own copies of this code read the mode at run time. */
TN_HELPER tn_reference_mode tn_mode_of(tn_thread *thread)
{
#ifdef TN_BUILDING_LIBRARY
    return tn_abi_of(thread)->mode;
#else
    (void)thread;
    return TN_COMPILED_MODE;
#endif
}

TN_HELPER bool tn_has_handle(const tn_thread_abi *abi, tn_reference_mode mode)
{
    return TN_USUALLY(mode == TN_DIRECT_REFERENCES || abi->free_cells != 0);
}

TN_HELPER bool tn_has_room(const tn_thread_abi *abi, size_t size, tn_reference_mode mode)
{
    return TN_USUALLY(TN_CAST(uintptr_t, abi->cursor) + size <= TN_CAST(uintptr_t, abi->limit)) &&
           tn_has_handle(abi, mode);
}

/* Returns the object's bytes. */
TN_HELPER char *tn_write_header(char *start, uint64_t header)
{
    __builtin_prefetch(start + TN_PREFETCH_LEAD, 1);
    /* Not size_t's type, so the compiler can keep the thread's counts in registers across it. */
    *TN_CAST(unsigned long long *, start) = header;
    return start + TN_HEADER_SIZE;
}

TN_HELPER char *tn_bump(tn_thread_abi *abi, size_t size, uint64_t header)
{
    char *start = abi->cursor;
    abi->cursor = start + size;
    return tn_write_header(start, header);
}

TN_HELPER size_t tn_get_array_size(const tn_class_abi *shape, size_t length)
{
    return (shape->array_base + length * shape->element_size) / TN_ALIGNMENT * TN_ALIGNMENT;
}

TN_HELPER bool tn_cursor_has_room(const tn_thread_abi *abi, const tn_cursor *cursor, size_t size,
                                  tn_reference_mode mode)
{
    return TN_USUALLY(cursor->address + size <= abi->cursor_limit) && tn_has_handle(abi, mode);
}

TN_HELPER char *tn_cursor_bump(tn_cursor *cursor, size_t size, uint64_t header)
{
    char *start = TN_CAST(char *, cursor->address);
    cursor->address += size;
    return tn_write_header(start, header);
}

/* Takes over the zeroed part of the TLAB, so that all other allocation reaches a slow path. */
TN_HELPER void tn_cursor_acquire(tn_thread_abi *abi, tn_cursor *cursor)
{
    if (abi->limit) {
        cursor->address = TN_CAST(uintptr_t, abi->cursor);
        abi->cursor_limit = TN_CAST(uintptr_t, abi->limit);
        abi->limit = NULL;
    }
}

TN_HELPER void *tn_reference_to(tn_thread_abi *abi, void *bytes, tn_reference_mode mode)
{
    if (mode == TN_DIRECT_REFERENCES)
        return bytes;
    void **cell = abi->cells + (__builtin_ctzll(abi->free_cells) & 63);
    abi->free_cells &= abi->free_cells - 1;
    *TN_CAST(tn_cell_word *, cell) = TN_CAST(uintptr_t, bytes);
    return cell;
}

TN_HELPER bool tn_instance_fits(tn_thread *thread, const tn_class *cls)
{
    tn_reference_mode mode = tn_mode_of(thread);
    return tn_has_room(tn_abi_of(thread), TN_CAST(const tn_class_abi *, cls)->instance_size[mode],
                       mode);
}

TN_HELPER void *tn_bump_instance(tn_thread *thread, const tn_class *cls)
{
    tn_thread_abi *abi = tn_abi_of(thread);
    const tn_class_abi *shape = TN_CAST(const tn_class_abi *, cls);
    tn_reference_mode mode = tn_mode_of(thread);
    return tn_reference_to(abi, tn_bump(abi, shape->instance_size[mode], shape->header), mode);
}

/* The slow path gets copies, so that the addresses of the variables never escape. */
TN_HELPER void *tn_new_keeping_as(tn_thread *thread, const tn_class *cls, void *first, void *second,
                                  __typeof__(tn_new_keeping_slow) *slow_path)
{
    if (TN_USUALLY(tn_instance_fits(thread, cls)))
        return tn_bump_instance(thread, cls);
    uint64_t kept[2] = {*TN_CAST(tn_any_word *, first), *TN_CAST(tn_any_word *, second)};
    void *reference = slow_path(thread, cls, tn_mode_of(thread), kept);
    *TN_CAST(tn_any_word *, first) = kept[0];
    *TN_CAST(tn_any_word *, second) = kept[1];
    return reference;
}

TN_HELPER size_t tn_block_of(const tn_thread_abi *abi, uintptr_t address)
{
    return (address - abi->heap_base) >> TN_BLOCK_SHIFT;
}

/* Relaxed: another thread may relabel the block, but either state suits the objects and handles
 * that are in it already. */
TN_HELPER uint8_t tn_get_block_state(const tn_thread_abi *abi, uintptr_t address)
{
    uintptr_t state = abi->biased_map + (address >> TN_BLOCK_SHIFT);
    return TN_LOAD_RELAXED(TN_CAST(const volatile uint8_t *, state));
}

/* Accepts any address. False while the barrier is disabled. */
TN_HELPER bool tn_has_watched_state(const tn_thread_abi *abi, uintptr_t address, uint8_t state)
{
    return tn_block_of(abi, address) < abi->watched_blocks &&
           (tn_get_block_state(abi, address) & state) != 0;
}

TN_HELPER bool tn_is_watched(const tn_thread_abi *abi, void *bytes)
{
    return tn_has_watched_state(abi, TN_CAST(uintptr_t, bytes), TN_MAP_OLD);
}

TN_HELPER uint64_t tn_get_header(void *bytes)
{
    __asm__("" : "+r"(bytes)); /* or GCC warns about a static object that never gets here */
    return TN_LOAD_RELAXED(TN_CAST(const volatile tn_any_word *, bytes) - 1);
}

/* The address that `value` carries, or 0 if its tag says that it is no pointer. */
TN_HELPER uintptr_t tn_decode(const tn_encoding *encoding, tn_value value)
{
    uint64_t tag = (value & encoding->tag_mask) - encoding->tag_min;
    return tag <= encoding->tag_max - encoding->tag_min ? value & encoding->address_mask : 0;
}

TN_HELPER void *tn_owner_bytes(tn_thread *thread, void *owner)
{
    return tn_mode_of(thread) == TN_HANDLE_REFERENCES ? tn_bytes_in(owner) : owner;
}

/* NULL for NULL and for a pointer outside the heap. */
TN_HELPER void *tn_find_bytes(tn_thread *thread, void *reference)
{
    const tn_thread_abi *abi = tn_abi_of(thread);
    if (TN_RARELY(tn_block_of(abi, TN_CAST(uintptr_t, reference)) >= abi->block_count))
        return NULL;
    return tn_owner_bytes(thread, reference);
}

/* `slot`, which has TN_VALUE_SLOT added if it holds a tn_value, has just been set to `word`. A
 * young owner costs two loads and one branch. A tag is only masked off, and the slow path tests it,
 * since few numbers resemble the address of a young object. */
TN_HELPER void tn_barrier(tn_thread *thread, void *bytes, uintptr_t slot, uint64_t word,
                          uint64_t address_mask)
{
    const tn_thread_abi *abi = tn_abi_of(thread);
    if (__builtin_constant_p(word) && word == 0)
        return;
    if (TN_RARELY((tn_get_block_state(abi, TN_CAST(uintptr_t, bytes)) & TN_MAP_OLD) != 0) &&
        tn_has_watched_state(abi, word & address_mask, TN_MAP_YOUNG))
        tn_remember_store(thread, bytes, slot, word);
}

TN_HELPER void tn_push_slot(tn_thread *thread, uintptr_t slot)
{
    tn_thread_abi *abi = tn_abi_of(thread);
    size_t count = abi->root_count;
    if (TN_RARELY(count >= abi->root_capacity))
        tn_root_push_slow(thread, slot);
    else
        abi->roots[count] = slot;
    abi->root_count = count + 1;
}

TN_INLINE tn_heap *tn_heap_create(const tn_config *config, tn_error *error)
{
    return tn_heap_create_for(config, error, TN_ABI_VERSION, TN_COMPILED_MODE);
}

TN_INLINE void *tn_new(tn_thread *thread, const tn_class *cls)
{
    if (TN_RARELY(!tn_instance_fits(thread, cls)))
        return tn_new_slow(thread, cls, tn_mode_of(thread));
    return tn_bump_instance(thread, cls);
}

TN_INLINE void *tn_new_keeping(tn_thread *thread, const tn_class *cls, void *first, void *second)
{
    return tn_new_keeping_as(thread, cls, first, second, tn_new_keeping_slow);
}

TN_INLINE void *tn_new_keeping_values(tn_thread *thread, const tn_class *cls, tn_value *first,
                                      tn_value *second)
{
    return tn_new_keeping_as(thread, cls, first, second, tn_new_keeping_values_slow);
}

TN_INLINE void *tn_new_array(tn_thread *thread, const tn_class *cls, size_t length)
{
    tn_thread_abi *abi = tn_abi_of(thread);
    const tn_class_abi *shape = TN_CAST(const tn_class_abi *, cls);
    tn_reference_mode mode = tn_mode_of(thread);
    size_t size = tn_get_array_size(shape, length);
    if (TN_RARELY(length >= shape->length_limit[mode] || !tn_has_room(abi, size, mode)))
        return tn_new_array_slow(thread, cls, length, mode);
    char *bytes = tn_bump(abi, size, shape->header);
    *TN_CAST(tn_any_word *, bytes + shape->length_offset) = length;
    return tn_reference_to(abi, bytes, mode);
}

TN_INLINE void tn_cursor_release(tn_thread *thread, tn_cursor *cursor)
{
    tn_thread_abi *abi = tn_abi_of(thread);
    const tn_cursor released = TN_CURSOR_INIT;
    if (cursor->address <= abi->cursor_limit) {
        abi->cursor = TN_CAST(char *, cursor->address);
        abi->limit = TN_CAST(char *, abi->cursor_limit);
        abi->cursor_limit = 0;
    } else if (TN_RARELY(abi->cursor_limit != 0)) {
        tn_cursor_release_slow(thread);
    }
    *cursor = released;
}

TN_INLINE void *tn_cursor_new(tn_thread *thread, tn_cursor *cursor, const tn_class *cls)
{
    tn_thread_abi *abi = tn_abi_of(thread);
    const tn_class_abi *shape = TN_CAST(const tn_class_abi *, cls);
    tn_reference_mode mode = tn_mode_of(thread);
    size_t size = shape->instance_size[mode];
    if (TN_USUALLY(tn_cursor_has_room(abi, cursor, size, mode)))
        return tn_reference_to(abi, tn_cursor_bump(cursor, size, shape->header), mode);
    tn_cursor_release(thread, cursor);
    void *reference = tn_new(thread, cls);
    tn_cursor_acquire(abi, cursor);
    return reference;
}

TN_INLINE void *tn_cursor_new_array(tn_thread *thread, tn_cursor *cursor, const tn_class *cls,
                                    size_t length)
{
    tn_thread_abi *abi = tn_abi_of(thread);
    const tn_class_abi *shape = TN_CAST(const tn_class_abi *, cls);
    tn_reference_mode mode = tn_mode_of(thread);
    size_t size = tn_get_array_size(shape, length);
    if (TN_USUALLY(length < shape->length_limit[mode] &&
                   tn_cursor_has_room(abi, cursor, size, mode))) {
        char *bytes = tn_cursor_bump(cursor, size, shape->header);
        *TN_CAST(tn_any_word *, bytes + shape->length_offset) = length;
        return tn_reference_to(abi, bytes, mode);
    }
    tn_cursor_release(thread, cursor);
    void *reference = tn_new_array(thread, cls, length);
    tn_cursor_acquire(abi, cursor);
    return reference;
}

TN_INLINE void *tn_deref(void *reference)
{
    if (TN_COMPILED_MODE == TN_HANDLE_REFERENCES && TN_USUALLY(reference != NULL))
        return tn_bytes_in(reference);
    return reference;
}

/* Order [publish]: the release puts an object's header and zeroes before the reference to it. A
 * racing reader needs no acquire, since its loads depend on the reference that it read. */
TN_INLINE void tn_store(tn_thread *thread, void *owner, void *slot, void *reference)
{
    void *bytes = tn_owner_bytes(thread, owner); /* Before the release, the caller's load serves. */
    __atomic_store_n(TN_CAST(tn_any_pointer *, slot), reference, __ATOMIC_RELEASE);
    tn_barrier(thread, bytes, TN_CAST(uintptr_t, slot), TN_CAST(uintptr_t, reference), UINT64_MAX);
}

TN_INLINE void tn_store_value(tn_thread *thread, void *owner, tn_value *slot, tn_value value)
{
    void *bytes = tn_owner_bytes(thread, owner);
    __atomic_store_n(TN_CAST(tn_any_word *, slot), value, __ATOMIC_RELEASE); /* [publish] */
    tn_barrier(thread, bytes, TN_CAST(uintptr_t, slot) + TN_VALUE_SLOT, value,
               tn_abi_of(thread)->encoding.address_mask);
}

/* At run time the owner is tested before the tag, which would be mispredicted more often. */
TN_INLINE void tn_store_encoded(tn_thread *thread, void *owner, tn_value *slot, tn_value value,
                                const tn_encoding *encoding)
{
    bool is_immediate = tn_decode(encoding, value) == 0;
    if (__builtin_constant_p(is_immediate) && is_immediate) {
        TN_STORE_RELAXED(TN_CAST(volatile tn_value *, slot), value);
        return;
    }
    void *bytes = tn_owner_bytes(thread, owner);
    __atomic_store_n(TN_CAST(tn_any_word *, slot), value, __ATOMIC_RELEASE); /* [publish] */
    tn_barrier(thread, bytes, TN_CAST(uintptr_t, slot) + TN_VALUE_SLOT, value,
               encoding->address_mask);
}

TN_INLINE void tn_touch(tn_thread *thread, void *owner)
{
    void *bytes = tn_mode_of(thread) == TN_HANDLE_REFERENCES ? tn_find_bytes(thread, owner) : owner;
    if (tn_is_watched(tn_abi_of(thread), bytes) &&
        TN_RARELY((tn_get_header(bytes) & TN_HEADER_TOUCHED) == 0))
        tn_remember_object(thread, bytes);
}

TN_INLINE void tn_touch_range(tn_thread *thread, void *owner, tn_dirty_range *dirty, size_t index,
                              size_t count)
{
    size_t start = dirty->end != 0 ? dirty->start : index;
    dirty->start = start < index ? start : index;
    dirty->end = dirty->end > index + count ? dirty->end : index + count;
    tn_touch(thread, owner);
}

/* Order [descriptors]: the acquire pairs with the release that publishes a grown table. */
TN_INLINE const tn_class *tn_class_of(tn_thread *thread, void *reference)
{
    void *bytes = tn_find_bytes(thread, reference);
    if (!bytes)
        return NULL;
    uint64_t number = tn_get_header(bytes) >> TN_CLASS_SHIFT;
    return __atomic_load_n(tn_abi_of(thread)->classes, __ATOMIC_ACQUIRE)[number];
}

TN_INLINE void tn_root_push(tn_thread *thread, void *slot)
{
    tn_push_slot(thread, TN_CAST(uintptr_t, slot));
}

TN_INLINE void tn_root_push_value(tn_thread *thread, tn_value *slot)
{
    tn_push_slot(thread, TN_CAST(uintptr_t, slot) + TN_VALUE_SLOT);
}

TN_INLINE void tn_root_pop(tn_thread *thread, size_t count)
{
    tn_abi_of(thread)->root_count -= count;
}

TN_INLINE size_t tn_root_depth(const tn_thread *thread)
{
    return TN_CAST(const tn_thread_abi *, thread)->root_count;
}

TN_INLINE tn_root_scope tn_root_scope_begin(tn_thread *thread)
{
    tn_root_scope scope = {thread, tn_abi_of(thread)->links, tn_root_depth(thread)};
    return scope;
}

TN_INLINE void tn_root_scope_end(const tn_root_scope *scope)
{
    tn_root_link_out(scope);
    tn_abi_of(scope->thread)->root_count = scope->depth;
}

TN_INLINE tn_root_scope tn_root_link_in(tn_thread *thread, tn_root_link *link, void *slot,
                                        unsigned kind)
{
    tn_root_scope scope = tn_root_scope_begin(thread);
    link->outer = scope.links;
    link->slot = TN_CAST(uintptr_t, slot) + kind;
    tn_abi_of(thread)->links = link;
    return scope;
}

TN_INLINE void tn_root_link_out(const tn_root_scope *scope)
{
    tn_abi_of(scope->thread)->links = scope->links;
}

TN_INLINE void tn_keep_alive(const void *reference)
{
    __asm__ __volatile__("" : : "r"(reference) : "memory");
}

/* Relaxed: the flag only sends the thread to the slow path, which synchronises. */
TN_INLINE bool tn_poll_is_pending(const tn_thread *thread)
{
    const uint8_t *poll = &TN_CAST(const tn_thread_abi *, thread)->poll;
    return TN_RARELY(__atomic_load_n(poll, __ATOMIC_RELAXED) != 0);
}

TN_INLINE bool tn_poll(tn_thread *thread)
{
    if (TN_RARELY(tn_poll_is_pending(thread)))
        return tn_poll_slow(thread);
    return true;
}

TN_END_DECLS

#endif
