/* The verifier's second pass: every root and slot leads to an object's start, and a young
 * collection would find each one that leads to a young object. */
#include "gc/verify.h"

#include "space/handles.h"

typedef struct {
    tn_visitor visitor;
    collector *gc;
    const heap_spaces *spaces;
    foreign_heaps others;
    tn_error *error;
    bool failed;

    /* Whose slots are being visited. Neither: they are roots. */
    const object *owner;
    const class_roots *roots;
    bool skipped; /* a young collection would skip that owner, class_roots or list */

    bool checks_barrier;
    address_table recorded; /* the remembered entries, and later the slots that others report too */
    bool has_shared;

    bool checks_marking;
    bool is_scanned;      /* the marking cycle will not visit that owner or class_roots again */
    bool may_be_dead;     /* the cycle has yet to remove the dead from these slots */
    address_table shaded; /* the objects on the old tracer's stacks and lists */
} verifier;

static verifier *get_verifier(tn_visitor *visitor)
{
    return CONTAINER_OF(visitor, verifier, visitor);
}

static message_buffer describe_slot(const verifier *state, slot_id slot)
{
    return state->owner   ? name_slot(state->spaces, state->owner, slot)
           : state->roots ? name_static(state->roots, slot)
                          : name_root(state->gc->world, slot);
}

static NEVER_INLINE void report_error(verifier *state, slot_id slot, message_buffer reason)
{
    if (!state->failed)
        CORRUPT(state->error, "%s %s", describe_slot(state, slot).text, reason.text);
    state->failed = true;
}

/* ---- [old-to-young] ---- */

/* If the table cannot grow, the barrier check is disabled. */
static void record_key(verifier *state, void *key)
{
    state->checks_barrier = state->checks_barrier && table_insert(&state->recorded, key);
}

static bool is_declared(const heap_spaces *spaces, const object *obj, slot_id slot)
{
    const gc_descriptor *descriptor = get_descriptor(&spaces->classes, obj);
    const char *address = (char *)get_slot_address(slot);
    bool is_ref32 = get_slot_kind(slot) == SLOT_REF32;
    if (descriptor->flags & CLASS_ARRAY && address >= get_array_elements(obj, descriptor))
        return is_slot_kind(descriptor->element) && is_ref32 == (descriptor->element == TN_REF32) &&
               address < get_array_elements(obj, descriptor) +
                             (get_array_length(obj, descriptor) << descriptor->element_shift);
    size_t offset = (uintptr_t)address - (uintptr_t)obj;
    if (is_ref32)
        return offset / sizeof(tn_ref32) < BITMAP_WORDS &&
               descriptor->refs32 & get_ref32_bit(offset);
    return offset % WORD == 0 && offset / WORD < BITMAP_WORDS &&
           (descriptor->refs | descriptor->values) & get_slot_bit(offset);
}

static bool check_entry(verifier *state, uintptr_t entry)
{
    const heap_spaces *spaces = state->spaces;
    char *address = (char *)get_slot_address(entry);
    const object *obj = find_verified_object(spaces, address);
    if (!has_object_state(&spaces->map, obj, IS_OLD))
        return CORRUPT(state->error,
                       "[old-to-young] %p is remembered, but lies in no old object: was tn_store "
                       "given the wrong owner, or a buffer that no trace callback reports?",
                       (void *)address);
    if (is_object_entry(entry) ? (void *)obj != address || !(get_header(obj) & HEADER_REMEMBERED)
                               : !is_declared(spaces, obj, entry))
        return CORRUPT(state->error, "%s was given to tn_store, but is not a slot in its layout",
                       name_slot(spaces, obj, entry).text);
    if (is_object_entry(entry) && !state->gc->remembered->filling->has_objects)
        return CORRUPT(state->error, "the remembered set does not know that it lists objects");
    record_key(state, is_object_entry(entry) ? (void *)entry : address);
    return true;
}

