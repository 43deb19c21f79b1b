/* Weak objects, ephemerons and finalizers. A collection or marking cycle takes these steps:
 *
 *   1. It traces from the roots, through ephemerons whose keys are reached and through soft
 *      references that were used recently enough.
 *   2. It clears soft and weak references to whatever was not reached.
 *   3. It resurrects unreached finalizable objects, queues them, and traces from them.
 *   4. It clears phantom references and ephemerons whose targets are still not reached.
 *   5. It runs destructors, then sweep_weak, and then unloads classes.
 *
 * A young collection takes every old object as reached. */
#ifndef TENURE_WEAK_H
#define TENURE_WEAK_H

#include <tenure/base.h>

TN_BEGIN_DECLS

typedef enum { TN_SOFT, TN_WEAK, TN_PHANTOM } tn_strength;

/* A heap object that refers to `target` without keeping it. May collect. Soft references last
 * while memory allows (-XX:SoftRefLRUPolicyMSPerMB), and all go before any out-of-memory. */
TN_API void *tn_weak_new(tn_thread *thread, void *target, tn_strength strength);

/* The same, but a collection that clears it also queues it for tn_next_cleared(), provided that it
 * is itself still reachable. `attachment`, which may be NULL, is held strongly. */
TN_API void *tn_weak_new_queued(tn_thread *thread, void *target, tn_strength strength,
                                void *attachment);

/* The target, or NULL once it is cleared. Always NULL for a phantom reference. */
TN_API void *tn_weak_get(tn_thread *thread, void *weak);
TN_API void *tn_weak_attachment(tn_thread *thread, void *weak);
TN_API void tn_weak_clear(tn_thread *thread, void *weak); /* does not queue it */

/* Takes a cleared weak object from the queue, in no set order. NULL when there is none. */
TN_API void *tn_next_cleared(tn_thread *thread);

/* A heap object that keeps `value` for as long as something else keeps `key`. May collect. */
TN_API void *tn_ephemeron_new(tn_thread *thread, void *key, void *value);
TN_API void *tn_ephemeron_key(tn_thread *thread, void *ephemeron); /* NULL once the key has died */
TN_API void *tn_ephemeron_value(tn_thread *thread, void *ephemeron); /* likewise */

/* Does nothing once the key has died. */
TN_API void tn_ephemeron_set_value(tn_thread *thread, void *ephemeron, void *value);

/* Once unreachable, the object is revived and queued, once for each call. Never collects. */
TN_API bool tn_finalize_later(tn_thread *thread, void *reference);

/* Takes an object from that queue, in no set order. NULL when there is none. */
TN_API void *tn_next_finalizable(tn_thread *thread);

TN_END_DECLS

#endif
