#include "gc/collector.h"

#include "os/pages.h"

constexpr size_t BATCH_STEPS = 1024;
/* Waking a worker takes as long as thousands of steps, and starting one much longer. */
constexpr size_t MIN_STEPS_TO_WAKE = 8 * BATCH_STEPS;
constexpr size_t MIN_STEPS_TO_START = 64 * BATCH_STEPS;
constexpr size_t BACKGROUND_BATCH_STEPS = 256; /* every pause waits for one to end */
constexpr size_t STRESS_BATCH_STEPS = 8;
constexpr size_t MIN_DEPTH_TO_SHARE = 4;
constexpr size_t MIN_LOCAL_WALK_STEPS = 8;
constexpr unsigned EXCLUSIVE = 1 << 30;

static size_t get_stack_depth(const gc_worker *worker)
{
    return (size_t)(worker->top - worker->bottom);
}

/* ---- Stack overflow ---- */

static void add_overflowed_region(gc_tracer *tracer, heap_region *region)
{
    if (__atomic_load_n(&region->overflow[tracer->generation].is_listed, __ATOMIC_SEQ_CST) ||
        __atomic_exchange_n(&region->overflow[tracer->generation].is_listed, true,
                            __ATOMIC_SEQ_CST))
        return;
    pthread_mutex_lock(&tracer->gc->lock);
    region->overflow[tracer->generation].next = tracer->overflowed_regions;
    tracer->overflowed_regions = region;
    tracer->overflowed = true;
    pthread_mutex_unlock(&tracer->gc->lock);
}

/* Order [overflow]: a producer sets its bit and then reads the region's flag; a consumer clears the
 * flag and then reads the bits. So a bit is either consumed or has its region listed again. The
 * same operations publish the object's contents. */
static void set_overflow_bit(gc_tracer *tracer, object *obj, bool is_shared)
{
    heap_spaces *spaces = tracer->gc->spaces;
    size_t bit = get_mark_bit_index(&spaces->map, get_object_start(obj));
    uint64_t *word = &tracer->overflow_bits[bit / WORD_BITS];
    if (!is_shared)
        *word |= get_bit_mask(bit);
    else if (!(__atomic_load_n(word, __ATOMIC_SEQ_CST) & get_bit_mask(bit)))
        __atomic_fetch_or(word, get_bit_mask(bit), __ATOMIC_SEQ_CST);
    add_overflowed_region(tracer, get_region(spaces, obj));
}

void trace_overflow(gc_worker *worker, object *obj)
{
    set_overflow_bit(worker->tracer, obj, worker->shared || worker->tracer->is_background);
}

static bool reload_overflow(gc_worker *worker)
{
    gc_tracer *tracer = worker->tracer;
    if (!tracer->overflowed_regions)
        return false;
    pthread_mutex_lock(&tracer->gc->lock);
    heap_region *region = tracer->overflowed_regions;
    if (region)
        tracer->overflowed_regions = region->overflow[tracer->generation].next;
    pthread_mutex_unlock(&tracer->gc->lock);
    if (!region)
        return false;

    __atomic_store_n(&region->overflow[tracer->generation].is_listed, false, __ATOMIC_SEQ_CST);
    uint64_t *overflow_bits =
        tracer->overflow_bits + get_region_index(tracer->gc->spaces, region) * REGION_MARKS;
    char *start = get_region_start(tracer->gc->spaces, region);
    for (size_t word = 0; word < REGION_MARKS; word++) {
        /* Filling at most half the stack leaves space to make progress. */
        size_t free_entries = subtract_saturating((size_t)(worker->limit - worker->bottom) / 2,
                                                  get_stack_depth(worker));
        uint64_t bits = __atomic_load_n(&overflow_bits[word], __ATOMIC_SEQ_CST);
        if (!bits)
            continue;
        while (count_bits(bits) > free_entries)
            bits &= bits - 1;
        uint64_t old_bits = __atomic_fetch_and(&overflow_bits[word], ~bits, __ATOMIC_SEQ_CST);
        for (uint64_t claimed = old_bits & bits; claimed; claimed &= claimed - 1)
            *worker->top++ = (uintptr_t)get_object_at(
                                 start + (word * WORD_BITS + find_lowest_bit(claimed)) * WORD) +
                             tracer->operations->overflow_tag;
        if (old_bits & ~bits) {
            add_overflowed_region(tracer, region);
            break;
        }
    }
    return true;
}

/* ---- Large objects and initial tasks ---- */

