/* A cycle moves the objects of sparse regions in its final pause. */
#include "support/cycle.h"

SUITE(cycle_evacuation);

constexpr size_t SPARSE_COUNT = 600;

static void **sparse; /* a large array, whose elements are old and in sparse regions */
static void *addresses[SPARSE_COUNT];

static void *get_sparse(size_t index)
{
    return as_refs(*sparse)->at[index];
}

/* The first cycle leaves the regions sparse, and the next one evacuates them. */
static void create_sparse_objects(const tn_class *cls)
{
    sparse = keep(new_refs(4 * SPARSE_COUNT));
    for (size_t i = 0; i < SPARSE_COUNT; i++) {
        void *fresh = tn_new(self, cls);
        as_node(fresh)->id = i;
        as_node(fresh)->next = i > 0 ? get_sparse(i - 1) : nullptr;
        as_node(fresh)->other = new_bytes(600);
        set_element(*sparse, i, fresh);
    }
    collect_full();
    for (size_t i = 0; i < SPARSE_COUNT; i++) {
        as_node(get_sparse(i))->other = nullptr;
        addresses[i] = tn_deref(get_sparse(i));
    }
    tn_collect(self, TN_COLLECT_CYCLE);
}

static void start_marking(void)
{
    request_cycle();
    advance_cycle_to(TN_CYCLE_START);
}

static void drain_marking(void)
{
    for (size_t count = 0; count < 20; count++)
        advance_cycle();
    cr_assert_not(has_marking_finished());
}

/* Returns how many of the objects have moved. */
static size_t finish_evacuation(void)
{
    uint64_t full_count = heap_stats().full_collections;
    tn_collect_step(self, UINT64_MAX);
    assert_heap_is_sound();
    cr_assert_eq(heap_stats().full_collections, full_count);
    size_t moved_count = 0;
    for (size_t i = 0; i < SPARSE_COUNT; i++) {
        const node *found = as_node(get_sparse(i));
        if (found->id != i || found->next != (i > 0 ? get_sparse(i - 1) : nullptr))
            cr_assert_fail("object %zu is corrupt", i);
        moved_count += found != addresses[i];
    }
    return moved_count;
}

static size_t moved_call_count;

static void count_move(void *bytes, uintptr_t old_address)
{
    moved_call_count += (uintptr_t)addresses[((node *)bytes)->id] == old_address;
}

Test(cycle_evacuation, evacuated_objects_keep_their_hashes_and_monitors)
{
    open_stepped_heap((tn_config){});
    create_sparse_objects(define_class((tn_layout){
        .name = "movable", .size = sizeof(node), .super = node_class, .moved = count_move}));
    uint32_t hashes[SPARSE_COUNT];
    void *references[SPARSE_COUNT];
    for (size_t i = 0; i < SPARSE_COUNT; i++) {
        references[i] = get_sparse(i);
        hashes[i] = tn_identity_hash(self, references[i]);
    }
    cr_assert(tn_monitor_enter(self, get_sparse(0)));
    size_t used_before = used_bytes();
    moved_call_count = 0;
    start_marking();
    size_t moved_count = finish_evacuation();
    cr_assert(moved_count > 0 && moved_call_count == moved_count);
    cr_assert_eq(used_bytes(), used_before);
    for (size_t i = 0; i < SPARSE_COUNT; i++) {
        cr_assert_eq(tn_identity_hash(self, get_sparse(i)), hashes[i]);
        cr_assert(!USES_HANDLES || get_sparse(i) == references[i]);
    }
    cr_assert(tn_monitor_exit(self, get_sparse(0)));
}

