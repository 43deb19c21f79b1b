/* One run of the model: its heap, its worlds, and the mutators that take turns in them. */
#include "model.h"

#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/allocator.h"
#include "world.h"

/* A run also ends after a collection for this many steps, which bounds the time of stress.
 * Those of an overfilled heap are full ones, and count for more. */
enum { STEPS_PER_COLLECTION = 20, CYCLE_STEPS_PER_COLLECTION = 4 };

/* A run has hung if this many steps take this long. A whole run may take longer under load. */
enum { STEPS_PER_TIMEOUT = 256, HANG_SECONDS = 100 };

/* ---- Failure ---- */

static char failure_message[1024];
static const int fatal_signals[] = {SIGABRT, SIGSEGV, SIGBUS, SIGALRM};
enum { FATAL_SIGNALS = sizeof fatal_signals / sizeof *fatal_signals };
static struct sigaction usual_actions[FATAL_SIGNALS];

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    abort();
}

static void stop_watching(void)
{
    alarm(0);
    for (size_t i = 0; i < FATAL_SIGNALS; i++)
        sigaction(fatal_signals[i], &usual_actions[i], NULL);
}

/* A fault recurs on return, and then reaches the sanitizer or the kernel. */
static void print_failure_message(int number)
{
    stop_watching();
    if (write(STDERR_FILENO, failure_message, strlen(failure_message)) < 0 || number == SIGALRM)
        abort();
}

static void watch(const run *r, uint64_t seed)
{
    const run_plan *plan = &r->plan;
    snprintf(failure_message, sizeof failure_message,
             "\nThe model failed or hung. Replay: make replay SEED=%zu STEPS=%zu\n"
             "  %s references; mutators: %zu; worlds: %zu; values: %s%s%s%s%s%s%s%s%s%s%s\n %s\n",
             (size_t)seed, r->step_limit,
             TN_COMPILED_MODE == TN_HANDLE_REFERENCES ? "handle" : "direct", plan->mutators,
             plan->worlds, plan->style ? plan->style->name : "none",
             plan->scan_stacks ? "; scan_stacks" : "", plan->allow_moving ? "; allow_moving" : "",
             plan->compressed_references ? "; compressed_references" : "",
             plan->concurrent_marking ? "; concurrent_marking" : "",
             plan->has_sweep_weak ? "; sweep_weak" : "", plan->fibers ? "; fibers" : "",
             plan->collect_only_at_polls ? "; collect_only_at_polls" : "",
             plan->has_own_allocator ? "; tn_set_allocator" : "",
             plan->overfill ? "; overfilled" : "", plan->hoard ? "; hoarding" : "", plan->flags);
    for (size_t i = 0; i < FATAL_SIGNALS; i++)
        sigaction(fatal_signals[i], &(struct sigaction){.sa_handler = print_failure_message},
                  &usual_actions[i]);
    alarm(HANG_SECONDS);
}

/* ---- The heap's callbacks ---- */

static void visit_roots(tn_visitor *visitor, void *user)
{
    run *r = user;
    for (world *w = r->worlds; w < r->worlds + r->plan.worlds; w++)
        for (size_t n = 0; n <= CALLBACK_ROOTS; n++) { /* The first is reported twice. */
            slot root = w->root_slots[GLOBAL_ROOTS + n % CALLBACK_ROOTS];
            if (root.tagged)
                tn_visit_values(visitor, root.address, 1);
            else if (root.address)
                tn_visit(visitor, root.address);
        }
}

static void sweep_weak(tn_visitor *visitor, void *user)
{
    run *r = user;
    for (world *w = r->worlds; w < r->worlds + r->plan.worlds; w++)
        for (object *entry = w->weak_table; entry < w->weak_table + WEAK_TABLE_SIZE; entry++)
            if (!tn_survives(visitor, &entry->reference)) {
                entry->record->dead = true;
                *entry = (object){0};
            }
}

