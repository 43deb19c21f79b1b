/* Memory that objects own outside the heap, whose growth triggers collections.
 *
 * What a collection leaves is measured as the minimum since then, since finalizers and queued
 * references release their bytes only after it. */
#pragma once

#include "flags/options.h"
#include "os/base.h"
#include "os/sync.h"

/* Any thread may change these, with relaxed atomics: a lost update only shifts a threshold. */
typedef struct {
    ptrdiff_t bytes;
    ptrdiff_t min_since_young, min_since_old;
    ptrdiff_t young_allowance;
    _Atomic size_t direct_bytes; /* counted against -XX:MaxDirectMemorySize */
} external_memory;

/* Returns whether the bytes have outgrown their allowance, so that young is to be collected. */
bool external_add_bytes(external_memory *external, ptrdiff_t change);

/* Starts a new interval, after a collection. */
void external_reset(external_memory *external, size_t eden_capacity, bool after_old);

/* The growth of the bytes that outlast young collections, since old was collected; and the growth
 * that justifies collecting it again. */
size_t external_get_old_growth(const external_memory *external);
size_t external_get_old_allowance(const external_memory *external, const heap_options *options,
                                  size_t live_bytes);

/* The bytes that the heap and external memory together can grow by before memory is short. */
size_t external_get_free_bytes(const external_memory *external, const heap_options *options,
                               size_t used_bytes);
