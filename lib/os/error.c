#include "os/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/backtrace.h"
#include "os/files.h"

void replace_controls(char *text)
{
    for (unsigned char *at = (unsigned char *)text; *at; at++) {
        if (*at < ' ' || *at == 0x7f)
            *at = '?';
        else if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] <= 0x9f) /* U+0080 to U+009F */
            at[0] = at[1] = '?';
    }
}

void mark_cut(char *text, size_t capacity)
{
    size_t end = capacity - sizeof "...";
    while (end > 0 && (text[end] & 0xc0) == 0x80)
        end--;
    memcpy(text + end, "...", sizeof "...");
}

void set_error(tn_error *error, tn_status status, const char *format, ...)
{
    if (!error)
        return;
    tn_error result = {.status = status}; /* An argument may be the message that this replaces. */
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(result.message, sizeof result.message, format, arguments);
    va_end(arguments);
    if (length >= (int)sizeof result.message)
        mark_cut(result.message, sizeof result.message);
    replace_controls(result.message);
    *error = result;
}

void fatal(const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    stream_print_line(stderr, "tenure: fatal: %s", message);
    if (ftrylockfile(stderr) == 0) /* A stopped thread may hold the lock. */
        backtrace_print(stderr);
    abort();
}
