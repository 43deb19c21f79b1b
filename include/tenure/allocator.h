/* Replacing the allocator of native memory. */
#ifndef TENURE_ALLOCATOR_H
#define TENURE_ALLOCATOR_H

#include <tenure/base.h>

TN_BEGIN_DECLS

/* The callbacks run on any thread, on several at once, and during collections. They call nothing
 * in Tenure. */
typedef struct {
    /* Returns `size` bytes with any alignment, or NULL. `size` is never 0. */
    void *(*allocate)(size_t size, void *user);
    /* `block` is never NULL, and `size` is what was given to allocate(). */
    void (*deallocate)(void *block, size_t size, void *user);
    void *user;
} tn_allocator;

/* Sets the allocator for the native memory of every heap in the process: side tables, metadata and
 * direct memory. The spaces that hold objects are still mapped from the kernel. `allocator` is
 * copied, and NULL restores the default.
 *
 * Returns false and fills `error`, unless that is NULL: with TN_BAD_ARGUMENT if a callback is NULL,
 * and with TN_BAD_STATE while a heap exists or another call holds native memory. */
TN_API bool tn_set_allocator(const tn_allocator *allocator, tn_error *error);

TN_END_DECLS

#endif
