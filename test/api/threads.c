/* Attaching, stopping, blocking, exiting and forking. A fault here mostly shows as a hang. */
#include <sched.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/fixture.h"
#include "support/mutators.h"
#include "support/process.h"
#include "support/sealing.h"

SUITE(threads);

static sem_t ready, proceed;
static atomic_bool finished;

static void open_shared_heap(const char *flags)
{
    sem_init(&ready, 0, 0);
    sem_init(&proceed, 0, 0);
    finished = false;
    open_heap("%s", flags);
}

static pthread_t start_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, body, argument), 0);
    return thread;
}

Test(threads, attaching_twice_gives_the_same_thread_and_needs_two_detaches)
{
    open_heap("-Xmx8m");
    void *local = new_mortal(0);
    tn_root_push(self, &local);
    cr_assert_eq(tn_attach(the_heap), self);
    tn_detach(self);
    collect_full();
    cr_assert(death_count() == 0 && id_of(local) == 0);
    tn_detach(self);
    self = tn_attach(the_heap);
    cr_assert_eq(tn_root_depth(self), 0);
    collect_full();
    cr_assert_eq(death_count(), 1);
}

static void build_lists(size_t index)
{
    void **kept = keep(new_list(1000 + index));
    for (size_t round = 0; round < 60; round++)
        assert_list(new_list(2000), 2000);
    assert_list(*kept, 1000 + index);
}

Test(threads, many_threads_allocate_at_once)
{
    static const char *const flags[] = {"", "-Xmn1m", "-XX:-UseTLAB",
                                        "-XX:TLABSize=2k -XX:-ResizeTLAB -XX:ParallelGCThreads=16"};
    for (size_t f = 0; f < COUNT_OF(flags); f++) {
        open_heap("-Xmx16m %s", flags[f]);
        run_mutators(is_sanitized() ? 4 : 8, build_lists);
        cr_assert_gt(collection_count(), 0);
        assert_heap_is_sound();
    }
}

static void fail_to_allocate(size_t index)
{
    (void)index;
    cr_assert_null(tn_new(self, refs_class));
}

Test(threads, each_thread_has_its_own_last_error)
{
    open_heap("-Xmx8m");
    run_mutators(1, fail_to_allocate);
    cr_assert_eq(tn_last_error(self)->status, TN_OK);
}

/* ---- Stopping ---- */

enum { BY_POLLING, BY_BLOCK_BEGIN, BY_BLOCKING, WAYS_TO_WAIT };

static void wait_with_a_root(size_t way)
{
    TN_ROOT_SCOPE(self);
    void *list = new_list(10);
    tn_root_push(self, &list);
    const void *place = tn_deref(list);
    sem_post(&ready);
    if (way == BY_POLLING) {
        while (!finished)
            cr_assert(tn_poll(self));
    } else if (way == BY_BLOCK_BEGIN) {
        tn_block_begin(self);
        sem_wait(&proceed);
        tn_block_end(self);
    } else {
        await(&proceed);
    }
    cr_assert_neq(tn_deref(list), place);
    assert_list(list, 10);
}

Test(threads, a_collection_updates_the_roots_of_polling_and_blocked_threads)
{
    open_shared_heap("-Xmx16m -Xmn4m");
    pthread_t threads[WAYS_TO_WAIT];
    for (size_t way = 0; way < WAYS_TO_WAIT; way++) {
        threads[way] = start_mutator(wait_with_a_root, way);
        await(&ready);
    }
    collect_young();
    collect_full();
    finished = true;
    sem_post(&proceed);
    sem_post(&proceed);
    for (size_t way = 0; way < WAYS_TO_WAIT; way++)
        join_thread(threads[way]);
}

static void *identity(void *argument)
{
    return argument;
}

Test(threads, blocking_returns_what_the_call_returns)
{
    open_heap("-Xmx8m");
    cr_assert_eq(tn_blocking(self, identity, &ready), &ready);
}

static void collect_once(size_t index)
{
    (void)index;
    sem_post(&ready);
    collect_young();
    finished = true;
}

