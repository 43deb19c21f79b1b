/* A limit on incremental work. A NULL budget is unlimited. */
#pragma once

#include <stddef.h>

#include "os/clock.h"
#include "os/sync.h"

/* Adding a time to it does not overflow. */
constexpr uint64_t NO_DEADLINE = INT64_MAX;

typedef struct {
    uint64_t deadline_ns;
    _Atomic ptrdiff_t batch_count; /* for the stress mode, which must not depend on the clock */
} work_budget;

/* Call it after each batch of some microseconds, so that any budget makes progress. */
static inline bool budget_charge_batch(work_budget *budget)
{
    return !budget ||
           (atomic_fetch_sub_explicit(&budget->batch_count, 1, memory_order_relaxed) > 1 &&
            get_time_ns() < budget->deadline_ns);
}

/* The same for a loop over cheap items, of which `count` are done. */
static inline bool budget_charge_item(work_budget *budget, size_t count)
{
    constexpr size_t ITEMS_PER_BATCH = 32;
    return count % ITEMS_PER_BATCH != 0 || budget_charge_batch(budget);
}