static bool check_remembered_set(verifier *state)
{
    const remembered_set *set = state->gc->remembered;
    for (size_t i = 0; i < count_remembered_chunks(set, set->filling); i++) {
        const uintptr_t *entry = get_remembered_chunk(set, set->filling, i);
        for (const uintptr_t *end = entry + set->chunk_entries; entry < end && *entry; entry++)
            if (!check_entry(state, *entry))
                return false;
    }
    return true;
}

static bool is_in_dirty_block(const verifier *state, const object *obj, const char *address)
{
    const heap_map *map = &state->spaces->map;
    size_t offset = get_heap_offset(map, obj);
    if (is_in_regions(map, obj))
        offset = round_down(offset, REGION);
    else if (find_verified_object(state->spaces, address) == obj)
        offset = get_heap_offset(map, address);
    return state->gc->remembered->dirty[offset / BLOCK];
}

typedef struct {
    tn_visitor visitor;
    verifier *state;
} slot_recorder;

static void record_slot(tn_visitor *visitor, slot_id slot)
{
    record_key(CONTAINER_OF(visitor, slot_recorder, visitor)->state, get_slot_address(slot));
}

static bool is_skipped(const heap_spaces *spaces, const object *obj)
{
    return get_object_state(&spaces->map, obj) & IS_OLD && !(get_header(obj) & HEADER_REMEMBERED);
}

static bool record_traced_slots(void *context, object *obj)
{
    slot_recorder *recorder = context;
    const verifier *state = recorder->state;
    const gc_descriptor *descriptor = get_descriptor(&state->spaces->classes, obj);
    if (descriptor->flags & CLASS_TRACED &&
        (!is_skipped(state->spaces, obj) || is_in_dirty_block(state, obj, (char *)obj)))
        visit_traced_slots(&recorder->visitor, obj, descriptor);
    return true;
}

/* An open upvalue needs no barrier for a slot that its stack reports as well. */
static void record_shared_slots(verifier *state)
{
    slot_recorder recorder = {{.visit = record_slot}, state};
    roots_visit(state->gc, &recorder.visitor);
    spaces_for_each_object(state->gc->spaces, record_traced_slots, &recorder);
    state->has_shared = true;
}

static bool is_remembered(const verifier *state, slot_id slot)
{
    char *address = (char *)get_slot_address(slot);
    return !state->checks_barrier || table_find(&state->recorded, address) ||
           (state->owner && is_in_dirty_block(state, state->owner, address));
}

static const char *get_barrier_advice(const verifier *state)
{
    return state->owner   ? "was it written without tn_store or tn_touch?"
           : state->roots ? "was it written without tn_store_static?"
                          : "it is listed as old";
}

static NEVER_INLINE void check_barrier(verifier *state, slot_id slot, const object *target)
{
    if (!is_remembered(state, slot))
        report_error(
            state, slot,
            format_message(
                "breaks [old-to-young]: it refers to a young '%.40s' but is not remembered; %s",
                get_class_name(state->spaces, target), get_barrier_advice(state)));
}

/* ---- [marking] ---- */

static void record_shaded(verifier *state, const void *entries, size_t count)
{
    const heap_map *map = &state->spaces->map;
    for (void *const *entry = entries; entry < (void *const *)entries + count; entry++)
        state->checks_marking =
            state->checks_marking &&
            table_insert(&state->shaded,
                         is_in_handles(map, *entry) ? get_object(map, *entry) : *entry);
}

static void record_marking_work(verifier *state)
{
    for (size_t i = 0; state->checks_marking && i < state->gc->pool.size; i++) {
        const gc_worker *worker = get_worker_at(&state->gc->old_tracer, i);
        record_shaded(state, worker->bottom, (size_t)(worker->top - worker->bottom));
        record_shaded(state, worker->queue->entries, worker->queue->count);
        record_shaded(state, worker->deferred, worker->deferred_count);
    }
}

static bool is_shaded(const verifier *state, const object *obj)
{
    const heap_spaces *spaces = state->spaces;
    return table_find(&state->shaded, obj) ||
           (is_in_regions(&spaces->map, obj)
                ? bitmap_get(spaces->overflow_bits[GENERATION_OLD],
                             get_mark_bit_index(&spaces->map, get_object_start(obj)))
                : find_large_object(spaces, obj)->scan[GENERATION_OLD].cursor != nullptr);
}

