/* Sizes and durations, as people type them and as they like to read them. */
#ifndef TOOLKIT_UNITS_H
#define TOOLKIT_UNITS_H

#include <stdbool.h>
#include <stdint.h>

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* Returned by value, so that several can be arguments of one printf. */
typedef struct {
    char text[32];
} label;

label size_label(double bytes);       /* "12.5 MiB" */
label duration_label(double seconds); /* "3.20 ms" */
label percent_label(double fraction); /* "4.2%" */
label flag_size(uint64_t bytes);      /* "48m": exact, as in -Xmx48m */

/* The least size from `bytes` up that is a power of two or half as much again. */
uint64_t round_size(double bytes);

/* "512m", "1.5G", "64MiB" or a number of bytes, from 0 to 4 TiB. */
bool parse_size(const char *text, uint64_t *bytes);

/* "5ms", "90s", "2m" or "1.5h", above 0 and up to a week. The unit is required. */
bool parse_duration(const char *text, double *seconds);

/* "25%" or "25", up to 10000%. */
bool parse_percent(const char *text, double *fraction);

#endif
