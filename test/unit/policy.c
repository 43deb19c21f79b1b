/* The adaptive policy and the choice of collections, driven by a simulated program in place of a
 * heap and a clock. */
#include <criterion/criterion.h>

#include "options_fixture.h"
#include "plan/external.h"
#include "plan/select.h"

/* Nanoseconds a byte. */
constexpr double MUTATOR_COST = 0.1;
constexpr double COPY_COST = 0.4;
constexpr double MARK_COST = 0.2;

constexpr collection_request EDEN_IS_FULL = {TN_COLLECT_YOUNG, TN_CAUSE_ALLOCATION};

typedef struct {
    size_t window;        /* the youngest this many bytes are alive */
    double survival_rate; /* and this share of the rest of an Eden */
    size_t old_live;      /* what a collection of old finds */
    size_t free_chunks;   /* and leaves between those objects */
    size_t array_size;    /* if not 0, all that it allocates is large arrays */
    uint64_t roots_ns;
} program;

typedef struct {
    size_t copied, in_place; /* bytes of Eden that went each way */
    size_t full_count, cycle_count;
    uint64_t last_copy_ns, paused_ns, mutator_ns;
} run_totals;

static heap_options options;
static sizing_policy policy;
static heap_state state;

static void start_policy(const char *flags)
{
    tn_config config = {.flags = flags, .ignore_environment = true};
    options_free(&options);
    cr_assert(options_read_for(&options, &config, MOCK_MACHINE, true, nullptr));
    policy_init(&policy, &options, true, false);
    state = (heap_state){.period_ns = MIN_PERIOD_NS};
}

static void stop_policy(void)
{
    options_free(&options);
}

TestSuite(policy, .timeout = 120, .fini = stop_policy);

static void set_occupancy(program work, size_t old, size_t free_chunks)
{
    state.occupancy = (heap_occupancy){.old = old,
                                       .footprint = old + free_chunks,
                                       .large_footprint = work.array_size ? old : 0,
                                       .free_chunks = free_chunks};
}

static void simulate_old(program work, collection_request request, run_totals *sum)
{
    size_t live = MIN(work.old_live, state.occupancy.old + state.occupancy.eden);
    tn_event event = {.kind = request.kind,
                      .cause = request.cause,
                      .pause_ns = 200 + work.roots_ns + (uint64_t)(MARK_COST * (double)live)};
    collection_result result = {.before = state.occupancy,
                                .event = &event,
                                .eden_was_full = request.kind == TN_COLLECT_FULL,
                                .mutator_ns =
                                    (uint64_t)(MUTATOR_COST * (double)state.occupancy.eden),
                                .overhead_ns = work.roots_ns,
                                .allocators = 1,
                                .paused_ns = event.pause_ns,
                                .marking_ns = event.pause_ns,
                                .live = live};
    set_occupancy(work, live, work.free_chunks);
    result.after = state.occupancy;
    policy.rules->after_old(&policy, &result);
    *(request.kind == TN_COLLECT_FULL ? &sum->full_count : &sum->cycle_count) += 1;
    sum->paused_ns += event.pause_ns;
}

static void simulate_young(program work, collection_type type, run_totals *sum)
{
    heap_occupancy now = state.occupancy;
    tn_event event = {.pause_ns = 200};
    collection_result result = {.before = now,
                                .event = &event,
                                .allocators = 1,
                                .eden_was_full = true,
                                .promoted = now.eden,
                                .max_request = work.array_size,
                                .mutator_ns = (uint64_t)(MUTATOR_COST * (double)now.eden)};
    if (type == COLLECTION_YOUNG) {
        size_t recent = MIN(work.window, now.eden);
        result.promoted = recent + (size_t)(work.survival_rate * (double)(now.eden - recent));
        result.overhead_ns = work.roots_ns;
        event.pause_ns += work.roots_ns + (uint64_t)(COPY_COST * (double)result.promoted);
        sum->last_copy_ns = event.pause_ns;
    }
    *(type == COLLECTION_YOUNG ? &sum->copied : &sum->in_place) += now.eden;
    sum->paused_ns += event.pause_ns;
    sum->mutator_ns += result.mutator_ns;
    set_occupancy(work, now.old + result.promoted,
                  subtract_saturating(now.free_chunks, work.array_size ? 0 : result.promoted));
    result.after = state.occupancy;
    policy.rules->after_young(&policy, &result);
}

