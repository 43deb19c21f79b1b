/* The steps that a mutator takes. One whose allocation fails stops there, with the model true. */
#include <string.h>

#include "world.h"

/* ---- Allocation ---- */

/* Mostly short; else about the 8 KiB at which objects stop moving; seldom over a whole region. */
static size_t random_length(world *w, shape kind)
{
    size_t bytes = !chance(w, 12)  ? below(w, 200)
                   : !chance(w, 3) ? below(w, 4000)
                   : !chance(w, 8) ? 8100 + below(w, 200)
                                   : below(w, 80000);
    return kind == BYTES ? bytes : bytes / sizeof(void *);
}

static object allocate_any(world *w)
{
    shape kind = chance(w, 3) ? NODE : (shape)below(w, OWN_SHAPES);
    kind = kind == TABLE && (w->run->plan.hoard || w->run->plan.favors_evacuation) ? NODE : kind;
    return allocate(w, kind, NULL, random_length(w, kind));
}

/* Its slots are assigned plainly, as those of a new object may be. */
static void new_object(world *w)
{
    object fresh = allocate_any(w);
    for (size_t n = below(w, 3); n > 0 && fresh.record && fresh.record->slot_count > 0; n--) {
        size_t index = below(w, fresh.record->slot_count);
        slot place = slot_of(w, fresh, index);
        filling contents = filling_for(w, place, pick(w, REFERABLE));
        fresh.record->slots[index] = contents.model;
        store_word(place, contents.word);
    }
    link_in(w, fresh);
}

static void new_chain(world *w)
{
    object head = {0};
    for (size_t n = below(w, chance(w, 8) ? 2000 : 50); n > 0; n--) {
        object link = construct_node(w, &head);
        if (!link.record)
            break;
        write_slot(w, link, 0, head);
        head = link;
    }
    link_in(w, head);
}

static void populate_array(world *w)
{
    object array = pick(w, ARRAYS);
    TN_ROOT(w->thread, array.reference);
    size_t length = array.record ? array.record->length : 0;
    for (size_t i = below(w, length + 1); i < length && !w->allocation_failed;
         i += 1 + below(w, 8)) {
        object element = allocate(w, NODE, NULL, 0);
        write_slot(w, array, i, element);
    }
}

static void fill_array(world *w, void *array, size_t first, size_t count, uint64_t word)
{
    tn_ref32 compressed = tn_encode32((void *)word);
    bool is_compressed = tn_class_layout(tn_class_of(w->thread, array))->element == TN_REF32;
    REQUIRE(
        tn_array_fill(w->thread, array, first, count, is_compressed ? (void *)&compressed : &word),
        "%s", tn_last_error(w->thread)->message);
}

/* A list that the model does not follow. It only makes most of Eden survive. */
static void add_ballast(world *w)
{
    enum { LENGTH = 6, MOST = 30000 };
    for (size_t n = below(w, 1500); n > 0; n--) {
        void *link = tn_new_array(w->thread, w->run->classes[REFS], LENGTH);
        w->allocation_failed = !link;
        if (!link)
            return;
        void *rest = ++w->ballast_length % MOST ? *w->ballast : NULL;
        fill_array(w, link, 0, 1, (uintptr_t)rest);
        *w->ballast = link;
    }
}

static void make_garbage(world *w)
{
    if (w->run->plan.hoard) {
        add_ballast(w);
        return;
    }
    size_t length = below(w, chance(w, 4) ? 20000 : 1000);
    for (size_t n = below(w, 40); n > 0 && !w->allocation_failed; n--)
        w->allocation_failed = !tn_new_array(w->thread, w->run->classes[BYTES], length);
}

static void clone_object(world *w)
{
    object original = pick(w, CLONEABLE);
    const record *model = original.record;
    if (!model)
        return;
    object copy = adopt(w, model->shape, tn_clone(w->thread, original.reference), model->length);
    if (!copy.record)
        return;
    memcpy(copy.record->slots, model->slots, model->slot_count * sizeof *model->slots);
    copy.record->fill = model->fill;
    copy.record->raw_size = model->raw_size;
    copy.record->loader = model->loader;
    link_in(w, copy);
}

