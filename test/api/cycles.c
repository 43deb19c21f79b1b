/* Marking cycles: the calls that drive them, their events, and what may interrupt one. */
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/clock.h"
#include "support/coroutine.h"
#include "support/cycle.h"
#include "support/mutators.h"
#include "support/process.h"
#include "support/random.h"

SUITE(cycles);

constexpr size_t NODE_BYTES = TN_HEADER_SIZE + sizeof(node);

static void run_cycle(void)
{
    tn_collect(self, TN_COLLECT_CYCLE);
}

/* ---- The calls, events and statistics ---- */

Test(cycles, a_cycle_frees_old_garbage_and_reports_its_steps)
{
    open_stepped_heap((tn_config){});
    keep(new_list(200));
    void **garbage = keep(new_list(1000));
    void **large_garbage = keep(new_bytes(100 * KIB));
    size_t garbage_bytes = 1000 * NODE_BYTES + inspect(*large_garbage).size;
    collect_full();
    *garbage = *large_garbage = nullptr;
    tn_stats before = heap_stats();

    char steps[256] = "";
    uint64_t pause_ns = 0;
    request_cycle();
    for (bool is_running = true; is_running;) {
        is_running = advance_cycle();
        const tn_event *event = last_event();
        cr_assert(event->kind == TN_COLLECT_CYCLE && event->cause == TN_CAUSE_EXPLICIT);
        cr_assert_eq(event->after.cycles, is_running ? 0 : 1);
        steps[strlen(steps)] = "-SMFWA"[event->cycle_step];
        pause_ns += event->pause_ns;
    }
    int matched = 0;
    sscanf(steps, "S%*[M]F%*[W]%n", &matched);
    cr_assert_eq((size_t)matched, strlen(steps), "the steps were %s", steps);
    tn_stats after = heap_stats();
    cr_assert_eq(after.old.used, before.old.used - garbage_bytes);
    cr_assert_eq(after.cycle_pauses, strlen(steps));
    cr_assert_eq(after.cycle_pause_ns, pause_ns);
    cr_assert_eq(after.pause_total_ns, after.young_pause_ns + after.full_pause_ns + pause_ns);
    cr_assert_eq(after.full_collections, before.full_collections);
}

Test(cycles, a_request_is_served_by_the_next_poll)
{
    for (tn_collection kind = TN_COLLECT_YOUNG; kind <= TN_COLLECT_CYCLE; kind++) {
        open_heap("-Xmx16m");
        tn_request_collection(self, kind);
        cr_assert(collection_count() == 0 && tn_poll_is_pending(self));
        tn_poll(self);
        cr_assert_eq(event_of(0)->kind, kind == TN_COLLECT_FULL ? kind : TN_COLLECT_YOUNG);
        cr_assert_eq(tn_collect_step(self, 0), kind == TN_COLLECT_CYCLE);
    }
}

Test(cycles, a_step_with_no_budget_or_no_work_does_not_pause)
{
    open_heap("-Xmx16m");
    cr_assert_not(tn_collect_step(self, UINT64_MAX));
    tn_request_collection(self, TN_COLLECT_CYCLE);
    cr_assert(tn_collect_step(self, 0));
    cr_assert_eq(collection_count(), 0);
    tn_collect_step(self, UINT64_MAX);
    cr_assert_eq(heap_stats().cycles, 1);
}

Test(cycles, garbage_that_a_running_cycle_has_marked_is_found_by_a_later_call)
{
    for (size_t waits = 0; waits < 2; waits++) {
        open_stepped_heap((tn_config){});
        void **root = keep(new_mortal(0));
        set_next(*root, new_chain(new_mortal(1))); /* The first is marked, and not the second. */
        collect_full();
        request_cycle();
        advance_cycle_to(TN_CYCLE_MARK);
        *root = nullptr;
        if (waits) {
            run_cycle();
        } else {
            tn_request_collection(self, TN_COLLECT_CYCLE);
            tn_poll(self);
            while (tn_collect_step(self, UINT64_MAX))
                continue;
        }
        cr_assert_eq(death_count(), 2);
        cr_assert_eq(heap_stats().cycles, waits ? 1 : 2);
    }
}

Test(cycles, without_a_pause_goal_a_cycle_is_a_full_collection)
{
    const char *const flags[] = {"-XX:-UseAdaptiveSizePolicy", "-XX:MaxGCPauseMillis=0"};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        open_heap("-Xmx16m %s", flags[i]);
        run_cycle();
        tn_request_collection(self, TN_COLLECT_CYCLE);
        tn_poll(self);
        cr_assert_not(tn_collect_step(self, UINT64_MAX));
        cr_assert(heap_stats().full_collections == 2 && collection_count() == 2);
    }
}