/* A cycle completes at once here. */
static run_totals run_program(program work, size_t bytes)
{
    run_totals sum = {};
    for (size_t allocated = 0; allocated < bytes;) {
        cr_assert_leq(policy.sizes.footprint, options.max_heap);
        state.occupancy.eden = MAX(policy.sizes.eden, work.array_size);
        state.occupancy.footprint += state.occupancy.eden;
        allocated += state.occupancy.eden;
        collection_choice choice = select_collection(&policy, &state, EDEN_IS_FULL);
        if (choice.type == COLLECTION_FULL)
            simulate_old(work, (collection_request){TN_COLLECT_FULL, choice.cause}, &sum);
        else
            simulate_young(work, choice.type, &sum);
        if (choice.starts_cycle)
            simulate_old(work, (collection_request){TN_COLLECT_CYCLE, choice.cycle_cause}, &sum);
        cr_assert_leq(sum.full_count + sum.cycle_count, 1 + bytes / MIB,
                      "it does nothing but collect");
    }
    return sum;
}

static const program garbage = {};
static const program queue = {.window = 40 * MIB, .old_live = 40 * MIB};

/* ---- Eden and the heap's capacity ---- */

Test(policy, a_new_heap_tries_a_larger_eden_before_it_promotes_in_place)
{
    start_policy("-Xms64m -Xmx64m");
    run_totals sum = run_program((program){.window = 128 * KIB}, 8 * MIB);
    cr_assert_eq(sum.in_place, 0);
}

Test(policy, eden_fits_the_cache_while_nothing_survives)
{
    start_policy("-Xmx1g");
    run_totals sum = run_program(garbage, GIB);
    cr_assert_leq(policy.sizes.eden, options.machine.core_cache);
    cr_assert_eq(sum.in_place + sum.full_count + sum.cycle_count, 0);
    cr_assert_eq(policy.sizes.footprint, options.initial_heap);
}

Test(policy, one_preempted_pause_changes_nothing)
{
    start_policy("-Xmx1g");
    run_program(garbage, 16 * MIB);
    size_t eden = policy.sizes.eden;
    run_program((program){.roots_ns = 10000000}, 1);
    cr_assert_eq(policy.sizes.eden, eden);
}

Test(policy, eden_grows_for_objects_that_die_given_longer)
{
    start_policy("-Xms128m -Xmx128m");
    const program short_window = {.window = 128 * KIB, .old_live = MIB};
    run_program(short_window, GIB);
    run_totals sum = run_program(short_window, 256 * MIB);
    cr_assert_geq(policy.sizes.eden, 4 * MIB);
    cr_assert_gt(sum.copied, 10 * sum.in_place);
}

Test(policy, it_promotes_in_place_while_all_survives_and_soon_stops)
{
    start_policy("-Xms128m -Xmx128m");
    run_totals sum = run_program(queue, 2 * GIB);
    cr_assert_gt(sum.in_place, 20 * sum.copied);
    cr_assert_gt(sum.copied, 0);

    sum = run_program(garbage, GIB);
    cr_assert_lt(sum.in_place, 128 * MIB);
    cr_assert_leq(policy.sizes.eden, options.machine.core_cache);
}

Test(policy, the_heap_grows_and_shrinks_between_the_free_ratios)
{
    start_policy("-Xmx1g");
    run_program(queue, GIB);
    cr_assert_geq(policy.sizes.footprint, queue.old_live * 100 / 60);
    cr_assert_leq(policy.sizes.footprint, queue.old_live * 100 / 30);

    simulate_old(garbage, (collection_request){TN_COLLECT_CYCLE, TN_CAUSE_PERIODIC},
                 &(run_totals){});
    cr_assert_leq(policy.sizes.footprint, options.initial_heap);
}

