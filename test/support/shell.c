#include "shell.h"

#include <criterion/criterion.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

const shell_result *shell(const char *format, ...)
{
    static shell_result result;
    char command[1024] = "exec 2>&1; ";
    size_t used = strlen(command);
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(command + used, sizeof command - used, format, arguments);
    va_end(arguments);
    cr_assert_lt((size_t)length, sizeof command - used);

    FILE *pipe = popen(command, "r");
    cr_assert_not_null(pipe);
    result.output[fread(result.output, 1, sizeof result.output - 1, pipe)] = '\0';
    int status = pclose(pipe);
    result.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return &result;
}
