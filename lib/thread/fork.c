#include "thread/fork.h"

void thread_wait_for_suspension(tn_thread *thread)
{
    thread_world *world = thread->world;
    unsigned depth = thread->critical_depth;
    while (atomic_load(&world->suspension_count) && atomic_load(&thread->state) == THREAD_RUNNING) {
        uint32_t epoch = atomic_load(&world->resumed.value);
        __atomic_store_n(&thread->critical_depth, 0, __ATOMIC_RELEASE);
        if (atomic_load(&world->suspension_count))
            event_count_wait(&world->resumed, epoch);
        __atomic_store_n(&thread->critical_depth, depth, __ATOMIC_SEQ_CST);
    }
}

static bool is_running_elsewhere(const tn_thread *thread)
{
    return atomic_load(&thread->state) == THREAD_RUNNING && !thread_is_current(thread);
}

void world_suspend_critical_sections(thread_world *world)
{
    atomic_fetch_add(&world->suspension_count, 1);
    bool is_fenced = false;
    for (unsigned steps = 0;; back_off(&steps)) {
        pthread_mutex_lock(&world->lock);
        bool is_critical = false;
        FOR_EACH_THREAD (thread, &world->active) {
            if (!is_running_elsewhere(thread))
                continue;
            if (!is_fenced)
                fence_all_threads(); /* [critical] */
            is_fenced = true;
            is_critical |= __atomic_load_n(&thread->critical_depth, __ATOMIC_SEQ_CST) != 0;
        }
        if (!is_critical)
            return;
        pthread_mutex_unlock(&world->lock);
    }
}

void world_resume_critical_sections(thread_world *world)
{
    atomic_fetch_sub(&world->suspension_count, 1);
    pthread_mutex_unlock(&world->lock);
    event_count_advance(&world->resumed);
}

/* Inline code stores the cursor, the header, the handle and the free handles in any order. So this
 * replays the allocations since the checkpoint, and ends at the first that is incomplete. */
static void discard_incomplete_allocation(tn_thread *thread)
{
    tn_thread_abi *abi = &thread->abi;
    abi->cursor = thread->tlab.checkpoint.cursor;
    abi->cursor_limit = 0;
    abi->free_cells = thread->tlab.checkpoint.free_handles;
    while (abi->cursor < thread->tlab.zeroed && get_header(get_object_at(abi->cursor))) {
        object *obj = get_object_at(abi->cursor);
        if (abi->mode == TN_HANDLE_REFERENCES &&
            (!abi->free_cells || abi->cells[find_lowest_bit(abi->free_cells)] != obj))
            return;
        abi->free_cells &= abi->free_cells - 1;
        abi->cursor += get_extent(&thread->world->spaces->classes, obj);
    }
}

void world_repair_after_fork(thread_world *world)
{
    FOR_EACH_THREAD (thread, &world->active)
        if (is_running_elsewhere(thread) && thread->critical_depth == 0 && thread->tlab.end)
            discard_incomplete_allocation(thread);
    lock_init(&world->list_lock);
    lock_init(&world->poll_lock);
    world->stopping = false;
    world->suspension_count = 0;
    world->resumed.sleepers = world->admitted.sleepers = 0;
    world->parked_count = 0;
}