void trace_queue_large(gc_tracer *tracer, large_object *large)
{
    pthread_mutex_lock(&tracer->gc->lock);
    if (!large->scan[tracer->generation].cursor) {
        large->scan[tracer->generation].next = tracer->queued;
        tracer->queued = large;
    }
    STORE_RELAXED(&large->scan[tracer->generation].cursor, large->start);
    pthread_mutex_unlock(&tracer->gc->lock);
}

void trace_shade(gc_tracer *tracer, object *obj)
{
    const heap_spaces *spaces = tracer->gc->spaces;
    large_object *large =
        is_in_regions(&spaces->map, obj) ? nullptr : find_large_object(spaces, obj);
    if (!large)
        set_overflow_bit(tracer, obj, true);
    else if (!LOAD_RELAXED(&large->scan[tracer->generation].cursor))
        trace_queue_large(tracer, large);
}

static bool scan_next_slice(gc_worker *worker)
{
    gc_tracer *tracer = worker->tracer;
    if (!tracer->queued)
        return false;
    address_range slice = {0};
    pthread_mutex_lock(&tracer->gc->lock);
    large_object *large = tracer->queued;
    if (large) {
        slice = (address_range){large->scan[tracer->generation].cursor,
                                large->scan[tracer->generation].cursor + BLOCK};
        STORE_RELAXED(&large->scan[tracer->generation].cursor, slice.end);
        if (slice.end >= large->start + large->size ||
            !is_slot_kind(get_descriptor(&tracer->gc->spaces->classes, get_object_at(large->start))
                              ->element)) {
            STORE_RELAXED(&large->scan[tracer->generation].cursor, nullptr);
            tracer->queued = large->scan[tracer->generation].next;
        }
    }
    pthread_mutex_unlock(&tracer->gc->lock);
    if (large)
        tracer->operations->scan_slice(worker, large, slice);
    return large != nullptr;
}

void trace_scan_dirty_block(gc_worker *worker, char *start, slice_action *action)
{
    const heap_spaces *spaces = worker->gc->spaces;
    large_object *owners[] = {find_large_object(spaces, start),
                              find_large_object(spaces, start + BLOCK - 1)};
    for (size_t i = owners[0] == owners[1]; i < COUNT_OF(owners); i++)
        if (owners[i] && get_block_state(&spaces->map, owners[i]->start) & IS_OLD &&
            !is_dead(spaces, get_object_at(owners[i]->start)))
            action(worker, owners[i], (address_range){start, start + BLOCK});
}

static bool has_tasks(const gc_tracer *tracer)
{
    return atomic_load_explicit(&tracer->next_task, memory_order_relaxed) < tracer->task_count;
}

static bool run_next_task(gc_worker *worker)
{
    gc_tracer *tracer = worker->tracer;
    if (!has_tasks(tracer))
        return false;
    size_t index = atomic_fetch_add_explicit(&tracer->next_task, 1, memory_order_relaxed);
    if (index < tracer->task_count)
        tracer->operations->run_task(worker, index);
    return true;
}

/* ---- Stealing ---- */

/* The oldest entries lead to the most work, so it shares every other one from the bottom. */
static void share_work(gc_worker *worker)
{
    shared_queue *queue = worker->queue;
    size_t count = MIN(get_stack_depth(worker) / 2, SHARED_QUEUE_ENTRIES);
    pthread_mutex_lock(&queue->lock);
    for (size_t i = 0; i < count; i++) {
        queue->entries[i] = worker->bottom[2 * i];
        worker->bottom[i] = worker->bottom[2 * i + 1];
    }
    size_t refill = MIN(count, get_stack_depth(worker) - 2 * count);
    memcpy(worker->bottom + count, worker->top - refill, refill * sizeof *worker->top);
    worker->top -= count;
    queue->count = count;
    pthread_mutex_unlock(&queue->lock);
}

/* Tries the worker's own shared queue first. */
static bool steal_work(gc_worker *worker)
{
    gc_tracer *tracer = worker->tracer;
    size_t self = (size_t)(worker->queue - tracer->workers->queue);
    for (size_t i = 0; (tracer->is_parallel || tracer->has_leftovers) && i < tracer->gc->pool.size;
         i++) {
        shared_queue *queue = get_worker_at(tracer, (self + i) % tracer->gc->pool.size)->queue;
        if (queue->count == 0)
            continue;
        pthread_mutex_lock(&queue->lock);
        size_t count = queue->count;
        memcpy(worker->top, queue->entries, count * sizeof *worker->top);
        worker->top += count;
        queue->count = 0;
        pthread_mutex_unlock(&queue->lock);
        if (count)
            return true;
    }
    return false;
}

