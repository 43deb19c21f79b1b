/* Runs a scenario again and again, with each of the calls that it makes failing in turn. */
#ifndef TEST_TRIAL_H
#define TEST_TRIAL_H

#include "injector.h"
#include "support/fixture.h"

/* Makes every collection move all that it can, and causes none. */
#define ALL_MOVES " -XX:+StressGC -XX:StressInterval=1000000000 "

typedef struct {
    /* Of the heap in which it runs, among objects that must come to no harm. NULL: it makes its
     * own. */
    const char *flags;
    bool scan_stacks, concurrent_marking;
    void (*run)(void);
    void (*afterwards)(void); /* once the heap is gone, with nothing failing; may be NULL */
    const char *must_fail;    /* functions that the scenario is there to reach, between spaces */
} scenario;

/* Each call fails once alone, and once with all that follow it. Nothing may leak either way. */
void fail_each_call(scenario story);

/* Collects both generations, whatever is failing, and checks the heap and the bystanders. */
void collect_and_check(void);

/* Asserts that `error` names a lack of memory or of a file, and that a failure was injected. */
void assert_explained(const tn_error *error, const char *call);

/* `call` either succeeds, or fails with a clear error, harms nothing, and succeeds when it is made
 * again with nothing failing. */
#define INSIST(call)                                                                      \
    do {                                                                                  \
        if (!(call)) {                                                                    \
            recover_from(#call);                                                          \
            cr_assert((call), "%s fails again: %s", #call, tn_last_error(self)->message); \
            injector_resume();                                                            \
        }                                                                                 \
    } while (0)

void recover_from(const char *call);

/* A file's text, or NULL if there is none. It lasts until the next call. Pauses the injector. */
const char *text_of(const char *path);

#endif
