/* The observers must work while another thread holds a lock of the dynamic linker or of stdio. */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>

#include "observing.h"
#include "support/mutators.h"

OBSERVER_SUITE(locks);

constexpr unsigned DEADLOCK_TIMEOUT_S = 30;

static int entered[2], released[2]; /* pipes from and to the module's constructor */

static void *load_module([[maybe_unused]] void *argument)
{
    return dlopen("./module.so", RTLD_NOW);
}

/* Returns a thread that stays in dlopen(), with the linker's lock, until `released` is written. */
static pthread_t start_blocked_dlopen()
{
    cr_assert(pipe(entered) == 0 && pipe(released) == 0);
    output_of("echo '[[gnu::constructor]] static void block() { char c = 0; "
              "write(%d, &c, 1); read(%d, &c, 1); }' | cc -w -include unistd.h -shared -fPIC -x c "
              "-o module.so -",
              entered[1], released[0]);
    pthread_t loader;
    char byte;
    cr_assert_eq(pthread_create(&loader, nullptr, load_module, nullptr), 0);
    cr_assert_eq(read(entered[0], &byte, 1), 1);
    return loader;
}

Test(locks, every_observer_writes_while_another_thread_is_in_dlopen)
{
    open_heap("-Xmx4m -Xmn1m -XX:AllocationProfilePath=run.pprof -XX:AllocationSampleInterval=64k "
              "-XX:+UsePerfData -Xlog:gc*:gc.log:time -XX:+HeapDumpOnOutOfMemoryError "
              "-XX:HeapDumpPath=heap.hprof -XX:+ReportOnOutOfMemoryError");
    FILE *out = fopen("described", "w");
    cr_assert(out && freopen("err", "w", stderr));
    pthread_t loader = start_blocked_dlopen();
    alarm(DEADLOCK_TIMEOUT_S);
    fill_heap(keep(nullptr), 100);
    cr_assert(tn_profile_write(self, "now.pprof") && tn_heap_describe(self, out));
    close_heap();
    alarm(0);

    void *module;
    cr_assert(write(released[1], "", 1) == 1 && pthread_join(loader, &module) == 0 && module);
    dlclose(module);
    fclose(out);
    assert_has(text_of("err"), " fill_heap$");
    assert_has(text_of("described"), "every_observer_writes");
    output_of("grep -q fill_heap run.pprof && grep -q fill_heap now.pprof && test -s heap.hprof");
}

static FILE *shared_stream;
static _Atomic bool is_stream_locked, is_described;

/* The young collection follows the histogram's full one, whose thread then waits for the lock. */
static void collect_or_describe(size_t index)
{
    if (index == 0) {
        flockfile(shared_stream);
        is_stream_locked = true;
        while (heap_stats().full_collections == 0)
            tn_poll(self);
        collect_young();
        funlockfile(shared_stream);
        return;
    }
    tn_block_begin(self);
    while (!is_stream_locked)
        sched_yield();
    tn_block_end(self);
    is_described = tn_heap_histogram(self, shared_stream);
}

Test(locks, a_histogram_waits_for_its_stream_without_delaying_collections)
{
    open_heap("-Xmx8m");
    shared_stream = fopen("histogram", "w");
    alarm(DEADLOCK_TIMEOUT_S);
    run_mutators(2, collect_or_describe);
    alarm(0);
    fclose(shared_stream);
    cr_assert(is_described);
}
