/* A stack entry is an object that has been reached but not scanned, or a slot whose target is
 * young. A scan copies at once the targets that lie in the block of the latest one, and pushes the
 * other slots, so that their targets can be prefetched.
 *
 * An object that cannot be copied, because it is pinned or large or space is exhausted, is
 * retained: it is scanned in place, and a small one stays young or is promoted where it is. */
#include "gc/copy.h"

#include "gc/plab.h"

constexpr uintptr_t OLD_SOURCE = (uintptr_t)1 << 63; /* added to a slot in an old object */

/* How a worker claims the exclusive right to copy an object. An atomic operation costs as much as
 * the copy, so where objects have locality, one block lock covers all of them. All workers in a run
 * use the same mode. */
typedef enum : uint8_t { CLAIM_NOTHING, CLAIM_HEADER, CLAIM_BLOCK } claim_mode;

/* A stack entry, with its slot's contents and target. */
typedef struct {
    uintptr_t entry;
    uint64_t word;
    object *target;
} work_item;

/* Hot loop state, held in registers. `mode` and `claim` are constant in each specialization. */
typedef struct {
    gc_worker *worker;
    heap_map map;
    const gc_descriptor *descriptors;
    uintptr_t *top;
    uintptr_t source;             /* OLD_SOURCE while an old object is scanned, or else 0 */
    optional_block current_block; /* all of its objects are being collected */
    ptrdiff_t prefetch_lead;      /* from an object in that block */
    const object *last_copied;
    object **copies_end; /* of the queue of copies that have yet to be scanned */
    tn_reference_mode mode;
    claim_mode claim;
} copier;

static claim_mode get_claim_mode(const gc_worker *worker)
{
    if (!worker->shared)
        return CLAIM_NOTHING;
    return worker->tracer->scattered ? CLAIM_HEADER : CLAIM_BLOCK;
}

static ALWAYS_INLINE copier make_copier(gc_worker *worker, tn_reference_mode mode, claim_mode claim)
{
    const heap_spaces *spaces = worker->gc->spaces;
    return (copier){.worker = worker,
                    .map = spaces->map,
                    .descriptors = spaces->classes.descriptors,
                    .top = worker->top,
                    .mode = mode,
                    .claim = claim};
}

/* For cold paths, which are not specialized. */
static ALWAYS_INLINE copier make_generic_copier(gc_worker *worker)
{
    return make_copier(worker, worker->gc->spaces->map.mode, get_claim_mode(worker));
}

/* A worker holds one block at most, and none while it waits for another or runs a callback. */
static void release_block(gc_worker *worker)
{
    if (as_copy_worker(worker)->held_block)
        atomic_store_explicit(as_copy_worker(worker)->held_block, false, memory_order_release);
    as_copy_worker(worker)->held_block = nullptr;
}

static NEVER_INLINE void claim_block(gc_worker *worker, atomic_bool *lock)
{
    release_block(worker);
    for (unsigned steps = 0; atomic_exchange_explicit(lock, true, memory_order_acquire);)
        do
            back_off(&steps);
        while (atomic_load_explicit(lock, memory_order_relaxed));
    as_copy_worker(worker)->held_block = lock;
}

static ALWAYS_INLINE object *get_target(const copier *state, slot_kind kind, uint64_t word)
{
    return resolve_reference(&state->map, decode_reference(&state->map, word, kind & SLOT_VALUE),
                             state->mode);
}

/* Defers the scan of `obj` to the stack or the large object queue. */
static void schedule_scan(gc_worker *worker, object *obj)
{
    heap_spaces *spaces = worker->gc->spaces;
    if (!is_in_regions(&spaces->map, obj))
        trace_queue_large(worker->tracer, find_large_object(spaces, obj));
    else if (worker->top < worker->limit)
        *worker->top++ = make_object_entry(obj);
    else
        trace_overflow(worker, obj);
}

/* ---- Retaining in place ---- */

static object *get_new_address(object *obj, header word)
{
    return word & HEADER_FORWARDED ? get_forwardee(word) : obj;
}

/* Returns `obj`, or its forwardee if another worker copied it first. */
static NEVER_INLINE object *retain_object(gc_worker *worker, object *obj, header word,
                                          bool is_pinned)
{
    collector *gc = worker->gc;
    bool has_failed =
        !is_pinned && gc->young.parameters.ages_pins && is_in_regions(&gc->spaces->map, obj);
    header aged = has_failed ? set_max_age(word) : increment_age(word);
    if (!replace_header(obj, &word, (aged & ~HEADER_PENDING_KEY) | HEADER_RETAINED))
        return get_new_address(obj, word);
    plab_count_retained(as_copy_worker(worker), obj, word);
    if (word & HEADER_PENDING_KEY)
        weak_release_pending(worker, obj, obj);
    if (get_header_descriptor(&gc->spaces->classes, word)->has_slots)
        schedule_scan(worker, obj);
    return obj;
}

