#include "mutators.h"

#include <sched.h>
#include <stdlib.h>

#include "fixture.h"

typedef struct {
    mutator_body *body;
    size_t index;
} mutator_task;

static void *run_task(void *argument)
{
    mutator_task task = *(mutator_task *)argument;
    free(argument);
    self = tn_attach(the_heap);
    cr_assert_not_null(self);
    task.body(task.index);
    tn_detach(self);
    return NULL;
}

pthread_t start_mutator(mutator_body *body, size_t index)
{
    mutator_task *task = malloc(sizeof *task);
    *task = (mutator_task){body, index};
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, run_task, task), 0);
    return thread;
}

void run_mutators(size_t count, mutator_body *body)
{
    pthread_t *threads = calloc(count, sizeof *threads);
    for (size_t i = 0; i < count; i++)
        threads[i] = start_mutator(body, i);
    for (size_t i = 0; i < count; i++)
        join_thread(threads[i]);
    free(threads);
}

static void *join_call(void *thread)
{
    cr_assert_eq(pthread_join(*(pthread_t *)thread, NULL), 0);
    return NULL;
}

void join_thread(pthread_t thread)
{
    tn_blocking(self, join_call, &thread);
}

static void *await_call(void *semaphore)
{
    cr_assert_eq(sem_wait(semaphore), 0);
    return NULL;
}

void await(sem_t *semaphore)
{
    tn_blocking(self, await_call, semaphore);
}

void wait_until_poll_is_pending(void)
{
    while (!tn_poll_is_pending(self))
        sched_yield();
}
