/* Invariant [once]: forwarding an address twice is wrong, and the new address of one object may be
 * the old address of another. Declared slots are updated exactly once. A root or a traced slot may
 * be reported twice, so it first gets its new address in the shadow range: an unmapped image of the
 * regions, which a second report ignores. A last pass subtracts `shadow_offset`.
 *
 * In handle mode none of this arises, since only handles change. */
#include "gc/compact.h"

#include "gc/mark.h"
#include "gc/weak.h"
#include "os/native.h"
#include "os/poison.h"

typedef struct {
    tn_visitor visitor;
    collector *gc;
    relocator plan;
    const gc_descriptor *descriptors;
    bool moves; /* slots change: something moves, and references are direct */
} updater;

static updater *get_updater(tn_visitor *visitor)
{
    return CONTAINER_OF(visitor, updater, visitor);
}

static updater make_updater(collector *gc, compaction work, void (*visit)(tn_visitor *, slot_id))
{
    return (updater){{.visit = visit, .full = true},
                     gc,
                     make_relocator(gc),
                     gc->spaces->classes.descriptors,
                     work.sparse_count && gc->spaces->map.mode == TN_DIRECT_REFERENCES};
}

/* ---- Slots ---- */

static ALWAYS_INLINE void update_slot(void *context, void *address, slot_kind kind)
{
    const updater *state = context;
    uint64_t word = read_slot_word(address, kind);
    object *target = decode_reference(&state->plan.map, word, kind == SLOT_VALUE);
    object *forwardee = get_forwarding_address(&state->plan, target);
    if (forwardee != target)
        write_slot_word(address, kind, word + ((uintptr_t)forwardee - (uintptr_t)target));
}

/* A tn_ref32 cannot hold a shadow address, and needs none: no callback can report it. */
static void forward_to_shadow(tn_visitor *visitor, slot_id slot)
{
    const updater *state = get_updater(visitor);
    ptrdiff_t shadow_offset =
        get_slot_kind(slot) == SLOT_REF32 ? 0 : state->gc->spaces->shadow_offset;
    uint64_t word = slot_load(slot);
    object *target = decode_reference(&state->plan.map, word, slot & TN_VALUE_SLOT);
    object *forwardee = get_forwarding_address(&state->plan, target);
    if (forwardee != target)
        slot_store(slot,
                   word + ((uintptr_t)forwardee - (uintptr_t)target) + (uint64_t)shadow_offset);
}

static bool is_in_shadow(const heap_spaces *spaces, const void *address)
{
    return is_in_regions(&spaces->map,
                         (void *)((uintptr_t)address - (uintptr_t)spaces->shadow_offset));
}

static void restore_from_shadow(tn_visitor *visitor, slot_id slot)
{
    const heap_spaces *spaces = get_updater(visitor)->gc->spaces;
    uint64_t word = slot_load(slot);
    if (is_in_shadow(spaces, decode_reference(&spaces->map, word, slot & TN_VALUE_SLOT)))
        slot_store(slot, word - (uint64_t)spaces->shadow_offset);
}

/* ---- Objects ---- */

/* Comes before the declared slots, which then skip any that the callback reported too. */
static NEVER_INLINE void update_special(collector *gc, object *obj, const gc_descriptor *descriptor)
{
    updater state = make_updater(gc, (compaction){0}, forward_to_shadow);
    for_each_slot_in_bitmap(obj, get_weak_slots(descriptor), SLOT_REF, update_slot, &state);
    if (!(descriptor->flags & CLASS_TRACED))
        return;
    visit_traced_slots(&state.visitor, obj, descriptor);
    if (is_in_regions(&state.plan.map, obj))
        get_region(gc->spaces, obj)->traced = true;
}

/* A range of objects that moved by one `shift`, so references within it need no lookup. */
typedef struct {
    updater update;
    uintptr_t from;
    size_t size;
    uintptr_t shift;
} moved_range;

static ALWAYS_INLINE void update_slot_in_range(void *context, void *address, slot_kind kind)
{
    moved_range *state = context;
    uint64_t word = read_slot_word(address, kind);
    if ((uintptr_t)decode_reference(&state->update.plan.map, word, kind == SLOT_VALUE) -
            state->from >=
        state->size)
        update_slot(&state->update, address, kind);
    else if (state->shift)
        write_slot_word(address, kind, word + state->shift);
}

