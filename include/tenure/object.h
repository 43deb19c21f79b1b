/* Allocating objects, and reading and writing them. */
#ifndef TENURE_OBJECT_H
#define TENURE_OBJECT_H

#include <tenure/base.h>
#include <tenure/class.h>

TN_BEGIN_DECLS

/* ---- Allocation ----
 *
 * A new object is zeroed and aligned as its layout says. Until this thread's next call that may
 * collect, its slots can be filled by plain assignment; after that, storing a reference needs
 * tn_store(). NULL and numbers never need it. A NULL result means that memory has run out. */

/* May collect. `cls` must not be an array class. */
TN_INLINE void *tn_new(tn_thread *thread, const tn_class *cls);

/* tn_new() for a constructor. The variables at `first` and `second`, which may be the same one, are
 * roots for the call. Unless it collects they cost nothing, and can stay in registers. */
TN_INLINE void *tn_new_keeping(tn_thread *thread, const tn_class *cls, void *first, void *second);
TN_INLINE void *tn_new_keeping_values(tn_thread *thread, const tn_class *cls, tn_value *first,
                                      tn_value *second);

/* May collect. `cls` must be an array class. */
TN_INLINE void *tn_new_array(tn_thread *thread, const tn_class *cls, size_t length);

/* The allocation cursor, as a local variable that an interpreter's loop keeps in a register.
 *
 * Any other call may be made while it is in use. One that allocates or collects first has to find
 * the cursor's position, which tn_cursor_release() spares it. A released cursor can be used again.
 * The release is required before control returns or switches to code that uses another tn_cursor on
 * this thread. After a longjmp() or an exception, release a fresh cursor for the lost one. */
typedef struct {
    uintptr_t address;
} tn_cursor;

// clang-format off
#define TN_CURSOR_INIT {UINTPTR_MAX / 2}
// clang-format on

/* As tn_new() and tn_new_array(). */
TN_INLINE void *tn_cursor_new(tn_thread *thread, tn_cursor *cursor, const tn_class *cls);
TN_INLINE void *tn_cursor_new_array(tn_thread *thread, tn_cursor *cursor, const tn_class *cls,
                                    size_t length);
TN_INLINE void tn_cursor_release(tn_thread *thread, tn_cursor *cursor);

/* Never collects: fails with TN_NEEDS_POLL instead. `length` is 0 unless `cls` is an array. */
TN_API void *tn_try_new(tn_thread *thread, const tn_class *cls, size_t length);

/* An object whose bytes never move. It is born old, and dies like any other. May collect. */
TN_API void *tn_new_fixed(tn_thread *thread, const tn_class *cls, size_t length);

/* A shallow copy, with its own hash and lock. May collect. Refused for a class with a trace or
 * destroy callback, whose buffers would then have two owners. */
TN_API void *tn_clone(tn_thread *thread, void *reference);

/* ---- Access ---- */

/* The object's bytes, until the next call that may collect. The identity in direct mode, and so
 * is the exported form. In handle mode `reference` must be a handle or NULL. */
TN_INLINE void *tn_deref(void *reference);

/* The same for a mode known only at run time. NULL and outside pointers come back unchanged. */
TN_API void *tn_bytes_of(tn_thread *thread, void *reference);

/* Store and write barrier; never fail or collect. `owner` is a reference into the heap, and `slot`
 * an address in its bytes, or one that its trace callback reports. */
TN_INLINE void tn_store(tn_thread *thread, void *owner, void *slot, void *reference);
TN_INLINE void tn_store_value(tn_thread *thread, void *owner, tn_value *slot, tn_value value);

/* tn_store_value() for an `encoding` that is a compile-time constant, and equal to the heap's.
 * Where the compiler can tell that `value` is no reference, this is a plain store. */
TN_INLINE void tn_store_encoded(tn_thread *thread, void *owner, tn_value *slot, tn_value value,
                                const tn_encoding *encoding);

/* Says that slots of `owner` changed without tn_store(), as in a rehash or a fiber switch. Call it
 * after the changes and before the next call that may collect. */
TN_INLINE void tn_touch(tn_thread *thread, void *owner);

/* tn_touch() for `count` slots from `index` of a buffer that a callback reports together with
 * `dirty`: see tn_visit_range(). It is the only barrier that serves for such a buffer. `owner` is
 * NULL if the callback is visit_roots. */
TN_INLINE void tn_touch_range(tn_thread *thread, void *owner, tn_dirty_range *dirty, size_t index,
                              size_t count);

/* Sequentially consistent access, as for Java's volatile, with the barrier. On failure a
 * compare-and-swap leaves what it found in `*expected`. */
TN_API void *tn_load_volatile(const void *slot);
TN_API void tn_store_volatile(tn_thread *thread, void *owner, void *slot, void *reference);
TN_API bool tn_compare_and_swap(tn_thread *thread, void *owner, void *slot, void **expected,
                                void *reference);
TN_API tn_value tn_load_volatile_value(const tn_value *slot);
TN_API void tn_store_volatile_value(tn_thread *thread, void *owner, tn_value *slot, tn_value value);
TN_API bool tn_compare_and_swap_value(tn_thread *thread, void *owner, tn_value *slot,
                                      tn_value *expected, tn_value value);

/* Copies elements as memmove does, with the barrier. Never collects. Fails, changing nothing, if
 * the element kinds differ or a range is out of bounds. */
TN_API bool tn_array_copy(tn_thread *thread, void *to, size_t to_at, void *from, size_t from_at,
                          size_t count);

/* Sets `count` elements to the one that `element` points at. Otherwise as tn_array_copy(). */
TN_API bool tn_array_fill(tn_thread *thread, void *array, size_t at, size_t count,
                          const void *element);

/* ---- Identity and place ---- */

/* NULL for NULL and for a pointer outside the heap. */
TN_INLINE const tn_class *tn_class_of(tn_thread *thread, void *reference);

/* 31 bits, stable for life. 0 for NULL; an outside pointer is hashed by its address. */
TN_API uint32_t tn_identity_hash(tn_thread *thread, void *reference);

/* Keeps the object alive and its bytes in place. Pins nest, and any thread may unpin. Neither call
 * collects. Unpinning an object that has no pin sets TN_BAD_ARGUMENT. NULL and outside pointers are
 * ignored. */
TN_API bool tn_pin(tn_thread *thread, void *reference);
TN_API void tn_unpin(tn_thread *thread, void *reference);

typedef enum { TN_IN_EDEN, TN_IN_S0, TN_IN_S1, TN_IN_OLD } tn_space;

typedef struct {
    const tn_class *cls;
    tn_space space;  /* a large object is in the space that it counts against */
    unsigned age;    /* young collections survived, up to TN_MAX_AGE */
    bool large;      /* over 8 KiB, so never copied */
    bool locked;     /* its monitor is held */
    uint32_t hash;   /* 0 until tn_identity_hash() is first called */
    uint64_t header; /* mark word and compressed class pointer, as stored */
    size_t length;   /* 0 unless it is an array */
    size_t size;     /* header and padding included */
    size_t padding;
} tn_object_info;

/* Fails for NULL and for a pointer outside the heap. */
TN_API bool tn_inspect(tn_thread *thread, void *reference, tn_object_info *info);

TN_END_DECLS

#endif