/* Each holder is marked before it is written, so only the barrier can record its slots. */
Test(cycle_evacuation, slots_written_during_marking_follow_evacuated_objects)
{
    enum { STORED, TOUCHED, COPIED, YOUNG, HOLDER_COUNT };
    open_stepped_heap((tn_config){});
    void **holders[HOLDER_COUNT];
    for (size_t kind = 0; kind < YOUNG; kind++)
        holders[kind] = keep(new_refs(kind == COPIED ? 2 * SPARSE_COUNT : SPARSE_COUNT));
    create_sparse_objects(node_class);
    start_marking();
    drain_marking();
    holders[YOUNG] = keep(new_refs(SPARSE_COUNT));
    for (size_t i = 0; i < SPARSE_COUNT; i++) {
        set_element(*holders[STORED], i, get_sparse(i));
        as_refs(*holders[TOUCHED])->at[i] = as_refs(*holders[YOUNG])->at[i] = get_sparse(i);
    }
    tn_touch(self, *holders[TOUCHED]);
    cr_assert(tn_array_copy(self, *holders[COPIED], 0, *sparse, 0, SPARSE_COUNT));
    cr_assert_geq(finish_evacuation(), SPARSE_COUNT / 2);
    for (size_t kind = 0; kind < HOLDER_COUNT; kind++)
        cr_assert_arr_eq(as_refs(*holders[kind])->at, as_refs(*sparse)->at,
                         SPARSE_COUNT * sizeof(void *), "holder %zu", kind);
}

static void *traced_slot;

static void trace_slot(tn_visitor *visitor, void *)
{
    tn_visit(visitor, &traced_slot);
}

Test(cycle_evacuation, a_traced_slot_written_during_marking_stays_valid)
{
    open_stepped_heap((tn_config){});
    const tn_class *cls =
        define_class((tn_layout){.name = "traced", .size = sizeof(node), .trace = trace_slot});
    void **holder = keep(tn_new(self, cls));
    create_sparse_objects(node_class);
    start_marking();
    drain_marking();
    tn_store(self, *holder, &traced_slot, get_sparse(SPARSE_COUNT / 2));
    cr_assert_gt(finish_evacuation(), 0);
    cr_assert_eq(traced_slot, get_sparse(SPARSE_COUNT / 2));
}

Test(cycle_evacuation, an_object_with_too_many_slots_to_record_stays_in_place)
{
    constexpr size_t SLOT_COUNT = 40'000;
    constexpr size_t INDEX = SPARSE_COUNT / 2;
    open_stepped_heap((tn_config){});
    create_sparse_objects(node_class);
    void **holder = keep(new_refs(SLOT_COUNT));
    cr_assert(tn_array_fill(self, *holder, 0, SLOT_COUNT, &(void *){get_sparse(INDEX)}));
    start_marking();
    finish_evacuation();
    cr_assert_eq(tn_deref(get_sparse(INDEX)), addresses[INDEX]);
    cr_assert_eq(as_refs(*holder)->at[SLOT_COUNT - 1], get_sparse(INDEX));
}

Test(cycle_evacuation, weak_references_in_sparse_regions_are_cleared_and_queued)
{
    open_stepped_heap((tn_config){});
    void **target = keep(new_refs(2000));
    void **references = keep(new_refs(4 * SPARSE_COUNT));
    for (size_t i = 0; i < 2 * SPARSE_COUNT; i++)
        set_element(*references, i,
                    i % 2 ? new_bytes(600) : tn_weak_new_queued(self, *target, TN_WEAK, nullptr));
    collect_full();
    for (size_t i = 1; i < 2 * SPARSE_COUNT; i += 2)
        set_element(*references, i, nullptr);
    tn_collect(self, TN_COLLECT_CYCLE);
    *target = nullptr;
    tn_collect(self, TN_COLLECT_CYCLE);
    assert_heap_is_sound();
    size_t queued_count = 0;
    while (tn_next_cleared(self))
        queued_count++;
    cr_assert_eq(queued_count, SPARSE_COUNT);
}

static void *table_entry;

static void sweep_table_entry(tn_visitor *visitor, void *)
{
    tn_survives(visitor, &table_entry);
}

