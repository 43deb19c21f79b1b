/* Weak objects, finalizers, destructors, weak tables and loaders, used at each step of a cycle. */
#include <unistd.h>

#include "support/cycle.h"

SUITE(cycle_weak);

constexpr size_t COUNT = 80; /* enough for each stage of reclaiming to take several batches */

/* Rooted arrays. The objects under test are old, and unreachable when the cycle starts. */
static void **subjects, **retained;
static bool was_marking; /* at the action */

static void *get_subject(size_t index)
{
    return as_refs(*subjects)->at[index];
}

static void *get_retained(size_t index)
{
    return as_refs(*retained)->at[index];
}

static void create_arrays(void)
{
    subjects = keep(new_refs(COUNT));
    retained = keep(new_refs(COUNT));
    keep(new_chain(nullptr));
}

static void promote_and_release(void)
{
    collect_full();
    cr_assert(tn_array_fill(self, *retained, 0, COUNT, &(void *){}));
}

static void run_scenario(void (*prepare)(void), void (*act)(void), void (*check)(void))
{
    run_at_each_step((cycle_scenario){
        .prepare = prepare, .act = act, .check = check, .last_trial = TRIAL_FULL_COLLECTION});
}

static void assert_dead_count(size_t count, size_t expected)
{
    cr_assert(current_trial == TRIAL_NON_MOVING ? count <= expected : count == expected,
              "trial %d: %zu are dead, but expected %zu", (int)current_trial, count, expected);
}

/* An action retains the subjects at even indexes, unless the marking has found them dead. */
static size_t get_expected_dead_count(void)
{
    return was_marking ? COUNT / 2 : COUNT;
}

static void retain_even_subjects(void *(*get_target)(tn_thread *, void *))
{
    was_marking = !has_marking_finished();
    for (size_t i = 0; i < COUNT; i += 2)
        set_element(*retained, i, get_target(self, get_subject(i)));
    assert_dead_count(COUNT / 2 - count_nodes(*retained), was_marking ? 0 : COUNT / 2);
}

static size_t count_queue(void *(*get_next)(tn_thread *))
{
    size_t count = 0;
    while (get_next(self))
        count++;
    return count;
}

/* ---- Soft, weak and phantom references ---- */

static tn_strength strength = TN_WEAK;

static void create_references(void)
{
    create_arrays();
    for (size_t i = 0; i < COUNT; i++) {
        set_element(*retained, i, new_node(i));
        set_element(*subjects, i, tn_weak_new_queued(self, get_retained(i), strength, nullptr));
    }
    if (strength == TN_SOFT)
        usleep(1100); /* They become idle after 1 ms. */
    promote_and_release();
}

static void retain_referents(void)
{
    retain_even_subjects(tn_weak_get);
}

static void check_references(void)
{
    size_t cleared_count = 0;
    for (size_t i = 0; i < COUNT; i++) {
        void *target = tn_weak_get(self, get_subject(i));
        cleared_count += !target;
        if (get_retained(i) && (target != get_retained(i) || id_of(target) != i))
            cr_assert_fail("reference %zu lost its reachable target", i);
    }
    assert_dead_count(cleared_count, get_expected_dead_count());
    cr_assert_eq(count_queue(tn_next_cleared), cleared_count);
}

Test(cycle_weak, a_weak_reference_yields_its_target_until_the_final_pause)
{
    run_scenario(create_references, retain_referents, check_references);
}

/* The cycle then links its old references to a young one. */
static void queue_young_reference(void)
{
    set_element(*retained, 0, tn_weak_new_queued(self, new_node(0), TN_WEAK, nullptr));
    collect_young();
}

static void check_queue_length(void)
{
    collect_young();
    cr_assert_eq(count_queue(tn_next_cleared), COUNT + 1);
}

Test(cycle_weak, young_collections_and_the_cycle_share_the_queue)
{
    run_at_each_step((cycle_scenario){
        .prepare = create_references, .act = queue_young_reference, .check = check_queue_length});
}

static void use_first_referent(void)
{
    was_marking = tn_weak_get(self, get_subject(0)) && !has_marking_finished();
}

static void check_used_referent(void)
{
    void *target = tn_weak_get(self, get_subject(0));
    cr_assert(was_marking ? target && id_of(target) == 0 : !target);
    cr_assert_eq(count_queue(tn_next_cleared), COUNT - was_marking);
}

Test(cycle_weak, a_soft_reference_that_is_used_during_marking_is_not_cleared)
{
    strength = TN_SOFT;
    run_at_each_step((cycle_scenario){.config.flags = "-XX:SoftRefLRUPolicyMSPerMB=0",
                                      .prepare = create_references,
                                      .act = use_first_referent,
                                      .check = check_used_referent});
}

static void clear_even_references(void)
{
    for (size_t i = 0; i < COUNT; i += 2)
        tn_weak_clear(self, get_subject(i));
    was_marking = !has_marking_finished();
}

