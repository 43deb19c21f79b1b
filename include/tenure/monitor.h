/* Java's monitors, on any object. A thread that waits for one does not hold up a collection, and
 * an object stays alive while its monitor is held or awaited. No call is a cancellation point. */
#ifndef TENURE_MONITOR_H
#define TENURE_MONITOR_H

#include <tenure/base.h>

TN_BEGIN_DECLS

/* Recursive. Blocks only if another thread holds the monitor, and then may collect, even with
 * collect_only_at_polls. Fails for what is not an object of the heap. */
TN_API bool tn_monitor_enter(tn_thread *thread, void *reference);
TN_API bool tn_monitor_held(tn_thread *thread, void *reference); /* by this thread */

/* The four below fail with TN_BAD_STATE unless this thread holds the monitor. */
TN_API bool tn_monitor_exit(tn_thread *thread, void *reference);
TN_API bool tn_monitor_notify(tn_thread *thread, void *reference);
TN_API bool tn_monitor_notify_all(tn_thread *thread, void *reference);

#define TN_FOREVER UINT64_MAX

/* Releases the monitor until a notification, an interrupt or the timeout, and then takes it again
 * as deeply as before. May collect. An interrupt makes it fail with TN_INTERRUPTED, and is cleared;
 * a timeout is no failure. */
TN_API bool tn_monitor_wait(tn_thread *thread, void *reference, uint64_t timeout_ns);

/* Ends the current or next tn_monitor_wait() of `target`. Any thread may call it, for as long as
 * `target` stays attached. */
TN_API void tn_interrupt(tn_thread *target);

/* Says whether an interrupt is pending, and clears it. */
TN_API bool tn_interrupted(tn_thread *thread);

TN_END_DECLS

#endif
