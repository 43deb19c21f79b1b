#include <stdatomic.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "support/fixture.h"
#include "support/mutators.h"

SUITE(monitors);

enum { MS = 1000000 };

static void **lock; /* a node, whose id is the state that its monitor guards */
static sem_t ready;

static void open_with_lock(tn_config config)
{
    open_heap_with(config);
    lock = keep(new_node(0));
    sem_init(&ready, 0, 0);
}

static void open_plainly(void)
{
    open_with_lock((tn_config){.flags = "-Xmx16m"});
}

/* Criterion's assertions are slow even when they pass. */
static void must(bool done)
{
    if (!done)
        cr_assert_fail("%s", tn_last_error(self)->message);
}

static void enter(void)
{
    must(tn_monitor_enter(self, *lock));
}

static void leave(void)
{
    must(tn_monitor_exit(self, *lock));
}

static void wait_for_notice(void)
{
    must(tn_monitor_wait(self, *lock, TN_FOREVER));
}

static size_t *state(void)
{
    return &as_node(*lock)->id;
}

static void *nap(void *unused)
{
    usleep(200);
    return unused;
}

/* Returns holding the monitor. */
static void enter_at_state(size_t expected)
{
    for (enter(); *state() != expected; enter()) {
        leave();
        tn_blocking(self, nap, NULL);
    }
}

/* A thread that queues for a monitor gives its object a hash. */
static void await_entrant(void)
{
    while (inspect(*lock).hash == 0)
        tn_blocking(self, nap, NULL);
}

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 * MS + (uint64_t)now.tv_nsec;
}

/* ---- One thread ---- */

Test(monitors, recursion_is_counted)
{
    open_plainly();
    for (size_t depth = 0; depth < 100000; depth++)
        enter();
    for (size_t depth = 1; depth < 100000; depth++)
        leave();
    cr_assert(tn_monitor_held(self, *lock) && inspect(*lock).locked);
    leave();
    cr_assert(!tn_monitor_held(self, *lock) && !inspect(*lock).locked);
    cr_assert_eq(inspect(*lock).hash, 0);
}

Test(monitors, many_are_held_across_moves_and_released_in_any_order)
{
    enum { COUNT = 1000 };
    open_heap("-Xmx16m -XX:+StressGC -XX:StressInterval=1g");
    void **nodes = keep_nodes(COUNT);
    uint32_t hash = tn_identity_hash(self, as_refs(*nodes)->at[7]);
    for (size_t i = 0; i < COUNT; i++)
        must(tn_monitor_enter(self, as_refs(*nodes)->at[i]));
    collect_young();
    collect_full();
    for (size_t i = 0; i < COUNT; i++) {
        void *each = as_refs(*nodes)->at[i * 7 % COUNT];
        cr_assert(inspect(each).locked && tn_monitor_exit(self, each) && !inspect(each).locked);
    }
    cr_assert_eq(tn_identity_hash(self, as_refs(*nodes)->at[7]), hash);
    assert_heap_is_sound();
}

Test(monitors, holding_keeps_the_object_alive)
{
    open_plainly();
    void *mortal = new_mortal(1);
    must(tn_monitor_enter(self, mortal));
    void **weak = keep(tn_weak_new(self, mortal, TN_WEAK));
    collect_young();
    collect_full();
    cr_assert_eq(death_count(), 0);
    must(tn_monitor_exit(self, tn_weak_get(self, *weak)));
    collect_full();
    cr_assert_eq(death_count(), 1);
}

Test(monitors, misuse_is_refused)
{
    open_plainly();
    cr_assert_not(tn_monitor_exit(self, *lock));
    assert_error(TN_BAD_STATE, "tn_monitor_exit: this thread does not hold");
    cr_assert_not(tn_monitor_notify(self, *lock));
    assert_error(TN_BAD_STATE, "tn_monitor_notify:");
    cr_assert_not(tn_monitor_notify_all(self, *lock));
    assert_error(TN_BAD_STATE, "tn_monitor_notify_all:");
    cr_assert_not(tn_monitor_wait(self, *lock, 0));
    assert_error(TN_BAD_STATE, "tn_monitor_wait:");
    enter();
    cr_assert_not(tn_monitor_enter(self, NULL));
    assert_error(TN_BAD_ARGUMENT, "tn_monitor_enter");
    cr_assert_not(tn_monitor_exit(self, &ready));
    assert_error(TN_BAD_ARGUMENT, "tn_monitor_exit");

    tn_block_begin(self);
    cr_assert(!tn_monitor_enter(self, *lock) && !tn_monitor_exit(self, *lock));
    assert_error(TN_BAD_STATE, "blocked");
    tn_block_end(self);
    leave();
    cr_assert_not(inspect(*lock).locked);
}

