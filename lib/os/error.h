/* Errors that are returned, and the few that end the process. */
#pragma once

#include <tenure/base.h>

/* Fills `error`, unless that is NULL. Control characters in the result are replaced. */
void set_error(tn_error *error, tn_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));

static inline bool failure(void)
{
    return false;
}

/* set_error() and then false, in a form that compilers and analysers can see through. */
#define fail(...) (set_error(__VA_ARGS__), failure())

/* Prevents terminal escape and log line injection through user-supplied text. */
void replace_controls(char *text);

/* Ends a full buffer with dots, in place of whole UTF-8 characters. */
void mark_cut(char *text, size_t capacity);

/* Prints the message and a native backtrace on stderr, and aborts. For corruption only. */
[[noreturn]] void fatal(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

/* Checked when TN_CHECKS is 1, as in the sanitizer builds; always compiled. */
#ifndef TN_CHECKS
#define TN_CHECKS 0
#endif
#define ASSERT(condition) \
    (TN_CHECKS && !(condition) ? fatal("%s:%d: %s", __FILE__, __LINE__, #condition) : (void)0)