/* A small object that is marked and shaded again is not scanned again, unless it is deferred. */
static bool is_scanned(const verifier *state, const object *obj, const gc_descriptor *descriptor)
{
    bool may_be_pending =
        !is_in_regions(&state->spaces->map, obj) || descriptor->flags & CLASS_TRACED;
    return state->checks_marking && state->skipped && !(descriptor->flags & CLASS_ANY_WEAK) &&
           is_marked(state->spaces, obj) && !(may_be_pending && is_shaded(state, obj));
}

static NEVER_INLINE void check_marking(verifier *state, slot_id slot, const object *target)
{
    if (!is_marked(state->spaces, target) && !is_shaded(state, target) &&
        !is_remembered(state, slot))
        report_error(
            state, slot,
            format_message(
                "breaks [marking]: the marking cycle would miss the '%.40s' that it refers to; %s",
                get_class_name(state->spaces, target), get_barrier_advice(state)));
}

/* ---- References ---- */

static NEVER_INLINE void check_external_pointer(verifier *state, slot_id slot,
                                                const char *reference)
{
    const heap_spaces *spaces = state->spaces;
    if ((uintptr_t)reference - (uintptr_t)spaces->reservation < spaces->reservation_size)
        report_error(state, slot, explain_bad_reference(spaces, reference));
    if (get_slot_kind(slot) == SLOT_REF32)
        report_error(state, slot,
                     format_message("holds the tn_ref32 %#x, which decodes to no object: was a "
                                    "pointer outside the heap encoded?",
                                    (unsigned)tn_encode32(reference).bits));
    for (size_t i = 0; i < state->others.count; i++) {
        address_range range = state->others.ranges[i];
        if ((uintptr_t)reference - (uintptr_t)range.start < get_range_size(range))
            report_error(state, slot,
                         format_message("holds %p, which is in another heap", (void *)reference));
    }
}

/* NULL unless `reference` is that of an object. */
static ALWAYS_INLINE const object *get_target(const heap_spaces *spaces, void *reference)
{
    if (spaces->map.mode == TN_DIRECT_REFERENCES)
        return is_object_start(spaces, reference) ? reference : nullptr;
    bool is_handle = is_in_handles(&spaces->map, reference) && (uintptr_t)reference % WORD == 0 &&
                     is_handle_in_use(spaces, reference);
    return is_handle && is_object_start(spaces, *(object **)reference) ? *(object **)reference
                                                                       : nullptr;
}

static bool is_dead_reference(const verifier *state, void *reference)
{
    const heap_spaces *spaces = state->spaces;
    if (state->gc->cycle.phase != CYCLE_RECLAIMING ||
        (is_in_handles(&spaces->map, reference) && !is_handle_in_use(spaces, reference)))
        return false;
    const object *obj = get_object(&spaces->map, reference);
    return obj && get_block_state(&spaces->map, obj) & IS_OLD && is_dead(spaces, obj);
}

static void check_slot(tn_visitor *visitor, slot_id slot)
{
    verifier *state = get_verifier(visitor);
    const heap_spaces *spaces = state->spaces;
    void *reference = load_reference(&spaces->map, slot);
    const object *target = reference ? get_target(spaces, reference) : nullptr;
    if (target) {
        if (state->skipped && get_object_state(&spaces->map, target) & IS_YOUNG)
            check_barrier(state, slot, target);
        else if (state->is_scanned && get_object_state(&spaces->map, target) & IS_OLD)
            check_marking(state, slot, target);
    } else if (is_dead_reference(state, reference)) {
        if (!state->may_be_dead)
            report_error(state, slot,
                         format_message("holds %p, which is reachable but which the marking cycle "
                                        "did not mark: was it stored without a barrier?",
                                        reference));
    } else if (slot_load(slot) == TOMBSTONE_WORD && spaces->quarantine) {
        report_error(state, slot,
                     format_message("holds a word that was read through a stale reference"));
    } else if (reference) {
        check_external_pointer(state, slot, reference);
    }
}