Test(policy, free_chunks_do_not_make_the_heap_grow)
{
    start_policy("-Xmx1g");
    run_program((program){.window = 40 * MIB, .old_live = 40 * MIB, .free_chunks = 35 * MIB},
                2 * GIB);
    cr_assert_leq(policy.sizes.footprint, 90 * MIB);
    cr_assert_eq(policy.sizes.evacuation_budget, 0);
}

Test(policy, free_chunks_beyond_the_headroom_are_evacuated)
{
    start_policy("-Xmx1g");
    run_program((program){.window = 40 * MIB, .old_live = 40 * MIB, .free_chunks = 400 * MIB}, GIB);
    cr_assert_gt(policy.sizes.evacuation_budget, 0);
}

Test(policy, memory_goes_unused_only_while_collections_of_old_are_nearly_free)
{
    start_policy("-Xms512m -Xmx512m -XX:MaxGCPauseMillis=0");
    const program little_lives = {.window = GIB, .old_live = 256 * KIB};
    run_program(little_lives, GIB); /* Until one has been timed, the whole capacity is used. */
    run_totals sum = run_program(little_lives, GIB);
    cr_assert(sum.full_count >= GIB / (64 * MIB) && sum.full_count <= GIB / (4 * MIB), "%zu",
              sum.full_count);

    run_program(queue, GIB);
    cr_assert_leq(run_program(queue, 4 * GIB).full_count, 4 * GIB / (400 * MIB));
}

/* ---- The pause goal ---- */

Test(policy, a_pause_goal_bounds_the_copying)
{
    const program some_survive = {.survival_rate = 0.03, .old_live = MIB};
    start_policy("-Xms512m -Xmx512m -XX:MaxGCPauseMillis=0");
    cr_assert_gt(run_program(some_survive, 2 * GIB).last_copy_ns, 1000000);
    start_policy("-Xms512m -Xmx512m -XX:MaxGCPauseMillis=0.1");
    cr_assert_leq(run_program(some_survive, 2 * GIB).last_copy_ns, 101000);
}

Test(policy, a_full_collection_is_used_only_if_it_meets_the_goal)
{
    start_policy("-Xms128m -Xmx128m");
    run_totals sum = run_program(queue, GIB);
    cr_assert(sum.full_count == 0 && sum.cycle_count > 0);
    start_policy("-Xms128m -Xmx128m -XX:MaxGCPauseMillis=100");
    sum = run_program(queue, GIB);
    cr_assert(sum.full_count > 0 && sum.cycle_count == 0);
}

Test(policy, slices_leave_the_mutators_time_unless_memory_runs_out)
{
    start_policy("-Xmx1g");
    uint64_t slice_ns = get_slice_ns(&options);
    cycle_progress cycle = {.phase = CYCLE_MARKING, .expected_ns = 98 * slice_ns};
    cycle_interval interval = {.elapsed_ns = slice_ns,
                               .consumed_bytes = MIB,
                               .free_bytes = 200 * MIB,
                               .max_free_bytes = 200 * MIB};
    cr_assert_not(is_cycle_step_due(&options, &cycle, interval));
    interval.free_bytes = 50 * MIB;
    cr_assert(is_cycle_step_due(&options, &cycle, interval));
    interval.elapsed_ns = slice_ns / 10;
    cr_assert_not(is_cycle_step_due(&options, &cycle, interval));
    interval.max_free_bytes = 50 * MIB;
    cr_assert(is_cycle_step_due(&options, &cycle, interval));
}

Test(policy, mutators_assist_only_background_marking_that_is_behind)
{
    start_policy("-Xmx1g");
    cycle_progress cycle = {.phase = CYCLE_MARKING, .expected_ns = 100 * NS_PER_MS};
    cycle_interval interval = {.elapsed_ns = 10 * NS_PER_MS,
                               .consumed_bytes = 10 * MIB,
                               .max_free_bytes = 200 * MIB,
                               .growth_rate = (double)MIB / NS_PER_MS,
                               .is_marking_in_background = true};
    cr_assert_not(is_cycle_step_due(&options, &cycle, interval));
    interval.max_free_bytes = 50 * MIB;
    cr_assert(is_cycle_step_due(&options, &cycle, interval));
}