/* Only a new small array can grow in place. */
static void resize_array(world *w)
{
    shape kind = chance(w, 2) ? REFS : BYTES;
    object original =
        chance(w, 3) ? allocate(w, kind, NULL, random_length(w, kind)) : pick(w, 1U << kind);
    record *model = original.record;
    if (!model)
        return;
    TN_ROOT(w->thread, original.reference);
    size_t old_length = model->length;
    size_t length = kind == REFS
                        ? model->slot_capacity - below(w, chance(w, 4) ? model->slot_capacity : 16)
                    : chance(w, 4) ? random_length(w, kind)
                                   : old_length + below(w, 1000);
    size_t common_length = length < old_length ? length : old_length;
    object resized = {model, tn_array_resize(w->thread, original.reference, length)};
    if (resized.reference == original.reference) {
        tn_object_info info;
        tn_inspect(w->thread, resized.reference, &info);
        w->bytes += info.size > model->size ? info.size - model->size : 0;
        model->size = info.size;
        model->length = length;
        model->slot_count = kind == REFS ? length : 0;
        for (size_t i = common_length; i < model->slot_count; i++)
            model->slots[i] = (content){};
    } else {
        resized = adopt(w, kind, resized.reference, length);
        if (!resized.record)
            return;
        resized.record->fill = model->fill;
        memcpy(resized.record->slots, model->slots,
               kind == REFS ? common_length * sizeof(content) : 0);
    }
    fill_bytes(resized, common_length);
    link_in(w, resized);
}

static void new_string(world *w)
{
    link_in(w, intern_string(w, below(w, STRINGS)));
}

/* ---- Stores ---- */

static void store(world *w)
{
    object owner = pick(w, WITH_SLOTS);
    if (!owner.record || owner.record->slot_count == 0)
        return;
    object target = chance(w, 6) ? (object){0} : pick(w, REFERABLE);
    write_slot(w, owner, below(w, owner.record->slot_count), target);
}

/* The target may then be reachable only from an object that the marker has scanned. */
static void move_reference(world *w)
{
    object source = pick(w, WITH_SLOTS);
    object destination = pick(w, WITH_SLOTS);
    if (!source.record || !source.record->slot_count || !destination.record ||
        !destination.record->slot_count)
        return;
    size_t source_index = below(w, source.record->slot_count);
    size_t destination_index = below(w, destination.record->slot_count);
    object moved = read_slot(w, source, source_index);
    write_slot(w, source, source_index, read_slot(w, destination, destination_index));
    write_slot(w, destination, destination_index, moved);
}

static void copy_elements(world *w)
{
    object to = pick(w, ARRAYS);
    if (!to.record)
        return;
    object from = pick(w, 1U << to.record->shape);
    from = from.record ? from : to;
    size_t to_at = below(w, to.record->length + 1);
    size_t from_at = below(w, from.record->length + 1);
    size_t count = below(w, to.record->length - to_at + 1);
    bool fits = count <= from.record->length - from_at;
    REQUIRE(tn_array_copy(w->thread, to.reference, to_at, from.reference, from_at, count) == fits,
            "copying %zu elements gave the wrong answer", count);
    if (fits)
        memmove(to.record->slots + to_at, from.record->slots + from_at, count * sizeof(content));
}

static void fill_elements(world *w)
{
    object array = pick(w, ARRAYS);
    if (!array.record || array.record->length == 0)
        return;
    size_t at = below(w, array.record->length);
    size_t count = below(w, array.record->length - at + 1);
    filling contents = filling_for(w, slot_of(w, array, at), pick(w, REFERABLE));
    fill_array(w, array.reference, at, count, contents.word);
    for (size_t i = at; i < at + count; i++)
        array.record->slots[i] = contents.model;
}

void drop_roots(world *w)
{
    for (size_t i = 0; i < ROOT_COUNT; i++)
        if (chance(w, 2))
            write_slot(w, (object){w->roots, NULL}, i, (object){0});
    for (size_t i = 0; i < PINS; i++)
        unpin(w, i);
}

/* ---- Identity, pins and monitors ---- */

static void note_hash(world *w, object target)
{
    uint32_t hash = tn_identity_hash(w->thread, target.reference);
    REQUIRE(!target.record->hash || target.record->hash == hash, "the hash of object %zu changed",
            target.record->id);
    target.record->hash = hash;
}

