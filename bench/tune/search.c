/* search.c - climbs one knob at a time, races the best few, and confirms the winner.
 *
 * Each sizing policy has its own local optima, so each is searched separately. A new candidate is
 * run once, and again only while noise could be all that keeps it from the lead. Thus a quiet
 * machine spends its runs on new candidates, and a noisy one on repeats. */
#include "tune/search.h"

#include <math.h>

/* Each stage ends when this much of the budget is used. */
static const double end_of_climb = 0.57, end_of_race = 0.76, end_of_confirmation = 0.96;

enum {
    SETTLED_RUNS = 3,
    PERTURBATION_COUNT = 16,
    FINALISTS = 6,
    SWEEP_ROUNDS = 5,
    PAUSES_SHOWN = 24
};

static bool may_climb(const session *self)
{
    return session_runs_until(self, end_of_climb) > 0;
}

static void try_once(session *self, setting point)
{
    if (!may_climb(self))
        return;
    candidate *which = session_candidate(self, point);
    if (which->timings == 0)
        session_time(self, which);
}

/* The cost if its runs so far were unlucky by this many standard errors. */
static double hopeful_cost(const session *self, const candidate *which, figures noise,
                           double errors)
{
    figures hoped = which->median;
    for (metric each = 0; each < METRICS; each++)
        hoped.of[each] *= exp(-errors * noise.of[each] / sqrt((double)MAX(which->timings, 1)));
    return session_cost(self, which, hoped);
}

static candidate *most_hopeful(const session *self, bool fixed, double errors)
{
    figures noise = session_noise(self);
    candidate *best = NULL;
    double least = INFINITY;
    for (size_t i = 0; i < self->candidates->len; i++) {
        candidate *each = self->candidates->pdata[i];
        double cost = hopeful_cost(self, each, noise, errors);
        if (setting_is_fixed(each->point) == fixed && cost < least) {
            least = cost;
            best = each;
        }
    }
    return best;
}

/* Returns the best point under the policy of `here`, or `here` if nothing has worked yet. */
static setting settle(session *self, setting here)
{
    bool fixed = setting_is_fixed(here);
    for (candidate *next;
         may_climb(self) && (next = most_hopeful(self, fixed, 2)) && next->timings < SETTLED_RUNS;)
        session_time(self, next);
    const candidate *best = most_hopeful(self, fixed, 0);
    return best ? best->point : here;
}

static unsigned lowest_level(knob which)
{
    return which == KNOB_YOUNG ? 1 : 0; /* 0 would leave the fixed policy */
}

/* Of a ladder it tries the next rungs and, against false summits, every third of the rest. */
static setting turn_knob(session *self, setting here, knob which)
{
    /* This goal's bound rests on the defaults' time, which must keep up with the machine's pace. */
    if (self->goal.aim == METRIC_MEMORY && may_climb(self))
        session_time(self, self->defaults);
    setting next = here;
    for (unsigned level = lowest_level(which); level < self->space.levels[which]->len; level++) {
        bool is_near = level + 1 >= here.level[which] && level <= here.level[which] + 1;
        next.level[which] = level;
        if (!knob_is_ladder(which) || is_near || level % 3 == 2)
            try_once(self, next);
    }
    return settle(self, here);
}

static setting turn_each_knob(session *self, setting here)
{
    for (knob which = 0; which < KNOBS; which++)
        if (knob_applies(which, here) && self->space.levels[which]->len > 1)
            here = turn_knob(self, here, which);
    return here;
}

/* Some flags pay only together, such as a large young generation and small survivor spaces. */
static setting perturb(session *self, setting here, GRand *generator)
{
    for (int i = 0; i < PERTURBATION_COUNT; i++) {
        setting next = here;
        for (knob which = 0; which < KNOBS; which++)
            if (knob_applies(which, here) && g_rand_boolean(generator))
                next.level[which] = (unsigned)g_rand_int_range(generator, (int)lowest_level(which),
                                                               (int)self->space.levels[which]->len);
        try_once(self, next);
    }
    return settle(self, here);
}

/* Ends when a whole round, perturbations included, leaves the leader unchanged. */
static void climb(session *self)
{
    g_autoptr(GRand) generator = g_rand_new_with_seed(1);
    setting adaptive = {0}, fixed = self->space.fixed_start;
    try_once(self, fixed); /* Even the least budget sees both policies. */
    for (int idle_rounds = 0; idle_rounds < 2 && may_climb(self);) {
        const candidate *leader = session_leader(self);
        if (!self->fixed_only)
            adaptive = turn_each_knob(self, adaptive);
        fixed = turn_each_knob(self, fixed);
        if (session_leader(self) == leader)
            fixed = perturb(self, fixed, generator);
        idle_rounds = session_leader(self) == leader ? idle_rounds + 1 : 0;
    }
}

