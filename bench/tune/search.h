/* Finds the best flags within the budget. */
#ifndef TUNE_SEARCH_H
#define TUNE_SEARCH_H

#include "tune/compare.h"

typedef enum {
    VERDICT_GAIN,        /* fresh runs confirm the winner */
    VERDICT_NO_GAIN,     /* keep the defaults */
    VERDICT_UNCONFIRMED, /* the session ended before the winner was checked */
} verdict_kind;

typedef struct {
    verdict_kind kind;
    candidate *winner;           /* of the search; the defaults if nothing looked better */
    comparison fresh;            /* of the winner with the defaults */
    const candidate *unreliable; /* an earlier winner that then failed, or NULL */
} verdict;

/* Searches, or sweeps if the session says so. The session is open. */
verdict tune(session *self);

/* Runs the best few in turn, dropping the worst, until one is left or `fraction` of the budget is
 * used. Returns NULL if no candidate works. */
candidate *race(session *self, double fraction);

#endif