Test(cycle_evacuation, roots_pins_and_weak_slots_stay_valid_through_evacuation)
{
    enum { GLOBAL, PIN, WEAK, EPHEMERON, FINALIZER, TABLE, KIND_COUNT };
    constexpr size_t INDEX = SPARSE_COUNT / 2;
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        table_entry = nullptr;
        open_stepped_heap((tn_config){.sweep_weak = sweep_table_entry});
        create_sparse_objects(node_class);
        start_marking();
        void *target = get_sparse(INDEX);
        void **root = keep(kind == GLOBAL      ? target
                           : kind == WEAK      ? tn_weak_new(self, target, TN_WEAK)
                           : kind == EPHEMERON ? tn_ephemeron_new(self, *sparse, target)
                                               : nullptr);
        cr_assert(kind != PIN || tn_pin(self, target));
        cr_assert(kind != FINALIZER || tn_finalize_later(self, target));
        table_entry = kind == TABLE ? target : nullptr;
        cr_assert_gt(finish_evacuation(), 0);
        target = get_sparse(INDEX);
        cr_assert(kind != GLOBAL || *root == target);
        cr_assert(kind != PIN || tn_deref(target) == addresses[INDEX]);
        cr_assert(kind != WEAK || tn_weak_get(self, *root) == target);
        cr_assert(kind != EPHEMERON || tn_ephemeron_value(self, *root) == target);
        cr_assert(kind != TABLE || table_entry == target);
    }
}

Test(cycle_evacuation, a_phantom_reference_in_a_resurrected_object_keeps_an_evacuation_candidate)
{
    open_stepped_heap((tn_config){});
    create_sparse_objects(node_class);
    start_marking();
    void **finalizable = keep(tn_new_fixed(self, node_class, 0));
    set_next(*finalizable,
             tn_weak_new_queued(self, get_sparse(SPARSE_COUNT / 2), TN_PHANTOM, nullptr));
    cr_assert(tn_finalize_later(self, *finalizable));
    *finalizable = nullptr;
    cr_assert_gt(finish_evacuation(), 0);
    cr_assert_not_null(tn_next_finalizable(self));
    cr_assert_null(tn_next_cleared(self), "the phantom's target is reachable");
}

Test(cycle_evacuation, objects_with_destructors_are_destroyed_once_after_an_evacuating_cycle)
{
    open_stepped_heap((tn_config){});
    create_sparse_objects(mortal_class);
    start_marking();
    finish_evacuation();
    cr_assert_eq(death_count(), 0);
    *sparse = nullptr;
    tn_collect(self, TN_COLLECT_CYCLE);
    cr_assert_eq(death_count(), SPARSE_COUNT);
}

Test(cycle_evacuation, strings_in_sparse_regions_stay_interned)
{
    open_stepped_heap((tn_config){});
    void **strings = keep(new_refs(4 * SPARSE_COUNT));
    for (size_t i = 0; i < 2 * SPARSE_COUNT; i++)
        set_element(*strings, i,
                    i % 2 ? new_bytes(600) : tn_intern_elements(self, bytes_class, &i, sizeof i));
    collect_full();
    for (size_t i = 1; i < 2 * SPARSE_COUNT; i += 2)
        set_element(*strings, i, nullptr);
    tn_collect(self, TN_COLLECT_CYCLE);
    tn_collect(self, TN_COLLECT_CYCLE);
    for (size_t i = 0; i < 2 * SPARSE_COUNT; i += 2)
        cr_assert_eq(tn_intern_elements(self, bytes_class, &i, sizeof i), as_refs(*strings)->at[i]);
}

Test(cycle_evacuation, scanned_stacks_prevent_evacuation_unless_moving_is_allowed)
{
    for (size_t allows = 0; allows < 2; allows++) {
        open_stepped_heap((tn_config){.scan_stacks = true, .allow_moving = allows});
        create_sparse_objects(node_class);
        start_marking();
        cr_assert_eq(finish_evacuation() > 0, allows);
    }
}
