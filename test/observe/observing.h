/* What the tests of the observers share. Each test runs in a directory of its own. */
#ifndef TEST_OBSERVING_H
#define TEST_OBSERVING_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/fixture.h"
#include "support/shell.h"
#include "unit/scratch.h"

#define OBSERVER_SUITE(name) TestSuite(name, .timeout = 120, .init = scratch_enter, .fini = tidy_up)

void tidy_up(void);

/* Both results last until the next call of either, or of shell(). The command must succeed. */
#define output_of(...) checked_output(shell(__VA_ARGS__))
const char *checked_output(const shell_result *result);
const char *text_of(const char *path);

/* Patterns are POSIX extended ones, in which ^ and $ match at each line. */
size_t count_matches(const char *text, const char *pattern);

#define assert_count(text, pattern, count) assert_count_at(__FILE__, __LINE__, text, pattern, count)
#define assert_has(text, pattern) assert_count(text, pattern, SIZE_MAX)
#define assert_lacks(text, pattern) assert_count(text, pattern, 0)

/* A `count` of SIZE_MAX is at least one. */
void assert_count_at(const char *file, int line, const char *text, const char *pattern,
                     size_t count);

bool exists(const char *path);

/* Runs `body` in a child that then calls exit(0), with its output in the files "out" and "err".
 * Returns the exit status, or 128 plus the signal. */
int run_child(void (*body)(void));

/* A second heap beside the fixture's. */
tn_heap *another_heap(const char *flags);

#endif
