/* Objects whose size varies: raw parts, resizing, and lookup by an interior pointer. */
#ifndef TENURE_SIZED_H
#define TENURE_SIZED_H

#include <tenure/base.h>

TN_BEGIN_DECLS

/* An object of `size` bytes, whose class has `has_raw_part`: the struct, `length` elements, and raw
 * bytes for the rest. May collect. Fails with TN_BAD_ARGUMENT if `size` cannot hold the first two.
 * The second form is to the first as tn_new_fixed() is to tn_new(). */
TN_API void *tn_new_sized(tn_thread *thread, const tn_class *cls, size_t size, size_t length);
TN_API void *tn_new_sized_fixed(tn_thread *thread, const tn_class *cls, size_t size, size_t length);

/* Returns an array of `length` elements with the fields and elements of `array`; further elements
 * are zero. It is `array` itself if that can be resized in place. Otherwise it is a copy, as from
 * tn_clone(), and `array` is unchanged. Either way its slots need tn_store(), and no other thread
 * may use `array` during the call. May collect.
 *
 * Returns NULL on failure. A class with a raw part, or a trace or destroy callback, is rejected. */
TN_API void *tn_array_resize(tn_thread *thread, void *array, size_t length);

/* A reference to the object whose bytes include `address`, or NULL. `address` may be any value,
 * except one in an object that another thread is allocating. Never collects.
 *
 * It briefly delays the slow paths of other threads. In handle mode it keeps an index of the
 * handles, and after objects have moved a few calls take time proportional to their number. */
TN_API void *tn_find_object(tn_thread *thread, const void *address);

TN_END_DECLS

#endif
