/* Marks small objects, in depth-first order while each lies near the previous one. The others are
 * filtered in batches against the mark bitmap, and then wait in a prefetch queue.
 *
 * A worker gathers the marks of one bitmap word in a register, and publishes them when it moves to
 * another. So now and then two workers scan the same object, which is harmless, and neighbours
 * share one atomic operation. Only such a move checks the stack's limit, or prefetches. */
#include "gc/marker.h"

constexpr size_t MARK_WORD_BYTES = WORD_BITS * WORD; /* heap bytes per word of the mark bitmap */
constexpr size_t STEPS_PER_MARK_WORD = 8;            /* steps charged for a walk through them */

constexpr unsigned MIN_DENSE_MARKS = WORD_BITS / 6; /* fewer leave most cache lines unread */

static uint64_t *get_mark_word(const heap_spaces *spaces, const object *obj)
{
    return &spaces->marks[get_mark_bit_index(&spaces->map, get_object_start(obj)) / WORD_BITS];
}

/* ---- Scattered objects ---- */

constexpr ptrdiff_t MIN_LONG_WALK = 256; /* bytes */
constexpr size_t FILTER_BATCH_SIZE = 48;
constexpr size_t MAX_BATCHES_PER_REFILL = 8;

static ALWAYS_INLINE object *resolve_entry(const heap_map *map, uintptr_t entry,
                                           tn_reference_mode mode)
{
    bool handle = mode == TN_HANDLE_REFERENCES && is_in_handles(map, (void *)entry);
    return handle ? resolve_reference(map, (void *)entry, mode) : (object *)entry;
}

/* Copies to `output` those of the `count` entries below `top` that refer to unmarked small objects,
 * and returns their count. Each pass overlaps its cache misses, and no branch depends on a mark. */
static ALWAYS_INLINE size_t filter_specialized(gc_worker *worker, const uintptr_t *top,
                                               size_t count, uintptr_t *output,
                                               tn_reference_mode mode)
{
    const heap_map map = worker->gc->spaces->map;
    const uint64_t *marks = worker->gc->spaces->marks;
    size_t bits[FILTER_BATCH_SIZE];
    size_t small_count = 0;
    for (const uintptr_t *entry = top; entry-- > top - count;) {
        object *obj = resolve_entry(&map, *entry, mode);
        if (UNLIKELY(!is_in_regions(&map, obj))) {
            mark_large(worker, obj);
            record_visited(&worker->visited, *entry, true);
            continue;
        }
        bits[small_count] = get_mark_bit_index(&map, get_object_start(obj));
        __builtin_prefetch(&marks[bits[small_count] / WORD_BITS]);
        output[small_count++] = *entry;
    }
    /* Evacuation must see every slot that leads to a candidate. */
    bool may_record = !worker->gc->cycle.evacuation.candidates;
    size_t unmarked = 0;
    for (size_t i = 0; i < small_count; i++) {
        uintptr_t entry = output[i];
        bool is_unmarked = !(LOAD_RELAXED(&marks[bits[i] / WORD_BITS]) & get_bit_mask(bits[i]));
        output[unmarked] = entry;
        unmarked += is_unmarked;
        record_visited(&worker->visited, entry, !is_unmarked & may_record);
    }
    return unmarked;
}

static size_t filter_unmarked(gc_worker *worker, const uintptr_t *top, size_t count,
                              uintptr_t *output)
{
    if (worker->gc->spaces->map.mode == TN_DIRECT_REFERENCES)
        return filter_specialized(worker, top, count, output, TN_DIRECT_REFERENCES);
    for (size_t i = 1; i <= count; i++) /* Deep entries have left the cache. */
        __builtin_prefetch((void *)*(top - i));
    return filter_specialized(worker, top, count, output, TN_HANDLE_REFERENCES);
}

