#include "plan/external.h"

/* External bytes may grow by this much, or by an Eden, between young collections. */
constexpr size_t MIN_YOUNG_ALLOWANCE = 8 * MIB;
constexpr size_t MIN_OLD_ALLOWANCE = 32 * MIB;

static void lower_to(ptrdiff_t *minimum, ptrdiff_t bytes)
{
    if (bytes < LOAD_RELAXED(minimum))
        STORE_RELAXED(minimum, bytes);
}

/* Unsigned, since a program's counts may be wrong by any amount. */
static size_t get_growth(ptrdiff_t bytes, ptrdiff_t base)
{
    return bytes > base ? (size_t)bytes - (size_t)base : 0;
}

bool external_add_bytes(external_memory *external, ptrdiff_t change)
{
    ptrdiff_t bytes = __atomic_add_fetch(&external->bytes, change, __ATOMIC_RELAXED);
    lower_to(&external->min_since_young, bytes);
    lower_to(&external->min_since_old, bytes);
    return change > 0 && get_growth(bytes, LOAD_RELAXED(&external->min_since_young)) >
                             (size_t)LOAD_RELAXED(&external->young_allowance);
}

void external_reset(external_memory *external, size_t eden_capacity, bool after_old)
{
    ptrdiff_t bytes = LOAD_RELAXED(&external->bytes);
    STORE_RELAXED(&external->young_allowance, (ptrdiff_t)MAX(MIN_YOUNG_ALLOWANCE, eden_capacity));
    STORE_RELAXED(&external->min_since_young, bytes);
    if (after_old)
        STORE_RELAXED(&external->min_since_old, bytes);
}

size_t external_get_free_bytes(const external_memory *external, const heap_options *options,
                               size_t used_bytes)
{
    size_t limit = MAX(options->max_heap, options->memory / 2);
    return subtract_saturating(limit, used_bytes + get_growth(LOAD_RELAXED(&external->bytes), 0));
}

size_t external_get_old_allowance(const external_memory *external, const heap_options *options,
                                  size_t live_bytes)
{
    size_t retained = get_growth(LOAD_RELAXED(&external->min_since_old), 0) + live_bytes / 2;
    return MAX(
        clamp(external_get_free_bytes(external, options, live_bytes), retained / 16, retained),
        MIN_OLD_ALLOWANCE);
}

size_t external_get_old_growth(const external_memory *external)
{
    return get_growth(LOAD_RELAXED(&external->min_since_young),
                      LOAD_RELAXED(&external->min_since_old));
}
