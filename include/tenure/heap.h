/* Creating a heap, and asking it to collect. */
#ifndef TENURE_HEAP_H
#define TENURE_HEAP_H

#include <tenure/base.h>
#include <tenure/event.h>

TN_BEGIN_DECLS

/* All zero is valid. The callbacks run one at a time, on the thread that collects, while the
 * others are stopped. They call nothing in Tenure but the visitor. */
typedef struct {
    const char *flags; /* "-Xmx256m -Xmn8m"; TENURE_OPTIONS is applied after them */
    bool ignore_environment;
    bool scan_stacks; /* C stacks and registers are roots: locals need no tn_root_push */
    /* Only these may collect: tn_poll, tn_collect, tn_collect_step, tn_heap_trim, the calls that
     * block, and those of observe.h that take a thread. */
    bool collect_only_at_polls;
    tn_encoding encoding; /* of TN_VALUE slots; without one they are refused */
    void (*visit_roots)(tn_visitor *, void *user); /* may run several times in a collection */
    void (*sweep_weak)(tn_visitor *, void *user);  /* liveness is final: see tn_survives */
    void *user;
    void (*on_collection)(const tn_event *, void *user); /* several may share one pause */

    /* Background threads mark old. The runtime promises that it writes the slots of heap objects
     * only as whole words: not through qsort, memmove or memcpy. A new object is exempt until it is
     * stored somewhere, or a call may collect. */
    bool concurrent_marking;
    /* With scan_stacks, lets objects move if no stack word points into them. The runtime promises
     * that its code keeps such a word for each object that it is using. Optimized C does not. */
    bool allow_moving;
    /* Allows TN_REF32 fields and elements, and limits -Xmx to 16 GiB. */
    bool compressed_references;
} tn_config;

/* Creates a heap in the reference mode that the caller was compiled for. `config` may be NULL.
 * Returns NULL and fills `error`, unless that is NULL, for a bad flag or lack of memory.
 * The exported form creates a heap of direct references. */
TN_INLINE tn_heap *tn_heap_create(const tn_config *config, tn_error *error);

/* The same, for a mode chosen at run time. Refuses any `abi_version` but TN_ABI_VERSION. */
TN_API tn_heap *tn_heap_create_for(const tn_config *config, tn_error *error, unsigned abi_version,
                                   tn_reference_mode mode);

/* Runs the remaining destructors and frees everything, the caller's tn_thread included.
 * If another thread is still attached, it only sets TN_BAD_STATE in the caller's tn_last_error().
 * NULL is ignored. */
TN_API void tn_heap_destroy(tn_heap *heap);

/* Collects now. TN_COLLECT_YOUNG always traces: it never promotes in place. It is replaced or
 * followed by a full collection when old is due to be collected, and may be while the heap promotes
 * in place. TN_COLLECT_CYCLE runs a whole marking cycle, in pauses between which other threads run;
 * it is a full collection under the fixed policy, or with no pause goal. */
TN_API void tn_collect(tn_thread *thread, tn_collection kind);

/* Makes the next call that may collect, on any thread, run a collection or start a marking cycle.
 * Never collects, and never waits. */
TN_API void tn_request_collection(tn_thread *thread, tn_collection kind);

/* For an event loop or a frame with time to spare: advances the marking cycle, or starts one that
 * is requested or soon due, for at most about `budget_ns`. Returns whether work is left. A budget
 * of 0 only asks. May collect. */
TN_API bool tn_collect_step(tn_thread *thread, uint64_t budget_ns);

/* Runs a full collection, and returns every free page to the kernel, whatever -Xms and
 * -XX:+DisableExplicitGC say. For a runtime that is about to go idle, or is short of memory. */
TN_API void tn_heap_trim(tn_thread *thread);

/* Counts memory that objects own outside the heap, so that its growth causes collections.
 * Never collects. */
TN_API void tn_external_bytes(tn_thread *thread, ptrdiff_t change);

/* The same from anywhere: an unattached thread, or a destructor. */
TN_API void tn_heap_external_bytes(tn_heap *heap, ptrdiff_t change);

TN_END_DECLS

#endif
