/* Threads and safepoints. A collection waits until every attached thread is in a call that may
 * collect, or is blocked. */
#ifndef TENURE_THREAD_H
#define TENURE_THREAD_H

#include <tenure/base.h>

TN_BEGIN_DECLS

/* Joins the calling thread to `heap`, waiting out a collection in progress. Returns NULL if there
 * is no memory: see tn_last_error(NULL). Attaching again returns the same tn_thread, and needs one
 * more tn_detach(). */
TN_API tn_thread *tn_attach(tn_heap *heap);

/* Drops the thread's local roots and releases its monitors; exiting does the same. */
TN_API void tn_detach(tn_thread *thread);

/* Move a tn_thread to another OS thread, with its local roots and monitors. Both may collect. While
 * it is unbound it counts as blocked, has no stack to scan, and outlives any OS thread.
 *
 * Both fail with TN_BAD_STATE: the first on a fiber or inside tn_blocking(); the second if `thread`
 * is bound, or if the caller is already attached to the heap. */
TN_API bool tn_thread_unbind(tn_thread *thread);
TN_API bool tn_thread_bind(tn_thread *thread);

/* For NULL, that of the calling thread's last failed call while it was not attached. */
TN_API const tn_error *tn_last_error(const tn_thread *thread);

/* A safepoint, for loops that do not allocate. May collect. Returns false when there is no room
 * for an allocation that failed with TN_NEEDS_POLL. */
TN_INLINE bool tn_poll(tn_thread *thread);

/* Whether tn_poll() has work to do, for an interpreter that must first save its registers. */
TN_INLINE bool tn_poll_is_pending(const tn_thread *thread);

/* With scan_stacks, keeps the object alive until this point, though the compiler sees no other use
 * of `reference`. It goes after the last use of memory that the object owns. */
TN_INLINE void tn_keep_alive(const void *reference);

/* Go around a wait or a long native call, so that others can collect meanwhile. May collect. In
 * between, the thread touches no root and no object that can move. If it may exit in between, it
 * must hold no local roots, since they would outlive their frames.
 *
 * A thread attached to several heaps that other threads share is unblocked in one at a time. */
TN_API bool tn_block_begin(tn_thread *thread);
TN_API void tn_block_end(tn_thread *thread);

/* Returns call(argument), run while blocked. May collect. The call may exit the thread or be
 * cancelled. With scan_stacks this is the only way to block, since it keeps the caller's frames
 * and registers still: tn_block_begin() then fails with TN_BAD_STATE.
 *
 * In any heap, the call may re-enter it with tn_block_end(), and block again with tn_block_begin().
 * Its own frames are scanned only between those two. */
TN_API void *tn_blocking(tn_thread *thread, void *(*call)(void *), void *argument);

TN_END_DECLS

#endif
