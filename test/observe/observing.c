#include "observing.h"

#include <fcntl.h>
#include <regex.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

void tidy_up(void)
{
    close_heap();
    scratch_remove();
}

const char *checked_output(const shell_result *result)
{
    cr_assert_eq(result->status, 0, "%s", result->output);
    return result->output;
}

const char *text_of(const char *path)
{
    return output_of("cat '%s'", path);
}

size_t count_matches(const char *text, const char *pattern)
{
    regex_t compiled;
    regmatch_t match;
    size_t count = 0;
    cr_assert_eq(regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE), 0, "%s", pattern);
    for (; *text && regexec(&compiled, text, 1, &match, 0) == 0; count++) {
        text = strchrnul(text + match.rm_eo - (match.rm_eo > match.rm_so), '\n');
        text += *text != '\0';
    }
    regfree(&compiled);
    return count;
}

void assert_count_at(const char *file, int line, const char *text, const char *pattern,
                     size_t count)
{
    size_t found = count_matches(text, pattern);
    cr_assert(count == SIZE_MAX ? found > 0 : found == count,
              "%s:%d: %zu lines match /%s/ in:\n%.6000s", file, line, found, pattern, text);
}

bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static void redirect(int descriptor, const char *path)
{
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (file < 0 || dup2(file, descriptor) < 0)
        _exit(EXIT_FAILURE);
    close(file);
}

int run_child(void (*body)(void))
{
    int status = 0;
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        redirect(STDOUT_FILENO, "out");
        redirect(STDERR_FILENO, "err");
        signal(SIGPIPE, SIG_DFL);
        alarm(30); /* An assertion that fails here waits for a runner that does not know it. */
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        body();
        exit(0);
    }
    cr_assert_eq(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

tn_heap *another_heap(const char *flags)
{
    tn_error error;
    tn_heap *heap = tn_heap_create(&(tn_config){flags, .ignore_environment = true}, &error);
    cr_assert_not_null(heap, "%s", error.message);
    return heap;
}
