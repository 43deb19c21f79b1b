/* findings.c - one rule for each problem. The thresholds are repeated in tenure-report(1). */
#include "report/findings.h"

#include "toolkit/units.h"

#include <gsl/gsl_statistics_double.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Pauses that take less of the run than this are not worth a flag. */
static const double notable_share = 0.02;

/* What several rules need. */
typedef struct {
    const analysis *run;
    GArray *live; /* of double: the heap in use after each full collection or cycle */
    const step *last_full, *last_live; /* or NULL */
    double limit;  /* -Xmx or, where the log does not give it, the greatest capacity */
    size_t forced; /* full collections caused by an allocation failure */
    double forced_pause;
    double freed_in_old; /* by full collections */
} evidence;

static bool caused_by(const collection *gc, const char *words)
{
    return g_str_has_prefix(gc->cause, words);
}

static evidence gather(const analysis *run)
{
    evidence facts = {.run = run,
                      .live = g_array_new(false, false, sizeof(double)),
                      .limit = fmax((double)run->log->max_heap, run->peak_capacity)};
    for (size_t i = 0; i < run->count; i++) {
        const step *now = &run->steps[i];
        const collection *gc = now->gc;
        if (isnan(now->live))
            continue;
        g_array_append_val(facts.live, now->live);
        facts.last_live = now;
        if (gc->kind != PAUSES_FULL)
            continue;
        facts.last_full = now;
        if (caused_by(gc, "Allocation")) {
            facts.forced++;
            facts.forced_pause += gc->pause;
        }
        if (has_space(gc, SPACE_OLD))
            facts.freed_in_old += fmax(kib_bytes(gc->space[SPACE_OLD].before) - now->after, 0);
        else if (i > 1 && now[-1].gc->encloses_full)
            facts.freed_in_old += fmax(now[-2].after - now->after, 0);
        else if (i > 0)
            facts.freed_in_old += fmax(now[-1].after - now->after, 0);
    }
    return facts;
}

/* Without a clock, any share might be notable. */
static bool is_notable(const analysis *run, double pause)
{
    return isnan(run->duration) || pause >= notable_share * run->duration;
}

static double live_at(const evidence *facts, size_t index)
{
    return g_array_index(facts->live, double, index);
}

/* A program that builds its data and then holds steady also rises at first. So the rise must go
 * on through the later full collections, and those must reach the end of the log. */
static finding leak(const evidence *facts)
{
    const analysis *run = facts->run;
    size_t count = facts->live->len;
    if (count < 4 || !facts->last_live ||
        facts->last_live->at < run->start + (run->end - run->start) * 2 / 3)
        return (finding){0};
    double first = live_at(facts, 0), middle = live_at(facts, count / 2),
           last = live_at(facts, count - 1);
    size_t falls = 0;
    for (size_t i = 1; i < count; i++)
        falls += live_at(facts, i) < 0.95 * live_at(facts, i - 1);
    bool ran_out = last >= 0.9 * facts->limit;
    if (last < 1.5 * first || last - first < 2 * MIB || falls > count / 5 ||
        (last < 1.1 * middle && !ran_out))
        return (finding){0};
    return (finding){
        "Likely leak",
        g_strdup_printf("Live data rose from %s to %s over %zu %s and did not come "
                        "down. Unless the program was still building its data, something holds "
                        "objects that it no longer needs. A heap dump shows what.",
                        size_label(first).text, size_label(last).text, count,
                        run->finished_cycles > 0 ? "collections of old" : "full collections"),
        g_strdup("-XX:+HeapDumpOnOutOfMemoryError")};
}

static double get_max_live(const evidence *facts)
{
    return gsl_stats_max((double *)facts->live->data, 1, facts->live->len);
}

/* Under a fixed policy the old generation can be full while the heap is not. An adaptive heap keeps
 * close to its live data by choice, so without a known limit it takes more to be sure. */
static bool is_tight(const evidence *facts)
{
    if (facts->forced < 3)
        return false;
    const occupancy *old = &facts->last_full->gc->space[SPACE_OLD];
    bool old_is_full =
        !facts->run->adaptive && old->capacity > 0 && old->after >= 0.85 * old->capacity;
    bool may_grow = facts->run->adaptive && facts->run->log->max_heap == 0;
    return old_is_full || get_max_live(facts) >= (may_grow ? 0.8 : 0.65) * facts->limit;
}

