/* The argument of --sweep. */
#ifndef TUNE_SWEEP_H
#define TUNE_SWEEP_H

#include <glib.h>
#include <stdbool.h>

enum { SWEEP_MAX_VALUES = 64 };

typedef struct {
    char *name;        /* "-Xmn" */
    GPtrArray *values; /* "1m", "2m" */
    GPtrArray *flags;  /* "-Xmn1m", "-Xmn2m" */
} flag_sweep;

/* "Xmn=1m..256m", or a list: "SurvivorRatio=2,8,32". The sweep is cleared even after a failure. */
bool sweep_parse(const char *text, flag_sweep *sweep, GError **error);
void sweep_clear(flag_sweep *sweep);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(flag_sweep, sweep_clear)

#endif