static void take_hash(world *w)
{
    object target = pick(w, UNIQUE);
    if (target.record)
        note_hash(w, target);
}

static void look_up_interior_pointer(world *w)
{
    object target = pick(w, UNIQUE);
    if (!target.record)
        return;
    const char *address =
        (char *)tn_deref(target.reference) + below(w, target.record->size - TN_HEADER_SIZE);
    REQUIRE(tn_find_object(w->thread, address) == target.reference, "%p did not lead to object %zu",
            (void *)address, target.record->id);
}

void unpin(world *w, size_t index)
{
    if (w->pins[index].record)
        tn_unpin(w->thread, w->pins[index].reference);
    w->pins[index] = (object){0};
}

/* A new object is then held by nothing but its pin. */
static void move_pin(world *w)
{
    object target = chance(w, 2) ? allocate_any(w) : pick(w, UNIQUE);
    size_t index = below(w, PINS);
    unpin(w, index);
    if (!target.record)
        return;
    REQUIRE(tn_pin(w->thread, target.reference), "%s", tn_last_error(w->thread)->message);
    w->pins[index] = target;
    w->pinned_bytes[index] = tn_deref(target.reference);
}

void unlock(world *w, size_t index)
{
    held_object *lock = &w->locks[index];
    if (!lock->record)
        return;
    REQUIRE(tn_monitor_exit(w->thread, *lock->global), "object %zu lost its lock",
            lock->record->id);
    lock->record->locks--;
    tn_global_free(w->thread, lock->global);
    *lock = (held_object){0};
}

static void move_lock(world *w)
{
    size_t index = below(w, LOCKS);
    unlock(w, index);
    object target = pick(w, UNIQUE);
    if (!target.record)
        return;
    REQUIRE(tn_monitor_enter(w->thread, target.reference), "%s", tn_last_error(w->thread)->message);
    target.record->locks++;
    w->locks[index] = (held_object){target.record, tn_global_new(w->thread, target.reference)};
}

/* Waiting may give the object a hash. */
static void inflate_lock(world *w)
{
    const held_object *lock = &w->locks[below(w, LOCKS)];
    if (!lock->record)
        return;
    REQUIRE(tn_monitor_wait(w->thread, *lock->global, 1), "%s", tn_last_error(w->thread)->message);
    note_hash(w, (object){lock->record, *lock->global});
}

/* ---- Weak objects ---- */

/* Half the time an object that nothing else refers to, and so is about to die. */
static object doomed_or_picked(world *w, unsigned shapes)
{
    return chance(w, 2) ? allocate_any(w) : pick(w, shapes);
}

static void new_weak(world *w)
{
    tn_strength strength = (tn_strength)below(w, TN_PHANTOM + 1);
    bool queued = strength == TN_PHANTOM || chance(w, 2);
    object attachment = queued ? allocate(w, BYTES, NULL, 1) : (object){0};
    hold(w, &attachment);
    object target = w->allocation_failed ? (object){0} : doomed_or_picked(w, UNIQUE);
    if (!target.record)
        return;
    void *reference =
        queued ? tn_weak_new_queued(w->thread, target.reference, strength, attachment.reference)
               : tn_weak_new(w->thread, target.reference, strength);
    object weak = adopt(w, WEAK, reference, 0);
    if (!weak.record)
        return;
    weak.record->first = target.record;
    weak.record->second = attachment.record;
    weak.record->strength = strength;
    weak.record->awaits_queue = queued;
    if (attachment.record)
        attachment.record->attached_to = weak.record;
    link_in(w, weak);
}

static void clear_weak(world *w)
{
    object weak = pick(w, 1 << WEAK);
    if (!weak.record)
        return;
    tn_weak_clear(w->thread, weak.reference);
    weak.record->cleared = true;
    weak.record->is_queue_overdue = false;
}

static void new_ephemeron(world *w)
{
    object value = doomed_or_picked(w, UNIQUE);
    TN_ROOT(w->thread, value.reference);
    object key = w->allocation_failed ? (object){0} : doomed_or_picked(w, UNIQUE);
    if (!key.record)
        return;
    if (value.record && value.record->slot_count > 0 && chance(w, 4))
        write_slot(w, value, 0, key);
    object ephemeron =
        adopt(w, EPHEMERON, tn_ephemeron_new(w->thread, key.reference, value.reference), 0);
    if (!ephemeron.record)
        return;
    ephemeron.record->first = key.record;
    ephemeron.record->second = value.record;
    link_in(w, ephemeron);
}

