/* Allocation beyond a thread's own buffers, and what follows when it fails. */
#pragma once

#include "plan/plan.h"

typedef struct {
    size_t size, max_padding;
    allocation_space space; /* a preference: SPACE_EDEN may become SPACE_OLD */

    /* The result. If `start` is NULL, the TLAB now has get_padded_size() free bytes. */
    char *start;
    char *zero_from; /* the memory is already zero from here on */
} allocation_request;

/* The free bytes that a small object needs, whatever their address. */
static inline size_t get_padded_size(const allocation_request *request)
{
    return request->size + request->max_padding;
}

/* Finds memory, and a handle if the heap uses them. Unless `may_collect`, it exceeds the capacities
 * and requests a collection instead. Sets the thread's error on failure. */
[[nodiscard]] bool plan_allocate(gc_plan *plan, tn_thread *thread, allocation_request *request,
                                 bool may_collect);

/* At a poll: collects until the allocation that failed with TN_NEEDS_POLL would succeed. */
[[nodiscard]] bool plan_satisfy_pending(gc_plan *plan, tn_thread *thread);

/* These two need the heap's lock. The first returns whether `large` could have `size` bytes at its
 * address and in its generation. The second then grows it within the budget of `mode`, and returns
 * the address from which the added memory is zero; or NULL. */
bool plan_may_grow_large(const gc_plan *plan, const large_object *large, size_t size);
char *plan_grow_large(gc_plan *plan, tn_thread *thread, large_object *large, size_t size,
                      allocation_mode mode);

/* An attempt to allocate any resource that collections free. It runs under the heap's lock. */
typedef bool allocation_attempt(void *context, allocation_mode mode);

[[nodiscard]] bool attempt_with_lock(tn_thread *thread, allocation_attempt *attempt, void *context,
                                     allocation_mode mode);

/* The allocation-failure sequence. After an attempt within the capacities has failed, runs each of
 * `fallbacks` in one pause until one succeeds. No other thread can take what was freed meanwhile,
 * so a failure is a real out-of-memory. */
[[nodiscard]] bool satisfy_failed_allocation(gc_plan *plan, tn_thread *thread,
                                             const allocation_fallback *fallbacks,
                                             allocation_attempt *attempt, void *context);

extern const allocation_fallback metaspace_fallbacks[], direct_memory_fallbacks[];
