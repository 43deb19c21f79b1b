#include "run.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

const char *run(const char *format, ...)
{
    static char output[1 << 18];
    char command[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);

    FILE *pipe = popen(command, "r");
    cr_assert(pipe);
    size_t length = fread(output, 1, sizeof output / 2, pipe);
    int status = pclose(pipe);
    cr_assert(length < sizeof output / 2 && WIFEXITED(status), "%s", command);
    snprintf(output + length, sizeof output - length, "exit %d\n", WEXITSTATUS(status));
    return output;
}

void assert_in_order(const char *text, const char *const *parts)
{
    for (const char *rest = text; *parts; rest += strlen(*parts++)) {
        rest = strstr(rest, *parts);
        cr_assert(rest, "no \"%s\" in its place in:\n%s", *parts, text);
    }
}