Test(cycles, a_bad_kind_is_rejected_and_explicit_cycles_can_be_disabled)
{
    open_heap("-Xmx16m -XX:+DisableExplicitGC");
    tn_collect(self, (tn_collection)3);
    assert_error(TN_BAD_ARGUMENT, "tn_collect: 3 is no tn_collection");
    tn_request_collection(self, (tn_collection)-1);
    assert_error(TN_BAD_ARGUMENT, "tn_request_collection: -1 is no tn_collection");
    run_cycle();
    tn_request_collection(self, TN_COLLECT_CYCLE);
    tn_poll(self);
    cr_assert(!tn_collect_step(self, UINT64_MAX) && collection_count() == 0);
}

/* The live data is replaced many times over, so each cycle has floating garbage. */
Test(cycles, a_heap_that_is_mostly_live_never_runs_out_of_memory)
{
    constexpr size_t SLOT_COUNT = 2000;
    for (size_t mode = 0; mode < 3; mode++) {
        open_heap_with((tn_config){.flags = "-Xmx8m -XX:MaxGCPauseMillis=0.01 "
                                            "-XX:ParallelGCThreads=2 -XX:-UseGCOverheadLimit",
                                   .concurrent_marking = mode == 1,
                                   .scan_stacks = mode == 2});
        random_source random = {mode};
        void **table = keep(new_refs(SLOT_COUNT));
        for (size_t count = 0; count < 10 * SLOT_COUNT; count++) {
            /* Where nothing moves, small objects may leave no free region for a large one. */
            size_t length = one_in(&random, 100) && mode != 2 ? 20 * KIB : 2 * KIB;
            void *bytes = new_bytes(length);
            set_element(*table, random_below(&random, SLOT_COUNT), bytes);
            if (count % 1000 == 0)
                tn_request_collection(self, TN_COLLECT_CYCLE);
        }
        cr_assert_gt(heap_stats().cycle_pauses, 0);
        assert_heap_is_sound();
    }
}

/* ---- Heaps without StressGC, which changes how memory is promoted and reused ---- */

static size_t in_place_count;

static void count_promotion(const tn_event *event, void *)
{
    in_place_count += event->tenured_in_place;
}

static void grow_list_until_promoted_in_place(void **list)
{
    for (size_t count = in_place_count; count == in_place_count; tn_poll(self)) {
        void *link = new_refs(30);
        as_refs(link)->at[0] = *list;
        *list = link;
    }
}

Test(cycles, objects_that_are_promoted_in_place_during_marking_are_traced)
{
    constexpr size_t SLOT_COUNT = 1000;
    use_virtual_clock();
    open_heap_with((tn_config){.flags = "-Xmx256m -XX:ParallelGCThreads=1",
                               .collect_only_at_polls = true,
                               .on_collection = count_promotion});
    void **list = keep(nullptr);
    void **holder = keep(new_refs(SLOT_COUNT));
    /* The policy may copy now and then, to measure the survival rate. */
    for (bool was_in_place = false; !was_in_place;) {
        grow_list_until_promoted_in_place(list);
        while (tn_collect_step(self, UINT64_MAX))
            continue;
        *list = nullptr;
        request_cycle();
        advance_cycle();
        size_t count = in_place_count;
        for (size_t index = 0; advance_cycle(); index++)
            put_node(holder, index % SLOT_COUNT, index % SLOT_COUNT);
        was_in_place = in_place_count > count;
        assert_heap_is_sound();
    }
    cr_assert_gt(count_nodes(*holder), 0);
}

Test(cycles, objects_allocated_before_the_sweep_keep_their_handles)
{
    constexpr size_t NODE_COUNT = 4000;
    open_heap_with((tn_config){.flags = "-Xmx16m", .collect_only_at_polls = true});
    void **nodes = keep_nodes(NODE_COUNT);
    for (size_t i = 0; i < NODE_COUNT; i += 2)
        set_element(*nodes, i, nullptr);
    collect_full();
    request_cycle();
    while (last_event()->cycle_step != TN_CYCLE_FINISH)
        cr_assert(advance_cycle());
    for (size_t i = 0; i < NODE_COUNT; i += 2)
        put_node(nodes, i, i);
    complete_cycle();
    cr_assert_eq(count_nodes(*nodes), NODE_COUNT);
}

static size_t allocation_start_count;

static void count_allocation_start(const tn_event *event, void *)
{
    allocation_start_count +=
        event->cycle_step == TN_CYCLE_START && event->cause == TN_CAUSE_ALLOCATION;
}