static ALWAYS_INLINE void update_range(moved_range *state, address_range from, char *to)
{
    constexpr size_t PREFETCH_DISTANCE = 4096;
    state->from = (uintptr_t)from.start;
    state->size = get_range_size(from);
    state->shift = (uintptr_t)to - state->from;
    for (const char *end = to + state->size; to < end;) {
        object *obj = get_object_at(to);
        const gc_descriptor *descriptor =
            &state->update.descriptors[get_class_number(*get_header_address(obj))];
        __builtin_prefetch(to + PREFETCH_DISTANCE);
        to += get_object_size(obj, descriptor);
        if (UNLIKELY(descriptor->flags & CLASS_MOVED) && state->shift)
            descriptor->cls->layout.moved(obj, (uintptr_t)obj - state->shift);
        if (!state->update.moves)
            continue;
        if (UNLIKELY(descriptor->flags & (CLASS_TRACED | CLASS_ANY_WEAK)))
            update_special(state->update.gc, obj, descriptor);
        for_each_slot(obj, descriptor, update_slot_in_range, state);
    }
}

static ALWAYS_INLINE void update_in_place(void *context, address_range objects)
{
    update_range(context, objects, objects.start);
}

typedef struct {
    moved_range state;
    char *to;
    char *split;
    ptrdiff_t split_delta; /* from the first destination to the second */
    bool needs_scan;       /* objects must be scanned as well as moved */
    bool has_padding;      /* ranges need not be adjacent in their destination */
} slider;

/* Returns the destination of the range at `from`, and fills the gap after the previous range, which
 * ended at `previous_end`. */
static NEVER_INLINE char *skip_padding(const collector *gc, const char *from, char *previous_end)
{
    relocator plan = make_relocator(gc);
    char *to = get_object_start(get_forwarding_address(&plan, get_object_at(from)));
    heap_region *region = get_region(gc->spaces, to);
    char *start = get_region_start(gc->spaces, region);
    address_range gap = {(uintptr_t)previous_end - (uintptr_t)start < REGION ? previous_end : start,
                         to};
    fill_range(gap);
    region->padding += (uint32_t)get_range_size(gap);
    return to;
}

static ALWAYS_INLINE void slide_range(void *context, address_range objects)
{
    slider *state = context;
    while (objects.start < objects.end) {
        if (UNLIKELY(state->has_padding))
            state->to = skip_padding(state->state.update.gc, objects.start, state->to);
        else if (UNLIKELY(objects.start == state->split))
            state->to += state->split_delta;
        address_range slice = {objects.start, objects.start < state->split
                                                  ? MIN(objects.end, state->split)
                                                  : objects.end};
        move_object(state->to, slice.start, get_range_size(slice));
        if (state->needs_scan)
            update_range(&state->state, slice, state->to);
        state->to += get_range_size(slice);
        objects.start = slice.end;
    }
}

/* ---- The tasks that workers share ---- */

typedef struct {
    collector *gc;
    compaction work;
    size_t regions, handle_pages;
    large_object *next_large; /* this and `large_cursor` are under the workers' lock */
    char *large_cursor;
} compaction_job;

static void slide_group(const compaction_job *job, size_t group)
{
    collector *gc = job->gc;
    size_t first = group * job->work.group_size;
    bool has_padding = gc->spaces->classes.flags_seen & CLASS_ALIGNED;
    char *previous_end = nullptr;
    for (size_t i = first; i < MIN(first + job->work.group_size, job->work.sparse_count); i++) {
        const heap_region *region = gc->sparse[i];
        const relocation *move = &gc->relocations[get_region_index(gc->spaces, region)];
        char *start = get_region_start(gc->spaces, region);
        slider state = {.state.update = make_updater(gc, job->work, nullptr),
                        .to = has_padding ? previous_end : move->bases[0],
                        .has_padding = has_padding,
                        .split = start + move->split * WORD,
                        .split_delta = move->bases[1] - move->bases[0]};
        state.needs_scan = state.state.update.moves || gc->spaces->classes.flags_seen & CLASS_MOVED;
        unpoison(start, REGION);
        region_for_each_marked_range(gc->spaces, region, slide_range, &state);
        previous_end = state.to;
    }
}

static void update_unmoved_region(const compaction_job *job, size_t index)
{
    collector *gc = job->gc;
    heap_spaces *spaces = gc->spaces;
    heap_region *region = &spaces->regions[index];
    if (!region->live || gc->relocations[index].bases[0])
        return;
    moved_range state = {.update = make_updater(gc, job->work, nullptr)};
    if (state.update.moves)
        region_for_each_marked_range(spaces, region, update_in_place, &state);
    gc->relocations[index].is_preswept =
        job->work.presweeps && region_is_fragmented(spaces, region);
    if (region->live == REGION || gc->relocations[index].is_preswept)
        return;
    free_list chunks = {0};
    bool is_immovable = region->fixed || region->has_retained || !spaces->may_move;
    region_sweep(spaces, region, &chunks, is_immovable ? MIN_OBJECT : MIN_USEFUL_CHUNK, gc->number);
    if (chunks.bytes) {
        pthread_mutex_lock(&gc->lock);
        free_list_merge(region->fixed ? &spaces->fixed_chunks : &spaces->old_chunks, &chunks);
        pthread_mutex_unlock(&gc->lock);
    }
}