static void overflow_entries(gc_worker *worker, const uintptr_t *entries, size_t count)
{
    const heap_spaces *spaces = worker->gc->spaces;
    for (size_t i = 0; i < count; i++) {
        const object *obj = resolve_entry(&spaces->map, entries[i], spaces->map.mode);
        __builtin_prefetch(
            &worker->tracer->overflow_bits[get_mark_bit_index(&spaces->map, get_object_start(obj)) /
                                           WORD_BITS],
            1);
    }
    for (size_t i = 0; i < count; i++)
        trace_overflow(worker, resolve_entry(&spaces->map, entries[i], spaces->map.mode));
}

/* Moves up to FILTER_BATCH_SIZE entries from the stack to `batch`, and filters them. */
static size_t pop_filtered(gc_worker *worker, uintptr_t *batch)
{
    size_t count = MIN((size_t)(worker->top - worker->bottom), FILTER_BATCH_SIZE);
    worker->top -= count;
    return filter_unmarked(worker, worker->top + count, count, batch);
}

void mark_push_object(gc_worker *worker, object *obj)
{
    uintptr_t entry = (uintptr_t)obj;
    if (worker->top < worker->limit)
        *worker->top++ = entry;
    else
        overflow_entries(worker, &entry, filter_unmarked(worker, &entry + 1, 1, &entry));
}

void mark_reserve_stack(gc_worker *worker)
{
    if (worker->top <= worker->limit)
        return;
    uintptr_t batch[FILTER_BATCH_SIZE];
    while (worker->top > worker->bottom + (worker->limit - worker->bottom) / 2)
        overflow_entries(worker, batch, pop_filtered(worker, batch));
}

/* Entries that have left the stack: those of `batch` in [next, end), and then those in `queue`. */
typedef struct {
    uintptr_t batch[FILTER_BATCH_SIZE];
    size_t next, end;
    prefetch_queue queue;
    const object *last_fetched;
    walk_history walk;
} mark_frontier;

/* Bounded, since a slice must not run through a deep stack of marked objects at once. */
static NEVER_INLINE size_t refill_batch(gc_worker *worker, uintptr_t *batch)
{
    size_t count = 0;
    for (size_t i = 0; i < MAX_BATCHES_PER_REFILL && !count && worker->top > worker->bottom; i++)
        count = pop_filtered(worker, batch);
    return count;
}

/* Objects that were allocated together have neighbouring handles too. */
static ALWAYS_INLINE void prefetch_handle_walk(const walk_history *walk, uintptr_t entry)
{
    constexpr ptrdiff_t HANDLE_BYTES = MAX_PREFETCH_BYTES / 3;
    if (imaxabs(walk->mean_length) > MIN_LONG_WALK)
        prefetch_for_reading((char *)entry - (walk->mean_length < 0 ? HANDLE_BYTES : 0),
                             HANDLE_BYTES);
}

static ALWAYS_INLINE void prefetch_handle_stride(const char *last_handle, ptrdiff_t object_lead)
{
    if (last_handle)
        prefetch_for_reading(last_handle + object_lead / 4, MARK_WORD_BYTES / 3);
}

static ALWAYS_INLINE void prefetch_entry(const marker *state, mark_frontier *frontier,
                                         uintptr_t entry)
{
    const object *obj = resolve_entry(&state->map, entry, state->mode);
    prefetch_exclusive(get_mark_word(state->worker->gc->spaces, obj));
    if (is_near(obj, frontier->last_fetched)) {
        __builtin_prefetch(get_object_start(obj));
    } else {
        prefetch_walk(&frontier->walk, obj);
        if (state->mode == TN_HANDLE_REFERENCES)
            prefetch_handle_walk(&frontier->walk, entry);
    }
    frontier->last_fetched = obj;
}

/* Returns the object that starts the next walk, or 0 if there is none. */
static ALWAYS_INLINE uintptr_t dequeue_object(marker *state, mark_frontier *frontier)
{
    gc_worker *worker = state->worker;
    uintptr_t entry = 0;
    while (!entry) {
        if (frontier->next == frontier->end && state->top > worker->bottom) {
            worker->top = state->top;
            frontier->next = 0;
            frontier->end = refill_batch(worker, frontier->batch);
            state->top = worker->top;
        }
        if (frontier->next == frontier->end) {
            entry = queue_pop(&frontier->queue);
            break;
        }
        entry = frontier->batch[frontier->next++];
        prefetch_entry(state, frontier, entry);
        entry = queue_exchange(&frontier->queue, entry);
    }
    state->last_handle = (void *)entry;
    return (uintptr_t)resolve_entry(&state->map, entry, state->mode);
}