Test(threads, a_collection_waits_for_a_thread_that_makes_no_call_that_may_collect)
{
    open_shared_heap("-Xmx16m -Xmn4m");
    void *unrooted = new_mortal(1);
    pthread_t collector = start_mutator(collect_once, 0);
    sem_wait(&ready);
    for (size_t i = 0; i < 2000; i++) {
        set_next(unrooted, tn_try_new(self, node_class, 0));
        tn_global_free(self, keep(unrooted));
        cr_assert(tn_pin(self, unrooted) && tn_identity_hash(self, unrooted));
        tn_unpin(self, unrooted);
        tn_external_bytes(self, 1);
        cr_assert(!finished && death_count() == 0);
        sched_yield();
    }
    join_thread(collector);
    cr_assert_eq(death_count(), 1);
}

static atomic_size_t completed_collection_count;

static void collect_until_finished(size_t pause_us)
{
    sem_post(&ready);
    while (!finished) {
        make_garbage(4 * KIB);
        collect_young();
        atomic_fetch_add_explicit(&completed_collection_count, 1, memory_order_relaxed);
        tn_block_begin(self);
        usleep((useconds_t)pause_us);
        tn_block_end(self);
    }
}

constexpr size_t AWAITED_COLLECTIONS = 20;

/* One more, since the first may have ended before the call. */
static void wait_for_collections(void)
{
    size_t start = atomic_load_explicit(&completed_collection_count, memory_order_relaxed);
    while (atomic_load_explicit(&completed_collection_count, memory_order_relaxed) <=
           start + AWAITED_COLLECTIONS)
        sched_yield();
}

/* The zeroing waits at a sealed page, so the test hangs if it delays collections. */
Test(threads, others_collect_while_one_thread_zeroes_a_huge_array)
{
    constexpr size_t LENGTH = 100 * MIB;
    open_shared_heap("-Xms128m -Xmx128m");
    uint8_t *dirty = as_bytes(new_bytes(LENGTH))->at;
    for (size_t i = 0; i < LENGTH; i += 4 * KIB)
        dirty[i] = 1;
    collect_full();
    seal(dirty + LENGTH / 2, 2 * (size_t)getpagesize());
    unseal_on_access(wait_for_collections);
    pthread_t collector = start_mutator(collect_until_finished, 0);
    await(&ready);
    uint64_t before = collection_count();
    const byte_array *huge = as_bytes(*keep(new_bytes(LENGTH)));
    uint64_t collections = collection_count() - before;
    finished = true;
    join_thread(collector);
    cr_assert(huge->at == dirty && huge->length == LENGTH);
    cr_assert_geq(collections, AWAITED_COLLECTIONS);
    for (size_t i = 0; i < LENGTH; i += 4 * KIB)
        cr_assert_eq(huge->at[i], 0);
}

static void allocate_a_little_and_idle(size_t index)
{
    TN_ROOT_SCOPE(self);
    void *local = new_node(index);
    tn_root_push(self, &local);
    sem_post(&ready);
    await(&proceed);
    cr_assert_eq(id_of(local), index);
}

Test(threads, a_thousand_idle_threads_do_not_use_up_eden)
{
    static pthread_t threads[1000];
    size_t count = is_sanitized() ? 100 : COUNT_OF(threads);
    for (size_t p = 0; p < POLICIES; p++) {
        open_shared_heap(p == 0 ? "-Xmx16m" : "-Xmx16m -Xmn5m");
        for (size_t i = 0; i < count; i++)
            threads[i] = start_mutator(allocate_a_little_and_idle, i);
        for (size_t i = 0; i < count; i++)
            await(&ready);
        cr_assert_leq(collection_count(), 8, "%zu collections", (size_t)collection_count());
        make_garbage(16 * MIB);
        cr_assert_gt(fill_heap(keep(NULL), 126) * KIB + heap_stats().handle_bytes, 13 * MIB);
        for (size_t i = 0; i < count; i++)
            sem_post(&proceed);
        for (size_t i = 0; i < count; i++)
            join_thread(threads[i]);
    }
}

/* ---- Exiting ---- */

static void *exit_now(void *argument)
{
    pthread_exit(argument);
}

static void *wait_to_be_cancelled(void *argument)
{
    sem_post(&ready);
    for (;;) { /* ThreadSanitizer loses track of a thread that is cancelled inside a wait. */
        pthread_testcancel();
        sched_yield();
    }
    return argument;
}