static void sweep_handle_page(const compaction_job *job, size_t index)
{
    const heap_spaces *spaces = job->gc->spaces;
    relocator plan = make_relocator(job->gc);
    handle_page *page = &spaces->handles.pages[index];
    object **handles = (object **)get_unit_start(&spaces->handles.pool, index);
    for (size_t word = 0; word < PAGE_HANDLE_WORDS; word++, handles += WORD_BITS) {
        prefetch_for_reading(handles + PAGE_HANDLES, sizeof *handles * WORD_BITS);
        page->used[word] = find_live_handles(spaces, handles, page->used[word]);
        for (uint64_t bits = page->used[word]; job->work.sparse_count && bits; bits &= bits - 1)
            handles[find_lowest_bit(bits)] =
                get_forwarding_address(&plan, handles[find_lowest_bit(bits)]);
    }
}

/* Claims the next `slice` of the live large objects that have slots. */
static large_object *claim_large_slice(compaction_job *job, address_range *slice)
{
    const class_table *classes = &job->gc->spaces->classes;
    pthread_mutex_lock(&job->gc->lock);
    large_object *large = job->next_large;
    while (large && (!large->marked || job->large_cursor >= large->start + large->size ||
                     !get_descriptor(classes, get_object_at(large->start))->has_slots))
        large = large->next;
    job->next_large = large;
    if (large) {
        slice->start = MAX(job->large_cursor, large->start);
        /* Its callback may report any of its elements, so one worker takes all of a traced one. */
        bool whole = get_descriptor(classes, get_object_at(large->start))->flags & CLASS_TRACED;
        slice->end = MIN(slice->start + (whole ? large->size : REGION), large->start + large->size);
        job->large_cursor = slice->end;
    }
    pthread_mutex_unlock(&job->gc->lock);
    return large;
}

static void update_large_objects(compaction_job *job)
{
    updater state = make_updater(job->gc, job->work, nullptr);
    address_range slice = {0};
    for (large_object *large; state.moves && (large = claim_large_slice(job, &slice));) {
        object *obj = get_object_at(large->start);
        const gc_descriptor *descriptor = &state.descriptors[get_class_number(get_header(obj))];
        if (slice.start == large->start) {
            update_special(job->gc, obj, descriptor);
            for_each_field(obj, descriptor, update_slot, &state);
        }
        for_each_element(obj, descriptor, (uintptr_t)slice.start, (uintptr_t)slice.end, update_slot,
                         &state);
    }
}

static void run_slide_task(void *context, size_t index)
{
    compaction_job *job = context;
    if (index < job->work.group_count)
        slide_group(job, index);
    else
        update_large_objects(job);
}

static void run_in_place_task(void *context, size_t index)
{
    const compaction_job *job = context;
    if (index < job->regions)
        update_unmoved_region(job, index);
    else
        sweep_handle_page(job, index - job->regions);
}

void compact_heap(collector *gc, compaction work)
{
    compaction_job job = {.gc = gc,
                          .work = work,
                          .regions = gc->spaces->region_pool.end,
                          .handle_pages = gc->spaces->handles.pool.end,
                          .next_large = gc->spaces->large.first.next};
    if (work.sparse_count)
        worker_pool_run_tasks(&gc->pool, work.group_count + gc->pool.size, work.is_parallel,
                              run_slide_task, &job);
    worker_pool_run_tasks(&gc->pool, job.regions + job.handle_pages, work.is_parallel,
                          run_in_place_task, &job);
}

/* ---- Roots and weak tables ---- */

static void visit_all_roots(collector *gc, tn_visitor *visitor)
{
    roots_visit(gc, visitor);
    roots_visit_classes(gc, visitor);
}

void compact_roots(collector *gc, compaction work)
{
    updater state = make_updater(gc, work, forward_to_shadow);
    if (state.moves)
        visit_all_roots(gc, &state.visitor);
}

static bool survives(tn_visitor *visitor, slot_id slot)
{
    updater *state = get_updater(visitor);
    const heap_spaces *spaces = state->gc->spaces;
    void *reference = load_reference(&spaces->map, slot);
    if (spaces->map.mode == TN_HANDLE_REFERENCES)
        return !is_in_handles(&spaces->map, reference) || is_handle_in_use(spaces, reference);
    if (is_in_heap(&spaces->map, reference) && !is_marked(spaces, reference))
        return false;
    update_slot(state, get_slot_address(slot), get_slot_kind(slot));
    return true;
}