/* ---- The hot loop ---- */

/* The word of the mark bitmap that is held in a register. `shared` is a constant. */
typedef struct {
    gc_worker *worker;
    uint64_t *word;
    uint64_t bits;  /* its latest value */
    uintptr_t base; /* the address of an object whose mark is its first */
    bool counts_bytes, shared;
} mark_cursor;

static ALWAYS_INLINE void publish_marks(const mark_cursor *cursor, uint64_t *word, uint64_t bits)
{
    if (UNLIKELY(cursor->counts_bytes))
        cursor->worker->resurrected_bytes += count_bits(bits & ~LOAD_RELAXED(word)) * (size_t)WORD;
    if (cursor->shared)
        __atomic_fetch_or(word, bits, __ATOMIC_RELAXED);
    else
        STORE_RELAXED(word, *word | bits);
}

static ALWAYS_INLINE void load_cursor(mark_cursor *cursor, const object *obj)
{
    cursor->word = get_mark_word(cursor->worker->gc->spaces, obj);
    cursor->bits = LOAD_RELAXED(cursor->word);
    cursor->base = (uintptr_t)get_object_at(
        (char *)round_down((uintptr_t)get_object_start(obj), MARK_WORD_BYTES));
}

/* Objects are walked in both directions, so the word that holds the first bit stays cached. */
static ALWAYS_INLINE void mark_words(mark_cursor *cursor, size_t first, size_t count)
{
    size_t end = first + count;
    if (LIKELY(end < WORD_BITS)) {
        cursor->bits |= get_bit_mask(end) - get_bit_mask(first);
        return;
    }
    cursor->bits |= UINT64_MAX << first;
    for (size_t bit = WORD_BITS; bit < end; bit += WORD_BITS)
        publish_marks(cursor, &cursor->word[bit / WORD_BITS], get_first_word_mask(bit, end));
}

/* The latest class that had fields to scan and nothing else. A match is a predicted branch, whereas
 * the lookup of a descriptor would delay the load of the next entry. */
typedef struct {
    header key;
    const gc_descriptor *descriptor;
} class_cache;

/* Returns `handle`. While it lies `*step` from the last one, as along most lists, the processor can
 * go on without waiting for its load. The asm keeps the compiler from seeing through that. */
static ALWAYS_INLINE void *predict_next_handle(void *handle, const void *last, uintptr_t *step)
{
    uintptr_t predicted = (uintptr_t)last + *step;
    uintptr_t error = (uintptr_t)handle - predicted;
    __asm__("" : "+r"(error));
    if (LIKELY(error == 0))
        return (void *)predicted;
    __asm__ volatile("");
    *step += error;
    return handle;
}

/* A linked list has no parallelism, so it gets a loop with no stack. Marks the nodes from `obj` on
 * that lie wholly under the cursor, but not the last one, which it returns. */
static ALWAYS_INLINE object *mark_linked_list(marker *state, mark_cursor *cursor, object *obj,
                                              class_cache cached, slot_kind kind)
{
    uint64_t links = kind == SLOT_REF ? cached.descriptor->refs : cached.descriptor->refs32;
    size_t link_offset = (find_lowest_bit(links) ^ (BITMAP_WORDS - 1)) * get_slot_size(kind);
    size_t size = cached.descriptor->size;
    size_t end_offset = subtract_saturating(MARK_WORD_BYTES, size);
    size_t offset = (uintptr_t)obj - cursor->base;
    if (offset >= end_offset)
        return obj;
    uint64_t extent = get_bit_mask(size / WORD) - 1;
    uint64_t bits = cursor->bits;
    for (uintptr_t step = WORD;;) {
        void *reference = (void *)load_slot(state, (char *)obj + link_offset, kind);
        if (state->mode == TN_HANDLE_REFERENCES)
            reference = predict_next_handle(reference, state->last_handle, &step);
        object *next = resolve_reference(&state->map, reference, state->mode);
        uint64_t next_bits = bits | extent << offset / WORD;
        offset = (uintptr_t)next - cursor->base;
        if (offset >= end_offset || next_bits & get_bit_mask(offset / WORD) ||
            !is_block_in_scope(state, next) || get_tracing_key(get_header(next)) != cached.key)
            break;
        bits = next_bits;
        state->last_handle = reference;
        obj = next;
    }
    cursor->bits = bits;
    return obj;
}

