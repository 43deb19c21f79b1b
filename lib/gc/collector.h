/* The state that the collection mechanisms share. They decide nothing: lib/plan/ chooses what runs.
 * Everything in lib/gc/ runs inside a pause, unless it states otherwise. */
#pragma once

#include "gc/cycle.h"
#include "gc/roots.h"
#include "gc/trace.h"
#include "gc/worker_pool.h"
#include "gc/young.h"
#include "os/error.h"
#include "os/table.h"
#include "space/metaspace.h"

struct collector {
    heap_spaces *spaces;
    remembered_set *remembered;
    thread_world *world;
    method_area *metaspace;
    const tn_config *config;
    root_provider *providers;
    address_table young_pins, old_pins; /* from reference to count; under the heap's lock */
    address_table layout_warnings;      /* those already printed, by class header plus offset */

    uint64_t number; /* of the collection in progress, or the next */
    worker_pool pool;
    struct relocation *relocations; /* by region */
    heap_region **sparse;           /* long enough to list every region */
    atomic_bool *block_locks;

    alignas(CACHE_LINE) pthread_mutex_t lock; /* the workers' */
    young_state young;
    weak_state weak;
    cycle_state cycle;
    gc_tracer young_tracer, old_tracer;
};

/* The first five members and `cycle.background_count` are already set. Call collector_free() even
 * after a failure. */
[[nodiscard]] bool collector_init(collector *gc, tn_error *error);
void collector_free(collector *gc);

/* Around marking: extends the old tracer's stacks into memory that -Xmx leaves unused, since a
 * graph that overflows them takes a quarter longer. */
void collector_deepen_stacks(collector *gc);
void collector_restore_stacks(collector *gc);
