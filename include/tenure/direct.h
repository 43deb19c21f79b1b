/* Direct memory: native blocks that count against -XX:MaxDirectMemorySize. A request that would
 * pass the limit collects first, and fails with TN_OUT_OF_MEMORY second. With
 * collect_only_at_polls it fails with TN_NEEDS_POLL, and the poll does those two things. */
#ifndef TENURE_DIRECT_H
#define TENURE_DIRECT_H

#include <tenure/base.h>

TN_BEGIN_DECLS

/* An uninitialised block, aligned to 16, that lasts until it is freed or the heap is destroyed.
 * Its size is rounded up to 8. May collect. */
TN_API void *tn_direct_allocate(tn_thread *thread, size_t size);

/* As realloc: `block` may be NULL, and is untouched on failure. May collect. */
TN_API void *tn_direct_reallocate(tn_thread *thread, void *block, size_t size);

/* NULL is ignored. Anything else that is not a live block sets TN_BAD_ARGUMENT. */
TN_API void tn_direct_free(tn_thread *thread, void *block);
TN_API size_t tn_direct_size(const void *block);

/* A heap object that owns a zeroed block, which is freed when the object dies. May collect. */
TN_API void *tn_buffer_new(tn_thread *thread, size_t size);
TN_API void *tn_buffer_data(tn_thread *thread, void *buffer); /* never moves */
TN_API size_t tn_buffer_size(tn_thread *thread, void *buffer);

TN_END_DECLS

#endif