static void check_phantom_queue(void)
{
    size_t count = count_queue(tn_next_cleared);
    if (was_marking)
        assert_dead_count(count, COUNT / 2);
    else
        cr_assert(count <= COUNT && (count >= COUNT / 2 || current_trial == TRIAL_NON_MOVING));
}

Test(cycle_weak, phantom_references_are_queued_unless_cleared_first)
{
    strength = TN_PHANTOM;
    run_scenario(create_references, clear_even_references, check_phantom_queue);
}

/* ---- Ephemerons ---- */

static void create_ephemerons(void)
{
    create_arrays();
    for (size_t i = 0; i < COUNT; i++) {
        void *value = new_node(i);
        set_element(*retained, i, new_node(i));
        set_next(value, get_retained(i));
        set_element(*subjects, i, tn_ephemeron_new(self, get_retained(i), value));
    }
    promote_and_release();
}

static void retain_keys(void)
{
    retain_even_subjects(tn_ephemeron_key);
    for (size_t i = 0; i < COUNT; i += 2)
        if (!tn_ephemeron_value(self, get_subject(i)) != !get_retained(i))
            cr_assert_fail("the key and the value of ephemeron %zu died at different steps", i);
    for (size_t i = 0; i < COUNT; i += 4)
        tn_ephemeron_set_value(self, get_subject(i), new_node(i));
}

static void check_ephemerons(void)
{
    size_t cleared_count = 0;
    for (size_t i = 0; i < COUNT; i++) {
        void *value = tn_ephemeron_value(self, get_subject(i));
        cleared_count += !value;
        if (get_retained(i) && (!value || id_of(value) != i))
            cr_assert_fail("ephemeron %zu lost its value", i);
    }
    assert_dead_count(cleared_count, get_expected_dead_count());
}

Test(cycle_weak, an_ephemeron_keeps_its_value_if_its_key_is_reached_late)
{
    run_scenario(create_ephemerons, retain_keys, check_ephemerons);
}

/* ---- Finalizers and destructors ---- */

static void create_finalizable(void)
{
    create_references();
    for (size_t i = 0; i < COUNT; i++) {
        void *target = tn_weak_get(self, get_subject(i));
        set_next(target, new_list(2));
        cr_assert(tn_finalize_later(self, target));
    }
}

static void check_finalizable(void)
{
    size_t count = 0;
    for (void *found; (found = tn_next_finalizable(self)); count++) {
        assert_list(as_node(found)->next, 2);
        cr_assert(!get_retained(id_of(found)) && !tn_weak_get(self, get_subject(id_of(found))));
    }
    assert_dead_count(count, get_expected_dead_count());
}

Test(cycle_weak, finalizable_objects_are_resurrected_whole_after_weak_references_are_cleared)
{
    run_scenario(create_finalizable, retain_referents, check_finalizable);
}

static void create_destructibles(void)
{
    create_arrays();
    for (size_t i = 0; i < COUNT; i++) {
        set_element(*retained, i, new_mortal(i));
        set_element(*subjects, i, i % 2 ? get_retained(i) : nullptr);
    }
    promote_and_release();
}

static void add_destructibles(void)
{
    for (size_t i = 0; i < COUNT; i++)
        set_element(*retained, i, new_mortal(i));
}

static void check_destructibles(void)
{
    cr_assert_eq(count_nodes(*subjects) + count_nodes(*retained), COUNT / 2 + COUNT);
    assert_dead_count(death_count(), COUNT / 2);
    close_heap();
    cr_assert_eq(death_count(), 2 * COUNT);
}

Test(cycle_weak, each_destructor_runs_once_while_more_are_registered)
{
    run_scenario(create_destructibles, add_destructibles, check_destructibles);
}

/* Young stays empty, so no young collection precedes the final pause. */
static void allocate_fixed_garbage(void)
{
    was_marking = !has_marking_finished();
    for (size_t i = 0; i < COUNT; i++)
        tn_new_fixed(self, mortal_class, 0);
}

static void check_fixed_garbage(void)
{
    cr_assert(!was_marking || death_count() == COUNT);
    collect_young();
    assert_heap_is_sound();
    close_heap();
    cr_assert_eq(death_count(), COUNT);
}

Test(cycle_weak, fixed_objects_may_be_born_and_die_in_one_cycle)
{
    run_at_each_step((cycle_scenario){
        .prepare = create_arrays, .act = allocate_fixed_garbage, .check = check_fixed_garbage});
}

/* ---- Weak tables ---- */

static void *weak_table[COUNT];
static size_t removed_count;
static bool is_sweep_valid;

static void sweep_weak_table(tn_visitor *visitor, void *)
{
    for (size_t i = 0; i < COUNT; i++) {
        if (!tn_survives(visitor, &weak_table[i])) {
            weak_table[i] = nullptr;
            is_sweep_valid &= tn_is_full_collection(visitor) && death_count() > removed_count++;
        }
    }
}

static void fill_weak_table(void)
{
    create_arrays();
    for (size_t i = 0; i < COUNT; i++)
        set_element(*retained, i, weak_table[i] = new_mortal(i));
    removed_count = 0;
    is_sweep_valid = true;
    promote_and_release();
}