static bool has_shared_work(const gc_tracer *tracer)
{
    for (size_t i = 0; (tracer->is_parallel || tracer->has_leftovers) && i < tracer->gc->pool.size;
         i++)
        if (get_worker_at(tracer, i)->queue->count)
            return true;
    return tracer->queued || tracer->overflowed_regions || has_tasks(tracer);
}

/* ---- The workers' loop ---- */

/* Does one batch, and returns its steps: 0 if there was no work. */
static size_t run_batch(gc_worker *worker)
{
    const gc_tracer *tracer = worker->tracer;
    size_t batch = tracer->gc->spaces->quarantine ? STRESS_BATCH_STEPS
                   : tracer->is_background        ? BACKGROUND_BATCH_STEPS
                                                  : BATCH_STEPS;
    size_t steps = 0;
    while (steps < batch) {
        if (get_stack_depth(worker) > 0)
            steps += tracer->operations->drain(worker, batch - steps);
        else if (scan_next_slice(worker) || run_next_task(worker) || reload_overflow(worker) ||
                 steal_work(worker))
            steps += batch / 8;
        else
            break;
    }
    return steps;
}

/* Order [exclusive]: the only active worker may exclude the others for a batch, and then needs no
 * atomics. So one long chain costs no more than it does with one worker. Every change of `active`
 * is sequentially consistent, which orders such a batch against all others. */
static void run_parallel_batches(gc_worker *worker)
{
    gc_tracer *tracer = worker->tracer;
    for (bool more = true; more;) {
        bool has_idle = tracer->idle > 0;
        if (has_idle && worker->queue->count == 0 && get_stack_depth(worker) >= MIN_DEPTH_TO_SHARE)
            share_work(worker);
        unsigned expected = 1;
        worker->shared = tracer->active != 1 || (has_idle && has_shared_work(worker->tracer)) ||
                         !atomic_compare_exchange_strong(&tracer->active, &expected, EXCLUSIVE);
        more = run_batch(worker) > 0;
        if (!worker->shared)
            tracer->active = 1;
        if (more && (tracer->done || !budget_charge_batch(tracer->budget) ||
                     worker->deferred_count >= MAX_DEFERRED))
            tracer->done = true;
        more &= !tracer->done;
    }
    tracer->active--;
}

/* Returns true as an active worker. Only active workers create work, so the run terminates once
 * none is active and no shared work remains. */
static bool wait_for_work(gc_worker *worker)
{
    gc_tracer *tracer = worker->tracer;
    bool found = false;
    tracer->idle++;
    for (unsigned steps = 0; !found && !tracer->done; back_off(&steps)) {
        bool has_work = get_stack_depth(worker) > 0 || has_shared_work(tracer);
        unsigned active = tracer->active;
        if (has_work)
            found = active != EXCLUSIVE &&
                    atomic_compare_exchange_strong(&tracer->active, &active, active + 1);
        else if (active == 0)
            tracer->done = true;
    }
    tracer->idle--;
    return found;
}

static void run_worker(void *context, unsigned index)
{
    gc_tracer *tracer = context;
    gc_worker *worker = get_worker_at(tracer, index);
    while (wait_for_work(worker))
        run_parallel_batches(worker);
}

static bool should_run_parallel(const gc_tracer *tracer, size_t total_steps)
{
    /* A run that continues an interrupted one is known to be long. */
    size_t min_steps = tracer->gc->spaces->quarantine || tracer->was_interrupted ? 0
                       : tracer->gc->pool.started ? MIN_STEPS_TO_WAKE
                                                  : MIN_STEPS_TO_START;
    return tracer->gc->pool.size > 1 && total_steps >= min_steps &&
           (get_stack_depth(tracer->workers) >= MIN_DEPTH_TO_SHARE || has_shared_work(tracer));
}

static void begin_parallel_run(gc_tracer *tracer, worker_job *job)
{
    tracer->is_parallel = true;
    tracer->active = 1;
    tracer->done = false;
    worker_pool_begin_job(&tracer->gc->pool, job, tracer);
}

static void end_parallel_run(gc_tracer *tracer)
{
    worker_pool_end_job(&tracer->gc->pool);
    tracer->is_parallel = tracer->workers->shared = false;
}

/* A thread may wake too late for a run, so `worker`, if it is idle, takes over the stack that an
 * interrupted run has left to another. Returns whether `worker` has work. */
