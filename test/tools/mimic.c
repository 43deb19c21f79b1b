/* Stands in for a program that uses Tenure, and misbehaves on request.
 *
 * It appends TENURE_OPTIONS, its first line of input and its arguments to the file $MIMIC_RECORD.
 * Where TENURE_OPTIONS contains the value of MIMIC_HANG, MIMIC_DIE or MIMIC_INTERRUPT, it does
 * that; where it contains that of MIMIC_FAST, it is ten times as fast, and with MIMIC_NO_PAUSE it
 * logs no collection. It takes only virtual time: see clock.c. */
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_asked(const char *options, const char *variable)
{
    const char *trigger = getenv(variable);
    return trigger && strstr(options, trigger);
}

static void record(const char *options, char **arguments)
{
    const char *path = getenv("MIMIC_RECORD");
    FILE *file = path ? fopen(path, "a") : NULL;
    if (!file)
        return;
    char input[64];
    fprintf(file, "%s|%s", options, fgets(input, sizeof input, stdin) ? input : "");
    for (; *arguments; arguments++)
        fprintf(file, "|%s", *arguments);
    fputs(";", file);
    fclose(file);
}

static void write_log(const char *options)
{
    const char *option = strstr(options, "file=\"");
    char path[4096];
    FILE *log = option && sscanf(option, "file=\"%4095[^\"]", path) == 1 ? fopen(path, "w") : NULL;
    if (!log)
        return;
    fputs("Using Serial\n", log);
    if (!is_asked(options, "MIMIC_NO_PAUSE"))
        fputs("GC(0) Pause Young (Allocation Failure) 8M->1M(19M) 0.250ms\n"
              "GC(1) Pause Mark Start (A) (same pause) 1M->1M(19M) 1.000ms\n"
              "GC(9) Pause Mark Slice (A) (8 pauses, max 1.100ms) 1M->1M(19M) 8.000ms\n",
              log);
    fclose(log);
}

static void write_duration(int duration_us)
{
    FILE *file = fopen("duration_us", "w");
    if (!file)
        return;
    fprintf(file, "%d", duration_us);
    fclose(file);
}

int main(int argc, char **argv)
{
    const char *options = getenv("TENURE_OPTIONS");
    if (!options || argc < 1)
        return EXIT_FAILURE;
    record(options, argv + 1);
    write_log(options);
    if (is_asked(options, "MIMIC_DIE")) {
        fputs("out of <memory>\n", stderr);
        return 3;
    }
    if (is_asked(options, "MIMIC_INTERRUPT"))
        kill(getppid(), SIGINT);
    if (is_asked(options, "MIMIC_HANG") || is_asked(options, "MIMIC_INTERRUPT"))
        raise(SIGSTOP);
    write_duration(is_asked(options, "MIMIC_FAST") ? 4000 : 40000);
    return EXIT_SUCCESS;
}