static void retain_table_entries(void)
{
    was_marking = !has_marking_finished();
    for (size_t i = 0; i < COUNT; i += 2)
        set_element(*retained, i, weak_table[i]);
}

static void check_weak_table(void)
{
    cr_assert(is_sweep_valid, "an entry died in a young collection, or before its destructor");
    assert_dead_count(removed_count, get_expected_dead_count());
    cr_assert_eq(death_count(), removed_count);
    for (size_t i = 0; i < COUNT; i++)
        if (weak_table[i] ? id_of(weak_table[i]) != i : get_retained(i) != nullptr)
            cr_assert_fail("entry %zu is wrong", i);
}

Test(cycle_weak, sweep_weak_tables_are_read_without_a_barrier)
{
    run_at_each_step((cycle_scenario){.config.sweep_weak = sweep_weak_table,
                                      .prepare = fill_weak_table,
                                      .act = retain_table_entries,
                                      .check = check_weak_table,
                                      .last_trial = TRIAL_FULL_COLLECTION});
}

static void *intern_number(size_t number)
{
    return tn_intern_elements(self, bytes_class, &(uint8_t){(uint8_t)number}, 1);
}

static void create_strings(void)
{
    create_arrays();
    for (size_t i = 0; i < COUNT; i++) {
        set_element(*retained, i, intern_number(i));
        set_element(*subjects, i, i % 3 ? nullptr : get_retained(i));
    }
    promote_and_release();
}

static void intern_even_numbers(void)
{
    was_marking = !has_marking_finished();
    for (size_t i = 0; i < COUNT; i += 2)
        set_element(*retained, i, intern_number(i));
    if (current_trial != TRIAL_NON_MOVING)
        cr_assert_eq(is_old(get_retained(2)), was_marking, "a dead string was found");
}

static void check_strings(void)
{
    for (size_t i = 0; i < COUNT; i++) {
        void *string = intern_number(i);
        if (as_bytes(string)->at[0] != i || (get_retained(i) && get_retained(i) != string) ||
            (get_subject(i) && get_subject(i) != string))
            cr_assert_fail("string %zu is in the heap twice", i);
    }
}

Test(cycle_weak, interning_finds_live_strings_and_no_dead_ones)
{
    run_scenario(create_strings, intern_even_numbers, check_strings);
}

/* ---- Class unloading ---- */

constexpr size_t LOADER_COUNT = 4;

static const tn_class *define_in_new_loader(void)
{
    tn_loader *loader = tn_loader_new(self, new_node(0), nullptr, nullptr);
    return define_class(
        (tn_layout){.name = "loaded", .size = sizeof(node), .super = node_class, .loader = loader});
}

/* Each subject is a weak reference to an instance of a class with a loader of its own. */
static void create_loaders(void)
{
    create_arrays();
    for (size_t i = 0; i < LOADER_COUNT; i++) {
        set_element(*retained, i, tn_new(self, define_in_new_loader()));
        set_element(*subjects, i, tn_weak_new(self, get_retained(i), TN_WEAK));
    }
    promote_and_release();
}

static void retain_instance_and_load_class(void)
{
    set_element(*retained, 0, tn_weak_get(self, get_subject(0)));
    set_element(*retained, 1, tn_new(self, define_in_new_loader()));
}

static void check_loaders(void)
{
    assert_dead_count(heap_stats().unloaded_classes, LOADER_COUNT - (get_retained(0) != nullptr));
    for (size_t i = 0; i < 2; i++)
        cr_assert(!get_retained(i) || tn_class_is_a(inspect(get_retained(i)).cls, node_class));
}

Test(cycle_weak, only_unreachable_classes_are_unloaded)
{
    run_scenario(create_loaders, retain_instance_and_load_class, check_loaders);
}

static tn_loader *cached_loader;
static const tn_class *cached_class;

static void remove_from_cache(void *)
{
    cr_assert_geq(death_count(), COUNT, "a loader was unloaded before its instances' destructors");
    cached_loader = nullptr;
}

static void create_cached_loader(void)
{
    create_arrays();
    cached_loader = tn_loader_new(self, new_node(0), remove_from_cache, nullptr);
    cached_class = define_class((tn_layout){
        .name = "cached", .size = sizeof(node), .super = mortal_class, .loader = cached_loader});
    for (size_t i = 0; i < COUNT; i++)
        set_element(*retained, i, tn_new(self, cached_class));
    promote_and_release();
}

static void instantiate_cached_class(void)
{
    if (cached_loader)
        set_element(*retained, 0, tn_new(self, cached_class));
}

static void check_cached_loader(void)
{
    cr_assert_eq(cached_loader != nullptr, get_retained(0) != nullptr);
    cr_assert_eq(heap_stats().unloaded_classes, cached_loader == nullptr);
}

Test(cycle_weak, a_class_can_be_used_until_its_loader_reports_the_unloading)
{
    run_at_each_step((cycle_scenario){.prepare = create_cached_loader,
                                      .act = instantiate_cached_class,
                                      .check = check_cached_loader,
                                      .last_trial = TRIAL_CONCURRENT});
}