Test(monitors, a_wait_times_out_as_deep_as_it_began)
{
    open_plainly();
    enter();
    enter();
    uint64_t start = now_ns();
    must(tn_monitor_wait(self, *lock, 20 * MS));
    cr_assert_geq(now_ns() - start, 20 * MS);
    must(tn_monitor_wait(self, *lock, 0));
    leave();
    cr_assert(inspect(*lock).locked);
    leave();
    cr_assert_not(inspect(*lock).locked);
}

Test(monitors, an_interrupt_stays_pending_until_it_is_taken)
{
    open_plainly();
    tn_interrupt(self);
    cr_assert(tn_interrupted(self));
    cr_assert_not(tn_interrupted(self));
    tn_interrupt(self);
    enter();
    cr_assert_not(tn_monitor_wait(self, *lock, TN_FOREVER));
    assert_error(TN_INTERRUPTED, "interrupted");
    cr_assert(tn_monitor_held(self, *lock) && !tn_interrupted(self));
}

/* ---- Contention ---- */

static void count_once(size_t unused)
{
    (void)unused;
    cr_assert(!tn_monitor_held(self, *lock) && !tn_monitor_exit(self, *lock));
    enter();
    ++*state();
    leave();
}

Test(monitors, an_entrant_does_not_hold_up_collections)
{
    for (int variant = 0; variant < 3; variant++) {
        open_with_lock((tn_config){.flags = "-Xmx16m",
                                   .scan_stacks = variant == 1,
                                   .collect_only_at_polls = variant == 2});
        enter();
        pthread_t other = start_mutator(count_once, 0);
        await_entrant();
        collect_young();
        collect_full();
        cr_assert_eq(*state(), 0);
        leave();
        join_thread(other);
        cr_assert_eq(*state(), 1);
    }
}

enum { COUNTERS = 4, ROUNDS = 4000 };

/* Unlock happens before the next lock: plain fields, written on both sides of a safepoint. */
static void count_and_allocate(size_t unused)
{
    (void)unused;
    for (size_t round = 0; round < ROUNDS; round++) {
        enter();
        size_t seen = *state();
        must(seen == 0 || id_of(as_node(*lock)->next) == seen);
        void *fresh = new_node(seen + 1);
        set_next(*lock, fresh);
        *state() = seen + 1;
        leave();
        tn_identity_hash(self, new_node(0));
    }
}

Test(monitors, exclusion_holds_while_the_object_moves)
{
    const char *const flags[] = {"-Xmx16m -Xmn256k", "-Xmx16m -XX:StressInterval=300"};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        open_with_lock((tn_config){.flags = flags[i]});
        run_mutators(COUNTERS, count_and_allocate);
        cr_assert_eq(*state(), COUNTERS * ROUNDS);
        cr_assert(collection_count() > 0 && !inspect(*lock).locked);
        assert_heap_is_sound();
    }
}

enum { SHARED_NODES = 20000 };

static void lock_or_hash_each(size_t index)
{
    for (size_t i = 0; i < SHARED_NODES; i++) {
        void *each = as_refs(*lock)->at[i];
        uint32_t hash = index % 2 ? tn_identity_hash(self, each) : 0;
        must(tn_monitor_enter(self, each));
        each = as_refs(*lock)->at[i];
        as_node(each)->id++;
        must(tn_monitor_exit(self, each) && (!hash || tn_identity_hash(self, each) == hash));
    }
}

Test(monitors, locks_and_hashes_share_the_header)
{
    open_plainly();
    lock = keep_nodes(SHARED_NODES);
    run_mutators(COUNTERS, lock_or_hash_each);
    for (size_t i = 0; i < SHARED_NODES; i++)
        must(id_of(as_refs(*lock)->at[i]) == i + COUNTERS &&
             !inspect(as_refs(*lock)->at[i]).locked);
}

/* ---- Waiting ---- */

static void wait_once(size_t unused)
{
    (void)unused;
    enter();
    enter();
    ++*state();
    wait_for_notice();
    --*state();
    leave();
    leave();
}

Test(monitors, notify_wakes_one_and_notify_all_the_rest)
{
    pthread_t waiters[20];
    open_plainly();
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        waiters[i] = start_mutator(wait_once, i);
    enter_at_state(COUNT_OF(waiters));
    collect_full();
    must(tn_monitor_notify(self, *lock));
    collect_full();
    leave();
    enter_at_state(COUNT_OF(waiters) - 1);

    /* Some of these share the waiters' queue. */
    for (size_t i = 0; i < 1000; i++) {
        void *other = new_node(i);
        must(tn_identity_hash(self, other) && tn_monitor_enter(self, other) &&
             tn_monitor_notify_all(self, other) && tn_monitor_exit(self, other));
    }
    must(tn_monitor_wait(self, *lock, 10 * MS));
    cr_assert_eq(*state(), COUNT_OF(waiters) - 1);

    must(tn_monitor_notify_all(self, *lock));
    leave();
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        join_thread(waiters[i]);
    cr_assert_eq(*state(), 0);
}