static void set_ephemeron_value(world *w)
{
    object value = doomed_or_picked(w, UNIQUE);
    object ephemeron = pick(w, 1 << EPHEMERON);
    if (!ephemeron.record)
        return;
    tn_ephemeron_set_value(w->thread, ephemeron.reference, value.reference);
    ephemeron.record->second = value.record;
}

static void register_finalizer(world *w)
{
    object target = doomed_or_picked(w, OWN);
    if (!target.record)
        return;
    REQUIRE(tn_finalize_later(w->thread, target.reference), "%s",
            tn_last_error(w->thread)->message);
    if (target.record->finalizations++ == 0)
        append(&w->finalizable, target.record);
}

static void enter_weak_table(world *w)
{
    if (!w->run->plan.has_sweep_weak)
        return;
    object target = doomed_or_picked(w, UNIQUE);
    w->weak_table[below(w, WEAK_TABLE_SIZE)] = target;
}

/* ---- Loaders ---- */

static void note_unloading(void *data)
{
    record *loader = data;
    REQUIRE(!loader->destroyed, "loader %zu was unloaded twice", loader->id);
    loader->destroyed = loader->dead = true;
}

/* A loader with one class, which may extend another loader's, and a mirror for it. */
static void new_loader(world *w)
{
    object parts[] = {{0}, {0}};
    for (size_t i = 0; i < 2 && !w->allocation_failed; i++) {
        hold(w, &parts[i]);
        parts[i] = allocate(w, NODE, NULL, 0);
    }
    if (w->allocation_failed)
        return;
    record *loader = new_record(w, LOADER, 0);
    loader->handle = tn_loader_new(w->thread, parts[0].reference, note_unloading, loader);
    if (loader->handle) {
        append(&w->mortals, loader);
        loader->loader = pick(w, 1 << LOADER).record;
        const tn_class *super = loader->loader ? loader->loader->cls : w->run->classes[NODE];
        loader->cls = define_loaded_class(w, loader->handle, super);
    }
    w->allocation_failed = !loader->cls;
    if (w->allocation_failed)
        return;
    tn_class_set_mirror(w->thread, loader->cls, parts[1].reference);
    loader->first = parts[0].record;
    loader->second = parts[1].record;
    loader->first->stands_for = loader->second->stands_for = loader;
    link_in(w, parts[below(w, 2)]);
}

static void replace_mirror(world *w)
{
    object mirror = allocate(w, NODE, NULL, 0);
    record *loader = pick(w, 1 << LOADER).record;
    if (!mirror.record || !loader)
        return;
    tn_class_set_mirror(w->thread, loader->cls, mirror.reference);
    loader->second->stands_for = nullptr;
    loader->second = mirror.record;
    mirror.record->stands_for = loader;
}

static void new_loaded_instance(world *w)
{
    record *loader = pick(w, 1 << LOADER).record;
    object instance = loader ? allocate(w, NODE, loader->cls, 0) : (object){0};
    if (instance.record)
        instance.record->loader = loader;
    link_in(w, instance);
}

/* ---- Safepoints ---- */

static void poll_heap(world *w)
{
    uint64_t collections = w->run->collections;
    bool is_pending = tn_poll_is_pending(w->thread);
    tn_poll(w->thread);
    /* Another thread may request a safepoint between the two calls. */
    REQUIRE(is_pending || collections == w->run->collections || w->run->plan.mutators > 1 ||
                w->run->plan.has_background_threads,
            "tn_poll collected, though tn_poll_is_pending was false");
}

static void *do_nothing(void *argument)
{
    return argument;
}

static void block(world *w)
{
    tn_blocking(w->thread, do_nothing, NULL);
}

static void collect_young(world *w)
{
    tn_collect(w->thread, TN_COLLECT_YOUNG);
}

static void request_collection(world *w)
{
    tn_request_collection(w->thread, chance(w, 8) ? (tn_collection)below(w, TN_COLLECT_CYCLE)
                                                  : TN_COLLECT_CYCLE);
}