static bool check_object(void *context, object *obj)
{
    verifier *state = context;
    const gc_descriptor *descriptor = get_descriptor(&state->spaces->classes, obj);
    const cycle_state *cycle = &state->gc->cycle;
    bool has_lists = cycle->phase == CYCLE_MARKING || cycle->has_dead_references;
    if (get_header(obj) & HEADER_REMEMBERED && state->checks_barrier &&
        !table_find(&state->recorded, (void *)make_object_entry(obj)))
        return CORRUPT(state->error, "[old-to-young] the '%.40s' at %p is flagged but not listed",
                       descriptor->cls->layout.name, (void *)obj);
    if (descriptor->flags & CLASS_ANY_WEAK &&
        (((const weak_node *)obj)->links[GENERATION_YOUNG] ||
         (((const weak_node *)obj)->links[GENERATION_OLD] && !has_lists)))
        return CORRUPT(state->error, "the weak object at %p is still on a collection's list",
                       (void *)obj);
    if (!descriptor->has_slots)
        return true;
    state->owner = obj;
    state->skipped = is_skipped(state->spaces, obj);
    state->is_scanned = is_scanned(state, obj, descriptor);
    state->may_be_dead = descriptor->flags & CLASS_ANY_WEAK && cycle->has_dead_references;
    if (state->skipped && descriptor->cls->layout.trace && !state->has_shared)
        record_shared_slots(state);
    visit_every_slot(&state->visitor, obj, descriptor);
    return !state->failed;
}

/* ---- Roots, and the library's own lists ---- */

static void check_reference_list(verifier *state, const reference_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        state->skipped = i < list->old_count;
        check_slot(&state->visitor, make_ref_slot(&list->references[i]));
    }
    if (list->old_count > list->count || list->count + list->reserved > list->capacity)
        state->failed = !CORRUPT(state->error, "a list of finalizers or destructors is miscounted");
}

static void check_pins(verifier *state, const address_table *pins, bool old)
{
    state->skipped = old;
    for (size_t i = 0; pins->count && i < pins->capacity; i++)
        check_slot(&state->visitor, make_ref_slot(&pins->entries[i].key));
}

static bool check_roots(verifier *state)
{
    collector *gc = state->gc;
    roots_visit(gc, &state->visitor);
    check_pins(state, &gc->young_pins, false);
    check_pins(state, &gc->old_pins, true);
    state->may_be_dead = true;
    check_reference_list(state, &gc->weak.destructible);
    state->may_be_dead = false;
    check_reference_list(state, &gc->weak.finalizable);
    check_reference_list(state, &gc->weak.ready);
    for (tn_loader *loader = &gc->metaspace->boot; loader; loader = loader->next) {
        if (gc->cycle.phase == CYCLE_RECLAIMING && !loader->marked)
            continue;
        for (class_roots *roots = &loader->class_roots; roots; roots = roots->next) {
            state->roots = roots;
            state->skipped = !roots->young;
            visit_class_roots(roots, &state->visitor);
        }
    }
    return !state->failed;
}

static void clear_start_bits(const heap_spaces *spaces)
{
    for (size_t i = 0; i < spaces->region_pool.end; i++)
        if (get_region_state(spaces, &spaces->regions[i]) != BLOCK_FREE)
            memset(get_start_bits(spaces) + i * REGION_MARKS, 0, sizeof(uint64_t) * REGION_MARKS);
}

bool verify_heap(collector *gc, foreign_heaps others, tn_error *error)
{
    verifier state = {.visitor = {.visit = check_slot, .full = true},
                      .gc = gc,
                      .spaces = gc->spaces,
                      .others = others,
                      .error = error,
                      .checks_barrier = gc->remembered->state == REMEMBERED_COMPLETE,
                      .checks_marking = gc->cycle.phase == CYCLE_MARKING};
    record_marking_work(&state);
    bool valid = verify_spaces(gc, error) && check_remembered_set(&state) && check_roots(&state) &&
                 spaces_for_each_object(gc->spaces, check_object, &state);
    clear_start_bits(gc->spaces);
    table_clear(&state.shaded);
    table_clear(&state.recorded);
    return valid;
}