/* `obj` starts under the cursor, and `descriptor` is its class's. */
static ALWAYS_INLINE void mark_uncached(marker *state, mark_cursor *cursor, object *obj,
                                        const gc_descriptor *descriptor, bool is_special)
{
    mark_words(cursor, ((uintptr_t)obj - cursor->base) / WORD,
               get_object_size(obj, descriptor) / WORD);
    if (descriptor->has_slots)
        for_each_slot(obj, descriptor, push_target, state);
    if (UNLIKELY(is_special)) {
        state->worker->top = state->top;
        mark_scan_special(state->worker, obj, descriptor);
        state->top = state->worker->top;
    }
}

/* `obj` starts under the cursor. */
static ALWAYS_INLINE void mark_object(marker *state, mark_cursor *cursor, class_cache *cached,
                                      object *obj)
{
    if (cursor->bits & get_bit_mask(((uintptr_t)obj - cursor->base) / WORD))
        return;
    header word = get_header(obj);
    if (get_tracing_key(word) != cached->key) {
        const gc_descriptor *descriptor = get_header_descriptor(state->classes, word);
        bool is_special = word & HEADER_PENDING_KEY ||
                          descriptor->flags & (CLASS_TRACED | CLASS_ANY_WEAK | CLASS_UNLOADABLE);
        if (is_special || descriptor->flags & CLASS_ARRAY || !descriptor->has_slots) {
            mark_uncached(state, cursor, obj, descriptor, is_special);
            return;
        }
        *cached = (class_cache){get_tracing_key(word), descriptor};
    } else if (cached->descriptor->flags & CLASS_ONE_LINK) {
        obj = cached->descriptor->refs ? mark_linked_list(state, cursor, obj, *cached, SLOT_REF)
                                       : mark_linked_list(state, cursor, obj, *cached, SLOT_REF32);
    }
    mark_words(cursor, ((uintptr_t)obj - cursor->base) / WORD, cached->descriptor->size / WORD);
    uintptr_t *pushed = state->top;
    for_each_field(obj, cached->descriptor, push_target, state);
    if (state->top > pushed + 1 && is_last_adjacent(obj, pushed[0], state->top[-1])) {
        uintptr_t last = pushed[0];
        pushed[0] = state->top[-1];
        state->top[-1] = last;
    }
}

/* Whether the far `entry` is marked. Amid long walks it is tested at once, since a batch would take
 * the rest of this walk with it. */
static ALWAYS_INLINE bool is_shared_target(const marker *state, const walk_history *walk,
                                           uintptr_t entry)
{
    return (imaxabs(walk->mean_length) >= MIN_LONG_WALK ||
            imaxabs(get_walk_length(walk, MIN_LONG_WALK)) == MIN_LONG_WALK) &&
           is_marked(state->worker->gc->spaces, (object *)entry);
}

/* Prefetches beyond `obj`, to which `cursor` is about to move. Returns the steps to charge. */
static ALWAYS_INLINE size_t advance_walk(const marker *state, const mark_cursor *cursor,
                                         walk_history *walk, object *obj)
{
    if (!is_near(obj, (void *)cursor->base)) {
        begin_walk(walk, obj);
        return 1;
    }
    const object *ahead = count_bits(cursor->bits) < MIN_DENSE_MARKS
                              ? prefetch_sparse(walk, obj)
                              : prefetch_stride(walk, obj, MARK_WORD_BYTES);
    prefetch_exclusive(get_mark_word(state->worker->gc->spaces, ahead));
    if (state->mode == TN_HANDLE_REFERENCES)
        prefetch_handle_stride(state->last_handle, (intptr_t)ahead - (intptr_t)obj);
    return STEPS_PER_MARK_WORD;
}