Test(policy, a_large_allocation_owes_its_share_of_the_remaining_marking)
{
    start_policy("-Xmx1g");
    cycle_progress cycle = {.phase = CYCLE_MARKING, .expected_ns = 100 * NS_PER_MS};
    cycle_interval interval = {
        .elapsed_ns = NS_PER_MS, .consumed_bytes = 8 * MIB, .max_free_bytes = 192 * MIB};
    cr_assert_float_eq((double)get_owed_marking_ns(&cycle, interval), 4e6, 10);
    interval.is_marking_in_background = true;
    cr_assert_float_eq((double)get_owed_marking_ns(&cycle, interval), 3e6, 10);
    cycle.phase = CYCLE_RECLAIMING;
    cr_assert_eq(get_owed_marking_ns(&cycle, interval), 0);
}

Test(policy, a_copying_eden_leaves_whole_regions_for_its_survivors)
{
    start_policy("-Xms64m -Xmx64m");
    set_occupancy((program){}, 16 * MIB, 40 * MIB);
    policy.adaptive.eden_limit = GIB;
    policy.adaptive.desired_eden = 24 * MIB;
    policy.rules->grow_to(&policy, state.occupancy);
    cr_assert_eq(policy.sizes.eden, round_down(8 * MIB / 3 * 2, REGION),
                 "two thirds of the 8 MiB outside the footprint");
}

/* ---- Costs other than the heap's bytes ---- */

Test(policy, costly_roots_grow_eden_beyond_the_capacity_and_the_goal)
{
    const program many_roots = {.roots_ns = 2 * NS_PER_MS};
    start_policy("-Xmx4g -XX:MaxGCPauseMillis=1");
    run_program(many_roots, GIB);
    run_totals sum = run_program(many_roots, 4 * GIB);
    cr_assert_lt(sum.paused_ns, sum.mutator_ns / 4);
    run_program(garbage, 8 * GIB);
    cr_assert_leq(policy.sizes.eden, options.machine.core_cache);
}

static void start_non_moving_policy(const char *flags)
{
    start_policy(flags);
    policy_init(&policy, &options, false, false);
}

Test(policy, where_nothing_moves_and_roots_dominate_full_collections_replace_young_ones)
{
    program deep_stack = {.survival_rate = 0.01, .old_live = MIB, .roots_ns = 2 * NS_PER_MS};
    start_non_moving_policy("-Xmx64m");
    run_program(deep_stack, GIB);
    run_totals sum = run_program(deep_stack, GIB);
    cr_assert_eq(sum.in_place + sum.cycle_count, 0);
    cr_assert_lt(sum.copied, GIB / 8, "only to measure the roots again");
    tn_cause cause;
    cr_assert_not(select_old_cause(&policy, &state, EDEN_IS_FULL, &cause),
                  "an idle program has no work");
    cr_assert_lt(sum.full_count, GIB / (32 * MIB), "Eden takes most of the heap");

    run_program(garbage, 4 * GIB);
    cr_assert_eq(run_program(garbage, GIB).full_count, 0, "the stack is shallow again");
}

/* Reports a young collection of a full Eden, from which `new_bytes` survive. */
static void report_survivors(size_t old_bytes, size_t surviving_old_bytes, size_t new_bytes)
{
    bool ages = policy.sizes.threshold > 0;
    tn_event event = {.pause_ns = 200, .bytes_by_age[1] = ages ? new_bytes : 0};
    policy.rules->after_young(
        &policy, &(collection_result){.before.survivor = old_bytes,
                                      .eden_was_full = true,
                                      .after.survivor = event.bytes_by_age[1],
                                      .event = &event,
                                      .promoted = surviving_old_bytes + (ages ? 0 : new_bytes)});
}

