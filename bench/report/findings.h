/* What a log suggests, in plain words. */
#ifndef REPORT_FINDINGS_H
#define REPORT_FINDINGS_H

#include "report/analysis.h"

typedef struct {
    const char *title;
    char *text;
    char *flags; /* to try */
} finding;

/* An array of finding, the gravest first, which owns their strings. */
GArray *find_problems(const analysis *run);

/* The conclusion when find_problems() is empty. */
const char *get_title_without_findings(const analysis *run);

/* Sentences on what the log lacks, and so on how far to trust the figures. */
GStrv find_caveats(const analysis *run);

#endif