typedef enum {
    RETURNING,
    EXITING,
    WHILE_BLOCKED,
    INSIDE_BLOCKING,
    CANCELLED,
    WAYS_TO_EXIT
} way_to_exit;

static void *leave_without_detaching(void *argument)
{
    way_to_exit way = *(way_to_exit *)argument;
    self = tn_attach(the_heap);
    void *local = new_mortal(way);
    if (way == WHILE_BLOCKED) {
        tn_block_begin(self);
        return NULL;
    }
    tn_root_push(self, &local);
    TN_ROOT(self, local);
    if (way == EXITING)
        exit_now(NULL);
    if (way == INSIDE_BLOCKING || way == CANCELLED)
        tn_blocking(self, way == CANCELLED ? wait_to_be_cancelled : exit_now, NULL);
    return NULL; // NOLINT(clang-analyzer-core.StackAddressEscape): the exit drops the root
}

Test(threads, a_thread_may_exit_in_any_way_while_others_collect)
{
    enum { ROUNDS = 20 };
    open_shared_heap("-Xmx16m");
    pthread_t collector = start_mutator(collect_until_finished, 0);
    await(&ready);
    for (size_t round = 0; round < ROUNDS; round++)
        for (way_to_exit way = RETURNING; way < WAYS_TO_EXIT; way++) {
            pthread_t thread = start_thread(leave_without_detaching, &way);
            if (way == CANCELLED) {
                await(&ready);
                pthread_cancel(thread);
            }
            join_thread(thread);
        }
    finished = true;
    join_thread(collector);
    collect_full();
    cr_assert_eq(death_count(), ROUNDS * WAYS_TO_EXIT);
}

static void *attach_detach_and_linger(void *argument)
{
    tn_detach(tn_attach(the_heap));
    sem_post(&ready);
    sem_wait(&proceed);
    return argument;
}

Test(threads, a_detached_thread_may_outlive_the_heap)
{
    open_shared_heap("-Xmx8m");
    pthread_t thread = start_thread(attach_detach_and_linger, NULL);
    await(&ready);
    collect_full();
    close_heap();
    sem_post(&proceed);
    cr_assert_eq(pthread_join(thread, NULL), 0);
}

static void *destroy_the_heap(void *argument)
{
    close_heap();
    return argument;
}

Test(threads, a_thread_that_never_attached_may_destroy_the_heap)
{
    open_heap("-Xmx8m");
    keep(new_mortal(0));
    tn_detach(self);
    pthread_join(start_thread(destroy_the_heap, NULL), NULL);
    cr_assert_eq(death_count(), 1);
}

/* ---- Forking ---- */

static void *wait_for_child(void *child)
{
    int status;
    cr_assert_eq(waitpid(*(pid_t *)child, &status, 0), *(pid_t *)child);
    cr_assert(WIFEXITED(status) && WEXITSTATUS(status) == 0, "the child ended with status %#x",
              status);
    return NULL;
}

static void use_the_heap(void *const *nodes)
{
    size_t count = as_refs(*nodes)->length;
    for (size_t i = 0; i < count; i += 2)
        put_node(nodes, i, i);
    collect_young();
    collect_full();
    cr_assert_eq(count_nodes(*nodes), count);
}

Test(threads, parent_and_child_go_on_after_a_fork_among_workers_and_mutators)
{
    if (is_sanitized())
        cr_skip_test("the sanitizers' own locks do not survive a fork among threads");
    open_shared_heap("-Xmx32m -XX:ParallelGCThreads=4");
    void **nodes = keep_nodes(150000);
    use_the_heap(nodes);
    pthread_t others[] = {start_mutator(collect_until_finished, 2000),
                          start_mutator(build_lists, 0),
                          start_mutator(allocate_a_little_and_idle, 0)};
    await(&ready);
    await(&ready);
    for (size_t round = 0; round < 6; round++) {
        pid_t child = fork();
        cr_assert_geq(child, 0);
        if (child == 0)
            alarm(60);
        use_the_heap(nodes);
        if (child == 0) {
            cr_assert_gt(thread_count(), 1); /* It has started workers of its own. */
            run_mutators(2, build_lists);
            assert_heap_is_sound();
            close_heap();
            _exit(0);
        }
        tn_blocking(self, wait_for_child, &child);
    }
    finished = true;
    sem_post(&proceed);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        join_thread(others[i]);
}
