/* The weak table of interned strings. */
#pragma once

#include "gc/collector.h"

/* Sets are read with no lock, and changed under the heap's. NULL is an empty set. */
typedef struct {
    root_provider provider;
    struct string_set *young; /* holds every young string, so young collections skip the other */
    struct string_set *old;
    struct string_set *retired; /* a list of those that may have readers until the next pause */
} intern_table;

void intern_init(tn_heap *heap);
void intern_free(intern_table *table);
