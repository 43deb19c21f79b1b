/* Clocks, memory statistics and option parsing for all the benchmark programs. */
#ifndef BENCH_SUPPORT_H
#define BENCH_SUPPORT_H

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

enum { EXIT_USAGE = 2 };

uint64_t now_ns(void);

/* This process's resident memory, now and at its peak since the last reset. */
size_t resident_bytes(void);
size_t peak_resident_bytes(void);
void reset_peak_resident(void);

/* Touches somewhat more than `bytes` of new memory, and frees it. A virtual machine may give idle
 * pages back to its host, and the next process to touch them then waits 50 times longer than usual.
 * This takes that cost out of the timing that follows. */
void prefault_free_memory(size_t bytes);

/* The value of `option`. Exits with a message unless it is in the range. */
double parse_number_option(const char *option, const char *text, double min, double max);
unsigned parse_count_option(const char *option, const char *text, unsigned max);

/* Sorts `values`, and returns the smallest that is no smaller than `fraction` of them.
 * Returns 0 if there are none. */
double compute_percentile(double *values, size_t count, double fraction);

/* Returns `memory`, or exits if it is NULL. */
void *checked(void *memory);

/* The exit status for a program whose output is complete. */
int finish_output(void);

#endif
