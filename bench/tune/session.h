/* One tuning session: the candidates, all their runs, and the budget. */
#ifndef TUNE_SESSION_H
#define TUNE_SESSION_H

#include "tune/space.h"

typedef struct {
    setting point;
    char *flags;
    GArray *runs;   /* of figures */
    size_t timings; /* the runs that have a time */
    figures median;
    char *failure; /* once it has failed, it is out */
} candidate;

typedef struct session session;

struct session {
    /* Set by the caller, before session_open(). */
    subject program;
    tuning_goal goal;
    double budget;     /* seconds */
    size_t max_runs;   /* 0: no limit */
    uint64_t max_heap; /* 0: the user gave none */
    unsigned cores;
    bool fixed_only;        /* only a candidate with the fixed policy can win */
    const GPtrArray *swept; /* flags to compare in place of a search, or NULL */
    void (*on_run)(const session *);

    flag_space space;
    GPtrArray *candidates;
    candidate *defaults;
    GArray *unreliable; /* of setting: those that worked and then failed */
    const char *stage;
    size_t runs;
    double spent;
    bool interrupted;
};

/* Measures the defaults and lays out the space. Fails if they fail, or if the budget is too small
 * to learn anything. Either way, session_close() follows. */
bool session_open(session *self, GError **error);
void session_close(session *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(session, session_close)

/* Whether runs can go on: there was no interruption, and the defaults still work. */
bool session_is_live(const session *self);

/* The runs as long as the defaults' that fit before this fraction of the budget is used. */
size_t session_runs_until(const session *self, double fraction);

/* Finds or makes the candidate. */
candidate *session_candidate(session *self, setting point);

/* Runs the candidate once more. Returns the figures, or NULL if there are none; they last until
 * its next run. */
const figures *session_time(session *self, candidate *which);

/* Learns the candidate's longest pause, unless that is known. A log slows a program that collects
 * often, so only a goal for pauses has the timed runs write one. */
void session_learn_pause(session *self, candidate *which);

/* The typical standard deviation of the logarithm of each figure, between runs of one candidate. */
figures session_noise(const session *self);

/* INFINITY for a candidate that has failed, may well fail, or has no time yet. */
double session_cost(const session *self, const candidate *which, figures measured);

/* Puts the best first. */
void session_sort(const session *self, GPtrArray *candidates);

/* The candidates with a finite cost that can win, the best first. The caller frees the array. */
GPtrArray *session_ranking(const session *self);

/* The first of the ranking, or NULL. */
candidate *session_leader(const session *self);

#endif
