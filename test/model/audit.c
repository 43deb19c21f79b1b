/* Compares a world with the heap. Three marks bound what the heap may have done:
 *
 *   STRONG    must be intact, and no weak object may have let go of it;
 *   RETAINED  may have lasted, through soft references and the queues; the rest must die in a
 *             collection of old;
 *   SEEN      can still be fetched from the heap by any path, so must be intact too. */
#include <stdlib.h>

#include "world.h"

static bool has_mark(const world *w, const record *model, mark kind)
{
    return model->marked_at[kind] == w->audits;
}

/* ---- Marking the model ---- */

typedef struct {
    world *world;
    mark kind;
    record_list grey, ephemerons;
    size_t bytes;
} marker;

static void reach(marker *m, record *model)
{
    size_t now = m->world->audits;
    if (!model || model->shape == STRING || model->marked_at[m->kind] == now)
        return;
    if (m->kind == STRONG && model->marked_at[STRONG] != now - 1)
        model->strong_since = now;
    model->marked_at[m->kind] = now;
    m->bytes += model->size;
    append(&m->grey, model);
}

static void reach_from(marker *m, record *model)
{
    for (size_t i = 0; i < model->slot_count; i++)
        reach(m, model->slots[i].object);
    reach(m, model->loader);
    reach(m, model->stands_for);
    if (model->shape == EPHEMERON) {
        if (!model->cleared)
            append(&m->ephemerons, model);
        return;
    }
    bool is_soft = model->shape == WEAK && model->strength == TN_SOFT && !model->cleared;
    if (model->shape == LOADER || (is_soft && m->kind == RETAINED))
        reach(m, model->first);
    reach(m, model->second);
}

static void finish_marking(marker *m)
{
    while (m->grey.count > 0) {
        while (m->grey.count > 0)
            reach_from(m, m->grey.at[--m->grey.count]);
        for (size_t i = 0; i < m->ephemerons.count; i++)
            if (has_mark(m->world, m->ephemerons.at[i]->first, m->kind))
                reach(m, m->ephemerons.at[i]->second);
    }
}

static marker mark_from_roots(world *w, mark kind, const delivery *deliveries)
{
    marker m = {.world = w, .kind = kind};
    reach(&m, w->roots);
    for (size_t i = 0; i < PINS; i++)
        reach(&m, w->pins[i].record);
    for (size_t i = 0; i < LOCKS; i++)
        reach(&m, w->locks[i].record);
    for (; deliveries; deliveries = deliveries->next)
        reach(&m, deliveries->held.record);
    finish_marking(&m);
    return m;
}

static void free_marker(marker *m)
{
    free(m->grey.at);
    free(m->ephemerons.at);
}

/* ---- The heap's queues ---- */

static void deliver(world *w, record *model, void *reference, bool finalizable)
{
    delivery *item = malloc(sizeof *item);
    *item = (delivery){
        {model, tn_global_new(w->thread, reference)}, finalizable, model->home->deliveries};
    model->home->deliveries = item;
}

/* The queues serve all worlds, so this sorts what they hold and returns this world's share. */
static delivery *drain_queues(world *w)
{
    pthread_mutex_lock(&w->run->delivery_lock);
    for (void *found; (found = tn_next_finalizable(w->thread));)
        deliver(w, record_of(found), found, true);
    for (void *found; (found = tn_next_cleared(w->thread));)
        deliver(w, record_of(tn_weak_attachment(w->thread, found))->attached_to, found, false);
    delivery *ours = w->deliveries;
    w->deliveries = NULL;
    pthread_mutex_unlock(&w->run->delivery_lock);
    return ours;
}

static void accept_delivery(const world *w, const delivery *item)
{
    record *model = item->held.record;
    const record *unreached = item->finalizable ? model : model->first;
    REQUIRE(!has_mark(w, unreached, STRONG), "object %zu was reachable, yet %zu was queued",
            unreached->id, model->id);
    REQUIRE(item->finalizable ? model->finalizations > 0 : model->awaits_queue,
            "object %zu was queued once too often", model->id);
    if (item->finalizable) {
        model->finalizations--;
    } else {
        model->awaits_queue = false;
        model->cleared = true;
        model->first->dead |= model->strength == TN_PHANTOM;
    }
}

/* ---- Walking the heap ---- */

constexpr size_t REGION_BYTES = 64 << 10;
constexpr size_t RECENT_REGIONS = 256;

