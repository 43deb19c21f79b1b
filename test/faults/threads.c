/* Threads and fibers, while calls fail. */
#include "trial.h"

SUITE(thread_faults);

/* As it does for the main thread when /proc is not mounted. */
Test(thread_faults, the_main_thread_attaches_though_pthread_getattr_np_fails)
{
    injector_pause();
    the_heap = tn_heap_create(&(tn_config){.flags = "-Xmx16m", .scan_stacks = true}, nullptr);
    injector_arm(1, FAIL_ONCE);
    injector_resume();
    self = tn_attach(the_heap);
    injector_pause();
    cr_assert_str_eq(first_failure(), "pthread_getattr_np");
    cr_assert_not_null(self);

    const tn_class *cls = define_class((tn_layout){.name = "local", .size = sizeof(node)});
    void *volatile local = tn_new(self, cls);
    void **weak = keep(tn_weak_new(self, local, TN_WEAK));
    collect_full();
    cr_assert_eq(tn_weak_get(self, *weak), local);
}

static void create_fibers(void)
{
    tn_fiber *fibers[3];
    for (size_t i = 0; i < COUNT_OF(fibers); i++)
        INSIST(fibers[i] = tn_fiber_new(self, nullptr, 0));
    cr_assert(tn_fiber_free(self, fibers[1]));
    collect_and_check();
}

Test(thread_faults, creating_fibers)
{
    fail_each_call(
        (scenario){.flags = "-Xmx8m", .run = create_fibers, .must_fail = "native_alloc"});
}
