#include "support.h"

#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static size_t read_status_bytes(const char *key)
{
    FILE *status = fopen("/proc/self/status", "r");
    if (!status)
        err(EXIT_FAILURE, "/proc/self/status");
    size_t kibibytes = 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, key, strlen(key)) == 0)
            kibibytes = strtoull(line + strlen(key), NULL, 10);
    fclose(status);
    return kibibytes * KIB;
}

size_t resident_bytes(void)
{
    return read_status_bytes("VmRSS:");
}

size_t peak_resident_bytes(void)
{
    return read_status_bytes("VmHWM:");
}

void reset_peak_resident(void)
{
    FILE *control = fopen("/proc/self/clear_refs", "w");
    if (!control || fputs("5", control) == EOF || fclose(control) != 0)
        warn("peak resident memory will include earlier runs: /proc/self/clear_refs");
}

void prefault_free_memory(size_t bytes)
{
    bytes = bytes < GIB ? bytes + bytes / 4 + 32 * MIB : GIB;
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return;
    madvise(memory, bytes, MADV_HUGEPAGE);
    for (size_t at = 0; at < bytes; at += 4 * KIB)
        memory[at] = 1;
    munmap(memory, bytes);
}

double parse_number_option(const char *option, const char *text, double min, double max)
{
    char *end = NULL;
    double value = strtod(text, &end);
    if (end == text || *end != '\0' || !(value >= min && value <= max))
        errx(EXIT_USAGE, "%s takes a number from %g to %g, not '%s'", option, min, max, text);
    return value;
}

unsigned parse_count_option(const char *option, const char *text, unsigned max)
{
    double value = parse_number_option(option, text, 1, max);
    if (value > floor(value))
        errx(EXIT_USAGE, "%s takes a whole number, not '%s'", option, text);
    return (unsigned)value;
}

static int compare_doubles(const void *first, const void *second)
{
    double a = *(const double *)first;
    double b = *(const double *)second;
    return (a > b) - (a < b);
}

double compute_percentile(double *values, size_t count, double fraction)
{
    if (count == 0)
        return 0;
    qsort(values, count, sizeof *values, compare_doubles);
    return values[(size_t)ceil(fraction * (double)count) - 1];
}

void *checked(void *memory)
{
    if (!memory)
        errx(EXIT_FAILURE, "out of memory");
    return memory;
}

int finish_output(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        err(EXIT_FAILURE, "cannot write the output");
    return EXIT_SUCCESS;
}