static bool adopt_leftovers(gc_worker *worker)
{
    for (size_t i = 0; i < worker->gc->pool.size && get_stack_depth(worker) == 0; i++) {
        gc_worker *other = get_worker_at(worker->tracer, i);
        uintptr_t *stack[] = {worker->top, worker->bottom, worker->limit};
        if (get_stack_depth(other) == 0)
            continue;
        worker->top = other->top, worker->bottom = other->bottom, worker->limit = other->limit;
        other->top = stack[0], other->bottom = stack[1], other->limit = stack[2];
    }
    return get_stack_depth(worker) > 0 || has_shared_work(worker->tracer);
}

/* Returns false if the budget is used up. */
static bool run_once(gc_tracer *tracer, work_budget *budget)
{
    gc_worker *first = tracer->workers;
    size_t total_steps = 0;
    first->walk.count = 0;
    do {
        size_t steps = run_batch(first);
        if (steps == 0)
            return true;
        if (!budget_charge_batch(budget))
            return false;
        total_steps += steps;
    } while (!should_run_parallel(tracer, total_steps));

    tracer->scattered = tracer->gc->spaces->quarantine
                            ? tracer->gc->number % 2
                            : first->walk.count * MIN_LOCAL_WALK_STEPS > total_steps;
    tracer->budget = budget;
    begin_parallel_run(tracer, run_worker);
    run_parallel_batches(first);
    run_worker(tracer, 0);
    end_parallel_run(tracer);
    return budget_charge_batch(budget);
}

bool trace_run(gc_tracer *tracer, work_budget *budget)
{
    tracer->has_leftovers |= budget != nullptr;
    for (bool has_budget = true;;) {
        if (tracer->has_leftovers && !adopt_leftovers(tracer->workers))
            break;
        tracer->was_interrupted |= !has_budget;
        if (!has_budget)
            return false;
        has_budget = run_once(tracer, budget);
        if (!tracer->has_leftovers)
            break;
    }
    tracer->has_leftovers = tracer->was_interrupted = false;
    return true;
}

/* Worker 1 leads, as worker 0 does in a pause. */
static void run_background_worker(void *context, unsigned index)
{
    gc_tracer *tracer = context;
    if (tracer->done) /* Any wakeup makes a thread join the open job again. */
        return;
    uint64_t start_ns = get_time_ns();
    if (index == 1)
        run_parallel_batches(get_worker_at(tracer, index));
    if (index <= tracer->background_count)
        run_worker(tracer, index);
    if (index == 1)
        tracer->background_ns = get_time_ns() - start_ns;
}

void trace_start_background(gc_tracer *tracer, unsigned thread_count)
{
    ASSERT(!tracer->is_background && thread_count < tracer->gc->pool.size);
    tracer->has_leftovers = true;
    for (size_t i = 1; i <= thread_count; i++)
        if (get_worker_at(tracer, i)->deferred_count >= MAX_DEFERRED)
            return;
    if (!adopt_leftovers(get_worker_at(tracer, 1)))
        return;
    tracer->is_background = true;
    tracer->background_count = thread_count;
    tracer->background_ns = 0;
    tracer->budget = nullptr;
    begin_parallel_run(tracer, run_background_worker);
}

uint64_t trace_stop_background(gc_tracer *tracer)
{
    if (!tracer->is_background)
        return 0;
    tracer->done = true;
    end_parallel_run(tracer);
    tracer->is_background = false;
    return tracer->background_ns;
}

void trace_abandon(gc_tracer *tracer)
{
    for (size_t i = 0; i < tracer->gc->pool.size; i++) {
        gc_worker *worker = get_worker_at(tracer, i);
        worker->top = worker->bottom;
        worker->queue->count = worker->deferred_count = 0;
    }
    for (heap_region *region; (region = tracer->overflowed_regions);) {
        tracer->overflowed_regions = region->overflow[tracer->generation].next;
        region->overflow[tracer->generation].is_listed = false;
        memset(tracer->overflow_bits + get_region_index(tracer->gc->spaces, region) * REGION_MARKS,
               0, REGION_MARKS * sizeof(uint64_t));
    }
    for (large_object *large; (large = tracer->queued);) {
        tracer->queued = large->scan[tracer->generation].next;
        large->scan[tracer->generation].cursor = nullptr;
    }
    tracer->has_leftovers = tracer->was_interrupted = false;
}

static void pin_root(void *context, object *obj, void *reference)
{
    gc_worker *worker = context;
    worker->pin_count++;
    worker->tracer->operations->pin(worker, obj);
    worker->visitor.visit(&worker->visitor, make_ref_slot(&reference)); /* Marks its handle. */
}

