/* The host's own business that goes on around calls to the library. */
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "support/fixture.h"
#include "support/mutators.h"

SUITE(host);

static pthread_t reader;
static sem_t blocked, paused;

static void do_nothing(int number)
{
    (void)number;
}

static void interrupt_the_reader(tn_visitor *visitor, void *user)
{
    (void)visitor;
    (void)user;
    sem_post(&paused);
    for (size_t i = 0; i < 50; i++) {
        usleep(1000);
        pthread_kill(reader, SIGUSR1);
    }
}

static void *fail_during_the_pause(void *argument)
{
    sem_post(&blocked);
    while (sem_wait(&paused) != 0)
        continue;
    errno = EDOM;
    return argument;
}

static void read_errno_after_blocking(size_t index)
{
    (void)index;
    tn_blocking(self, fail_during_the_pause, NULL);
    int found = errno;
    cr_assert_eq(found, EDOM);
}

Test(host, the_errno_of_a_blocking_call_outlasts_the_wait_for_a_collection)
{
    open_heap_with((tn_config){.sweep_weak = interrupt_the_reader});
    sem_init(&blocked, 0, 0);
    sem_init(&paused, 0, 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    reader = start_mutator(read_errno_after_blocking, 0);
    await(&blocked);
    collect_young();
    join_thread(reader);
}