/* Follows the phase of the marking cycle, and checks that the event is possible in it. */
static void track_cycle(run *r, const tn_event *event)
{
    model_totals *totals = r->totals;
    tn_cycle_step step = event->cycle_step;
    bool is_marking = r->phase == PHASE_MARKING;
    REQUIRE((event->kind == TN_COLLECT_CYCLE) == (step != TN_CYCLE_NONE),
            "an event of kind %d has cycle_step %d", (int)event->kind, (int)step);
    REQUIRE(step == TN_CYCLE_NONE || (step == TN_CYCLE_START   ? r->phase == PHASE_IDLE
                                      : step == TN_CYCLE_SWEEP ? !is_marking
                                                               : is_marking),
            "cycle_step %d came in phase %d", (int)step, (int)r->phase);
    totals->cycle_steps[step]++;
    r->cycle_step_count += step != TN_CYCLE_NONE;
    totals->young_while_marking += is_marking && event->kind == TN_COLLECT_YOUNG;
    if (event->kind == TN_COLLECT_FULL) {
        totals->full_in_cycle += r->phase != PHASE_IDLE;
        r->full_count++;
        r->phase = PHASE_IDLE;
    } else if (step == TN_CYCLE_START) {
        r->phase = PHASE_MARKING;
    } else if (step == TN_CYCLE_FINISH) {
        totals->concurrent_cycles += r->plan.has_background_threads;
        totals->multithreaded_cycles += r->plan.mutators > 1;
        totals->fiber_cycles += r->plan.fibers;
        r->finish_count++;
        r->phase = PHASE_RECLAIMING;
    } else if (step == TN_CYCLE_ABANDON || event->after.cycles > event->before.cycles) {
        r->phase = PHASE_IDLE;
    }
}

static void count_collection(const tn_event *event, void *user)
{
    run *r = user;
    REQUIRE(event->number == r->collections, "collection %zu is out of order",
            (size_t)event->number);
    r->collections++;
    track_cycle(r, event);
    r->totals->tenured_in_place += event->tenured_in_place;
    r->totals->failed_promotions += event->promotion_failed;
    r->totals->parallel += event->workers > 1;
    const tn_stats *after = &event->after;
    size_t used =
        after->eden.used + after->survivor[0].used + after->survivor[1].used + after->old.used;
    REQUIRE(used + after->handle_bytes <= after->max_heap, "the heap holds %zu bytes, over -Xmx",
            used);
}

/* ---- The native allocator ---- */

static counting_allocator native_allocator;

static void install_counting_allocator(void)
{
    tn_allocator allocator = make_counting_allocator(&native_allocator, 1, LONG_MAX);
    tn_error error;
    REQUIRE(tn_set_allocator(&allocator, &error), "%s", error.message);
}

static void remove_counting_allocator(void)
{
    REQUIRE(native_allocator.allowed_count < LONG_MAX, "the native allocator was never called");
    REQUIRE(native_allocator.live_bytes == 0, "%zu bytes of native memory were not freed",
            (size_t)native_allocator.live_bytes);
    tn_error error;
    REQUIRE(tn_set_allocator(nullptr, &error), "%s", error.message);
}

/* ---- Worlds ---- */

static void open_world(run *r, world *w, tn_thread *thread, uint64_t seed)
{
    *w = (world){.run = r, .thread = thread, .random = {seed}};
    w->roots = new_record(w, ROOTS, 0);
    for (size_t i = 0; i < ROOT_COUNT; i++) {
        slot *root = &w->root_slots[i];
        root->tagged = r->plan.style && i % 3 == 0;
        if (i < GLOBAL_ROOTS)
            root->address =
                root->tagged ? tn_global_new_value(thread, 0) : (void *)tn_global_new(thread, NULL);
        else if (i < FIRST_LOCAL_ROOT)
            root->address = &w->callback_roots[i - GLOBAL_ROOTS];
    }
    w->ballast = tn_global_new(thread, NULL);
    w->gate = tn_global_new(thread, tn_new(thread, r->classes[NODE]));
}

/* After the heap is destroyed. */
static void close_world(world *w)
{
    for (size_t i = 0; i < w->mortals.count; i++)
        REQUIRE(w->mortals.at[i]->destroyed, "%zu was never destroyed", w->mortals.at[i]->id);
    for (delivery *next; w->deliveries; w->deliveries = next) {
        next = w->deliveries->next;
        free(w->deliveries);
    }
    for (size_t i = 0; i < w->records.count; i++)
        free(w->records.at[i]);
    if (w->fiber)
        free_coroutine(w->fiber);
    free(w->records.at);
    free(w->mortals.at);
    free(w->finalizable.at);
}