enum { TURNS = 2000 };

/* Odd threads wait with timeouts so short that they race with the notifications. */
static void take_turns(size_t index)
{
    for (size_t turn = index; turn < TURNS; turn += COUNTERS) {
        enter();
        while (*state() != turn)
            must(tn_monitor_wait(self, *lock, index % 2 ? turn * 100 : TN_FOREVER));
        new_node(turn);
        ++*state();
        must(tn_monitor_notify_all(self, *lock));
        leave();
    }
}

Test(monitors, no_wake_up_is_lost)
{
    open_with_lock((tn_config){.flags = "-Xmx16m -XX:StressInterval=50"});
    run_mutators(COUNTERS, take_turns);
    cr_assert_eq(*state(), TURNS);
}

static tn_thread *sleeper;

static void wait_for_interrupt(size_t is_notified)
{
    enter();
    sleeper = self;
    *state() = 1;
    cr_assert_eq(tn_monitor_wait(self, *lock, TN_FOREVER), is_notified);
    if (!is_notified)
        assert_error(TN_INTERRUPTED, "interrupted");
    cr_assert(*state() == 2 && tn_interrupted(self) == is_notified);
    leave();
}

Test(monitors, an_interrupt_ends_a_wait_but_swallows_no_notification)
{
    open_plainly();
    for (size_t is_notified = 0; is_notified < 2; is_notified++) {
        pthread_t other = start_mutator(wait_for_interrupt, is_notified);
        enter_at_state(1);
        must(!is_notified || tn_monitor_notify(self, *lock));
        tn_interrupt(sleeper);
        tn_blocking(self, nap, NULL);
        *state() = 2;
        leave();
        join_thread(other);
    }
}

/* ---- Threads that end ---- */

enum { BY_DETACHING, BY_EXITING, BY_CANCELLATION, ENDINGS };

/* sem_wait() would do, but ThreadSanitizer loses track of a thread that is cancelled inside it. */
static void *await_cancellation(void *unused)
{
    for (;; sched_yield())
        pthread_testcancel();
    return unused;
}

static void hold_and_end(size_t ending)
{
    enter();
    enter();
    sem_post(&ready);
    await_entrant();
    sem_post(&ready);
    if (ending == BY_EXITING)
        pthread_exit(NULL);
    if (ending == BY_CANCELLATION)
        tn_blocking(self, await_cancellation, NULL);
}

Test(monitors, a_thread_that_ends_releases_its_monitors)
{
    for (size_t ending = 0; ending < ENDINGS; ending++) {
        open_plainly();
        pthread_t holder = start_mutator(hold_and_end, ending);
        await(&ready);
        pthread_t entrant = start_mutator(count_once, 0);
        await(&ready);
        if (ending == BY_CANCELLATION)
            pthread_cancel(holder);
        join_thread(holder);
        join_thread(entrant);
        cr_assert(*state() == 1 && !inspect(*lock).locked);
    }
}

static void **other_lock;
static atomic_bool finished;

static void enter_other_repeatedly(size_t unused)
{
    (void)unused;
    while (!finished)
        must(tn_monitor_enter(self, *other_lock) && tn_monitor_exit(self, *other_lock));
}

static bool monitors_work_in_child(void)
{
    alarm(60);
    collect_full();
    return inspect(*lock).locked && tn_monitor_exit(self, *lock) && !inspect(*lock).locked &&
           tn_monitor_enter(self, *other_lock) && tn_monitor_wait(self, *other_lock, MS) &&
           tn_heap_verify(self);
}

Test(monitors, the_child_of_a_fork_keeps_only_its_own)
{
    open_plainly();
    other_lock = keep(new_node(0));
    enter();
    pthread_t others[] = {start_mutator(count_once, 0), start_mutator(enter_other_repeatedly, 0),
                          start_mutator(enter_other_repeatedly, 1)};
    await_entrant();
    for (size_t round = 0; round < 10; round++) {
        pid_t child = fork();
        if (child == 0)
            _exit(!monitors_work_in_child());
        int status = -1;
        cr_assert(waitpid(child, &status, 0) == child && status == 0);
    }
    finished = true;
    leave();
    for (size_t i = 0; i < COUNT_OF(others); i++)
        join_thread(others[i]);
    cr_assert_eq(*state(), 1);
}
