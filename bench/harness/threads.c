#include "threads.h"

#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "support.h"

#define STACK_BYTES GIB

typedef struct {
    pthread_t id;
    thread_body *body;
    void *shared;
    unsigned index;
    uint64_t result;
} runner;

static void *run_attached(void *argument)
{
    runner *self = argument;
    mutator *m = attach_mutator();
    self->result = self->body(m, self->index, self->shared);
    detach_mutator(m);
    return NULL;
}

static void *start_and_join(void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    for (runner *r = argument; r->body; r++) {
        errno = pthread_create(&r->id, &attributes, run_attached, r);
        if (errno)
            err(EXIT_FAILURE, "cannot start a thread");
    }
    pthread_attr_destroy(&attributes);
    for (runner *r = argument; r->body; r++)
        pthread_join(r->id, NULL);
    return NULL;
}

uint64_t run_threads(mutator *m, unsigned count, thread_body *body, void *shared)
{
    runner runners[MAX_THREADS + 1] = {0};
    for (unsigned i = 0; i < count; i++)
        runners[i] = (runner){.body = body, .shared = shared, .index = i};
    block_mutator(m, start_and_join, runners);
    uint64_t sum = 0;
    for (unsigned i = 0; i < count; i++)
        sum += runners[i].result;
    return sum;
}
