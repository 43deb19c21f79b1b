#include "child.h"

#include <err.h>
#include <libgen.h>
#include <sched.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../harness/support.h"

enum { STATUS_TIMED_OUT = 124, STATUS_SIGNALLED = 128 };

void add_word(command_line *line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (line->count == MAX_WORDS || vasprintf(&line->words[line->count++], format, arguments) < 0)
        errx(EXIT_FAILURE, "a command line is too long");
    va_end(arguments);
}

void add_words(command_line *line, const char *list)
{
    for (const char *at = list; *at; at += strspn(at, " ,")) {
        int length = (int)strcspn(at, " ,");
        add_word(line, "%.*s", length, at);
        at += length;
    }
}

void add_sibling(command_line *line, const char *name)
{
    char *self = checked(realpath("/proc/self/exe", NULL));
    add_word(line, "%s/%s", dirname(self), name);
    free(self);
}

command_line start_timed_command(double seconds)
{
    command_line line = {0};
    add_words(&line, "timeout --foreground");
    add_word(&line, "%.0f", seconds);
    return line;
}

int run_child(command_line *line, FILE *input, FILE *output, FILE *errors)
{
    FILE *streams[] = {input, output, errors};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < (int)COUNT_OF(streams); i++)
        if (streams[i])
            posix_spawn_file_actions_adddup2(&actions, fileno(streams[i]), i);
    pid_t child = 0;
    int status = posix_spawnp(&child, line->words[0], &actions, NULL, line->words, environ);
    if (status != 0)
        errx(EXIT_FAILURE, "cannot run %s: %s", line->words[0], strerror(status));
    posix_spawn_file_actions_destroy(&actions);
    waitpid(child, &status, 0);
    while (line->count > 0)
        free(line->words[--line->count]);
    *line = (command_line){0};
    return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNALLED + WTERMSIG(status);
}

void rewind_stream(FILE *stream)
{
    if (fseek(stream, 0, SEEK_SET) != 0)
        err(EXIT_FAILURE, "cannot rewind a temporary file");
}

json_t *run_for_json(command_line *line, char reason[REASON_BYTES])
{
    FILE *output = checked(tmpfile());
    FILE *errors = checked(tmpfile());
    int status = run_child(line, NULL, output, errors);
    rewind_stream(output);
    rewind_stream(errors);
    json_t *printed = status == 0 ? json_loadf(output, 0, NULL) : NULL;
    if (status == STATUS_TIMED_OUT)
        snprintf(reason, REASON_BYTES, "timed out");
    else if (status > STATUS_SIGNALLED)
        snprintf(reason, REASON_BYTES, "%s", strsignal(status - STATUS_SIGNALLED));
    else if (fgets(reason, REASON_BYTES, errors))
        reason[strcspn(reason, "\n`")] = '\0';
    else
        snprintf(reason, REASON_BYTES, "exit status %d and no result", status);
    fclose(output);
    fclose(errors);
    return printed;
}

json_t *require_json(command_line *line)
{
    char reason[REASON_BYTES];
    json_t *printed = run_for_json(line, reason);
    if (!printed)
        errx(EXIT_USAGE, "%s", reason);
    return printed;
}

void show_progress(size_t done, size_t total, const char *what, const char *whose)
{
    enum { STEPS_IN_A_LOG = 20 };
    if (isatty(STDERR_FILENO)) {
        fputs("\r\033[K", stderr);
        if (done < total)
            fprintf(stderr, "[%zu/%zu] %s: %s", done + 1, total, what, whose);
    } else if (done < total && done % (total / STEPS_IN_A_LOG + 1) == 0) {
        fprintf(stderr, "[%zu/%zu] %s: %s\n", done + 1, total, what, whose);
    }
}

void print_conditions(void)
{
    char model[128] = "an unnamed processor";
    FILE *description = fopen("/proc/cpuinfo", "r");
    if (description) {
        for (char line[256]; fgets(line, sizeof line, description);)
            sscanf(line, "model name : %127[^\n]", model);
        fclose(description);
    }
    cpu_set_t usable;
    sched_getaffinity(0, sizeof usable, &usable);
    printf("Measured on %d cores of %s.", CPU_COUNT(&usable), model);
    if (getenv("TENURE_OPTIONS"))
        fputs(" TENURE_OPTIONS was set, so these are not Tenure's defaults.", stdout);
}