/* Lists are replaced in rotation, so they outlive Eden and die in old. */
Test(cycles, the_default_policy_starts_a_cycle_when_old_fills)
{
    constexpr size_t LIST_COUNT = 1000;
    constexpr size_t LIST_LENGTH = 100;
    use_virtual_clock();
    open_heap_with((tn_config){.flags = "-Xmx16m -XX:MaxGCPauseMillis=1 -XX:ParallelGCThreads=1",
                               .on_collection = count_allocation_start});
    void **lists = keep(new_refs(LIST_COUNT));
    for (size_t i = 0; heap_stats().cycles == 0; i++) {
        cr_assert_eq(heap_stats().full_collections, 0);
        void *list = new_list(LIST_LENGTH);
        set_element(*lists, i % LIST_COUNT, list);
    }
    cr_assert_eq(allocation_start_count, 1);
    cr_assert_lt(heap_stats().old.used, heap_stats().promoted_bytes / 4 * 3);
    for (size_t i = 0; i < LIST_COUNT; i++)
        assert_list(as_refs(*lists)->at[i], LIST_LENGTH);
}

/* ---- Loaders ---- */

static tn_loader *held_loader;
static sem_t ready;
static atomic_bool is_defined;
static size_t unload_count, unload_count_at_finish;

static void count_unload(void *)
{
    unload_count++;
}

static void record_finish(const tn_event *event, void *)
{
    if (event->cycle_step == TN_CYCLE_FINISH && !is_defined)
        unload_count_at_finish = unload_count;
}

/* The statics exceed MetaspaceSize, so the call needs a pause, and waits for the pending one. */
static void define_class_during_pause(size_t)
{
    sem_post(&ready);
    wait_until_poll_is_pending();
    define_class((tn_layout){.name = "late", .loader = held_loader, .static_size = MIB});
    is_defined = true;
}

Test(cycles, the_final_pause_keeps_a_loader_that_only_a_definition_in_progress_holds)
{
    use_virtual_clock();
    open_heap_with(
        (tn_config){.flags = "-Xmx16m -XX:MetaspaceSize=256k", .on_collection = record_finish});
    void **objects = keep_nodes(2);
    cr_assert_not_null(tn_loader_new(self, as_refs(*objects)->at[0], count_unload, nullptr));
    held_loader = tn_loader_new(self, as_refs(*objects)->at[1], count_unload, nullptr);
    collect_full();
    *objects = nullptr;
    request_cycle();
    do
        cr_assert(advance_cycle());
    while (last_event()->cycle_step != TN_CYCLE_START);
    sem_init(&ready, 0, 0);
    pthread_t definer = start_mutator(define_class_during_pause, 0);
    await(&ready);
    tn_collect_step(self, UINT64_MAX);
    join_thread(definer);
    cr_assert(unload_count_at_finish == 1 && unload_count == 1, "%zu loaders were unloaded",
              unload_count);
    cr_assert_eq(id_of(tn_loader_object(self, held_loader)), 1);
    assert_heap_is_sound();
}

/* ---- Lazy sweeping ---- */

static void hold_stale_word(coroutine *current)
{
    volatile uintptr_t stale_word = ~current->argument;
    yield_coroutine(current);
    (void)stale_word;
}

/* The dead array's elements would be an invalid header. */
Test(cycles, a_stale_stack_word_may_point_into_an_unswept_region)
{
    constexpr size_t ARRAY_COUNT = 100;
    constexpr size_t LENGTH = 600;
    open_stepped_heap((tn_config){.scan_stacks = true});
    void **arrays = keep(new_refs(ARRAY_COUNT));
    coroutine *fiber = create_coroutine(self, hold_stale_word, 0);
    for (size_t i = 0; i < ARRAY_COUNT; i++) {
        set_element(*arrays, i, new_bytes(LENGTH));
        uint8_t *elements = memset(as_bytes(as_refs(*arrays)->at[i])->at, 0x7F, LENGTH);
        if (i == 1)
            fiber->argument = ~(uintptr_t)(elements + LENGTH / 16 * 8);
    }
    collect_full();
    for (size_t i = 1; i < ARRAY_COUNT; i += 2)
        set_element(*arrays, i, nullptr);
    request_cycle();
    advance_cycle_to(TN_CYCLE_FINISH);
    cr_assert(resume_coroutine(self, fiber));
    collect_young();
    complete_cycle();
    cr_assert(tn_fiber_free(self, fiber->own.fiber));
    free_coroutine(fiber);
}

/* ---- Background threads ---- */

static atomic_bool is_mutator_running;
static atomic_size_t concurrent_call_count;

/* Only the callback reports `next`. */
static void trace_next(tn_visitor *visitor, void *bytes)
{
    concurrent_call_count += is_mutator_running;
    tn_visit(visitor, &((node *)bytes)->next);
}