static finding tight_heap(const evidence *facts)
{
    if (!is_tight(facts))
        return (finding){0};
    double live = get_max_live(facts);
    return (finding){
        "Heap too tight",
        g_strdup_printf(
            "Up to %s stays live in a heap of %s, so each full collection frees little: "
            "%zu of them took %s. Give the heap three times the live data.",
            size_label(live).text, size_label(facts->limit).text, facts->forced,
            duration_label(facts->forced_pause).text),
        g_strdup_printf("-Xmx%s", flag_size(round_size(fmax(3 * live, 1.5 * facts->limit))).text)};
}

/* A full collection is the fallback when the heap fills before a cycle has finished. */
static finding overtaken_cycles(const evidence *facts)
{
    const analysis *run = facts->run;
    if (run->overtaken_cycles < 2 || is_tight(facts))
        return (finding){0};
    return (finding){
        "Marking falls behind",
        g_strdup_printf(
            "The heap filled before %zu marking cycles could finish, and a full "
            "collection of up to %s replaced each. A larger heap gives a cycle more time.",
            run->overtaken_cycles,
            duration_label(pause_percentile(&run->pauses[PAUSES_FULL], 100)).text),
        g_strdup_printf("-Xmx%s", flag_size(round_size(1.5 * facts->limit)).text)};
}

static finding costly_cycles(const evidence *facts)
{
    const analysis *run = facts->run;
    double share = run->pauses[PAUSES_CYCLE].total / run->duration;
    if (run->finished_cycles < 3 || facts->live->len == 0 || is_tight(facts) ||
        run->overtaken_cycles >= 2 || isnan(share) || share < 0.1)
        return (finding){0};
    uint64_t size = round_size(fmax(3 * get_max_live(facts), 1.5 * run->peak_capacity));
    return (finding){
        "Frequent marking cycles",
        g_strdup_printf("The pauses of %zu marking cycles took %s of the run. A larger heap needs "
                        "fewer cycles.",
                        run->finished_cycles, percent_label(share).text),
        g_strdup_printf("-Xm%c%s", (double)size > facts->limit ? 'x' : 's', flag_size(size).text)};
}

static finding slow_growth(const evidence *facts)
{
    const analysis *run = facts->run;
    if (facts->forced < 3 || is_tight(facts) || !is_notable(run, facts->forced_pause))
        return (finding){0};
    double first = kib_bytes(run->steps[0].gc->space[SPACE_HEAP].capacity);
    double suggested_size = fmin(
        (double)round_size(fmax(3 * get_max_live(facts), 1.5 * run->peak_capacity)), facts->limit);
    if (suggested_size < 2 * first)
        return (finding){0};
    return (finding){
        "Heap starts too small",
        g_strdup_printf(
            "The heap began at %s and grew only to %s, so it needed %zu full collections, "
            "which took %s. Starting larger trades memory for time.",
            size_label(first).text, size_label(run->peak_capacity).text, facts->forced,
            duration_label(facts->forced_pause).text),
        g_strdup_printf("-Xms%s", flag_size((uint64_t)floor(suggested_size / MIB) * MIB).text)};
}

static const collection *last_young(const analysis *run)
{
    for (size_t i = run->count; i-- > 0;)
        if (run->steps[i].gc->kind == PAUSES_YOUNG && has_space(run->steps[i].gc, SPACE_EDEN))
            return run->steps[i].gc;
    return NULL;
}

/* A young generation twice as large, and a larger heap if it would take over half of this one. */
static char *larger_young(const evidence *facts)
{
    const analysis *run = facts->run;
    const collection *gc = last_young(run);
    double young = 0;
    if (gc)
        young = kib_bytes(gc->space[SPACE_EDEN].capacity) +
                2 * kib_bytes(gc->space[SPACE_SURVIVOR].capacity);
    for (size_t i = 0; !gc && i < run->count; i++)
        young = fmax(young, run->steps[i].allocated);
    uint64_t suggested_young_size = round_size(fmax(2 * young, MIB));
    if (2 * (double)suggested_young_size <= facts->limit)
        return g_strdup_printf("-Xmn%s", flag_size(suggested_young_size).text);
    uint64_t heap = round_size(facts->limit - young + (double)suggested_young_size);
    return g_strdup_printf("-Xmn%s -Xmx%s", flag_size(suggested_young_size).text,
                           flag_size(heap).text);
}

