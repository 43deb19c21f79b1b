/* The two forms of a report. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "report/analysis.h"
#include "toolkit/page.h"

/* A few lines for the terminal, which the caller frees. */
char *report_summary(const analysis *run);

/* Its size does not depend on the length of the log. */
html_page *report_page(const analysis *run);

#endif