/* The shortest budgets allow one batch. */
static void advance_cycle(world *w)
{
    tn_collect_step(w->thread, chance(w, 4) ? below(w, 200'000) : 1);
}

/* It abandons a cycle that is marking. */
static void run_cycle(world *w)
{
    tn_collect(w->thread, TN_COLLECT_CYCLE);
}

/* ---- The choice ---- */

typedef enum { NEVER_COLLECTS, ALLOCATES, POLLS } effect;

typedef struct {
    void (*take)(world *);
    size_t weight;
    effect effect;
} step;

static const step steps[] = {
    {new_object, 600, ALLOCATES},
    {store, 300, NEVER_COLLECTS},
    {new_chain, 20, ALLOCATES},
    {populate_array, 40, ALLOCATES},
    {make_garbage, 60, ALLOCATES},
    {clone_object, 30, ALLOCATES},
    {new_string, 20, ALLOCATES},
    {copy_elements, 30, NEVER_COLLECTS},
    {fill_elements, 10, NEVER_COLLECTS},
    {take_hash, 60, NEVER_COLLECTS},
    {move_pin, 20, ALLOCATES},
    {move_lock, 30, NEVER_COLLECTS},
    {inflate_lock, 3, POLLS},
    {new_weak, 60, ALLOCATES},
    {clear_weak, 4, NEVER_COLLECTS},
    {new_ephemeron, 40, ALLOCATES},
    {set_ephemeron_value, 20, ALLOCATES},
    {register_finalizer, 20, ALLOCATES},
    {enter_weak_table, 20, ALLOCATES},
    {new_loader, 8, ALLOCATES},
    {new_loaded_instance, 20, ALLOCATES},
    {poll_heap, 60, POLLS},
    {block, 10, POLLS},
    {collect_young, 4, POLLS},
    {move_reference, 200, NEVER_COLLECTS},
    {replace_mirror, 4, ALLOCATES},
    {request_collection, 4, NEVER_COLLECTS},
    {advance_cycle, 20, POLLS},
    {run_cycle, 1, POLLS},
    {resize_array, 40, ALLOCATES},
    {look_up_interior_pointer, 20, NEVER_COLLECTS},
};

/* The first kind of step is never left out. */
static bool is_omitted(const run_plan *plan, const step *kind)
{
    bool prevents_evacuation = kind->take == new_string || kind->take == new_weak ||
                               kind->take == new_ephemeron || kind->take == register_finalizer ||
                               kind->take == enter_weak_table || kind->take == new_loader;
    bool prevents_tenuring = kind->take == register_finalizer || kind->take == collect_young;
    return (plan->omitted_steps & ~(uint64_t)1) >> (kind - steps) & 1 ||
           (plan->hoard && prevents_tenuring) || (plan->favors_evacuation && prevents_evacuation);
}

static const step *choose_step(world *w)
{
    size_t total = 0;
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        total += steps[i].weight;
    const step *chosen = steps;
    for (size_t draw = below(w, total); draw >= chosen->weight; chosen++)
        draw -= chosen->weight;
    return is_omitted(&w->run->plan, chosen) ? steps : chosen;
}

static void recover(world *w)
{
    const tn_error *error = tn_last_error(w->thread);
    w->allocation_failed = false;
    if (error->status == TN_NEEDS_POLL && tn_poll(w->thread))
        return;
    REQUIRE(w->run->plan.overfill && error->status == TN_OUT_OF_MEMORY,
            "an allocation failed with %zu bytes in this world: %s", w->bytes, error->message);
    audit(w, false);
    drop_roots(w);
}

void take_step(world *w)
{
    const step *chosen = choose_step(w);
    uint64_t collections = w->run->collections;
    size_t depth = tn_root_depth(w->thread);
    chosen->take(w);
    tn_root_pop(w->thread, tn_root_depth(w->thread) - depth);

    bool may_collect = chosen->effect == POLLS ||
                       (chosen->effect == ALLOCATES && !w->run->plan.collect_only_at_polls);
    REQUIRE(may_collect || collections == w->run->collections, "a step of kind %td collected",
            chosen - steps);
    if (w->allocation_failed)
        recover(w);
    w->steps++;
    w->steps_while_marking += w->run->phase == PHASE_MARKING;
    w->steps_while_reclaiming += w->run->phase == PHASE_RECLAIMING;
}
