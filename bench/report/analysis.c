#include "report/analysis.h"

#include "toolkit/units.h"

#include <math.h>

/* HotSpot cuts the summary down to whole MiB, so the generations' own lines are better. But after
 * a failed promotion they describe an earlier moment, and then they disagree with the summary. */
static double heap_used(const collection *gc, uint32_t summary, uint32_t young, uint32_t old)
{
    double rough = kib_bytes(summary), exact = kib_bytes(young) + kib_bytes(old);
    bool usable = has_space(gc, SPACE_YOUNG) && has_space(gc, SPACE_OLD);
    return usable && exact >= rough && exact < rough + MIB ? exact : rough;
}

/* `retained` is the heap in use, without what was allocated since the last young or full pause. */
static step step_for(const analysis *run, const collection *gc, const step *previous,
                     double retained)
{
    const occupancy *heap = &gc->space[SPACE_HEAP], *young = &gc->space[SPACE_YOUNG],
                    *old = &gc->space[SPACE_OLD];
    step next = {.gc = gc,
                 .before = heap_used(gc, heap->before, young->before, old->before),
                 .after = heap_used(gc, heap->after, young->after, old->after)};

    /* A wall clock can be set back, and a damaged line can lose its time. */
    next.at = run->has_clock ? gc->end : (double)gc->number;
    if (previous)
        next.at = fmax(next.at, previous->at);

    bool follows = previous ? previous->gc->number + 1 == get_first_number(gc) : gc->number == 0;
    double earlier = previous ? previous->after : 0;
    if (follows)
        next.allocated = fmax(next.before - earlier, 0);
    if (gc->pause_count > 1) /* The program ran between the slices. */
        next.allocated += fmax(next.after - next.before, 0);
    next.live = gc->kind == PAUSES_FULL ? next.after : NAN;
    if (gc->kind != PAUSES_YOUNG || gc->encloses_full)
        return next;
    if (has_space(gc, SPACE_OLD))
        next.promoted = fmax(kib_bytes(old->after) - kib_bytes(old->before), 0);
    else if (follows && !run->has_space[SPACE_OLD])
        next.promoted = next.after - retained;
    return next;
}

static void add_step(analysis *run, const collection *gc)
{
    const step *previous = run->count > 0 ? &run->steps[run->count - 1] : NULL;
    step next = step_for(run, gc, previous, run->retained);
    run->retained =
        gc->kind == PAUSES_CYCLE ? run->retained - fmax(next.before - next.after, 0) : next.after;
    run->steps[run->count++] = next;
    if (previous && get_first_number(gc) > previous->gc->number)
        run->missing += get_first_number(gc) - previous->gc->number - 1;
    /* A fixed policy shrinks the heap only in a full collection. */
    run->adaptive |= gc->tenured_in_place || gc->kind == PAUSES_CYCLE ||
                     (previous && gc->kind == PAUSES_YOUNG && !gc->encloses_full &&
                      previous->gc->number + 1 == gc->number &&
                      gc->space[SPACE_HEAP].capacity < previous->gc->space[SPACE_HEAP].capacity);
    run->allocated += next.allocated;
    run->promoted += next.promoted;
    run->peak_used = fmax(run->peak_used, fmax(next.before, next.after));
    run->peak_capacity = fmax(run->peak_capacity, kib_bytes(gc->space[SPACE_HEAP].capacity));
    run->tenured_in_place += gc->tenured_in_place;
    run->promotion_failures += gc->promotion_failed;
}

/* A cycle leaves Eden's garbage, so its result is the minimum usage until the next marking. */
static void add_cycles(analysis *run)
{
    step *finish = nullptr;
    bool is_marking = false, has_freed = false;
    for (step *now = run->steps; now < run->steps + run->count; now++) {
        const collection *gc = now->gc;
        if (gc->kind == PAUSES_FULL || gc->step == STEP_MARK_START || gc->step == STEP_MARK_ABORT) {
            run->overtaken_cycles +=
                is_marking && gc->kind == PAUSES_FULL && g_str_has_prefix(gc->cause, "Allocation");
            is_marking = gc->step == STEP_MARK_START;
            finish = nullptr;
        } else if (gc->step == STEP_MARK_END) {
            run->finished_cycles++;
            is_marking = false;
            finish = now;
            has_freed = false;
        }
        has_freed |= gc->kind == PAUSES_CYCLE && now->after < now->before;
        if (finish)
            finish->live = fmin(finish->live, now->after);
    }
    if (finish && !has_freed)
        finish->live = NAN; /* The log may end before the sweep does. */
}