static ALWAYS_INLINE object *retain_uncopied(copier *state, object *obj, header word)
{
    state->worker->top = state->top;
    object *address = retain_object(state->worker, obj, word, false);
    state->top = state->worker->top;
    return address;
}

static void pin(gc_worker *worker, object *obj)
{
    if (get_object_state(&worker->gc->spaces->map, obj) & IS_COLLECTED &&
        !(get_header(obj) & HEADER_RETAINED))
        retain_object(worker, obj, get_header(obj), true);
}

/* ---- Copying ---- */

static NEVER_INLINE void notify_moved(gc_worker *worker, object *from, object *copy,
                                      const gc_descriptor *descriptor)
{
    release_block(worker);
    if (descriptor->flags & CLASS_MOVED)
        descriptor->cls->layout.moved(copy, (uintptr_t)from);
    if (get_header(copy) & HEADER_PENDING_KEY) {
        set_header(copy, get_header(copy) & ~(header)HEADER_PENDING_KEY);
        weak_release_pending(worker, from, copy);
    }
}

/* Returns `obj`'s header. With CLAIM_BLOCK, an unreached object is claimed on return. */
static ALWAYS_INLINE header read_header(const copier *state, const object *obj)
{
    if (state->claim == CLAIM_NOTHING)
        return *get_header_address(obj);
    header word = __atomic_load_n(get_header_address(obj), __ATOMIC_ACQUIRE);
    if (state->claim == CLAIM_HEADER || word & (HEADER_FORWARDED | HEADER_RETAINED))
        return word;
    atomic_bool *lock = &state->worker->gc->block_locks[get_heap_offset(&state->map, obj) / BLOCK];
    if (LIKELY(lock == as_copy_worker(state->worker)->held_block))
        return word;
    claim_block(state->worker, lock);
    return get_header(obj);
}

/* Returns the unique new address of `obj`. A new copy with slots is queued.
 *
 * Order [forward]: the header may be set before the bytes are copied, since no worker reads
 * another's copy. The release and acquire carry only the block state of the copy's region. */
static ALWAYS_INLINE object *evacuate(copier *state, object *obj)
{
    gc_worker *worker = state->worker;
    header word = read_header(state, obj);
    if (word & (HEADER_FORWARDED | HEADER_RETAINED)) {
        record_visited(&worker->visited, (uintptr_t)obj, true);
        return get_new_address(obj, word);
    }
    const gc_descriptor *descriptor = &state->descriptors[get_class_number(word)];
    size_t size = get_object_size(obj, descriptor);
    if (UNLIKELY(size > MAX_SMALL))
        return retain_uncopied(state, obj, word);

    bool stays_young = get_age(word) < as_copy_worker(worker)->threshold;
    address_range *plab =
        stays_young ? &as_copy_worker(worker)->survivor : &as_copy_worker(worker)->old;
    if (UNLIKELY(get_range_size(*plab) < size || descriptor->max_padding)) {
        plab = plab_prepare(as_copy_worker(worker), size, descriptor->max_padding, stays_young);
        if (!plab)
            return retain_uncopied(state, obj, word);
        stays_young = plab == &as_copy_worker(worker)->survivor;
    }
    object *copy = get_object_at(plab->start);
    if (state->claim == CLAIM_HEADER && !replace_header(obj, &word, make_forwarding_header(copy)))
        return get_new_address(obj, word);
    plab->start += size;
    /* Workers that lose a claim on the header still use it, so that copy leaves it out. */
    if (state->claim != CLAIM_HEADER)
        move_object(get_object_start(copy), get_object_start(obj), size);
    else if (size > MIN_OBJECT)
        move_object((char *)copy, (char *)obj, size - TN_HEADER_SIZE);
    else
        memcpy(copy, obj, WORD);
    if (state->claim == CLAIM_NOTHING)
        *get_header_address(obj) = make_forwarding_header(copy);
    else if (state->claim == CLAIM_BLOCK)
        __atomic_store_n(get_header_address(obj), make_forwarding_header(copy), __ATOMIC_RELEASE);
    if (stays_young) {
        word = increment_age(word);
        as_copy_worker(worker)->bytes_by_age[get_age(word)] += size;
    }
    *get_header_address(copy) = word;

    if (UNLIKELY(word & HEADER_PENDING_KEY || descriptor->flags & CLASS_MOVED))
        notify_moved(worker, obj, copy, descriptor);
    *state->copies_end = copy;
    state->copies_end += descriptor->has_slots;
    return copy;
}

