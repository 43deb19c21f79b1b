/* What a session found, for the terminal and as a page. */
#ifndef TUNE_RESULTS_H
#define TUNE_RESULTS_H

#include "toolkit/page.h"
#include "tune/command.h"
#include "tune/search.h"
#include "tune/sweep.h"

typedef struct {
    const session *tuning;
    const command *program;
    const flag_sweep *sweep; /* or NULL */
    verdict outcome;
} results;

/* The caller frees the text. */
char *results_text(const results *found);
html_page *results_page(const results *found);

#endif