typedef struct {
    world *world;
    uintptr_t recent_regions[2][RECENT_REGIONS]; /* of young objects, and of old ones */
    bool exact;                                  /* whatever is not RETAINED must be gone */
    record_list seen;
    size_t slots;
} walk;

static void see(walk *k, record *model, void *reference)
{
    world *w = k->world;
    if (!model) {
        REQUIRE(!reference, "%p appeared from nowhere", reference);
        return;
    }
    if (is_one_of(model, REFERABLE))
        check_identity(w, (object){model, reference});
    if (model->shape == STRING)
        return;
    if (has_mark(w, model, SEEN)) {
        REQUIRE(model->reference == reference, "object %zu is in two places", model->id);
        return;
    }
    REQUIRE(!k->exact || has_mark(w, model, RETAINED),
            "object %zu, of shape %d, outlived a collection of old", model->id, (int)model->shape);
    model->reference = reference;
    model->seen_before = model->marked_at[SEEN];
    model->marked_at[SEEN] = w->audits;
    append(&k->seen, model);
}

/* Whether `model` was short of STRONG at an audit after `audit`. See [no-revival]. */
static bool lapsed_since(const world *w, const record *model, size_t audit)
{
    return !has_mark(w, model, STRONG) || model->strong_since > audit + 1;
}

static void compare_weak(walk *k, record *weak)
{
    world *w = k->world;
    see(k, weak->second, tn_weak_attachment(w->thread, weak->reference));
    void *target = tn_weak_get(w->thread, weak->reference);
    bool must_be_queued = weak->awaits_queue && !weak->cleared && !lapsed_since(w, weak, 0);
    /* A cycle clears all at once, as tn_weak_get() sees it, and queues in later pauses. */
    bool is_queueing = w->run->phase == PHASE_RECLAIMING;
    REQUIRE(!weak->is_queue_overdue || !weak->awaits_queue || is_queueing,
            "weak object %zu was cleared by a cycle but not queued", weak->id);
    if (weak->cleared || weak->strength == TN_PHANTOM) {
        REQUIRE(!target, "weak object %zu should give NULL", weak->id);
        REQUIRE(!k->exact || !must_be_queued || has_mark(w, weak->first, RETAINED),
                "phantom %zu was not queued", weak->id);
    } else if (target) {
        see(k, weak->first, target);
    } else {
        REQUIRE(lapsed_since(w, weak->first, weak->seen_before),
                "weak object %zu let go of the reachable object %zu", weak->id, weak->first->id);
        REQUIRE(!must_be_queued || is_queueing, "weak object %zu was cleared but not queued",
                weak->id);
        weak->is_queue_overdue = must_be_queued;
        weak->cleared = true;
    }
}

static void compare_ephemeron(walk *k, record *ephemeron)
{
    world *w = k->world;
    void *key = tn_ephemeron_key(w->thread, ephemeron->reference);
    if (!key) {
        REQUIRE(!has_mark(w, ephemeron->first, STRONG), "ephemeron %zu let go of its reachable key",
                ephemeron->id);
        ephemeron->cleared = ephemeron->first->dead = true;
    }
    see(k, key ? ephemeron->first : NULL, key);
    see(k, key ? ephemeron->second : NULL, tn_ephemeron_value(w->thread, ephemeron->reference));
}

static void compare_loader(walk *k, record *loader)
{
    tn_thread *thread = k->world->thread;
    REQUIRE(!loader->dead, "loader %zu was unloaded while in use", loader->id);
    see(k, loader->first, tn_loader_object(thread, loader->handle));
    see(k, loader->second, tn_class_mirror(thread, loader->cls));
}

/* An old object stays old, and moves only in a full collection or a cycle's final pause. */
static void check_location(walk *k, record *model)
{
    world *w = k->world;
    const run *r = w->run;
    tn_object_info info;
    tn_inspect(w->thread, model->reference, &info);
    void *address = tn_deref(model->reference);
    bool is_old = info.space == TN_IN_OLD;
    if (model->old_address && model->full_count == r->full_count) {
        REQUIRE(is_old, "old object %zu became young", model->id);
        REQUIRE(address == model->old_address || model->finish_count < r->finish_count,
                "old object %zu moved in a young collection", model->id);
        w->evacuated += address != model->old_address;
    }
    model->old_address = is_old ? address : nullptr;
    model->full_count = r->full_count;
    model->finish_count = r->finish_count;
    if (info.large)
        return;
    uintptr_t region = (uintptr_t)address / REGION_BYTES;
    k->recent_regions[is_old][region % RECENT_REGIONS] = region;
    w->mixed += k->recent_regions[!is_old][region % RECENT_REGIONS] == region;
}