/* Redirects the slot at `address`, which holds `word`, from the target `from` to `to`. */
static ALWAYS_INLINE void redirect_slot(const copier *state, void *address, slot_kind kind,
                                        uint64_t word, object *from, object *to)
{
    if (state->mode == TN_DIRECT_REFERENCES) {
        store_slot_word(address, kind,
                        kind == SLOT_VALUE ? word + ((uintptr_t)to - (uintptr_t)from)
                                           : (uintptr_t)to,
                        __ATOMIC_RELAXED);
        return;
    }
    object **handle = decode_reference(&state->map, word, kind == SLOT_VALUE);
    __atomic_store_n(handle, to, __ATOMIC_RELEASE); /* [forward] */
    mark_handle(state->worker->gc->spaces, handle, &as_copy_worker(state->worker)->handles,
                state->claim != CLAIM_NOTHING);
}

/* Returns the new address of the slot's young target, `obj`. */
static ALWAYS_INLINE object *update_slot(copier *state, slot_id slot, uint64_t word, object *obj)
{
    if (!(get_object_state(&state->map, obj) & IS_COLLECTED))
        return obj;
    object *address = evacuate(state, obj);
    redirect_slot(state, get_slot_address(slot), get_slot_kind(slot), word, obj, address);
    return address;
}

/* The first test is the cheaper one, and dismisses most old targets. */
static ALWAYS_INLINE bool is_young_target(const copier *state, const object *target)
{
    return get_stored_state(&state->map, target) & IS_YOUNG &&
           get_object_state(&state->map, target) & IS_YOUNG;
}

/* Maintains [old-to-young] for a slot of an old object. */
static ALWAYS_INLINE void remember_if_young(const copier *state, slot_id slot, const object *target)
{
    if (is_young_target(state, target))
        remember_slot(state->worker->gc->remembered, &as_copy_worker(state->worker)->remembered,
                      slot);
}

/* ---- Scanning ---- */

static ALWAYS_INLINE void push_if_young(copier *state, slot_id slot, const object *target)
{
    if (is_in_heap(&state->map, target) && is_young_target(state, target))
        *state->top++ = slot + state->source;
}

static ALWAYS_INLINE void push_slot(void *context, void *address, slot_kind kind)
{
    slot_id slot = make_slot(address, kind);
    push_if_young(context, slot,
                  get_target(context, kind, load_slot_word(address, kind, __ATOMIC_RELAXED)));
}

static ALWAYS_INLINE void scan_slot(void *context, void *address, slot_kind kind)
{
    copier *state = context;
    uint64_t word = load_slot_word(address, kind, __ATOMIC_RELAXED);
    object *target = get_target(state, kind, word);
    if (!is_in_block(state->current_block, target)) {
        push_if_young(state, make_slot(address, kind), target);
        return;
    }
    __builtin_prefetch((char *)target + state->prefetch_lead);
    state->last_copied = target;
    object *copy = evacuate(state, target);
    redirect_slot(state, address, kind, word, target, copy);
    if (state->source)
        remember_if_young(state, make_slot(address, kind), copy);
}

static NEVER_INLINE void scan_special(gc_worker *worker, object *obj,
                                      const gc_descriptor *descriptor, bool old)
{
    if (descriptor->flags & CLASS_ANY_WEAK) {
        weak_discover(worker, obj);
        return;
    }
    release_block(worker);
    as_copy_worker(worker)->saw_young = false;
    visit_traced_slots(&worker->visitor, obj, descriptor);
    if (old && as_copy_worker(worker)->saw_young)
        remember_object(worker->gc->remembered, &as_copy_worker(worker)->remembered, obj);
}

static ALWAYS_INLINE void scan_object(copier *state, object *obj)
{
    gc_worker *worker = state->worker;
    if (UNLIKELY(state->top >= worker->limit)) {
        trace_overflow(worker, obj);
        return;
    }
    header word = get_header(obj);
    const gc_descriptor *descriptor = &state->descriptors[get_class_number(word)];
    bool old = get_object_state(&state->map, obj) & IS_OLD ||
               is_promoted_in_place(&worker->gc->young, word);
    state->source = old ? OLD_SOURCE : 0;
    for_each_slot(obj, descriptor, scan_slot, state);
    if (UNLIKELY(descriptor->flags & (CLASS_TRACED | CLASS_ANY_WEAK))) {
        worker->top = state->top;
        scan_special(worker, obj, descriptor, old);
        state->top = worker->top;
    }
}

