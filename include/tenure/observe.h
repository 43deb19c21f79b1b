/* Looking inside a heap. Each call that takes a thread stops the others, and so may collect. */
#ifndef TENURE_OBSERVE_H
#define TENURE_OBSERVE_H

#include <stdio.h>

#include <tenure/base.h>
#include <tenure/object.h>

TN_BEGIN_DECLS

/* Checks every root, object and invariant. Fails with TN_CORRUPT_HEAP, naming the first fault. */
TN_API bool tn_heap_verify(tn_thread *thread);

/* Calls `each` with the bytes of every object, under the rules for a callback. Objects that died
 * since the last full collection may be among them. */
TN_API bool tn_heap_walk(tn_thread *thread,
                         void (*each)(void *object, const tn_object_info *info, void *user),
                         void *user);

/* Runs a full collection, and writes what is left to a new HPROF file that only the user can read.
 * Fails with TN_IO_ERROR, and leaves no file, if `path` exists or cannot be written to the end. */
TN_API bool tn_heap_dump(tn_thread *thread, const char *path);

/* Runs a full collection, and prints objects and bytes by class, as jmap -histo:live does. */
TN_API bool tn_heap_histogram(tn_thread *thread, FILE *out);

/* Prints the spaces, the collections so far, the largest classes and the caller's backtrace. */
TN_API bool tn_heap_describe(tn_thread *thread, FILE *out);

/* A frame of the runtime's own stack. Either text may be NULL; both are copied. */
typedef struct {
    const char *function, *file;
    unsigned line;
} tn_frame;

enum { TN_MAX_FRAMES = 64 };

/* Fills `frames`, innermost first, and says how many. It runs on the allocating thread, inside the
 * allocation, and may read objects but must call nothing that allocates or may collect. */
typedef size_t tn_frame_source(tn_thread *thread, tn_frame *frames, size_t capacity, void *user);

/* Has the allocation profiler put the runtime's frames on top of each sample's native ones. Call
 * it before other threads allocate. Does nothing without -XX:+ProfileAllocations. */
TN_API void tn_profile_frames(tn_heap *heap, tn_frame_source *source, void *user);

/* Runs a full collection, so that the live figures are exact, and writes the profile so far over
 * `path`. Fails with TN_IO_ERROR, or without -XX:+ProfileAllocations with TN_BAD_STATE. */
TN_API bool tn_profile_write(tn_thread *thread, const char *path);

TN_END_DECLS

#endif
