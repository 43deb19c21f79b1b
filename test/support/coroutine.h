/* Asymmetric coroutines on makecontext, registered as fibers and announced to the sanitizers. */
#ifndef TEST_COROUTINE_H
#define TEST_COROUTINE_H

#include <tenure.h>
#include <ucontext.h>

typedef struct coroutine coroutine;

typedef struct {
    ucontext_t context;
    tn_fiber *fiber;
    const void *stack;
    size_t stack_size;
    void *tsan_fiber;
} coroutine_context;

struct coroutine {
    coroutine_context own, caller;
    tn_thread *thread; /* that last resumed it */
    void (*body)(coroutine *);
    size_t argument;
    bool is_finished;
};

/* Aborts on failure. The body starts at the first resume_coroutine(). */
coroutine *create_coroutine(tn_thread *thread, void (*body)(coroutine *), size_t argument);

/* Returns once the coroutine yields or finishes; or false at once if the switch is rejected. */
bool resume_coroutine(tn_thread *thread, coroutine *target);
void yield_coroutine(coroutine *current);

/* Frees its stack, but not its tn_fiber. */
void free_coroutine(coroutine *target);

#endif
