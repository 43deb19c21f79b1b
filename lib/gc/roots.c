#include "gc/collector.h"

void collector_add_provider(collector *gc, root_provider *provider)
{
    provider->next = gc->providers;
    gc->providers = provider;
}

void roots_visit(collector *gc, tn_visitor *visitor)
{
    world_visit_roots(gc->world, visitor);
    visitor->visit(visitor, make_ref_slot(&gc->weak.cleared));
    reference_list_visit(&gc->weak.ready, visitor);
    for (root_provider *provider = gc->providers; provider; provider = provider->next)
        if (provider->visit_roots)
            provider->visit_roots(provider, visitor);
    if (gc->config->visit_roots)
        gc->config->visit_roots(visitor, gc->config->user);
}

void visit_class_roots(class_roots *roots, tn_visitor *visitor)
{
    visitor->visit(visitor, make_ref_slot(&roots->node.target));
    if (roots->cls)
        visit_listed_slots(visitor, roots->cls->statics, roots->cls->static_slots);
}

void roots_visit_classes(collector *gc, tn_visitor *visitor)
{
    for (tn_loader *loader = &gc->metaspace->boot; loader; loader = loader->next)
        for (class_roots *roots = &loader->class_roots; roots; roots = roots->next)
            visit_class_roots(roots, visitor);
}

constexpr size_t RECENT_WORDS = 16;

/* A scan that traces does so once it has met this many candidates, for this many steps each. */
constexpr size_t CANDIDATES_PER_DRAIN = 64;
constexpr size_t STEPS_PER_CANDIDATE = 16;

typedef struct {
    heap_spaces *spaces;
    bool full;
    pin_action *action;
    void *context;
    gc_worker *marker; /* traces between batches of words; may be NULL */
    size_t candidate_count;
    uintptr_t recent[RECENT_WORDS]; /* neighbouring frames hold the same pointers */
} pin_search;

/* `address` is in the regions. The tests are far cheaper than a lookup. */
static ALWAYS_INLINE bool is_collected(const pin_search *search, const char *address)
{
    return search->full || get_object_state(&search->spaces->map, address) & IS_YOUNG;
}

/* The same. Where objects may move, a marked one has yet to be pinned. */
static ALWAYS_INLINE bool is_retained(const pin_search *search, const char *address)
{
    const heap_spaces *spaces = search->spaces;
    size_t bit = get_mark_bit_index(&spaces->map, address);
    return !spaces->may_move && LOAD_RELAXED(&spaces->marks[bit / WORD_BITS]) & get_bit_mask(bit);
}

static object *pin_enclosing_object(const pin_search *search, const char *address)
{
    if (is_in_regions(&search->spaces->map, address) &&
        (!is_collected(search, address) || is_retained(search, address)))
        return nullptr;
    object *obj = spaces_find_object(search->spaces, address);
    if (obj)
        search->action(search->context, obj, nullptr);
    return obj;
}

static void pin_address(const pin_search *search, uintptr_t word)
{
    const heap_map *map = &search->spaces->map;
    const char *address = (const char *)word;
    void *handle = (void *)round_down(word, WORD);
    if (is_in_handles(map, handle)) {
        if (is_handle_in_use(search->spaces, handle))
            search->action(search->context, get_object(map, handle), handle);
        return;
    }
    /* Where one object ends, the next one's header starts. */
    const object *obj = pin_enclosing_object(search, address);
    if (!obj || get_object_start(obj) == address)
        pin_enclosing_object(search, (const char *)(word - 1));
}

/* Whether pin_address() could find anything to do. Counts the words that lead to collected objects,
 * marked or not. */
static ALWAYS_INLINE bool requires_lookup(pin_search *search, const char *address)
{
    const heap_map *map = &search->spaces->map;
    if (!is_in_regions(map, address) || address == map->base)
        return true;
    bool is_candidate = is_collected(search, address);
    search->candidate_count += is_candidate;
    return (is_candidate && !is_retained(search, address)) ||
           (is_collected(search, address - 1) && !is_retained(search, address - 1));
}

/* Most objects that a deep stack refers to are also reachable from its inner frames, and tracing
 * marks one for a fraction of the cost of a lookup. The steps are bounded by the candidates, so a
 * marking cycle's first pause stays proportional to the stacks. */
static void trace_candidates(pin_search *search)
{
    gc_worker *marker = search->marker;
    if (!marker || search->candidate_count < CANDIDATES_PER_DRAIN)
        return;
    if (marker->top > marker->bottom)
        marker->tracer->operations->drain(marker, search->candidate_count * STEPS_PER_CANDIDATE);
    search->candidate_count = 0;
}