/* The adaptive policy promotes early on purpose, where that is cheaper than copying. */
static finding premature_promotion(const evidence *facts)
{
    const analysis *run = facts->run;
    if (run->adaptive || facts->forced < 2 || run->promoted <= 0.05 * run->allocated ||
        facts->freed_in_old < 0.5 * run->promoted ||
        !is_notable(run, run->pauses[PAUSES_ALL].total))
        return (finding){0};
    const collection *gc = last_young(run);
    bool low_threshold = gc && gc->has_threshold && gc->max_threshold < 2;
    return (finding){
        "Premature promotion",
        g_strdup_printf("%s of all that was allocated was promoted, and %s of that then died in "
                        "the old generation, which only full collections clear. Give objects "
                        "longer to die young.",
                        percent_label(run->promoted / run->allocated).text,
                        percent_label(fmin(facts->freed_in_old / run->promoted, 1)).text),
        low_threshold ? g_strdup("-XX:MaxTenuringThreshold=15") : larger_young(facts)};
}

/* Overflow costs nothing if what overflows would have been promoted anyway. Only the last size of
 * the survivor space counts, since the heap may have outgrown the problem. */
static finding small_survivors(const evidence *facts)
{
    const analysis *run = facts->run;
    const collection *last = last_young(run);
    size_t young = 0, overflows = 0;
    bool long_lived = facts->last_full && facts->freed_in_old < 0.25 * run->promoted;
    if (run->adaptive || !last || long_lived || !is_notable(run, run->pauses[PAUSES_ALL].total))
        return (finding){0};
    double survived = 0;
    for (size_t i = 0; i < run->count; i++) {
        const step *now = &run->steps[i];
        const occupancy *survivor = &now->gc->space[SPACE_SURVIVOR];
        if (now->gc->kind != PAUSES_YOUNG || survivor->capacity == 0 ||
            survivor->capacity != last->space[SPACE_SURVIVOR].capacity)
            continue;
        young++;
        if (now->promoted > 0 && survivor->after >= 0.9 * survivor->capacity) {
            overflows++;
            survived += kib_bytes(survivor->after) + now->promoted;
        }
    }
    if (overflows < 3 || overflows < young / 4)
        return (finding){0};
    survived /= (double)overflows;
    double size = kib_bytes(last->space[SPACE_SURVIVOR].capacity),
           eden = kib_bytes(last->space[SPACE_EDEN].capacity);
    if (survived > eden * 3 / 4)
        return (finding){0}; /* No survivor space would hold that: Eden is what is too small. */
    double ratio = floor((eden + 2 * size) / (1.5 * survived)) - 2;
    g_autofree char *larger = larger_young(facts);
    return (finding){
        "Survivor spaces too small",
        g_strdup_printf("In %zu of %zu young collections the survivor space of %s filled up and "
                        "the rest was promoted, whatever its age. About %s survived each time.",
                        overflows, young, size_label(size).text, size_label(survived).text),
        ratio >= 1 ? g_strdup_printf("-XX:SurvivorRatio=%.0f", ratio)
                   : g_strdup_printf("%s -XX:SurvivorRatio=2", larger)};
}

/* Only for a run in which no other rule has found the cause. */
static finding costly_young(const evidence *facts)
{
    const analysis *run = facts->run;
    double share = run->pauses[PAUSES_YOUNG].total / run->duration;
    if (run->adaptive || run->pauses[PAUSES_YOUNG].count < 10 || isnan(share) || share < 0.1)
        return (finding){0};
    return (finding){
        "Young generation too small",
        g_strdup_printf(
            "Young collections took %s of the run. With a larger Eden there are fewer of "
            "them, and more objects die before each.",
            percent_label(share).text),
        larger_young(facts)};
}

/* The full collections with this cause, if they are several and notable. */
static const cause_total *costly_cause(const analysis *run, const char *cause)
{
    for (size_t i = 0; i < run->causes->len; i++) {
        const cause_total *row = &g_array_index(run->causes, cause_total, i);
        if (row->kind == PAUSES_FULL && g_str_equal(row->cause, cause) && row->count >= 3 &&
            is_notable(run, row->total))
            return row;
    }
    return NULL;
}

