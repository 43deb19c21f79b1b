/* A runtime's own thread-specific destructors, which run beside the library's. */
#include "support/fixture.h"
#include "support/mutators.h"

SUITE(thread_exit);

static pthread_key_t key;
static tn_status status_at_exit;

static void clean_up(void *thread)
{
    status_at_exit = tn_last_error(tn_attach(the_heap))->status;
    tn_collect(thread, TN_COLLECT_FULL);
    tn_detach(thread);
    tn_detach(thread);
}

static void *exit_attached(void *argument)
{
    static void *mortal, *linked;
    self = tn_attach(the_heap);
    mortal = new_mortal(0);
    tn_root_push(self, &mortal);
    tn_unpin(self, mortal); /* The error tells this attachment from a new one. */
    linked = new_mortal(1);
    static tn_root_link link; /* TN_ROOT's would be overwritten, which could hide the fault. */
    tn_root_link_in(self, &link, &linked, 0);
    pthread_setspecific(key, self);
    return argument;
}

Test(thread_exit, a_destructor_may_use_and_detach_the_thread_whose_roots_are_gone)
{
    open_heap("-Xmx16m");
    pthread_t thread;
    cr_assert_eq(pthread_key_create(&key, clean_up), 0);
    cr_assert_eq(pthread_create(&thread, NULL, exit_attached, NULL), 0);
    join_thread(thread);
    cr_assert_eq(status_at_exit, TN_BAD_ARGUMENT);
    cr_assert_eq(death_count(), 2);
}