/* The runtime's sweep_weak runs once and must see final addresses, as for a rehash, so [once] holds
 * by recording each changed slot. If that allocation fails, it uses the shadow range. */
typedef struct {
    updater update;
    address_table changed; /* from a granule of memory to the words stored in its slots */
    const char *callback_frames;
    bool used_shadow;
} weak_sweeper;

/* A table's slots are contiguous, so their records need no more memory than the table. */
constexpr size_t GRANULE_WORDS = 32;

static uint64_t *find_recorded_word(address_table *changed, const slot_word *address, bool create)
{
    void *granule = (void *)round_down((uintptr_t)address, (size_t)GRANULE_WORDS * WORD);
    table_entry *entry = create ? table_insert(changed, granule) : table_find(changed, granule);
    if (entry && create && !entry->value)
        entry->value = (uintptr_t)native_alloc_zeroed((size_t)GRANULE_WORDS * WORD);
    return entry && entry->value ? (uint64_t *)entry->value + (address - (slot_word *)granule)
                                 : nullptr;
}

static void free_recorded_words(address_table *changed)
{
    for (size_t i = 0; i < changed->capacity; i++)
        native_free((void *)changed->entries[i].value);
    table_clear(changed);
}

static bool survives_once(tn_visitor *visitor, slot_id slot)
{
    weak_sweeper *sweep = CONTAINER_OF(get_updater(visitor), weak_sweeper, update);
    slot_word *address = get_slot_address(slot);
    uint64_t before = slot_load(slot);
    uint64_t *recorded = find_recorded_word(&sweep->changed, address, false);
    if (recorded && *recorded == before)
        return true;
    if (!survives(visitor, slot))
        return false;
    restore_from_shadow(visitor, slot); /* It may be a root or a traced slot as well. */
    /* A local of the callback holds one reference after another. */
    if (slot_load(slot) == before ||
        stack_is_local(address, __builtin_frame_address(0), sweep->callback_frames))
        return true;
    recorded = recorded ? recorded : find_recorded_word(&sweep->changed, address, true);
    if (recorded) {
        *recorded = slot_load(slot);
    } else {
        slot_store(slot, slot_load(slot) + (uint64_t)sweep->update.gc->spaces->shadow_offset);
        sweep->used_shadow = true;
    }
    return true;
}

static bool survives_from_shadow(tn_visitor *visitor, slot_id slot)
{
    restore_from_shadow(visitor, slot);
    return true;
}

static void sweep_runtime_tables(collector *gc, compaction work)
{
    weak_sweeper sweep = {make_updater(gc, work, weak_visit_in_sweep),
                          .callback_frames = __builtin_frame_address(0)};
    sweep.update.visitor.survives = sweep.update.moves ? survives_once : survives;
    gc->config->sweep_weak(&sweep.update.visitor, gc->config->user);
    free_recorded_words(&sweep.changed);
    sweep.update.visitor.survives = survives_from_shadow;
    if (sweep.used_shadow)
        gc->config->sweep_weak(&sweep.update.visitor, gc->config->user);
}

static bool finish_traced(void *context, object *obj)
{
    updater *state = context;
    const gc_descriptor *descriptor = &state->descriptors[get_class_number(get_header(obj))];
    if (descriptor->flags & CLASS_TRACED)
        visit_traced_slots(&state->visitor, obj, descriptor);
    return true;
}

static void finish_region(void *context, size_t index)
{
    updater *state = context;
    heap_region *region = &state->gc->spaces->regions[index];
    if (region->traced)
        region_for_each_object(state->gc->spaces, region, finish_traced, state);
}

void compact_finish(collector *gc, compaction work)
{
    heap_spaces *spaces = gc->spaces;
    updater state = make_updater(gc, work, weak_visit_in_sweep);
    state.visitor.survives = survives;
    if (state.moves) {
        reference_list_visit(&gc->weak.destructible, &state.visitor);
        reference_list_visit(&gc->weak.finalizable, &state.visitor);
    }
    weak_sweep_providers(gc, &state.visitor);
    if (gc->config->sweep_weak)
        sweep_runtime_tables(gc, work);
    if (!state.moves)
        return;

    state = make_updater(gc, work, restore_from_shadow);
    visit_all_roots(gc, &state.visitor);
    worker_pool_run_tasks(&gc->pool, spaces->region_pool.end, work.is_parallel, finish_region,
                          &state);
    for (const large_object *large = spaces->large.first.next; large; large = large->next)
        if (large->marked)
            finish_traced(&state, get_object_at(large->start));
}