static void compare(walk *k, record *model)
{
    object owner = {model, model->reference};
    if (is_one_of(model, UNIQUE)) {
        check_body(k->world, owner);
        check_location(k, model);
    }
    if (model->shape == WEAK)
        compare_weak(k, model);
    else if (model->shape == EPHEMERON)
        compare_ephemeron(k, model);
    else if (model->shape == LOADER)
        compare_loader(k, model);
    see(k, model->loader, NULL);
    see(k, model->stands_for, NULL);
    for (size_t i = 0; i < model->slot_count; i++) {
        object found = read_slot(k->world, owner, i);
        see(k, found.record, found.reference);
    }
    k->slots += model->slot_count;
}

static void walk_heap(walk *k, const delivery *deliveries)
{
    world *w = k->world;
    see(k, w->roots, NULL);
    for (size_t i = 0; i < PINS; i++) {
        const object *pin = &w->pins[i];
        see(k, pin->record, pin->reference);
        REQUIRE(!pin->record || tn_deref(pin->reference) == w->pinned_bytes[i],
                "pinned object %zu moved", pin->record->id);
    }
    for (size_t i = 0; i < LOCKS; i++)
        if (w->locks[i].record)
            see(k, w->locks[i].record, *w->locks[i].global);
    for (size_t i = 0; i < WEAK_TABLE_SIZE; i++)
        see(k, w->weak_table[i].record, w->weak_table[i].reference);
    for (; deliveries; deliveries = deliveries->next)
        see(k, deliveries->held.record, *deliveries->held.global);
    for (size_t i = 0; i < k->seen.count; i++)
        compare(k, k->seen.at[i]);
}

/* ---- The audit ---- */

static bool awaits_callback(const record *model)
{
    return !model->destroyed;
}

static bool awaits_finalization(const record *model)
{
    return model->finalizations > 0;
}

/* Keeps those that still wait, and requires that they have a reason to. */
static void check_waiting(const walk *k, record_list *list, bool (*waits)(const record *),
                          const char *for_what)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        record *model = list->at[i];
        if (!waits(model))
            continue;
        REQUIRE(!k->exact || has_mark(k->world, model, RETAINED),
                "%zu, of shape %d, is dead and still awaits its %s", model->id, (int)model->shape,
                for_what);
        list->at[kept++] = model;
    }
    list->count = kept;
}

/* Sums what the heap cannot be asked to free: `retained`, what awaits finalization, and what this
 * audit may revive. */
static size_t bytes_kept(const walk *k, marker *retained)
{
    const record_list *lists[] = {&k->world->finalizable, &k->seen};
    for (size_t list = 0; list < 2; list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            reach(retained, lists[list]->at[i]);
    finish_marking(retained);
    return retained->bytes;
}

static void revive_some(const walk *k)
{
    world *w = k->world;
    for (size_t i = 0, revived = 0; i < k->seen.count && revived < 3; i++) {
        record *model = k->seen.at[i];
        if (is_one_of(model, UNIQUE) && !has_mark(w, model, STRONG) && chance(w, 8)) {
            link_in(w, (object){model, model->reference});
            revived++;
        }
    }
}

void audit(world *w, bool is_exact)
{
    w->audits++;
    delivery *deliveries = drain_queues(w);
    marker strong = mark_from_roots(w, STRONG, NULL);
    marker retained = mark_from_roots(w, RETAINED, deliveries);
    for (const delivery *item = deliveries; item; item = item->next)
        accept_delivery(w, item);

    /* A stale word on a scanned stack may keep anything. */
    walk k = {.world = w, .exact = is_exact && !w->run->plan.scan_stacks};
    walk_heap(&k, deliveries);
    check_waiting(&k, &w->mortals, awaits_callback, "destructor");
    check_waiting(&k, &w->finalizable, awaits_finalization, "finalization");
    w->bytes = bytes_kept(&k, &retained);
    w->compared += k.seen.count;
    w->next_audit_step = w->steps + 50 + below(w, 200 + k.slots / 32);
    revive_some(&k);

    for (delivery *next; deliveries; deliveries = next) {
        next = deliveries->next;
        tn_global_free(w->thread, deliveries->held.global);
        free(deliveries);
    }
    free_marker(&strong);
    free_marker(&retained);
    free(k.seen.at);
}