static void pin_words(void *context, const uintptr_t *words, size_t count)
{
    pin_search *search = context;
    const heap_map *map = &search->spaces->map;
    uintptr_t base = (uintptr_t)map->base;
    uint64_t address_mask = map->encoding.address_mask;
    size_t range = map->objects_size + map->handles_size;
    for (size_t done = 0; done < count; done += WORD_BITS) {
        /* No branch depends on a word, since a stack mixes pointers and numbers. */
        const uintptr_t *batch = words + done;
        uint64_t in_range = 0;
#pragma GCC unroll 4
        for (size_t i = MIN(count - done, WORD_BITS); i-- > 0;)
            in_range =
                2 * in_range + (MIN(batch[i] - base, (batch[i] & address_mask) - base) <= range);
        for (; in_range; in_range &= in_range - 1) {
            uintptr_t word = batch[find_lowest_bit(in_range)];
            uintptr_t address = word - base <= range ? word : word & address_mask;
            uintptr_t *recent = &search->recent[address / WORD % RECENT_WORDS];
            if (*recent != address && requires_lookup(search, (const char *)(*recent = address)))
                pin_address(search, address);
        }
    }
    trace_candidates(search);
}

static void pin_table_entries(const pin_search *search, const address_table *pins)
{
    for (size_t i = 0; pins->count && i < pins->capacity; i++) {
        const void *upcoming = pins->entries[(i + 4 * PREFETCH_DEPTH) & (pins->capacity - 1)].key;
        __builtin_prefetch((const void *)((uintptr_t)upcoming - TN_HEADER_SIZE), 1);
        void *reference = pins->entries[i].key;
        if (reference)
            search->action(search->context, get_object(&search->spaces->map, reference), reference);
    }
}

void roots_for_each_pinned(collector *gc, bool full, pin_action *action, void *context,
                           gc_worker *marker)
{
    pin_search search = {gc->spaces, full, action, context, .marker = marker};
    pin_table_entries(&search, &gc->young_pins);
    if (full)
        pin_table_entries(&search, &gc->old_pins);
    world_for_each_stack_word(gc->world, full, pin_words, &search);
}

void roots_pin_words(collector *gc, const uintptr_t *words, size_t count, pin_action *action,
                     void *context)
{
    pin_words(&(pin_search){gc->spaces, true, action, .context = context}, words, count);
}

/* A pin that there is no memory to move stays in the young table, which is only slower. */
static void age_pins(collector *gc)
{
    address_table *young = &gc->young_pins;
    for (size_t i = 0; young->count && i < young->capacity;) {
        table_entry *pin = &young->entries[i];
        table_entry *aged = pin->key && !refers_to_young(&gc->spaces->map, make_ref_slot(&pin->key))
                                ? table_insert(&gc->old_pins, pin->key)
                                : nullptr;
        if (aged) {
            aged->value += pin->value;
            table_remove(young, pin);
        } else {
            i++;
        }
    }
    table_shrink(young);
}

static void age_class_roots(collector *gc)
{
    for (class_roots **link = &gc->metaspace->young_roots; *link;) {
        class_roots *roots = *link;
        young_finder finder = make_young_finder(&gc->spaces->map);
        visit_class_roots(roots, &finder.visitor);
        roots->young = finder.found;
        if (finder.found)
            link = &roots->next_young;
        else
            *link = roots->next_young;
    }
}

static void find_young_object(void *context, object *obj, void *)
{
    young_finder *finder = context;
    finder->found |= has_object_state(finder->map, obj, IS_YOUNG);
}

/* Maintains [recent-fibers]. Each is remembered too, so that a marking cycle rescans it and finds
 * the objects that were young when it was last traced. */
static void age_fibers(collector *gc)
{
    const heap_map *map = &gc->spaces->map;
    remembered_writer writer = {};
    for (tn_fiber *next = LIST_FIRST(&gc->world->recent_fibers); next;) {
        tn_fiber *fiber = next;
        next = LIST_NEXT(fiber, recent_link);
        if (refers_to_young(map, make_ref_slot(&fiber->reference)))
            continue;
        remember_object(gc->remembered, &writer, get_object(map, fiber->reference));
        young_finder finder = make_young_finder(map);
        if (fiber->state == FIBER_SUSPENDED)
            stack_for_each_word(
                &fiber->context.stack, pin_words,
                &(pin_search){gc->spaces, false, find_young_object, .context = &finder});
        if (!finder.found)
            fiber_remove_from_recent(fiber);
    }
    remembered_flush(&writer);
}

void roots_age(collector *gc)
{
    age_fibers(gc);
    age_pins(gc);
    age_class_roots(gc);
    reference_list_age(&gc->weak.destructible, &gc->spaces->map);
    reference_list_age(&gc->weak.finalizable, &gc->spaces->map);
    reference_list_age(&gc->weak.ready, &gc->spaces->map);
}
