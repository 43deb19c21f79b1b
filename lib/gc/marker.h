/* What the files of marking share: mark_loop.c drains the stack, mark_remembered.c fills it from
 * the remembered set, and mark.c from roots, callbacks and large objects.
 *
 * A stack entry is an object that may or may not be marked yet, or a handle to one. */
#pragma once

#include "gc/mark.h"

/* The state for scanning slots, held in registers. `mode` and `is_scoped` are constant in each
 * specialization. */
typedef struct {
    gc_worker *worker;
    uintptr_t *top;
    heap_map map;
    const class_table *classes;
    const void *last_handle;
    optional_block scope_block; /* wholly in scope */
    block_state scope;
    bool resolves_eagerly; /* every handle is resolved before it is pushed */
    tn_reference_mode mode;
    bool is_scoped;
} marker;

static ALWAYS_INLINE marker make_marker(gc_worker *worker, tn_reference_mode mode, bool is_scoped)
{
    return (marker){.worker = worker,
                    .top = worker->top,
                    .map = worker->gc->spaces->map,
                    .classes = &worker->gc->spaces->classes,
                    .scope = worker->tracer->operations->scope,
                    .resolves_eagerly = worker->gc->cycle.evacuation.candidates != nullptr,
                    .mode = mode,
                    .is_scoped = is_scoped};
}

/* For the paths that do not justify a specialization. */
static ALWAYS_INLINE marker make_generic_marker(gc_worker *worker)
{
    return make_marker(worker, worker->gc->spaces->map.mode,
                       worker->tracer->operations->scope != 0);
}

/* Order [publish]: mutators may be storing, and the target is read through the loaded word. */
static ALWAYS_INLINE uint64_t load_slot(const marker *state, const void *address, slot_kind kind)
{
    return state->is_scoped ? load_slot_word(address, kind, __ATOMIC_CONSUME)
                            : read_slot_word(address, kind);
}

static ALWAYS_INLINE void push_entry(marker *state, const void *entry)
{
    if (!is_visited(&state->worker->visited, (uintptr_t)entry))
        *state->top++ = (uintptr_t)entry;
}

/* Either scope is a barrier target while it is being marked. */
static ALWAYS_INLINE bool is_block_in_scope(const marker *state, const void *address)
{
    return !state->is_scoped ||
           get_stored_state(&state->map, address) == (state->scope | IS_BARRIER_TARGET);
}

/* Tested before a push, since a young entry would not outlast a young collection. */
static ALWAYS_INLINE bool claim_target(marker *state, object *target, slot_id slot)
{
    if (LIKELY(is_block_in_scope(state, target)))
        return true;
    block_state target_state = get_object_state(&state->map, target);
    if (target_state & state->scope & IS_OLD && target_state & IS_EVACUATING)
        evacuation_record(state->worker->gc, slot, target);
    return target_state == state->scope || target_state & state->scope & IS_OLD;
}

static ALWAYS_INLINE void push_target(void *context, void *address, slot_kind kind)
{
    marker *state = context;
    void *reference =
        decode_reference(&state->map, load_slot(state, address, kind), kind == SLOT_VALUE);
    slot_id slot = make_slot(address, kind);
    if (state->mode == TN_DIRECT_REFERENCES) {
        if (kind == SLOT_VALUE && !reference)
            return;
        if (LIKELY(is_in_block(state->scope_block, reference)) ||
            (is_in_heap(&state->map, reference) &&
             !is_visited(&state->worker->visited, (uintptr_t)reference) &&
             claim_target(state, reference, slot)))
            *state->top++ = (uintptr_t)reference;
    } else if (is_in_handles(&state->map, reference)) {
        bool is_old_page = state->is_scoped && get_block_state(&state->map, reference) == BLOCK_OLD;
        if (is_old_page && state->scope != BLOCK_OLD)
            return;
        bool is_cached = is_near(reference, state->last_handle);
        if (is_cached)
            state->last_handle = reference;
        if (is_cached || (state->is_scoped && (!is_old_page || state->resolves_eagerly))) {
            object *target = resolve_reference(&state->map, reference, state->mode);
            if (claim_target(state, target, slot))
                push_entry(state, target);
        } else {
            __builtin_prefetch(reference);
            push_entry(state, reference);
        }
    }
}

/* ---- mark.c ---- */

/* Marks a large object, and queues it for scanning. */
void mark_large(gc_worker *worker, object *obj);
slice_action mark_scan_slice;

/* Scans the weak and the traced slots of `obj`. */
void mark_scan_indirect(gc_worker *worker, object *obj, const gc_descriptor *descriptor);

/* The same for an object that has just been marked, whose ephemerons and loader it notifies. */
void mark_scan_special(gc_worker *worker, object *obj, const gc_descriptor *descriptor);

/* ---- mark_loop.c ---- */

/* Pushes `obj`, or overflows it if the stack is full. */
void mark_push_object(gc_worker *worker, object *obj);

/* Overflows entries, if necessary, until STACK_RESERVE more fit on the stack. */
void mark_reserve_stack(gc_worker *worker);

/* The `drain` of marking_all, and that of the other two. */
size_t mark_drain_all(gc_worker *worker, size_t steps);
size_t mark_drain_scoped(gc_worker *worker, size_t steps);
