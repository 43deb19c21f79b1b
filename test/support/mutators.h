/* Further threads on the fixture's heap. */
#ifndef TEST_MUTATORS_H
#define TEST_MUTATORS_H

#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>

typedef void mutator_body(size_t index);

/* Runs body(index) on a new thread, which attaches as `self` first and detaches afterwards. */
pthread_t start_mutator(mutator_body *body, size_t index);

/* Runs body(0) to body(count - 1) at once, and waits for them all. */
void run_mutators(size_t count, mutator_body *body);

/* These wait while blocked, so that others can collect. */
void join_thread(pthread_t thread);
void await(sem_t *semaphore);

/* Does not block, so the pause that another thread has requested waits for this one. */
void wait_until_poll_is_pending(void);

#endif
