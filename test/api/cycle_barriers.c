/* Every way of moving an object's only reference to where the marker has already been. The holder
 * leads to a chain, so it is scanned before the chain's tail, which each action moves. */
#include "support/coroutine.h"
#include "support/cycle.h"

SUITE(cycle_barriers);

constexpr size_t TARGET_LENGTH = 3;
constexpr size_t SMALL_LENGTH = 200;
constexpr size_t LARGE_LENGTH = 3000;

static void **holder;
static size_t holder_length = 2, range_length = 1;

static void *new_target_chain(void)
{
    return new_chain(new_list(TARGET_LENGTH));
}

static void run_scenario(void (*prepare)(void), void (*act)(void), void (*check)(void))
{
    run_at_each_step((cycle_scenario){
        .prepare = prepare, .act = act, .check = check, .last_trial = TRIAL_NON_MOVING});
}

/* ---- Declared slots ---- */

static void create_array(void)
{
    holder = keep(new_refs(holder_length));
    set_element(*holder, 0, new_target_chain());
}

static void **get_last_slot(void)
{
    return &as_refs(*holder)->at[holder_length - 1];
}

static void check_array(void)
{
    assert_list(*get_last_slot(), TARGET_LENGTH);
}

static void store_tail(void)
{
    tn_store(self, *holder, get_last_slot(), detach_tail());
}

static void store_tail_volatile(void)
{
    tn_store_volatile(self, *holder, get_last_slot(), detach_tail());
}

static void swap_in_tail(void)
{
    cr_assert(tn_compare_and_swap(self, *holder, get_last_slot(), &(void *){}, detach_tail()));
}

Test(cycle_barriers, store)
{
    run_scenario(create_array, store_tail, check_array);
}

Test(cycle_barriers, volatile_store_and_compare_and_swap)
{
    run_scenario(create_array, store_tail_volatile, check_array);
    run_scenario(create_array, swap_in_tail, check_array);
}

static void assign_and_touch(void)
{
    __atomic_store_n(get_last_slot(), detach_tail(), __ATOMIC_RELEASE);
    tn_touch(self, *holder);
}

Test(cycle_barriers, touch)
{
    run_scenario(create_array, assign_and_touch, check_array);
    holder_length = LARGE_LENGTH;
    run_scenario(create_array, assign_and_touch, check_array);
}

static void copy_tail(void)
{
    void *source = new_refs(range_length);
    as_refs(source)->at[range_length - 1] = detach_tail();
    cr_assert(tn_array_copy(self, *holder, holder_length - range_length, source, 0, range_length));
}

static void fill_with_tail(void)
{
    void *tail = detach_tail();
    cr_assert(tn_array_fill(self, *holder, holder_length - range_length, range_length, &tail));
}

/* A barrier for each element, for the whole object, and for its blocks. */
static void run_bulk_scenarios(void (*act)(void))
{
    const size_t lengths[][2] = {{4, 2}, {SMALL_LENGTH, 100}, {LARGE_LENGTH, 100}};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        holder_length = lengths[i][0];
        range_length = lengths[i][1];
        run_scenario(create_array, act, check_array);
    }
}

Test(cycle_barriers, array_copy)
{
    run_bulk_scenarios(copy_tail);
}

Test(cycle_barriers, array_fill)
{
    run_bulk_scenarios(fill_with_tail);
}

static void create_values(void)
{
    holder = keep(new_values(2));
    as_values(*holder)->at[0] = (tn_value)new_target_chain();
}

static void store_tail_as_value(void)
{
    tn_store_value(self, *holder, &as_values(*holder)->at[1], (tn_value)detach_tail());
}

Test(cycle_barriers, tagged_store)
{
    run_at_each_step(
        (cycle_scenario){.config.encoding = {.tag_mask = 1, .address_mask = ~(uint64_t)1},
                         .prepare = create_values,
                         .act = store_tail_as_value,
                         .check = check_array,
                         .last_trial = TRIAL_NON_MOVING});
}

/* ---- New objects, which are initialised with no barrier ---- */

static void *wrap_tail(void *wrapper)
{
    as_node(wrapper)->next = detach_tail();
    as_node(wrapper)->id = TARGET_LENGTH;
    return wrapper;
}

static void store_young_wrapper(void)
{
    set_element(*holder, holder_length - 1, wrap_tail(new_node(0)));
}

static void store_fixed_wrapper(void)
{
    set_element(*holder, holder_length - 1, wrap_tail(tn_new_fixed(self, node_class, 0)));
}

