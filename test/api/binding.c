/* Which OS thread may use a tn_thread, and moving one between them. */
#include <string.h>

#include "support/fixture.h"
#include "support/mutators.h"

SUITE(binding);

static tn_thread *shared_thread;
static void *shared_root;

static void run_unattached(void *(*body)(void *))
{
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, nullptr, body, nullptr), 0);
    cr_assert_eq(pthread_join(thread, nullptr), 0);
}

static void *bind_and_collect(void *)
{
    cr_assert(tn_thread_bind(self = shared_thread));
    void *local = new_list(20);
    TN_ROOT_SCOPE(self);
    tn_root_push(self, &local);
    collect_young();
    collect_full();
    assert_list(local, 20);
    cr_assert(tn_monitor_held(self, shared_root) && id_of(shared_root) == 1);
    return nullptr;
}

static void *bind_collect_and_unbind(void *)
{
    bind_and_collect(nullptr);
    cr_assert(tn_thread_unbind(self));
    return nullptr;
}

static void *attach_and_collect(void *)
{
    self = tn_attach(the_heap);
    for (size_t i = 0; i < 3; i++)
        collect_full();
    return nullptr;
}

Test(binding, a_tn_thread_moves_with_its_roots_and_monitors)
{
    for (int scan_stacks = 0; scan_stacks < 2; scan_stacks++) {
        open_heap_with((tn_config){.flags = MOVING_HEAP, .scan_stacks = scan_stacks});
        shared_thread = self;
        shared_root = new_mortal(1);
        tn_root_push(self, &shared_root);
        cr_assert(tn_monitor_enter(self, shared_root) && tn_thread_unbind(self));
        run_unattached(bind_collect_and_unbind);
        run_unattached(attach_and_collect);
        run_unattached(bind_collect_and_unbind);
        cr_assert(tn_thread_bind(self) && tn_monitor_exit(self, shared_root));
        cr_assert(death_count() == 0 && tn_root_depth(self) == 1);
    }
}

Test(binding, a_bound_tn_thread_is_detached_when_its_new_thread_exits)
{
    open_heap("-Xmx16m");
    shared_thread = self;
    shared_root = new_mortal(1);
    tn_root_push(self, &shared_root);
    cr_assert(tn_monitor_enter(self, shared_root) && tn_thread_unbind(self));
    run_unattached(bind_and_collect);
    self = tn_attach(the_heap);
    collect_full();
    cr_assert_eq(death_count(), 1);
}

static void *fail_to_bind(void *)
{
    cr_assert_not(tn_thread_bind(shared_thread));
    return nullptr;
}

Test(binding, bad_calls_are_rejected)
{
    open_heap("-Xmx16m");
    shared_thread = self;
    run_unattached(fail_to_bind);
    assert_error(TN_BAD_STATE, "already bound");
    cr_assert(tn_thread_unbind(self));
    cr_assert_null(tn_new(self, node_class));
    assert_error(TN_BAD_STATE, "unbound");
    self = tn_attach(the_heap);
    cr_assert(self != shared_thread && !tn_thread_bind(shared_thread));
    cr_assert(strstr(tn_last_error(shared_thread)->message, "attached to the heap"));
}

static void *use_foreign_monitor(void *)
{
    cr_assert_not(tn_monitor_enter(shared_thread, as_node(shared_root)->next));
    cr_assert_not(tn_monitor_exit(shared_thread, shared_root));
    return nullptr;
}

Test(binding, the_fast_paths_of_monitors_reject_another_threads_tn_thread)
{
    open_heap("-Xmx16m");
    shared_thread = self;
    shared_root = new_list(2);
    cr_assert(tn_monitor_enter(self, shared_root));
    run_unattached(use_foreign_monitor);
    assert_error(TN_BAD_STATE, "another thread attached");
    cr_assert(inspect(shared_root).locked && !inspect(as_node(shared_root)->next).locked);
}

Test(binding, a_failed_attach_has_a_reason)
{
    cr_assert_null(tn_attach(nullptr));
    cr_assert_eq(tn_last_error(nullptr)->status, TN_BAD_ARGUMENT);
}

static void fail_to_destroy(size_t)
{
    tn_heap_destroy(the_heap);
    assert_error(TN_BAD_STATE, "still attached");
}

Test(binding, a_heap_with_other_threads_attached_is_not_destroyed)
{
    open_heap("-Xmx16m");
    void **list = keep(new_list(10));
    run_mutators(1, fail_to_destroy);
    collect_full();
    assert_list(*list, 10);
}
