/* The child of a fork inherits a valid heap, wherever the other threads were. */
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/fixture.h"
#include "support/mutators.h"
#include "support/process.h"
#include "support/random.h"

SUITE(fork);

static sem_t ready, fork_started;
static atomic_bool finished;

static void *wait_for_child(void *child)
{
    int status = 0;
    cr_assert_eq(waitpid(*(pid_t *)child, &status, 0), *(pid_t *)child);
    cr_assert_eq(status, 0, "the child ended with status %#x", status);
    return nullptr;
}

static void ignore_object(void *, const tn_object_info *, void *)
{
}

static void fork_and_verify(void)
{
    pid_t child = fork();
    cr_assert_geq(child, 0);
    if (child > 0) {
        tn_blocking(self, wait_for_child, &child);
        return;
    }
    alarm(60);
    bool valid = tn_heap_verify(self) && tn_heap_walk(self, ignore_object, nullptr);
    if (valid) {
        make_garbage(256 * KIB);
        collect_young();
    }
    if (!valid || !tn_heap_verify(self))
        dprintf(STDERR_FILENO, "%s\n", tn_last_error(self)->message);
    _exit(tn_last_error(self)->status != TN_OK);
}

static void skip_if_sanitized(void)
{
    if (is_sanitized())
        cr_skip_test("the sanitizers' own locks do not survive a fork among threads");
}

typedef enum { INLINE_PATH, MIXED_SIZES, LARGE_ARRAYS, BARRIERS, WORKLOAD_COUNT } workload;

static void run_workload(size_t kind)
{
    random_source random = {kind + 1};
    void **table = keep(new_refs(4000));
    make_old(table);
    sem_post(&ready);
    while (!finished) {
        size_t index = random_below(&random, 4000);
        if (kind == INLINE_PATH) {
            for (size_t i = 0; i < 1000; i++)
                tn_new(self, node_class);
        } else if (kind == MIXED_SIZES) {
            tn_new_array(self, refs_class, random_below(&random, 1000));
        } else if (kind == LARGE_ARRAYS) {
            tn_new_array(self, bytes_class, random_below(&random, 1500 * KIB));
            tn_new_fixed(self, node_class, 0);
        } else {
            put_node(table, index, index);
            if (index % 512 == 0 && tn_buffer_new(self, 64))
                tn_touch(self, *table);
        }
    }
}

Test(fork, the_child_verifies_wherever_the_other_threads_were)
{
    skip_if_sanitized();
    sem_init(&ready, 0, 0);
    for (workload kind = 0; kind < WORKLOAD_COUNT; kind++) {
        open_heap("-Xmx24m -Xmn2m");
        finished = false;
        pthread_t others[] = {start_mutator(run_workload, kind), start_mutator(run_workload, kind)};
        await(&ready);
        await(&ready);
        for (size_t round = 0; round < 25; round++)
            fork_and_verify();
        finished = true;
        join_thread(others[0]);
        join_thread(others[1]);
    }
}

Test(fork, the_child_verifies_during_a_marking_cycle)
{
    skip_if_sanitized();
    sem_init(&ready, 0, 0);
    for (int concurrent = 0; concurrent < 2; concurrent++) {
        open_heap_with((tn_config){.flags = "-Xmx64m -XX:MaxGCPauseMillis=1",
                                   .concurrent_marking = concurrent});
        keep(new_list(200'000));
        finished = false;
        pthread_t other = start_mutator(run_workload, BARRIERS);
        await(&ready);
        for (size_t round = 0; round < 10; round++) {
            tn_request_collection(self, TN_COLLECT_CYCLE);
            cr_assert(tn_poll(self));
            fork_and_verify();
        }
        finished = true;
        join_thread(other);
        cr_assert_gt(heap_stats().cycle_pauses, 0);
    }
}

/* The stores of an inline allocation, which a compiler may put in any order. */
enum : size_t { CURSOR = 1, HEADER = 2, FIELD = 4, HANDLE = 8, FREE_HANDLES = 16, ALL_STORES = 31 };

static void make_stores(size_t stores, char *start, void **handle, uint64_t free_handles)
{
    tn_thread_abi *abi = tn_abi_of(self);
    const tn_class_abi *cls = (const tn_class_abi *)node_class;
    if (stores & CURSOR)
        abi->cursor = start + cls->instance_size[TN_COMPILED_MODE];
    if (stores & HEADER)
        *(uint64_t *)start = cls->header;
    if (stores & FIELD)
        ((node *)(start + TN_HEADER_SIZE))->id = SIZE_MAX;
    if (stores & HANDLE && handle)
        *handle = start + TN_HEADER_SIZE;
    if (stores & FREE_HANDLES)
        abi->free_cells = free_handles & (free_handles - 1);
}

static void **published_list;

static void stop_inside_allocation(size_t stores)
{
    *published_list = new_list(5);
    const tn_thread_abi *abi = tn_abi_of(self);
    cr_assert(tn_instance_fits(self, node_class));
    char *start = abi->cursor;
    uint64_t free_handles = abi->free_cells;
    void **handle = USES_HANDLES ? abi->cells + __builtin_ctzll(free_handles) : nullptr;
    make_stores(stores, start, handle, free_handles);
    sem_post(&ready);
    sem_wait(&fork_started);
    make_stores(ALL_STORES, start, handle, free_handles);
}

Test(fork, the_child_discards_an_incomplete_inline_allocation)
{
    skip_if_sanitized();
    sem_init(&ready, 0, 0);
    sem_init(&fork_started, 0, 0);
    open_heap("-Xmx16m -Xmn8m");
    published_list = keep(nullptr);
    for (size_t stores = 0; stores <= ALL_STORES; stores++) {
        pthread_t other = start_mutator(stop_inside_allocation, stores);
        await(&ready);
        fork_and_verify();
        sem_post(&fork_started);
        join_thread(other);
        collect_young();
    }
}

static pthread_mutex_t host_lock = PTHREAD_MUTEX_INITIALIZER;

static void acquire_host_lock(void)
{
    sem_post(&fork_started);
    pthread_mutex_lock(&host_lock);
}

static void release_host_lock(void)
{
    pthread_mutex_unlock(&host_lock);
}

static void use_heap_lock_under_host_lock(size_t)
{
    pthread_mutex_lock(&host_lock);
    sem_post(&ready);
    await(&fork_started);
    tn_global_free(self, tn_global_new(self, nullptr));
    pthread_mutex_unlock(&host_lock);
}

Test(fork, a_host_handler_that_predates_the_heap_runs_before_the_heap_is_locked)
{
    skip_if_sanitized();
    sem_init(&ready, 0, 0);
    sem_init(&fork_started, 0, 0);
    cr_assert_eq(pthread_atfork(acquire_host_lock, release_host_lock, release_host_lock), 0);
    open_heap("-Xmx16m");
    pthread_t other = start_mutator(use_heap_lock_under_host_lock, 0);
    await(&ready);
    fork_and_verify();
    join_thread(other);
}
