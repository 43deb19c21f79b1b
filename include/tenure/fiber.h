/* Fibers and coroutines: stacks that the runtime allocates and switches between by itself. Each has
 * local roots of its own, and with scan_stacks its words are scanned. */
#ifndef TENURE_FIBER_H
#define TENURE_FIBER_H

#include <tenure/base.h>

TN_BEGIN_DECLS

/* Registers the `size` bytes at `stack`, which only scan_stacks needs. May collect. The fiber is a
 * root until it is freed or given an owner. A collection may run on its stack. */
TN_API tn_fiber *tn_fiber_new(tn_thread *thread, void *stack, size_t size);

/* Drops the roots of a fiber that is not running. The stack may then be freed. NULL is ignored. */
TN_API bool tn_fiber_free(tn_thread *thread, tn_fiber *fiber);

/* Stores an object that represents the fiber in `slot`, a reference slot of `owner`. The fiber is
 * then no root: it keeps `owner` alive, and is freed with it unless it is running. The owner's
 * destroy callback may free the stack. */
TN_API bool tn_fiber_set_owner(tn_thread *thread, tn_fiber *fiber, void *owner, void *slot);

/* Suspends the current stack and makes `target` the current one; NULL is the thread's own. It then
 * calls switch_stacks(argument), which must transfer control there, as swapcontext does, and call
 * nothing in Tenure. It has no safepoint, so the caller can hand `target` an unrooted reference;
 * but it counts as a call that may collect, since others run until the caller is resumed.
 *
 * Returns the tn_thread that resumed the caller, or NULL if it did not switch. A fiber that is
 * suspended inside TN_ROOT, a root scope or a callback from Tenure must be resumed by the same one.
 * A fiber that returns here with no tn_fiber_switch(), as through uc_link, has finished. */
TN_API tn_thread *tn_fiber_switch(tn_thread *thread, tn_fiber *target,
                                  void (*switch_stacks)(void *), void *argument);

/* Follows a store of a reference into a local of a suspended fiber, before the next call that may
 * collect. */
TN_API void tn_fiber_touch(tn_thread *thread, tn_fiber *fiber);

/* NULL on the thread's own stack. */
TN_API tn_fiber *tn_fiber_current(const tn_thread *thread);

TN_END_DECLS

#endif
