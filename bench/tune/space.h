/* The flags to search among: a few knobs, each with a few levels. */
#ifndef TUNE_SPACE_H
#define TUNE_SPACE_H

#include "tune/goal.h"

/* In the order of searching, which is that of their usual effect. */
typedef enum {
    KNOB_YOUNG,
    KNOB_PAUSE_GOAL,
    KNOB_LIMIT,
    KNOB_GROWTH,
    KNOB_TENURING,
    KNOB_SURVIVORS,
    KNOB_WORKERS,
    KNOB_CONCURRENT_WORKERS,
    KNOB_HUGE_PAGES,
    KNOB_SWEPT,
    KNOBS
} knob;

/* Level 0 of every knob is no flag, so all zero is the defaults. */
typedef struct {
    unsigned level[KNOBS];
} setting;

typedef struct {
    GPtrArray *levels[KNOBS]; /* the flags of each */
    setting fixed_start;      /* a fair first guess under the fixed policy */
} flag_space;

/* `heap` is the most that a candidate may take, and `peak` what the defaults took. */
void space_for_goal(flag_space *space, tuning_goal goal, uint64_t heap, double peak,
                    unsigned cores);

/* For a program that enables concurrent marking. */
void space_add_concurrent_workers(flag_space *space, unsigned cores);

/* One knob, whose levels after the first are these flags. */
void space_for_sweep(flag_space *space, const GPtrArray *flags);

void space_clear(flag_space *space);

/* Any flag that shapes the young generation selects the fixed policy. */
bool setting_is_fixed(setting point);

/* Whether both set the same sizes, and set some. */
bool setting_shares_sizes(setting a, setting b);

/* Whether the knob does anything, and keeps the policy, at this point. */
bool knob_applies(knob which, setting point);

/* Whether its levels are sizes in order, of which neighbours behave alike. */
bool knob_is_ladder(knob which);

/* Points that differ only in knobs that do not apply have the same flags. The caller frees them. */
char *setting_flags(const flag_space *space, setting point);

/* Counts through every point, from all zero. Returns false when it is back there. */
bool setting_advance(const flag_space *space, setting *point);

#endif
