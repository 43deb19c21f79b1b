/* A directory for one test to work in, and programs to run there. */
#ifndef TEST_TOOLS_SCRATCH_H
#define TEST_TOOLS_SCRATCH_H

#include <criterion/criterion.h>
#include <glib.h>
#include <string.h>

#define SCRATCH_SUITE(name) \
    TestSuite(name, .init = scratch_enter, .fini = scratch_leave, .timeout = 120)

#define expect_in(text, part) cr_expect(strstr(text, part), "no '%s' in:\n%.4000s", part, text)

/* The strings that these functions return last until the test ends. */
typedef struct {
    int status; /* -1 if a signal ended it */
    const char *out, *err;
} ending;

void scratch_enter(void);
void scratch_leave(void);

const char *source(const char *path); /* from the top directory */
const char *built(const char *name);  /* the path of something in the build directory */
const char *contents(const char *path);
void put(const char *path, const char *text);

ending run_program(const char *const *argv);
#define RUN(...) run_program((const char *const[]){__VA_ARGS__, NULL})

#endif