static finding explicit_collections(const evidence *facts)
{
    const cause_total *row = costly_cause(facts->run, "System.gc()");
    if (!row)
        return (finding){0};
    return (finding){"Explicit collections",
                     g_strdup_printf("The program itself asked for %zu full collections, which "
                                     "took %s.",
                                     row->count, duration_label(row->total).text),
                     g_strdup("-XX:+DisableExplicitGC")};
}

static finding metadata_collections(const evidence *facts)
{
    const analysis *run = facts->run;
    const cause_total *row = costly_cause(run, "Metadata GC Threshold");
    if (!row)
        return (finding){0};
    double peak = 32 * MIB;
    for (size_t i = 0; i < run->count; i++)
        peak = fmax(peak, kib_bytes(run->steps[i].gc->space[SPACE_META].before));
    return (finding){"Class loading causes collections",
                     g_strdup_printf("Class metadata reached its threshold %zu times, and those "
                                     "full collections took %s.",
                                     row->count, duration_label(row->total).text),
                     g_strdup_printf("-XX:MetaspaceSize=%s", flag_size(round_size(2 * peak)).text)};
}

static void finding_clear(void *element)
{
    finding *self = element;
    g_free(self->text);
    g_free(self->flags);
}

GArray *find_problems(const analysis *run)
{
    static finding (*const rules[])(const evidence *) = {
        leak,          tight_heap,           overtaken_cycles,
        costly_cycles, premature_promotion,  small_survivors,
        slow_growth,   explicit_collections, metadata_collections,
        costly_young};
    GArray *findings = g_array_new(false, false, sizeof(finding));
    g_array_set_clear_func(findings, finding_clear);
    evidence facts = gather(run);
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        if (rules[i] == costly_young && findings->len > 0)
            continue;
        finding found = rules[i](&facts);
        if (found.title)
            g_array_append_val(findings, found);
    }
    g_array_unref(facts.live);
    return findings;
}

static const char *get_collection_noun(uint64_t count)
{
    return count == 1 ? "collection" : "collections";
}

GStrv find_caveats(const analysis *run)
{
    const gc_log *log = run->log;
    GPtrArray *notes = g_ptr_array_new();
    if (log->left_out > 0)
        g_ptr_array_add(notes, g_strdup_printf("Left out: %zu %s of other runs or heaps.",
                                               log->left_out, get_collection_noun(log->left_out)));
    if (log->legacy_lines > 0)
        g_ptr_array_add(notes,
                        g_strdup_printf("Left out: %zu %s in the format of JDK 8.",
                                        log->legacy_lines, get_collection_noun(log->legacy_lines)));
    if (run->steps[0].gc->number > 0)
        g_ptr_array_add(notes, g_strdup_printf("The log begins at collection %" PRIu64 ".",
                                               run->steps[0].gc->number));
    if (run->missing > 0)
        g_ptr_array_add(notes, g_strdup_printf("Missing or unreadable: %" PRIu64 " %s. "
                                               "Totals and rates are too low.",
                                               run->missing, get_collection_noun(run->missing)));
    if (log->cut_off)
        g_ptr_array_add(notes, g_strdup("The log ends in the middle of a collection."));
    if (run->has_series)
        g_ptr_array_add(
            notes,
            g_strdup(
                "Percentiles of slices are estimates. For each slice, log with -Xlog:gc=debug."));
    if (!run->has_clock)
        g_ptr_array_add(notes, g_strdup("The log has no times; the uptime decorator adds them."));
    if (!run->has_space[SPACE_OLD])
        g_ptr_array_add(notes,
                        g_strdup("Allocation and promotion are estimates. For exact "
                                 "figures and each space, log with -Xlog:gc*,gc+age=trace."));
    else if (log->age_tables == 0)
        g_ptr_array_add(notes, g_strdup("For the age table, log with -Xlog:gc*,gc+age=trace."));
    g_ptr_array_add(notes, NULL);
    return (GStrv)g_ptr_array_free(notes, false);
}

const char *get_title_without_findings(const analysis *run)
{
    return is_incomplete(run) ? "Inconclusive: part of the log was not read" : "No problem found";
}