void trace_visit_words(tn_visitor *visitor, const uintptr_t *words, size_t count)
{
    roots_pin_words(get_worker(visitor)->gc, words, count, pin_root, get_worker(visitor));
}

void trace_roots(gc_tracer *tracer)
{
    roots_for_each_pinned(tracer->gc, tracer->operations->visitor.full, pin_root, tracer->workers,
                          tracer->gc->spaces->may_move ? nullptr : tracer->workers);
    roots_visit(tracer->gc, &tracer->workers->visitor);
}

/* The first index in `range` whose slot may need a visit, or the range's end. */
static ALWAYS_INLINE size_t skip_idle_slots(const heap_spaces *spaces, const slot_word *slots,
                                            tn_dirty_range range, bool is_tagged,
                                            tn_reference_mode mode, bool visits_old)
{
    const heap_map map = spaces->map;
    for (; range.start < range.end; range.start++) {
        void *reference = decode_reference(&map, LOAD_RELAXED(&slots[range.start]), is_tagged);
        const object *target = resolve_reference(&map, reference, mode);
        if (is_in_heap(&map, target) &&
            UNLIKELY(visits_old
                         ? get_object_state(&map, target) != BLOCK_OLD || !is_marked(spaces, target)
                         : get_stored_state(&map, target) & IS_YOUNG))
            break;
    }
    return range.start;
}

static size_t find_next_visit(const gc_worker *worker, slot_id first, tn_dirty_range range)
{
    const heap_spaces *spaces = worker->gc->spaces;
    const slot_word *slots = get_slot_address(first);
    bool is_tagged = first & TN_VALUE_SLOT;
    if (worker->visitor.full || spaces->map.mode == TN_HANDLE_REFERENCES)
        return skip_idle_slots(spaces, slots, range, is_tagged, spaces->map.mode,
                               worker->visitor.full);
    return is_tagged ? skip_idle_slots(spaces, slots, range, true, TN_DIRECT_REFERENCES, false)
                     : skip_idle_slots(spaces, slots, range, false, TN_DIRECT_REFERENCES, false);
}

tn_dirty_range trace_visit_dirty(tn_visitor *visitor, slot_id first, tn_dirty_range range)
{
    /* A slot that is only filtered costs a fraction of a visit. */
    constexpr size_t FILTERED_SLOTS_PER_VISIT = 2;
    constexpr size_t MAX_PREFETCHED_SLOTS = 256;
    gc_worker *worker = get_worker(visitor);
    const heap_spaces *spaces = worker->gc->spaces;
    size_t slot_count = subtract_saturating(range.end, range.start);
    prefetch_for_reading((const void *)(first + range.start * WORD),
                         MIN(slot_count, MAX_PREFETCHED_SLOTS) * WORD);
    tn_dirty_range young = {};
    for (size_t index = range.start;
         (index = find_next_visit(worker, first, (tn_dirty_range){index, range.end})) < range.end;
         index++) {
        slot_id slot = first + index * WORD;
        visitor->visit(visitor, slot);
        if (refers_to_young(&spaces->map, slot))
            young = (tn_dirty_range){young.end ? young.start : index, index + 1};
    }
    worker->idle_visit_count += slot_count / FILTERED_SLOTS_PER_VISIT;
    /* [marking]: cycle_scan_remembered() has yet to see the old targets. */
    return !visitor->full && spaces->is_marking ? range : young;
}

void trace_begin(gc_tracer *tracer, const trace_operations *operations, size_t task_count)
{
    tracer->operations = operations;
    tracer->task_count = task_count;
    atomic_store_explicit(&tracer->next_task, 0, memory_order_relaxed);
    for (unsigned i = 0; i < tracer->gc->pool.size; i++) {
        gc_worker *worker = get_worker_at(tracer, i);
        worker->visitor = operations->visitor;
        worker->visitor.visit_dirty = worker->visitor.full ? nullptr : trace_visit_dirty;
        worker->idle_visit_count = worker->pin_count = worker->resurrected_bytes = 0;
        if (operations->visitor.visit_words)
            worker->visited = (visited_cache){};
    }
    trace_roots(tracer);
    tracer->workers->idle_visit_count = 0; /* Those are timed. */
    tracer->roots_end_ns = get_time_ns();
}

void trace_end(gc_tracer *tracer)
{
    heap_spaces *spaces = tracer->gc->spaces;
    if (tracer->overflowed && !spaces->quarantine)
        pages_release(tracer->overflow_bits,
                      round_up(spaces->region_pool.end * REGION_MARKS * WORD, get_page_size()));
    tracer->overflowed = false;
}
