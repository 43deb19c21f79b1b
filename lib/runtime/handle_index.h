/* Finds the handle of an object, for tn_find_object().
 *
 * Neither allocation nor collection maintains an index. Its entries are only hints, each checked
 * against the handle table, and a miss searches that table. Once the searches have cost as much as
 * rebuilding the index would, each further miss rebuilds a part of it. */
#pragma once

#include "thread/world.h"

/* All zero is valid. */
typedef struct {
    uint32_t *hints; /* open addressing by object address; each is a handle's index plus 1, or 0 */
    unsigned capacity_shift;
    size_t unindexed_page_count; /* that the rebuild in progress has yet to add */
    size_t searched_page_count;  /* since it was rebuilt */
} handle_index;

/* `indexes` has one for each generation, so that young objects, which move often, do not cause
 * the larger one to be rebuilt. Critical sections must be suspended. */
void *find_handle(handle_index indexes[static GENERATIONS], const thread_world *world,
                  const object *obj);

/* Whether the thread's handles and TLAB are described by its checkpoint. One that has stopped in a
 * slow path has no valid checkpoint, but does not allocate. */
static inline bool may_allocate_inline(const tn_thread *thread)
{
    return thread->tlab.end && (atomic_load(&thread->state) == THREAD_RUNNING ||
                                !LOAD_RELAXED(&thread->critical_depth));
}

void handle_indexes_free(handle_index indexes[static GENERATIONS]);
