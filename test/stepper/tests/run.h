/* Runs tenure-step as a user would, and keeps what it prints. */
#ifndef STEPPER_TESTS_RUN_H
#define STEPPER_TESTS_RUN_H

#include <criterion/criterion.h>

#define STEPPER BUILD_DIR "/tenure-step"
#define CLASSES BUILD_DIR "/stepper/classes"
#define STEP STEPPER " -cp " CLASSES " "

enum { TIMEOUT = 120 };

/* Runs a shell command. Returns its standard output, then "exit N\n"; valid until the next call. */
__attribute__((format(printf, 1, 2))) const char *run(const char *format, ...);

/* Asserts that `text` has each of the other strings, in that order. */
#define assert_says(text, ...) assert_in_order(text, (const char *const[]){__VA_ARGS__, NULL})
void assert_in_order(const char *text, const char *const *parts);

#endif
