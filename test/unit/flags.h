/* Reads flags for a mock machine, and fails the test on the outcome that was not expected. */
#ifndef TEST_FLAGS_H
#define TEST_FLAGS_H

#include <criterion/criterion.h>
#include <string.h>

#include "options_fixture.h"

/* The result's lists and texts are already freed. */
static inline heap_options accepted_on(machine_limits machine, const char *flags)
{
    heap_options options;
    tn_error error = {0};
    tn_config config = {.flags = flags, .ignore_environment = true};
    cr_assert(options_read_for(&options, &config, machine, true, &error), "%s", error.message);
    cr_assert_null(broken_promise(&options), "%.80s: not so: %s", flags, broken_promise(&options));
    options_free(&options);
    return options;
}

static inline heap_options accepted(const char *flags)
{
    return accepted_on(MOCK_MACHINE, flags);
}

static inline void refused_on(machine_limits machine, const char *flags, const char *words)
{
    heap_options options;
    tn_error error = {0};
    tn_config config = {.flags = flags, .ignore_environment = true};
    cr_assert_not(options_read_for(&options, &config, machine, true, &error), "%.80s", flags);
    cr_assert(strstr(error.message, words), "\"%s\" lacks \"%s\"", error.message, words);
}

static inline void refused(const char *flags, const char *words)
{
    refused_on(MOCK_MACHINE, flags, words);
}

#endif