/* A cycle may retain what was young or remembered at its start, so the second is the exact one.
 * Not if another world's stores overflow the log: then a whole region counts as remembered. */
static void collect_all_garbage(world *w)
{
    const run_plan *plan = &w->run->plan;
    bool uses_cycles = (plan->favors_evacuation || chance(w, 3)) &&
                       (plan->worlds == 1 || !strstr(plan->flags, "RememberedSetSize"));
    for (size_t count = uses_cycles ? 2 : 1; count > 0; count--)
        tn_collect(w->thread, uses_cycles ? TN_COLLECT_CYCLE : TN_COLLECT_FULL);
}

static void audit_if_due(world *w)
{
    size_t limit = w->run->plan.world_bytes;
    if (w->steps < w->next_audit_step && w->bytes <= limit)
        return;
    audit(w, false);
    bool too_big = w->bytes > limit / 4 * 3;
    if (too_big)
        drop_roots(w);
    /* An audit sees an evacuation only if no full collection has run since the previous one. */
    if (too_big || chance(w, w->run->plan.favors_evacuation ? 2 : w->run->plan.hoard ? 60 : 8)) {
        collect_all_garbage(w);
        audit(w, true);
    }
}

static bool goes_on(const run *r)
{
    size_t max_collection_count = r->step_limit / STEPS_PER_COLLECTION / (r->plan.overfill ? 4 : 1);
    return atomic_load_explicit(&r->steps, memory_order_relaxed) < r->step_limit &&
           r->collections - r->cycle_step_count + r->cycle_step_count / CYCLE_STEPS_PER_COLLECTION <
               max_collection_count;
}

static void add_local_roots(world *w, tn_value locals[LOCAL_ROOTS])
{
    tn_thread *thread = w->thread;
    for (size_t i = 0; i < LOCAL_ROOTS; i++) {
        slot *root = &w->root_slots[FIRST_LOCAL_ROOT + i];
        root->address = &locals[i];
        w->roots->slots[FIRST_LOCAL_ROOT + i] = (content){0};
        if (w->run->plan.scan_stacks)
            continue;
        if (root->tagged)
            tn_root_push_value(thread, &locals[i]);
        else
            tn_root_push(thread, &locals[i]);
    }
}

/* The monitors last for the turn. */
static void run_steps(world *w)
{
    for (size_t left = 1 + below(w, 300); left > 0 && goes_on(w->run); left--) {
        /* Relaxed, so that the count orders nothing that the library should. */
        if (atomic_fetch_add_explicit(&w->run->steps, 1, memory_order_relaxed) %
                STEPS_PER_TIMEOUT ==
            0)
            alarm(HANG_SECONDS);
        take_step(w);
        audit_if_due(w);
    }

    for (size_t i = 0; i < LOCKS; i++)
        unlock(w, i);
}

static void run_turn_on_own_stack(world *w)
{
    TN_ROOT_SCOPE(w->thread);
    tn_value locals[LOCAL_ROOTS] = {0};
    add_local_roots(w, locals);
    run_steps(w);
    for (size_t i = FIRST_LOCAL_ROOT; i < ROOT_COUNT; i++)
        w->root_slots[i].address = NULL;
}

static void run_turns_on_fiber(coroutine *fiber)
{
    world *w = (world *)fiber->argument;
    tn_value locals[LOCAL_ROOTS] = {0};
    add_local_roots(w, locals);
    for (;; yield_coroutine(fiber)) {
        run_steps(w);
        /* AddressSanitizer keeps `locals` off the stack, where only a pointer to it leads. */
        tn_keep_alive(locals);
    }
}

static void take_turn(world *w, tn_thread *thread)
{
    REQUIRE(tn_monitor_enter(thread, *w->gate), "%s", tn_last_error(thread)->message);
    w->thread = thread;
    if (w->fiber)
        REQUIRE(resume_coroutine(thread, w->fiber), "%s", tn_last_error(thread)->message);
    else
        run_turn_on_own_stack(w);
    REQUIRE(tn_monitor_exit(thread, *w->gate), "%s", tn_last_error(thread)->message);
}

/* ---- Mutators ---- */

