#include "process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FILE *open_or_abort(const char *path)
{
    FILE *file = fopen(path, "r");
    if (!file) {
        perror(path);
        abort();
    }
    return file;
}

static size_t status_figure(const char *label)
{
    FILE *status = open_or_abort("/proc/self/status");
    char line[256];
    while (fgets(line, sizeof line, status))
        if (strncmp(line, label, strlen(label)) == 0) {
            fclose(status);
            return strtoull(line + strlen(label), NULL, 10);
        }
    fprintf(stderr, "/proc/self/status has no %s\n", label);
    abort();
}

size_t resident_bytes(void)
{
    return status_figure("RssAnon:") * 1024;
}

size_t peak_resident_bytes(void)
{
    return status_figure("VmHWM:") * 1024;
}

size_t address_space_bytes(void)
{
    return status_figure("VmSize:") * 1024;
}

size_t thread_count(void)
{
    return status_figure("Threads:");
}

size_t mapping_count(void)
{
    FILE *maps = open_or_abort("/proc/self/maps");
    size_t lines = 0;
    for (int c; (c = fgetc(maps)) != EOF;)
        lines += c == '\n';
    fclose(maps);
    return lines;
}

bool is_sanitized(void)
{
#ifdef TN_CHECKS /* which the Makefile defines along with any sanitizer */
    return true;
#else
    return false;
#endif
}

bool is_thread_sanitized(void)
{
#ifdef TN_THREAD_SANITIZER
    return true;
#else
    return false;
#endif
}

bool is_instrumented(void)
{
#ifdef TN_COVERAGE
    return true;
#else
    return is_sanitized();
#endif
}
