/* An ephemeron whose key is unmarked is pending in a hash table, and the key has
 * HEADER_PENDING_KEY. Marking the key releases its ephemerons, so each is processed at most twice,
 * in any order. Every list is intrusive: the phase allocates no memory. */
#include "gc/copy.h"
#include "gc/loaders.h"
#include "gc/mark.h"
#include "gc/plab.h"

constexpr unsigned MIN_BUCKET_BITS = 4;

/* A node's link is never NULL while it is on a list, so the last one links to itself. */
static void push_node(const gc_tracer *tracer, weak_node **list, weak_node *item)
{
    STORE_RELAXED(&item->links[tracer->generation], *list ? *list : item);
    *list = item;
}

static weak_node *pop_node(const gc_tracer *tracer, weak_node **list)
{
    weak_node *item = *list;
    if (item)
        *list = item->links[tracer->generation] == item ? nullptr : item->links[tracer->generation];
    return item;
}

void weak_discover(gc_worker *worker, object *obj)
{
    weak_node *item = (weak_node *)obj;
    const gc_tracer *tracer = worker->tracer;
    weak_node *unlisted = nullptr;
    if (!LOAD_RELAXED(&item->target) || LOAD_RELAXED(&item->links[tracer->generation]))
        return;
    /* Two workers may scan one object. Relaxed: only the winner goes on to touch it. */
    if (!worker->shared ||
        __atomic_compare_exchange_n(&item->links[tracer->generation], &unlisted, item, false,
                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        push_node(tracer, &worker->discovered, item);
}

/* ---- Pending ephemerons ---- */

/* Adjacent keys are mostly inserted and released together, so they get adjacent buckets. */
static weak_node **get_bucket(const pending_table *table, const object *address)
{
    size_t first = hash_address((void *)round_down((uintptr_t)address, NEAR_DISTANCE), table->bits);
    size_t index = first + (uintptr_t)address % NEAR_DISTANCE / MIN_OBJECT;
    return &table->buckets[index & (((size_t)1 << table->bits) - 1)];
}

static object *get_referent(const gc_tracer *tracer, const weak_node *item)
{
    return get_object(&tracer->gc->spaces->map, LOAD_RELAXED(&item->target));
}

static weak_node *remove_all(const gc_tracer *tracer, pending_table *table)
{
    weak_node *all = nullptr;
    for (size_t i = 0; table->count && i < (size_t)1 << table->bits; i++)
        for (weak_node *item; (item = pop_node(tracer, &table->buckets[i])); table->count--)
            push_node(tracer, &all, item);
    return all;
}

static void insert_pending(gc_tracer *tracer, weak_node *item)
{
    pending_table *table = &tracer->discovery.pending;
    push_node(tracer, get_bucket(table, get_referent(tracer, item)), item);
    table->count++;
}

static void add_pending(gc_tracer *tracer, weak_node *item)
{
    pending_table *table = &tracer->discovery.pending;
    table->bits = MAX(table->bits, MIN_BUCKET_BITS);
    unsigned max_bits =
        find_highest_bit(get_list_coverage(&tracer->gc->spaces->commit) / HEAP_BYTES_PER_BUCKET);
    if (table->count >> table->bits && table->bits < max_bits) {
        weak_node *all = remove_all(tracer, table);
        table->bits = MIN(table->bits + 2, max_bits);
        for (weak_node *moved; (moved = pop_node(tracer, &all));)
            insert_pending(tracer, moved);
    }
    set_header_flag(get_referent(tracer, item), HEADER_PENDING_KEY);
    insert_pending(tracer, item);
}

void weak_release_pending(gc_worker *worker, const object *from, const object *to)
{
    gc_tracer *tracer = worker->tracer;
    pending_table *table = &tracer->discovery.pending;
    weak_node *others = nullptr;
    if (!table->bits) /* The flag has outlived an abandoned cycle. */
        return;
    pthread_mutex_lock(&tracer->gc->lock);
    weak_node **bucket = get_bucket(table, from);
    for (weak_node *item; (item = pop_node(tracer, bucket));) {
        /* Another worker may have updated its handle already. */
        const object *referent = get_referent(tracer, item);
        bool released = referent == from || referent == to;
        push_node(tracer, released ? &worker->discovered : &others, item);
        table->count -= released;
    }
    *bucket = others;
    pthread_mutex_unlock(&tracer->gc->lock);
}

/* ---- Processing discovered references ---- */

static bool reference_survives(gc_tracer *tracer, void **reference)
{
    tn_visitor *visitor = &tracer->workers->visitor;
    return visitor->survives(visitor, make_ref_slot(reference));
}

static bool target_survives(gc_tracer *tracer, weak_node *item)
{
    return reference_survives(tracer, &item->target);
}

static void keep_alive(gc_tracer *tracer, void **slot)
{
    tracer->workers->visitor.visit(&tracer->workers->visitor, make_ref_slot(slot));
}

/* The collection is done with this weak object. Restores [old-to-young]. */
static void finish_node(gc_tracer *tracer, weak_node *item)
{
    object *obj = (object *)item;
    young_finder finder = make_young_finder(&tracer->gc->spaces->map);
    item->links[tracer->generation] = nullptr;
    /* A cycle's marking changes no weak object, and the other two leave nothing young. */
    bool may_refer_to_young = tracer->operations->scope == BLOCK_OLD
                                  ? tracer->gc->cycle.phase == CYCLE_RECLAIMING
                                  : tracer->operations == &copying;
    if (!may_refer_to_young || !(has_object_state(finder.map, obj, IS_OLD) ||
                                 (is_in_regions(finder.map, obj) &&
                                  is_promoted_in_place(&tracer->gc->young, get_header(obj)))))
        return;
    visit_every_slot(&finder.visitor, obj, get_descriptor(&tracer->gc->spaces->classes, obj));
    if (finder.found)
        remember_object(tracer->gc->remembered, &as_copy_worker(tracer->workers)->remembered, obj);
}

static void process_reference(gc_tracer *tracer, weak_reference *weak)
{
    weak_state *state = &tracer->gc->weak;
    weak_node *item = &weak->base.node;
    tracer->discovery.queued_count += weak->next_cleared != nullptr;
    if (weak->strength == TN_SOFT && !state->clear_soft &&
        state->clock_ms - weak->last_used_ms <= state->soft_life_ms)
        keep_alive(tracer, &item->target);
    /* Testing the target also excludes it from evacuation, so that test comes first. */
    else if (!target_survives(tracer, item) || tracer->discovery.resurrecting) {
        push_node(tracer,
                  weak->strength == TN_PHANTOM ? &tracer->discovery.phantoms
                                               : &tracer->discovery.undecided,
                  item);
        return;
    }
    finish_node(tracer, item);
}

static void process_node(gc_tracer *tracer, weak_node *item)
{
    bool is_class_roots = !is_in_heap(&tracer->gc->spaces->map, item);
    if (!is_class_roots &&
        get_descriptor(&tracer->gc->spaces->classes, (object *)item)->flags & CLASS_WEAK) {
        process_reference(tracer, (weak_reference *)item);
    } else if (!target_survives(tracer, item)) {
        add_pending(tracer, item);
    } else if (is_class_roots) {
        loader_mark(tracer, ((class_roots *)item)->loader);
    } else {
        keep_alive(tracer, &((ephemeron *)item)->value);
        finish_node(tracer, item);
    }
}

void weak_discover_loader(gc_worker *worker, class_roots *roots)
{
    push_node(worker->tracer, &worker->discovered, &roots->node);
}

bool weak_trace_to_fixed_point(gc_tracer *tracer, work_budget *budget)
{
    size_t count = 0;
    for (bool again = true; again;) {
        if (!mark_scan_deferred(tracer, budget) || !trace_run(tracer, budget))
            return false;
        again = false;
        for (size_t i = 0; i < tracer->gc->pool.size; i++) {
            for (weak_node *item; (item = pop_node(tracer, &get_worker_at(tracer, i)->discovered));
                 again = true) {
                process_node(tracer, item);
                if (!budget_charge_item(budget, ++count))
                    return false;
            }
        }
        again |= loaders_trace_marked(tracer) || tracer->workers->discovered;
    }
    return true;
}

/* ---- Clearing ---- */

/* Tracing clears HEADER_PENDING_KEY on whatever it reaches, which frees the flag for this. */
static bool is_resurrected(const object *obj)
{
    return obj && get_header(obj) & HEADER_PENDING_KEY;
}

static bool clear_unreached(gc_tracer *tracer, weak_node **list, work_budget *budget)
{
    collector *gc = tracer->gc;
    size_t count = 0;
    for (weak_node *item; (item = pop_node(tracer, list));) {
        weak_reference *weak = (weak_reference *)item;
        if (!target_survives(tracer, item) ||
            (tracer->discovery.resurrecting && is_resurrected(get_referent(tracer, item)))) {
            void *self = weak->next_cleared;
            item->target = nullptr;
            if (self) {
                if (tracer->generation == GENERATION_YOUNG) /* [marking] */
                    cycle_keep_alive(gc, get_object(&gc->spaces->map, gc->weak.cleared));
                weak->next_cleared = gc->weak.cleared;
                gc->weak.cleared = self;
                gc->weak.queued_count -= gc->weak.queued_count > 0;
            }
        }
        finish_node(tracer, item);
        if (!budget_charge_item(budget, ++count))
            return false;
    }
    return true;
}

/* Empties the pending table. */
static bool clear_ephemerons(gc_tracer *tracer, work_budget *budget)
{
    pending_table *table = &tracer->discovery.pending;
    for (size_t count = 1; table->count > 0; count++) {
        weak_node *item = pop_node(tracer, &table->buckets[table->cursor]);
        table->cursor += !item;
        table->count -= item != nullptr;
        if (item && is_in_heap(&tracer->gc->spaces->map, item))
            item->target = ((ephemeron *)item)->value = item->links[tracer->generation] = nullptr;
        if (!budget_charge_item(budget, count))
            return false;
    }
    table->bits = table->cursor = 0;
    return true;
}

bool weak_clear_dead(gc_tracer *tracer, work_budget *budget)
{
    bool is_done = clear_unreached(tracer, &tracer->discovery.undecided, budget) &&
                   clear_unreached(tracer, &tracer->discovery.phantoms, budget) &&
                   clear_ephemerons(tracer, budget);
    if (tracer->generation == GENERATION_OLD)
        remembered_flush(&as_copy_worker(tracer->workers)->remembered);
    return is_done;
}

static void unlink_all(gc_tracer *tracer, weak_node **list)
{
    for (weak_node *item; (item = pop_node(tracer, list));)
        item->links[tracer->generation] = nullptr;
}

void weak_abandon(gc_tracer *tracer)
{
    weak_discovery *discovery = &tracer->discovery;
    weak_node *pending = remove_all(tracer, &discovery->pending);
    for (weak_node *item; (item = pop_node(tracer, &pending));) {
        item->links[tracer->generation] = nullptr;
        if (get_referent(tracer, item))
            clear_header_flag(get_referent(tracer, item), HEADER_PENDING_KEY);
    }
    discovery->pending.bits = 0;
    discovery->queued_count = 0;
    unlink_all(tracer, &discovery->undecided);
    unlink_all(tracer, &discovery->phantoms);
    for (size_t i = 0; i < tracer->gc->pool.size; i++)
        unlink_all(tracer, &get_worker_at(tracer, i)->discovered);
    discovery->marked_loaders = nullptr;
}

static size_t get_first_collected_index(const gc_tracer *tracer, const reference_list *list)
{
    return tracer->workers->visitor.full ? 0 : list->old_count;
}

static ALWAYS_INLINE bool retain_or_enqueue(void *context, void **reference)
{
    gc_tracer *tracer = context;
    if (reference_survives(tracer, reference))
        return true;
    reference_list_add(&tracer->gc->weak.ready, *reference);
    return false;
}

static void flag_resurrected(gc_tracer *tracer, size_t first, bool flagged)
{
    for (size_t i = first; i < tracer->gc->weak.ready.count; i++) {
        object *obj = get_object(&tracer->gc->spaces->map, tracer->gc->weak.ready.references[i]);
        set_header(obj, (get_header(obj) & ~(header)HEADER_PENDING_KEY) |
                            (flagged ? HEADER_PENDING_KEY : 0));
    }
}

/* A weak reference that only a resurrected object holds is discovered too late for step 2. It must
 * still not expose an object whose finalizer is about to run. */
static void resurrect_finalizable(gc_tracer *tracer)
{
    weak_state *state = &tracer->gc->weak;
    size_t first = state->ready.count;
    reference_list_filter(&state->finalizable,
                          get_first_collected_index(tracer, &state->finalizable), retain_or_enqueue,
                          tracer);
    if (first == state->ready.count)
        return;
    clear_unreached(tracer, &tracer->discovery.undecided, nullptr);
    tracer->discovery.resurrecting = true;
    for (size_t i = first; i < state->ready.count; i++)
        keep_alive(tracer, &state->ready.references[i]);
    weak_trace_to_fixed_point(tracer, nullptr);
    flag_resurrected(tracer, first, true);
    clear_unreached(tracer, &tracer->discovery.undecided, nullptr);
    flag_resurrected(tracer, first, false);
    tracer->discovery.resurrecting = false;
}

/* ---- Destructors ---- */

void weak_adopt_destructibles(collector *gc, tn_thread *thread)
{
    reference_list_add_all(&gc->weak.destructible, thread->destructibles,
                           thread->destructible_count);
    thread->destructible_capacity -= thread->destructible_count;
    thread->destructible_count = 0;
}

static void run_destructor(const collector *gc, void *reference)
{
    object *obj = get_object(&gc->spaces->map, reference);
    get_descriptor(&gc->spaces->classes, obj)->cls->layout.destroy(obj, gc->config->user);
}

/* Most objects with destructors die young, in runs of one class. For those, a sweep needs neither
 * the visitor nor the class table. */
typedef struct {
    gc_tracer *tracer;
    void *user;

    /* Of the latest object that a copying collection destroyed, in a block that is wholly Eden */
    optional_block eden_block;
    header dead_header;
    typeof(((tn_layout *)nullptr)->destroy) destroy;
} destructor_sweep;

static ALWAYS_INLINE bool retain_or_destroy(destructor_sweep *sweep, void **reference,
                                            tn_reference_mode mode)
{
    object *obj = mode == TN_HANDLE_REFERENCES ? *(object **)*reference : *reference;

    /* There, a survivor's header is forwarded or retained. */
    if (UNLIKELY(!is_in_block(sweep->eden_block, obj)) ||
        UNLIKELY(get_header(obj) != sweep->dead_header)) {
        if (reference_survives(sweep->tracer, reference))
            return true;
        const heap_spaces *spaces = sweep->tracer->gc->spaces;
        bool is_uniform = sweep->tracer->operations == &copying &&
                          get_block_state(&spaces->map, obj) == BLOCK_EDEN;
        sweep->eden_block = get_block_if(is_uniform, obj);
        sweep->dead_header = get_header(obj);
        sweep->destroy = get_descriptor(&spaces->classes, obj)->cls->layout.destroy;
    }
    // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): the block is empty until this is set
    sweep->destroy(obj, sweep->user);
    return false;
}

static ALWAYS_INLINE bool retain_or_destroy_direct(void *context, void **reference)
{
    return retain_or_destroy(context, reference, TN_DIRECT_REFERENCES);
}

static ALWAYS_INLINE bool retain_or_destroy_handle(void *context, void **reference)
{
    return retain_or_destroy(context, reference, TN_HANDLE_REFERENCES);
}

static void destroy_unreached(gc_tracer *tracer)
{
    collector *gc = tracer->gc;
    reference_list *list = &gc->weak.destructible;
    destructor_sweep sweep = {.tracer = tracer, .user = gc->config->user};
    size_t first = get_first_collected_index(tracer, list);
    if (gc->spaces->map.mode == TN_HANDLE_REFERENCES)
        reference_list_filter(list, first, retain_or_destroy_handle, &sweep);
    else
        reference_list_filter(list, first, retain_or_destroy_direct, &sweep);
}

void weak_destroy_all(collector *gc)
{
    for (void *reference; (reference = reference_list_pop(&gc->weak.destructible));)
        run_destructor(gc, reference);
}

/* It counts down, so the entries that take a dead one's place are already checked, or are new. */
bool weak_destroy_dead(collector *gc, size_t *cursor, work_budget *budget)
{
    reference_list *list = &gc->weak.destructible;
    for (size_t index = *cursor ? *cursor - 1 : list->old_count; index-- > 0;) {
        void *reference = list->references[index];
        *cursor = index + 1;
        if (is_dead(gc->spaces, get_object(&gc->spaces->map, reference))) {
            reference_list_remove_old(list, index);
            run_destructor(gc, reference);
        }
        if (!budget_charge_item(budget, index))
            return false;
    }
    return true;
}

/* Only a traversal of old learns of the queued references that have died themselves. */
static void recount_queued(gc_tracer *tracer)
{
    if (tracer->generation == GENERATION_OLD)
        tracer->gc->weak.queued_count = tracer->discovery.queued_count;
    tracer->discovery.queued_count = 0;
}

void weak_finish_tracing(gc_tracer *tracer)
{
    weak_trace_to_fixed_point(tracer, nullptr);
    recount_queued(tracer);
    resurrect_finalizable(tracer);
    weak_clear_dead(tracer, nullptr);
    destroy_unreached(tracer);
}

void weak_sweep_tables(gc_tracer *tracer)
{
    collector *gc = tracer->gc;
    tn_visitor *visitor = &tracer->workers->visitor;
    visitor->visit = weak_visit_in_sweep;
    for (root_provider *provider = gc->providers; provider; provider = provider->next)
        if (provider->sweep && !(visitor->full && provider->remove_dead))
            provider->sweep(provider, visitor);
    if (gc->config->sweep_weak)
        gc->config->sweep_weak(visitor, gc->config->user);
}

/* sweep_weak and the loaders' callbacks cannot wait, since the runtime reads the tables that they
 * maintain with no barrier; and the manual promises that the destructors have run by then. */
void weak_finish_cycle(gc_tracer *tracer)
{
    collector *gc = tracer->gc;
    recount_queued(tracer);
    resurrect_finalizable(tracer);
    if (gc->config->sweep_weak || loaders_has_pending_callback(gc))
        destroy_unreached(tracer);
    weak_sweep_tables(tracer);
    loaders_notify_unmarked(gc);
}

void weak_sweep_providers(collector *gc, tn_visitor *visitor)
{
    for (root_provider *provider = gc->providers; provider; provider = provider->next)
        if (provider->sweep)
            provider->sweep(provider, visitor);
}

void weak_visit_in_sweep(tn_visitor *visitor, slot_id slot)
{
    visitor->survives(visitor, slot);
}