typedef struct {
    run *run;
    random_source random;
    pthread_t id;
} mutator;

static tn_thread *attach(run *r)
{
    tn_thread *thread = tn_attach(r->heap);
    REQUIRE(thread, "a thread could not attach");
    return thread;
}

static tn_thread *exchange_thread(run *r, tn_thread *thread)
{
    REQUIRE(tn_thread_unbind(thread), "%s", tn_last_error(thread)->message);
    thread = atomic_exchange(&r->unbound_thread, thread);
    if (!thread)
        return attach(r);
    REQUIRE(tn_thread_bind(thread), "%s", tn_last_error(thread)->message);
    return thread;
}

static void *mutate(void *argument)
{
    mutator *m = argument;
    run *r = m->run;
    tn_thread *thread = attach(r);
    while (goes_on(r)) {
        take_turn(&r->worlds[random_below(&m->random, r->plan.worlds)], thread);
        if (one_in(&m->random, 8)) {
            tn_detach(thread);
            thread = attach(r);
        } else if (one_in(&m->random, 4)) {
            thread = exchange_thread(r, thread);
        }
    }
    if (one_in(&m->random, 2)) /* Otherwise it exits while attached. */
        tn_detach(thread);
    return NULL;
}

static void run_mutators(run *r, random_source *random)
{
    mutator mutators[MAX_MUTATORS];
    size_t count = r->plan.mutators;
    for (mutator *m = mutators; m < mutators + count; m++) {
        *m = (mutator){.run = r, .random = {random_word(random)}};
        REQUIRE(pthread_create(&m->id, NULL, mutate, m) == 0, "a mutator could not start");
    }
    for (mutator *m = mutators; m < mutators + count; m++)
        pthread_join(m->id, NULL);
}

static void open_run(run *r, random_source *random)
{
    const run_plan *plan = &r->plan;
    tn_config config = {.flags = plan->flags,
                        .scan_stacks = plan->scan_stacks,
                        .allow_moving = plan->allow_moving,
                        .concurrent_marking = plan->concurrent_marking,
                        .compressed_references = plan->compressed_references,
                        .collect_only_at_polls = plan->collect_only_at_polls,
                        .encoding = plan->style ? plan->style->encoding : (tn_encoding){0},
                        .visit_roots = visit_roots,
                        .sweep_weak = plan->has_sweep_weak ? sweep_weak : nullptr,
                        .on_collection = count_collection,
                        .user = r};
    tn_error error;
    r->heap = tn_heap_create(&config, &error);
    REQUIRE(r->heap, "%s", error.message);
    tn_thread *thread = attach(r);
    define_shapes(r, thread);
    for (size_t i = 0; i < plan->worlds; i++)
        open_world(r, &r->worlds[i], thread, random_word(random));
    for (world *w = r->worlds; plan->fibers && w < r->worlds + plan->worlds; w++)
        w->fiber = create_coroutine(thread, run_turns_on_fiber, (uintptr_t)w);
    tn_detach(thread);
}

void run_model(uint64_t seed, size_t steps, model_totals *totals)
{
    random_source random = {seed};
    run r = {.plan = make_plan(seed, &random),
             .delivery_lock = PTHREAD_MUTEX_INITIALIZER,
             .step_limit = steps,
             .totals = totals};
    watch(&r, seed);
    if (r.plan.has_own_allocator)
        install_counting_allocator();
    open_run(&r, &random);
    run_mutators(&r, &random);

    tn_thread *thread = attach(&r);
    if (one_in(&random, 2)) /* Otherwise it may be destroyed during a cycle. */
        tn_collect(thread, TN_COLLECT_FULL);
    REQUIRE(tn_heap_verify(thread), "%s", tn_last_error(thread)->message);
    tn_heap_destroy(r.heap);
    if (r.plan.has_own_allocator)
        remove_counting_allocator();
    for (world *w = r.worlds; w < r.worlds + r.plan.worlds; w++) {
        totals->compared += w->compared;
        totals->evacuated += w->evacuated;
        totals->mixed += w->mixed;
        totals->steps_while_marking += w->steps_while_marking;
        totals->steps_while_reclaiming += w->steps_while_reclaiming;
        close_world(w);
    }
    totals->steps += r.steps;
    totals->collections += r.collections;
    stop_watching();
}