static void scan_slice(gc_worker *worker, large_object *large, address_range slice)
{
    copier state = make_generic_copier(worker);
    object *obj = get_object_at(large->start);
    const gc_descriptor *descriptor = &state.descriptors[get_class_number(get_header(obj))];
    bool old = large->promoted || get_object_state(&state.map, obj) & IS_OLD;
    state.source = old ? OLD_SOURCE : 0;
    bool is_first =
        for_each_slot_in_slice(obj, descriptor, slice.start, slice.end, push_slot, &state);
    worker->top = state.top;
    if (is_first && descriptor->flags & CLASS_TRACED)
        scan_special(worker, obj, descriptor, old);
}

static ALWAYS_INLINE work_item read_entry(const copier *state, uintptr_t entry)
{
    if (UNLIKELY(!entry))
        return (work_item){};
    uint64_t word = slot_load(entry & ~OLD_SOURCE);
    return (work_item){entry, word, get_target(state, get_slot_kind(entry), word)};
}

/* Returns the slot entry to process now, which is `entry` unless its target is far. Then that is
 * queued while it is prefetched, and the result may be empty. */
static ALWAYS_INLINE work_item select_item(copier *state, prefetch_queue *queue, walk_history *walk,
                                           uintptr_t entry)
{
    work_item item = read_entry(state, entry ? entry : queue_pop(queue));
    walk->last = state->last_copied;
    if (entry && is_near(item.target, walk->last)) {
        extend_walk(walk, item.target);
    } else if (is_visited(&state->worker->visited, (uintptr_t)item.target)) {
        return item;
    } else {
        if (entry) {
            prefetch_walk(walk, item.target);
            prefetch_exclusive(get_header_address(item.target));
            item = read_entry(state, queue_exchange(queue, entry));
            if (!item.entry)
                return item;
        }
        begin_walk(walk, item.target);
    }
    block_state target_state = get_block_state(&state->map, item.target);
    bool is_uniform = (target_state & (IS_COLLECTED | IS_OLD)) == IS_COLLECTED &&
                      is_in_regions(&state->map, item.target);
    state->current_block = get_block_if(is_uniform, item.target);
    state->prefetch_lead = get_walk_length(walk, MAX_PREFETCH_LEAD) + walk->mean_length;
    state->last_copied = item.target;
    return item;
}

/* Returns false if `item` is empty. */
static ALWAYS_INLINE bool process_item(copier *state, work_item item)
{
    if (!item.entry)
        return false;
    slot_id slot = item.entry & ~OLD_SOURCE;
    const object *address = update_slot(state, slot, item.word, item.target);
    if (item.entry & OLD_SOURCE)
        remember_if_young(state, slot, address);
    return true;
}

static ALWAYS_INLINE size_t drain_specialized(gc_worker *worker, size_t steps,
                                              tn_reference_mode mode, claim_mode claim)
{
    copier state = make_copier(worker, mode, claim);
    uintptr_t queue_entries[PREFETCH_DEPTH];
    prefetch_queue queue = {queue_entries, 0, 0};
    walk_history walk = worker->walk;
    state.last_copied = walk.last;
    object *copies[BLOCK / MIN_OBJECT + 2]; /* the first, those of the current block, and a spare */
    size_t step_count = 0;
    while (step_count < steps && (state.top[-1] || !queue_is_empty(&queue))) {
        uintptr_t entry = state.top[-1]; /* 0 if the stack is empty */
        state.top -= entry != 0;
        state.copies_end = copies;
        if (is_object_entry(entry))
            *state.copies_end++ = get_entry_object(entry);
        else if (!process_item(&state, select_item(&state, &queue, &walk, entry)))
            continue;
        /* Breadth first, so that a scan need not wait for the copy before it. */
        for (object **next = copies; next < state.copies_end; next++)
            scan_object(&state, *next);
        step_count += 1 + (size_t)(state.copies_end - copies);
    }
    release_block(worker);
    worker->walk = walk;
    worker->top = queue_flush(&queue, state.top);
    return step_count;
}

static ALWAYS_INLINE size_t drain_with_mode(gc_worker *worker, size_t steps, tn_reference_mode mode)
{
    claim_mode claim = get_claim_mode(worker);
    if (claim == CLAIM_NOTHING)
        return drain_specialized(worker, steps, mode, CLAIM_NOTHING);
    return claim == CLAIM_HEADER ? drain_specialized(worker, steps, mode, CLAIM_HEADER)
                                 : drain_specialized(worker, steps, mode, CLAIM_BLOCK);
}

