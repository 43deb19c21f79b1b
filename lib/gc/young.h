/* A young collection, and the in-place promotion that may replace one. */
#pragma once

#include "gc/weak.h"

typedef struct {
    unsigned threshold;
    bool promote_large_early; /* a large object with slots is promoted as soon as it survives */
    bool ages_pins;           /* a small pinned survivor stays young until its age is the maximum */
    size_t survivor_budget, old_budget; /* bytes */
} young_parameters;

typedef struct {
    young_parameters parameters; /* its budgets shrink during the collection */
    heap_region *to_space;
    size_t promoted;
    size_t chunk_count; /* that old objects had divided Eden into */
    bool failed;
    bool has_retained; /* the latest copying collection left a small survivor in place */
} young_state;

/* Whether the small object with the header `word`, which is not copied, is promoted in place. */
static inline bool is_promoted_in_place(const young_state *young, header word)
{
    return word & HEADER_RETAINED && (!young->parameters.ages_pins || get_age(word) == TN_MAX_AGE);
}

/* Both fill in their part of `event`, and return the bytes promoted. */
size_t collect_young(collector *gc, young_parameters parameters, tn_event *event);
size_t promote_in_place(collector *gc, tn_event *event);