static void check_wrapper(void)
{
    assert_list(*get_last_slot(), TARGET_LENGTH + 1);
}

Test(cycle_barriers, young_and_fixed_objects)
{
    run_scenario(create_array, store_young_wrapper, check_wrapper);
    run_scenario(create_array, store_fixed_wrapper, check_wrapper);
}

static void overflow_log_and_store(void)
{
    void *fillers = as_refs(*holder)->at[1];
    for (size_t i = 0; i < LARGE_LENGTH; i++)
        set_element(fillers, i, new_node(i));
    store_young_wrapper();
}

static void create_array_and_fillers(void)
{
    create_array();
    set_element(*holder, 1, new_refs(LARGE_LENGTH));
}

Test(cycle_barriers, remembered_set_overflow)
{
    holder_length = 3;
    run_at_each_step((cycle_scenario){.config.flags = "-XX:RememberedSetSize=1",
                                      .prepare = create_array_and_fillers,
                                      .act = overflow_log_and_store,
                                      .check = check_wrapper});
}

/* ---- Roots ---- */

static void **root;
static void *pinned;

static void root_tail(void)
{
    root = keep(detach_tail());
}

static void check_root(void)
{
    assert_list(*root, TARGET_LENGTH);
}

static void pin_tail(void)
{
    pinned = detach_tail();
    root = &pinned;
    cr_assert(tn_pin(self, pinned));
}

Test(cycle_barriers, globals_and_pins)
{
    run_scenario(create_array, root_tail, check_root);
    run_scenario(create_array, pin_tail, check_root);
}

static coroutine *fiber;

static void hold_in_locals(coroutine *current)
{
    void *volatile chain = new_target_chain();
    void *volatile tail = nullptr;
    if (current_trial != TRIAL_NON_MOVING) {
        tn_root_push(self, (void *)&chain);
        tn_root_push(self, (void *)&tail);
    }
    yield_coroutine(current);
    tail = detach_tail();
    yield_coroutine(current);
    assert_list(tail, TARGET_LENGTH);
    yield_coroutine(current);
}

static void resume_fiber(void)
{
    cr_assert(resume_coroutine(self, fiber));
}

static void start_fiber(void)
{
    fiber = create_coroutine(self, hold_in_locals, 0);
    resume_fiber();
}

static void check_and_free_fiber(void)
{
    resume_fiber();
    cr_assert(tn_fiber_free(self, fiber->own.fiber));
    free_coroutine(fiber);
}

Test(cycle_barriers, locals_of_a_fiber)
{
    run_scenario(start_fiber, resume_fiber, check_and_free_fiber);
}

/* ---- Traced slots ---- */

static void *buffer[2];

static void trace_buffer(tn_visitor *visitor, void *)
{
    tn_visit(visitor, &buffer[0]);
    tn_visit(visitor, &buffer[1]);
}

/* Both the holder and the chain's tail report the buffer. */
static void create_traced(void)
{
    const tn_class *cls = define_class((tn_layout){
        .name = "traced", .size = sizeof(node), .super = node_class, .trace = trace_buffer});
    void *sharer = tn_new(self, cls);
    as_node(sharer)->next = new_list(TARGET_LENGTH);
    buffer[0] = new_chain(sharer);
    buffer[1] = nullptr;
    holder = keep(tn_new(self, cls));
}

static void store_in_buffer(void)
{
    tn_store(self, *holder, &buffer[1], as_node(detach_tail())->next);
}

static void store_through_sharer(void)
{
    void *sharer = detach_tail();
    tn_store(self, sharer, &buffer[1], as_node(sharer)->next);
}

static void store_young_through_sharer(void)
{
    tn_store(self, detach_tail(), &buffer[1], new_list(TARGET_LENGTH));
}

static void check_buffer(void)
{
    assert_list(buffer[1], TARGET_LENGTH);
}

Test(cycle_barriers, traced_slot)
{
    run_scenario(create_traced, store_in_buffer, check_buffer);
}

Test(cycle_barriers, slot_shared_with_an_owner_that_dies)
{
    run_scenario(create_traced, store_through_sharer, check_buffer);
    run_scenario(create_traced, store_young_through_sharer, check_buffer);
}

static tn_dirty_range dirty_range;

static void trace_dirty_range(tn_visitor *visitor, void *)
{
    tn_visit_range(visitor, buffer, COUNT_OF(buffer), &dirty_range);
}

static void create_ranged(void)
{
    const tn_class *cls = define_class(
        (tn_layout){.name = "ranged", .size = sizeof(node), .trace = trace_dirty_range});
    buffer[0] = new_target_chain();
    buffer[1] = nullptr;
    holder = keep(tn_new(self, cls));
}