static size_t drain(gc_worker *worker, size_t steps)
{
    return worker->gc->spaces->map.mode == TN_HANDLE_REFERENCES
               ? drain_with_mode(worker, steps, TN_HANDLE_REFERENCES)
               : drain_with_mode(worker, steps, TN_DIRECT_REFERENCES);
}

/* ---- The visitor ---- */

static NEVER_INLINE void visit_young(gc_worker *worker, slot_id slot, uint64_t word, object *obj)
{
    copier state = make_generic_copier(worker);
    object *copy = nullptr;
    state.copies_end = &copy;
    worker->walk.count += !is_near(obj, worker->walk.last);
    worker->walk.last = obj;
    as_copy_worker(worker)->saw_young |=
        (get_object_state(&state.map, update_slot(&state, slot, word, obj)) & IS_YOUNG) != 0;
    if (state.copies_end != &copy) /* Scanning it now would run callbacks within callbacks. */
        schedule_scan(worker, copy);
    release_block(worker);
}

static void visit(tn_visitor *visitor, slot_id slot)
{
    const heap_map *map = &get_worker(visitor)->gc->spaces->map;
    uint64_t word = slot_load(slot);
    object *obj =
        resolve_reference(map, decode_reference(map, word, slot & TN_VALUE_SLOT), map->mode);
    if (has_object_state(map, obj, IS_YOUNG))
        visit_young(get_worker(visitor), slot, word, obj);
    else
        get_worker(visitor)->idle_visit_count++;
}

static bool survives(tn_visitor *visitor, slot_id slot)
{
    copier state = make_generic_copier(get_worker(visitor));
    uint64_t word = slot_load(slot);
    object *obj = get_target(&state, get_slot_kind(slot), word);
    if (!has_object_state(&state.map, obj, IS_COLLECTED)) {
        state.worker->idle_visit_count++;
        return true;
    }
    if (!(get_header(obj) & (HEADER_FORWARDED | HEADER_RETAINED)))
        return false;
    redirect_slot(&state, get_slot_address(slot), get_slot_kind(slot), word, obj,
                  get_new_address(obj, get_header(obj)));
    return true;
}

/* ---- The remembered set ---- */

/* Prefetches the slots of the whole chunk before it loads them, so that the misses overlap. */
static void scan_chunk(gc_worker *worker, const uintptr_t *first, size_t capacity)
{
    copier state = make_generic_copier(worker);
    state.source = OLD_SOURCE;
    const uintptr_t *end = first;
    for (; end < first + capacity && *end; end++)
        __builtin_prefetch(get_slot_address(*end), 1);
    for (const uintptr_t *entry = end; entry-- > first;)
        if (!is_object_entry(*entry))
            push_slot(&state, get_slot_address(*entry), get_slot_kind(*entry));
    worker->top = state.top;
    for (const uintptr_t *entry = end;
         worker->gc->remembered->draining->has_objects && entry-- > first;) {
        if (is_object_entry(*entry)) {
            object *obj = get_entry_object(*entry);
            clear_header_flag(obj, HEADER_REMEMBERED);
            schedule_scan(worker, obj);
        }
    }
}

static void run_task(gc_worker *worker, size_t index)
{
    const remembered_set *set = worker->gc->remembered;
    char *dirty = get_dirty_block(set, index);
    if (!dirty)
        scan_chunk(worker, get_remembered_chunk(set, set->draining, index), set->chunk_entries);
    else if (!is_in_regions(&set->spaces->map, dirty))
        trace_scan_dirty_block(worker, dirty, scan_slice);
}

static bool overflow_if_has_slots(void *context, object *obj)
{
    gc_worker *worker = context;
    const heap_spaces *spaces = worker->gc->spaces;
    if (get_object_state(&spaces->map, obj) & IS_OLD &&
        get_descriptor(&spaces->classes, obj)->has_slots)
        trace_overflow(worker, obj);
    return true;
}

void copy_prepare_remembered(collector *gc)
{
    const remembered_log *log = gc->remembered->draining;
    for (size_t i = 0; i < log->dirty_count; i++) {
        const char *start = gc->spaces->map.base + log->dirty_blocks[i] * BLOCK;
        if (is_in_regions(&gc->spaces->map, start))
            region_for_each_object(gc->spaces, get_region(gc->spaces, start), overflow_if_has_slots,
                                   gc->young_tracer.workers);
    }
}

const trace_operations copying = {.visitor = {.visit = visit, .survives = survives},
                                  .pin = pin,
                                  .drain = drain,
                                  .scan_slice = scan_slice,
                                  .run_task = run_task,
                                  .overflow_tag = SLOT_OBJECT};