Test(policy, survivors_are_not_aged_while_they_all_survive_again)
{
    start_policy("-Xmx64m");
    size_t bytes = policy.sizes.eden / 8;
    report_survivors(bytes, bytes / 2, bytes);
    cr_assert_eq(policy.sizes.threshold, 1, "half died in the survivor space");
    report_survivors(bytes, bytes, bytes);
    size_t count = 0;
    for (; policy.sizes.threshold == 0 && count < 1000; count++)
        report_survivors(0, 0, bytes);
    cr_assert(count > 1 && count < 100, "aging is sampled again after %zu collections", count);

    report_survivors(bytes, bytes, bytes);
    cr_assert_eq(policy.sizes.threshold, 0);
    report_survivors(0, 0, bytes / 100);
    cr_assert_gt(policy.sizes.threshold, 0, "few survivors are cheap to age");
}

Test(policy, a_promotion_failure_makes_old_due)
{
    start_policy("-Xmx64m");
    cr_assert_not(policy.rules->is_old_full(&policy, state.occupancy));
    policy.rules->after_young(&policy,
                              &(collection_result){.event = &(tn_event){.promotion_failed = true}});
    cr_assert(policy.rules->is_old_full(&policy, state.occupancy));
    simulate_old(garbage, (collection_request){TN_COLLECT_CYCLE, TN_CAUSE_ALLOCATION},
                 &(run_totals){});
    cr_assert_not(policy.rules->is_old_full(&policy, state.occupancy));
}

Test(policy, a_copying_eden_is_not_bounded_by_the_share_of_large_objects)
{
    start_non_moving_policy("-Xms64m -Xmx64m");
    set_occupancy((program){}, 16 * MIB, 48 * MIB);
    policy.adaptive.eden_limit = GIB;
    policy.adaptive.desired_eden = 24 * MIB;
    policy.adaptive.large_growth = MIB;
    policy.rules->grow_to(&policy, state.occupancy);
    cr_assert_eq(policy.sizes.eden, 24 * MIB);
}

Test(policy, narrower_chunks_are_used_as_marking_gets_costlier)
{
    size_t min_mean_chunks[2];
    for (size_t i = 0; i < COUNT_OF(min_mean_chunks); i++) {
        start_policy(i ? "-Xms48m -Xmx48m" : "-Xms128m -Xmx128m");
        run_program(queue, GIB);
        min_mean_chunks[i] = policy.sizes.narrow_limits.min_mean_chunk;
        cr_assert_lt(policy.sizes.narrow_limits.max_free_bytes,
                     (options.max_heap - queue.old_live) / 2);
    }
    cr_assert_gt(min_mean_chunks[0], 4 * min_mean_chunks[1]);
}

Test(policy, large_arrays_die_young)
{
    const program arrays = {.array_size = 8 * MIB};
    start_policy("-Xmx1g");
    run_program(arrays, 64 * MIB);
    run_totals sum = run_program(arrays, GIB);
    cr_assert_eq(sum.full_count + sum.cycle_count, 0);
    cr_assert_geq(policy.sizes.survivor, arrays.array_size);
}

Test(policy, old_is_searched_periodically_and_the_search_is_bounded)
{
    start_policy("-Xms128m -Xmx128m");
    set_occupancy(garbage, 32 * MIB, 0);
    cr_assert_not(select_collection(&policy, &state, EDEN_IS_FULL).starts_cycle);
    state.ns_since_old = state.period_ns;
    collection_choice choice = select_collection(&policy, &state, EDEN_IS_FULL);
    cr_assert(choice.starts_cycle && choice.cycle_cause == TN_CAUSE_PERIODIC);

    collection_request step = {TN_COLLECT_CYCLE, TN_CAUSE_PERIODIC};
    state.cycle = (cycle_progress){
        .phase = CYCLE_MARKING, .limit_ns = 4 * NS_PER_MS, .marking_ns = NS_PER_MS};
    cr_assert_eq(select_collection(&policy, &state, step).type, COLLECTION_CYCLE_MARK);
    state.cycle.marking_ns = state.cycle.limit_ns;
    cr_assert_eq(select_collection(&policy, &state, step).type, COLLECTION_CYCLE_ABANDON);
}