static void assign_and_touch_range(void)
{
    buffer[1] = detach_tail();
    tn_touch_range(self, *holder, &dirty_range, 1, 1);
}

Test(cycle_barriers, dirty_range)
{
    run_scenario(create_ranged, assign_and_touch_range, check_buffer);
}

static void create_ephemeron(void)
{
    root = keep(new_node(0));
    holder = keep(tn_ephemeron_new(self, *root, new_target_chain()));
}

static void set_ephemeron_value(void)
{
    tn_ephemeron_set_value(self, *holder, detach_tail());
}

static void check_ephemeron(void)
{
    assert_list(tn_ephemeron_value(self, *holder), TARGET_LENGTH);
}

Test(cycle_barriers, ephemeron_value)
{
    run_scenario(create_ephemeron, set_ephemeron_value, check_ephemeron);
}

/* ---- Classes and loaders ---- */

static const tn_class *holder_class, *loaded_class;
static tn_loader *loader;

static node *get_statics(const tn_class *cls)
{
    return tn_class_statics(cls);
}

static const tn_class *define_with_statics(tn_loader *owner, const tn_class *super)
{
    static const tn_field fields[] = {TN_FIELD(node, next, TN_REF), TN_FIELD(node, other, TN_REF)};
    return define_class((tn_layout){.name = "loaded",
                                    .size = sizeof(node),
                                    .super = super,
                                    .loader = owner,
                                    .static_size = sizeof(node),
                                    .static_fields = fields,
                                    .static_field_count = COUNT_OF(fields)});
}

static void create_statics(void)
{
    holder_class = define_with_statics(nullptr, node_class);
    tn_store_static(self, holder_class, &get_statics(holder_class)->next, new_target_chain());
}

static void store_tail_in_static(void)
{
    root = &get_statics(holder_class)->other;
    tn_store_static(self, holder_class, root, detach_tail());
}

static void store_young_in_static(void)
{
    root = &get_statics(holder_class)->other;
    tn_store_static(self, holder_class, root, new_list(TARGET_LENGTH));
}

Test(cycle_barriers, static_variables)
{
    run_scenario(create_statics, store_tail_in_static, check_root);
    run_scenario(create_statics, store_young_in_static, check_root);
}

static void set_mirror(void)
{
    tn_class_set_mirror(self, holder_class, detach_tail());
}

static void check_mirror(void)
{
    assert_list(tn_class_mirror(self, holder_class), TARGET_LENGTH);
}

Test(cycle_barriers, mirror)
{
    run_scenario(create_statics, set_mirror, check_mirror);
}

/* Only an instance keeps the new loader, and only the loader keeps its object. */
static void create_loader_for_tail(void)
{
    loader = tn_loader_new(self, detach_tail(), nullptr, nullptr);
    set_element(*holder, 1, tn_new(self, define_with_statics(loader, node_class)));
}

static void check_loader_object(void)
{
    cr_assert_eq(heap_stats().unloaded_classes, 0);
    assert_list(tn_loader_object(self, loader), TARGET_LENGTH);
}

Test(cycle_barriers, new_loader)
{
    run_scenario(create_array, create_loader_for_tail, check_loader_object);
}

/* The chain's tail is all that keeps the loader. */
static void create_loader_at_tail(void)
{
    loader = tn_loader_new(self, new_list(TARGET_LENGTH), nullptr, nullptr);
    loaded_class = define_with_statics(loader, node_class);
    holder = keep(new_refs(2));
    set_element(*holder, 0, new_chain(tn_loader_object(self, loader)));
}

static void instantiate_class(void)
{
    set_element(*holder, 1, tn_new(self, loaded_class));
    detach_tail();
}

static void extend_class_in_new_loader(void)
{
    set_element(*holder, 1, new_node(0));
    define_with_statics(tn_loader_new(self, *get_last_slot(), nullptr, nullptr), loaded_class);
    detach_tail();
}

static void give_class_a_mirror(void)
{
    tn_class_set_mirror(self, loaded_class, *holder);
    detach_tail();
}

Test(cycle_barriers, instances_subclasses_and_mirrors_keep_a_loader)
{
    run_scenario(create_loader_at_tail, instantiate_class, check_loader_object);
    run_scenario(create_loader_at_tail, extend_class_in_new_loader, check_loader_object);
    run_scenario(create_loader_at_tail, give_class_a_mirror, check_loader_object);
}