/* After its last check of the limit, the loop may scan all the objects that start under one word of
 * the bitmap, and then flush the prefetch queue. */
static_assert(2 * WORD_BITS + MAX_SMALL_SLOTS + PREFETCH_DEPTH + FILTER_BATCH_SIZE <= STACK_RESERVE,
              "the marking loop could overrun its stack");

static ALWAYS_INLINE size_t drain_specialized(gc_worker *worker, size_t steps,
                                              tn_reference_mode mode, bool shared, bool is_scoped)
{
    const heap_spaces *spaces = worker->gc->spaces;
    marker state = make_marker(worker, mode, is_scoped);
    class_cache cached = {0, get_header_descriptor(state.classes, 0)}; /* the filler's */
    mark_cursor cursor = {worker, .counts_bytes = worker->tracer->discovery.resurrecting, shared};
    load_cursor(&cursor, get_object_at(spaces->map.base));
    uintptr_t queue_entries[PREFETCH_DEPTH];
    mark_frontier frontier = {.queue = {queue_entries, 0, 0}, .walk = worker->walk};
    bool is_background = worker->tracer->is_background;
    size_t step_count = 0;
    for (;;) {
        uintptr_t entry = state.top[-1]; /* 0 if the stack is empty */
        if (LIKELY(entry - cursor.base < MARK_WORD_BYTES)) {
            state.top--;
        } else {
            if (step_count >= steps || state.top > worker->limit)
                break;
            bool is_small = is_in_regions(&state.map, (void *)entry);
            if (is_small && is_near((void *)entry, (void *)cursor.base)) {
                state.top--;
            } else if (is_small && is_shared_target(&state, &frontier.walk, entry)) {
                state.top--;
                step_count++;
                continue;
            } else if (!(entry = dequeue_object(&state, &frontier))) {
                break;
            }
            step_count += advance_walk(&state, &cursor, &frontier.walk, (object *)entry);
            publish_marks(&cursor, cursor.word, cursor.bits);
            load_cursor(&cursor, (object *)entry);
            /* A running mutator may start to allocate in the block at any time. */
            state.scope_block = get_block_if(!(is_scoped && is_background) &&
                                                 is_block_in_scope(&state, (void *)entry),
                                             (void *)entry);
        }
        frontier.walk.last = (object *)entry;
        mark_object(&state, &cursor, &cached, (object *)entry);
    }
    publish_marks(&cursor, cursor.word, cursor.bits);
    worker->walk = frontier.walk;
    while (frontier.end > frontier.next)
        *state.top++ = frontier.batch[--frontier.end];
    worker->top = queue_flush(&frontier.queue, state.top);
    return MAX(step_count, MAX_BATCHES_PER_REFILL * STEPS_PER_MARK_WORD);
}

static ALWAYS_INLINE size_t drain_in_scope(gc_worker *worker, size_t steps, bool is_scoped)
{
    mark_reserve_stack(worker);
    if (worker->gc->spaces->map.mode == TN_HANDLE_REFERENCES)
        return worker->shared
                   ? drain_specialized(worker, steps, TN_HANDLE_REFERENCES, true, is_scoped)
                   : drain_specialized(worker, steps, TN_HANDLE_REFERENCES, false, is_scoped);
    return worker->shared
               ? drain_specialized(worker, steps, TN_DIRECT_REFERENCES, true, is_scoped)
               : drain_specialized(worker, steps, TN_DIRECT_REFERENCES, false, is_scoped);
}

size_t mark_drain_all(gc_worker *worker, size_t steps)
{
    return drain_in_scope(worker, steps, false);
}

size_t mark_drain_scoped(gc_worker *worker, size_t steps)
{
    return drain_in_scope(worker, steps, true);
}