/* There are more of them than a background thread can defer at once. */
Test(cycles, trace_callbacks_run_only_in_pauses)
{
    constexpr size_t TRACED_COUNT = 20'000;
    open_stepped_heap((tn_config){.concurrent_marking = true});
    const tn_class *cls =
        define_class((tn_layout){.name = "traced", .size = sizeof(node), .trace = trace_next});
    void **traced = keep(new_refs(TRACED_COUNT));
    for (size_t i = 0; i < TRACED_COUNT; i++) {
        set_element(*traced, i, tn_new(self, cls));
        set_next(as_refs(*traced)->at[i], new_mortal(i));
        tn_poll(self);
    }
    collect_full();
    uint64_t earlier_cycle_count = heap_stats().cycles; /* The destructors may have caused one. */
    request_cycle();
    advance_cycle_to(TN_CYCLE_START);
    for (size_t count = 0; count < 10; count++) {
        is_mutator_running = true;
        usleep(5000);
        is_mutator_running = false;
        advance_cycle();
    }
    tn_collect_step(self, UINT64_MAX);
    cr_assert_eq(death_count(), 0);
    cr_assert_eq(concurrent_call_count, 0);
    cr_assert_eq(heap_stats().cycles, earlier_cycle_count + 1);
}

/* ---- Interruptions at each step ---- */

constexpr size_t LIVE_COUNT = 40;
constexpr size_t DEAD_COUNT = 41;

static void **live_nodes;

static void create_live_and_dead(void)
{
    live_nodes = keep_nodes(LIVE_COUNT);
    keep(new_chain(nullptr));
    void **dead = keep(new_refs(2000));
    for (size_t i = 0; i < DEAD_COUNT; i++)
        set_element(*dead, i, new_mortal(i));
    collect_full();
    *dead = nullptr;
}

static void check_live_and_dead(void)
{
    cr_assert_eq(count_nodes(*live_nodes), LIVE_COUNT);
    cr_assert(death_count() == DEAD_COUNT || current_trial == TRIAL_NON_MOVING);
}

static void run_interruption(void (*act)(void))
{
    run_at_each_step((cycle_scenario){.prepare = create_live_and_dead,
                                      .act = act,
                                      .check = check_live_and_dead,
                                      .last_trial = TRIAL_CONCURRENT});
}

static void count_destructible(void *, const tn_object_info *info, void *count)
{
    *(size_t *)count += info->cls == mortal_class;
}

static void walk_heap(void)
{
    size_t count = 0;
    cr_assert(tn_heap_walk(self, count_destructible, &count));
    cr_assert_eq(count, has_marking_finished() ? 0 : DEAD_COUNT);
}

Test(cycles, a_walk_omits_what_the_cycle_has_found_dead)
{
    run_interruption(walk_heap);
}

static void dump_heap(void)
{
    char path[64];
    snprintf(path, sizeof path, BUILD_DIR "/cycles-%d.hprof", (int)getpid());
    cr_assert(tn_heap_dump(self, path), "%s", tn_last_error(self)->message);
    unlink(path);
    cr_assert_eq(death_count(), DEAD_COUNT);
}

static void describe_heap(void)
{
    FILE *sink = fopen("/dev/null", "w");
    cr_assert(sink && tn_heap_describe(self, sink));
    if (sink)
        fclose(sink);
}

Test(cycles, the_heap_can_be_dumped_and_described)
{
    run_interruption(dump_heap);
    run_interruption(describe_heap);
}

static void fork_and_finish(void)
{
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        while (tn_collect_step(self, UINT64_MAX))
            continue;
        _exit(!tn_heap_verify(self) || death_count() != DEAD_COUNT);
    }
    int status = 0;
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_assert_eq(status, 0, "the child ended with status %#x", status);
}

Test(cycles, parent_and_child_of_a_fork_both_finish_the_cycle)
{
    if (is_sanitized())
        cr_skip_test("the sanitizers' own locks do not survive a fork among threads");
    run_interruption(fork_and_finish);
}

Test(cycles, destroying_the_heap_runs_each_remaining_destructor_once)
{
    for (size_t is_concurrent = 0; is_concurrent < 2; is_concurrent++) {
        bool is_running = true;
        for (size_t batch_count = 1; is_running; batch_count++) {
            open_stepped_heap((tn_config){.concurrent_marking = is_concurrent});
            create_live_and_dead();
            keep(new_mortal(0));
            request_cycle();
            for (size_t count = 0; count < batch_count && is_running; count++)
                is_running = advance_cycle();
            close_heap();
            cr_assert_eq(death_count(), DEAD_COUNT + 1);
        }
    }
}