/* A round of each kind comes first, so that an early end leaves a whole plot. */
static void sweep(session *self)
{
    for (int round = 0; round <= SWEEP_ROUNDS; round++) {
        if (round > 1 && session_runs_until(self, end_of_race) < self->swept->len)
            return;
        if (round > 1)
            session_time(self, self->defaults);
        for (setting point = {0}; setting_advance(&self->space, &point);) {
            candidate *each = session_candidate(self, point);
            if (round == 1)
                session_learn_pause(self, each);
            else
                session_time(self, each);
        }
    }
}

/* The runs of a race in which each of `finalists` runs once before each drop. */
static size_t race_length(size_t finalists)
{
    return finalists * (finalists + 1) / 2 - 1;
}

/* The policies were timed at different moments, so the best of each gets a place in the race. */
static void admit_other_policy(GPtrArray *ranking, size_t finalists)
{
    const candidate *leader = ranking->pdata[0];
    size_t i = 1;
    while (i < ranking->len && setting_is_fixed(((candidate *)ranking->pdata[i])->point) ==
                                   setting_is_fixed(leader->point))
        i++;
    if (i >= finalists && i < ranking->len)
        ranking->pdata[finalists - 1] = ranking->pdata[i];
}

candidate *race(session *self, double fraction)
{
    g_autoptr(GPtrArray) field = session_ranking(self);
    size_t runs = session_runs_until(self, fraction), finalists = MIN(field->len, FINALISTS);
    while (finalists > 1 && race_length(finalists) > runs)
        finalists--;
    if (finalists > 2)
        admit_other_policy(field, finalists);
    g_ptr_array_set_size(field, (int)finalists);
    size_t target_round_count = (size_t)fmin(2 + session_noise(self).of[METRIC_TIME] / 0.02, 8);
    size_t rounds = finalists > 1 ? MIN(target_round_count, runs / race_length(finalists)) : 0;

    while (field->len > 1 && session_runs_until(self, fraction) > 0) {
        for (size_t i = 0; i < rounds * field->len; i++)
            session_time(self, field->pdata[i % field->len]);
        session_sort(self, field);
        const candidate *last = field->pdata[field->len - 1];
        if (isinf(session_cost(self, last, last->median)))
            return race(self, fraction); /* A failure has made room for others. */
        g_ptr_array_set_size(field, (int)field->len - 1);
    }
    return field->len > 0 ? field->pdata[0] : NULL;
}

/* Enough to see a change of about 3%, if the budget allows. */
static size_t pairs_to_confirm(const session *self, const candidate *winner)
{
    double noise = session_noise(self).of[METRIC_TIME];
    double slowness = winner->median.of[METRIC_TIME] / self->defaults->median.of[METRIC_TIME];
    double affordable =
        (double)session_runs_until(self, end_of_confirmation) / (1 + fmax(slowness, 1));
    double target_pair_count = CLAMP(2 * pow(2 * noise / 0.03, 2), 10, MAX_PAIRS);
    return (size_t)fmax(fmin(target_pair_count, affordable), MIN_PAIRS);
}

/* If the winner now fails, or breaks the goal's bound and loses the lead, the next best takes its
 * place. No other loss gets a second chance, which would let noise win in the end. */
static verdict confirm(session *self, candidate *winner)
{
    verdict result = {.kind = VERDICT_NO_GAIN, .winner = self->defaults};
    while (winner && winner != self->defaults) {
        session_learn_pause(self, winner); /* first, since the budget may end with the comparison */
        comparison fresh = compare(self, self->defaults, winner, pairs_to_confirm(self, winner));
        if (winner->failure) {
            result.unreliable = winner;
        } else {
            result.kind = rival_wins(self->goal, &fresh) ? VERDICT_GAIN : VERDICT_NO_GAIN;
            result.winner = winner;
            result.fresh = fresh;
            if (result.kind == VERDICT_GAIN || goal_is_met(self->goal, fresh.rival, fresh.base))
                break;
        }
        bool has_time = session_runs_until(self, 1.1) >= 2 * MIN_PAIRS;
        winner = has_time && session_leader(self) != winner ? session_leader(self) : NULL;
    }
    if (!session_is_live(self))
        result = (verdict){.kind = VERDICT_UNCONFIRMED, .winner = result.winner};
    return result;
}

static void learn_pauses(session *self, candidate *winner)
{
    g_autoptr(GPtrArray) ranking = session_ranking(self);
    g_ptr_array_insert(ranking, 0, winner);
    for (size_t i = 0; i < MIN(ranking->len, PAUSES_SHOWN) && session_runs_until(self, 1) > 0; i++)
        session_learn_pause(self, ranking->pdata[i]);
}

verdict tune(session *self)
{
    candidate *winner;
    if (self->swept) {
        self->stage = "sweeping";
        sweep(self);
        winner = session_leader(self);
    } else {
        self->stage = "searching";
        climb(self);
        self->stage = "racing the best";
        winner = race(self, end_of_race);
    }
    self->stage = "confirming";
    verdict result = confirm(self, winner);
    self->stage = "measuring pauses";
    learn_pauses(self, result.winner);
    if (result.winner->failure)
        return (verdict){
            .kind = VERDICT_NO_GAIN, .winner = self->defaults, .unreliable = result.winner};
    return result;
}