Test(policy, a_heap_that_has_yet_to_shrink_is_collected_periodically_until_it_has)
{
    start_policy("-Xmx2g");
    run_program((program){.window = 600 * MIB, .old_live = 600 * MIB}, 2 * GIB);
    simulate_old(garbage, (collection_request){TN_COLLECT_CYCLE, TN_CAUSE_ALLOCATION},
                 &(run_totals){});
    cr_assert(state.occupancy.old < MIB && policy.sizes.resident > 600 * MIB);
    state.ns_since_old = state.period_ns;
    cr_assert_eq(select_collection(&policy, &state, EDEN_IS_FULL).cycle_cause, TN_CAUSE_PERIODIC);
    simulate_old(garbage, (collection_request){TN_COLLECT_CYCLE, TN_CAUSE_PERIODIC},
                 &(run_totals){});
    cr_assert_leq(policy.sizes.resident, options.initial_heap);
    cr_assert_not(select_collection(&policy, &state, EDEN_IS_FULL).starts_cycle);
}

Test(policy, old_objects_that_need_cleanup_cause_a_collection_of_old)
{
    start_policy("-Xms128m -Xmx128m");
    state.cleanups = (cleanup_counts){.old = 1100, .old_after_collection = 1000};
    cr_assert_not(select_collection(&policy, &state, EDEN_IS_FULL).starts_cycle);
    state.cleanups.old = 1300;
    cr_assert_eq(select_collection(&policy, &state, EDEN_IS_FULL).cycle_cause, TN_CAUSE_CLEANUP);
    state.last_old_ns = state.ns_since_old = NS_PER_MS;
    cr_assert_not(select_collection(&policy, &state, EDEN_IS_FULL).starts_cycle,
                  "it would take half the time");
}

Test(policy, few_objects_that_need_cleanup_are_promoted_untraced)
{
    start_policy("-Xms128m -Xmx128m");
    run_program(queue, 8 * MIB);
    cr_assert_eq(select_collection(&policy, &state, EDEN_IS_FULL).type,
                 COLLECTION_PROMOTE_IN_PLACE);
    state.cleanups.untraced = 100;
    cr_assert_eq(select_collection(&policy, &state, EDEN_IS_FULL).type, COLLECTION_YOUNG);
}

Test(policy, objects_that_await_finalization_add_no_headroom)
{
    start_policy("-Xmx1g");
    tn_event event = {.kind = TN_COLLECT_FULL};
    set_occupancy(garbage, 100 * MIB, 0);
    policy.rules->after_old(&policy, &(collection_result){.event = &event,
                                                          .after = state.occupancy,
                                                          .live = 100 * MIB,
                                                          .resurrected = 99 * MIB});
    cr_assert_leq(policy.sizes.footprint, 110 * MIB);
}

Test(policy, only_external_bytes_that_outlive_young_collections_count_against_old)
{
    start_policy("-Xmx1g");
    external_memory external = {};
    external_reset(&external, MIB, true);
    for (size_t i = 0; i < 10; i++) {
        cr_assert(external_add_bytes(&external, 100 * MIB));
        external_reset(&external, MIB, false);
        external_add_bytes(&external, -(ptrdiff_t)(100 * MIB)); /* as finalizers do, afterwards */
        cr_assert_eq(external_get_old_growth(&external), 0);
    }
    size_t free_bytes = external_get_free_bytes(&external, &options, MIB);
    external_add_bytes(&external, 100 * MIB);
    external_reset(&external, MIB, false);
    cr_assert_eq(external_get_old_growth(&external), 100 * MIB);
    cr_assert_lt(external_get_old_allowance(&external, &options, MIB), 100 * MIB);
    cr_assert_eq(external_get_free_bytes(&external, &options, MIB), free_bytes - 100 * MIB);
}

Test(policy, the_poll_reserve_is_kept_out_of_the_capacity)
{
    start_policy("-Xms128m -Xmx128m");
    policy.sizes.poll_reserve = 16 * MIB;
    run_program(queue, GIB);
    cr_assert_leq(policy.sizes.footprint, 113 * MIB);
}