/* Puts the start of the run or, failing that, of the first pause at time 0. */
static void set_span(analysis *run)
{
    const step *first = &run->steps[0];
    double origin = 0;
    if (!run->has_clock)
        run->start = first->at;
    else if (!run->log->has_uptime)
        origin = first->at - first->gc->pause;
    else if (first->gc->number > 0)
        run->start = fmax(first->at - first->gc->pause, 0);
    for (size_t i = 0; i < run->count; i++)
        run->steps[i].at -= origin;
    run->end = run->steps[run->count - 1].at;

    /* The clock counts milliseconds, which the pauses of a very short run can add up beyond. */
    bool timed =
        run->has_clock && run->end > run->start && (run->count > 1 || run->log->has_uptime);
    run->duration = timed ? fmax(run->end - run->start, run->pauses[PAUSES_ALL].total) : NAN;
}

static int compare_pauses(const void *left, const void *right)
{
    const pause_group *a = left, *b = right;
    return (a->pause > b->pause) - (a->pause < b->pause);
}

static pause_set gather_pauses(const gc_log *log, pause_kind kind)
{
    pause_set set = {.sorted = g_array_new(false, false, sizeof(pause_group))};
    for (size_t i = 0; i < log->collections->len; i++) {
        const collection *gc = gc_log_at(log, i);
        if (kind != PAUSES_ALL && gc->kind != kind)
            continue;
        set.total += gc->pause;
        pause_group *last =
            set.count > 0 ? &g_array_index(set.sorted, pause_group, set.sorted->len - 1) : nullptr;
        if (kind == PAUSES_ALL && gc->continues_pause && last && last->count == 1) {
            last->pause += gc->pause;
            continue;
        }
        size_t other_count = gc->pause_count - 1;
        double other_mean = (gc->pause - gc->max_pause) / (double)MAX(other_count, 1);
        pause_group groups[] = {{gc->max_pause, 1}, {fmin(other_mean, gc->max_pause), other_count}};
        g_array_append_vals(set.sorted, groups, other_count > 0 ? 2 : 1);
        set.count += gc->pause_count;
    }
    g_array_sort(set.sorted, compare_pauses);
    return set;
}

double pause_percentile(const pause_set *pauses, double percent)
{
    size_t rank = (size_t)ceil(percent * (double)pauses->count / 100 - 1e-9);
    const pause_group *group = &g_array_index(pauses->sorted, pause_group, 0);
    for (rank = MIN(rank, pauses->count); rank > group->count; group++)
        rank -= group->count;
    return group->pause;
}

static int costliest_first(const void *left, const void *right)
{
    const cause_total *a = left, *b = right;
    return (a->total < b->total) - (a->total > b->total);
}

/* Real logs have a handful of causes; beyond MAX_CAUSES they share a row. */
static cause_total *find_cause(GArray *causes, const collection *gc)
{
    enum { MAX_CAUSES = 20 };
    static const char other[] = "other causes";
    cause_total *shared = NULL;
    for (size_t i = 0; i < causes->len; i++) {
        cause_total *known = &g_array_index(causes, cause_total, i);
        bool is_same_kind = known->kind == gc->kind && known->step == gc->step;
        if (is_same_kind && known->cause == gc->cause)
            return known;
        if (is_same_kind && known->cause == other)
            shared = known;
    }
    if (shared)
        return shared;
    cause_total fresh = {
        .cause = causes->len < MAX_CAUSES ? gc->cause : other, .kind = gc->kind, .step = gc->step};
    g_array_append_val(causes, fresh);
    return &g_array_index(causes, cause_total, causes->len - 1);
}

analysis *analyse(const gc_log *log)
{
    size_t count = log->collections->len;
    analysis *run = g_new0(analysis, 1);
    run->log = log;
    run->adaptive = log->adaptive;
    run->steps = g_new0(step, count);
    run->causes = g_array_new(false, false, sizeof(cause_total));
    for (size_t i = 0; i < count; i++) {
        const collection *gc = gc_log_at(log, i);
        run->has_clock |= !isnan(gc->end);
        run->has_series |= gc->pause_count > 1;
        for (heap_space space = 0; space < SPACES; space++)
            run->has_space[space] |= has_space(gc, space);
        cause_total *cause = find_cause(run->causes, gc);
        cause->count += gc->pause_count;
        cause->total += gc->pause;
        cause->longest = fmax(cause->longest, gc->max_pause);
    }
    g_array_sort(run->causes, costliest_first);
    for (size_t i = 0; i < count; i++)
        add_step(run, gc_log_at(log, i));
    for (size_t i = count - 1; i-- > 0;)
        run->steps[i].at = fmin(run->steps[i].at, run->steps[i + 1].at); /* fills in NAN */
    run->promoted = fmax(run->promoted, 0);
    add_cycles(run);
    for (pause_kind kind = 0; kind < PAUSE_KINDS; kind++)
        run->pauses[kind] = gather_pauses(log, kind);
    set_span(run);
    return run;
}

void analysis_free(analysis *run)
{
    for (pause_kind kind = 0; kind < PAUSE_KINDS; kind++)
        g_array_unref(run->pauses[kind].sorted);
    g_array_unref(run->causes);
    g_free(run->steps);
    g_free(run);
}
