/* Plans and runs a comparison. */
#include "comparison.h"

#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../harness/support.h"

/* Where a JVM writes the log from which it reads its pauses. */
static char java_log[] = P_tmpdir "/tenure-compare-XXXXXX";

static const char *get_string(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static double get_number(const json_t *object, const char *key)
{
    const json_t *number = json_object_get(object, key);
    return number ? json_number_value(number) : NAN;
}

static double get_metric(const json_t *result, metric m)
{
    static const char *const keys[PAUSE] = {[TIME] = "time_ms",
                                            [PEAK_RESIDENT] = "peak_resident_bytes",
                                            [PAUSE_TOTAL] = "pause_total_ms",
                                            [FULL_PAUSE_COUNT] = "full_collections",
                                            [CYCLE_PAUSE_COUNT] = "cycle_pauses"};
    if (m == TIME_BETWEEN_PAUSES)
        return get_number(result, keys[TIME]) - get_number(result, keys[PAUSE_TOTAL]);
    if (m < PAUSE)
        return get_number(result, keys[m]) / (m == PEAK_RESIDENT ? (double)MIB : 1);
    char key[32];
    snprintf(key, sizeof key, "%s_%s_ms", m < LATENCY ? "pause" : "latency",
             percentile_levels[(m - PAUSE) % PERCENTILE_COUNT].key);
    return get_number(result, key);
}

/* The C programs and the Java one take the same options. */
static void add_job_options(command_line *line, const comparison *c, const scenario *s)
{
    add_word(line, "--scale=%.17g", c->scale);
    add_word(line, "--threads=%u", c->threads);
    if (!measures_latency(s))
        return;
    add_word(line, "--live=%.17g", s->live_mib);
    add_word(line, "--duration=%.17g", s->duration_s);
    if (s->rate > 0)
        add_word(line, "--rate=%.17g", s->rate);
}

static json_t *list_workloads(const comparison *c, const scenario *s, const char *names)
{
    command_line line = {};
    add_sibling(&line, "tenure-bench");
    add_job_options(&line, c, s);
    add_word(&line, "--heap-factor=%.17g", s->heap_factor);
    add_words(&line, "--json --list --");
    add_words(&line, names);
    return require_json(&line);
}

static bool contains_element(const json_t *array, const json_t *element)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_equal(json_array_get(array, i), element))
            return true;
    return false;
}

void plan_suite(const comparison *c, suite *s)
{
    json_t *selected = list_workloads(c, &s->scenario, c->workloads);
    json_t *supported = list_workloads(c, &s->scenario, s->scenario.workloads);
    s->benchmark_count = 0;
    for (size_t i = 0; i < json_array_size(selected); i++) {
        const json_t *plan = json_array_get(selected, i);
        if (!contains_element(supported, plan))
            continue;
        if (s->benchmark_count == MAX_WORKLOADS)
            errx(EXIT_FAILURE, "scenario %s has over %d workloads", s->scenario.name,
                 MAX_WORKLOADS);
        benchmark *b = &s->benchmarks[s->benchmark_count++];
        b->heap_bytes = (size_t)get_number(plan, "heap_bytes");
        snprintf(b->workload, sizeof b->workload, "%s", get_string(plan, "workload"));
        snprintf(b->group, sizeof b->group, "%s", get_string(plan, "group"));
    }
    json_decref(selected);
    json_decref(supported);
}

static void add_flags(command_line *line, const scenario *s, configuration_id id)
{
    add_words(line, configurations[id].flags);
    if (measures_latency(s) && configurations[id].latency_flags)
        add_words(line, configurations[id].latency_flags);
}

static void add_java_command(command_line *line, const comparison *c, const scenario *s,
                             const benchmark *b, configuration_id id)
{
    add_word(line, "%s", c->java);
    add_words(line, c->java_flags);
    add_flags(line, s, id);
    add_word(line, "-Xms%zu", b->heap_bytes);
    add_word(line, "-Xmx%zu", b->heap_bytes);
    add_words(line, "-Xlog:disable -cp");
    add_sibling(line, "bench-java");
    add_word(line, "-Xlog:%s:file=%s::filecount=0", id == ZGC ? "gc+phases" : "gc", java_log);
    add_word(line, "Bench");
    add_word(line, "--log=%s", java_log);
}

static void add_native_command(command_line *line, const comparison *c, const scenario *s,
                               configuration_id id)
{
    static const char *const programs[] = {[ON_TENURE] = "tenure-bench",
                                           [ON_BOEHM] = "bench-boehm",
                                           [ON_HANDWRITTEN] = "bench-handwritten",
                                           [ON_MALLOC] = "bench-malloc"};
    if (configurations[id].platform == ON_BASELINE)
        add_word(line, "%s", c->baseline);
    else
        add_sibling(line, programs[configurations[id].platform]);
    add_flags(line, s, id);
    add_word(line, "--json");
    if (!(ONLY(id) & (UNSIZED | ONLY(MALLOC))))
        add_word(line, "--heap-factor=%.17g", s->heap_factor);
}

static double estimate_run_seconds(const comparison *c, const scenario *s, configuration_id id)
{
    bool is_java = configurations[id].platform == ON_JAVA;
    /* With the warm-up, the live data's construction and a JVM's backlog. */
    if (measures_latency(s))
        return c->scale * (1.1 * s->duration_s + s->live_mib / 400) +
               (is_java ? 1 + s->rate / 25000 : 0);
    return c->scale * (is_java ? 1 + 3 / s->heap_factor / s->heap_factor : 0.5);
}

static void record_result(benchmark *b, trial *t, const json_t *result)
{
    const char *checksum = get_string(result, "checksum");
    if (!b->checksum[0])
        snprintf(b->checksum, sizeof b->checksum, "%s", checksum);
    if (strcmp(b->checksum, checksum) != 0) {
        t->state = WRONG_CHECKSUM;
        snprintf(t->reason, sizeof t->reason, "checksum %s, expected %s", checksum, b->checksum);
        return;
    }
    t->state = MEASURED;
    t->run_count++;
    for (metric m = 0; m < METRIC_COUNT; m++) {
        t->samples[m][t->run_count - 1] = get_metric(result, m);
        t->median[m] = compute_percentile(t->samples[m], t->run_count, 0.5);
    }
}

/* Returns false if the result invalidates the comparison, and not only a peer's trial. */
static bool run_trial(comparison *c, const scenario *s, benchmark *b, configuration_id id)
{
    platform target = configurations[id].platform;
    trial *t = &b->trials[id];
    prefault_free_memory(b->heap_bytes);
    command_line line = start_timed_command(20 + 5 * estimate_run_seconds(c, s, id));
    if (target == ON_JAVA)
        add_java_command(&line, c, s, b, id);
    else
        add_native_command(&line, c, s, id);
    add_job_options(&line, c, s);
    add_word(&line, "%s", b->workload);
    json_t *output = run_for_json(&line, t->reason);
    const json_t *result = json_array_get(output, 0); /* NULL: it cannot run this workload */
    if (!output)
        t->state = FAILED;
    if (result)
        record_result(b, t, result);
    if (result && target == ON_JAVA)
        snprintf(c->java_version, sizeof c->java_version, "%s", get_string(result, "java"));
    json_decref(output);
    return t->state != WRONG_CHECKSUM && (t->state != FAILED || target != ON_TENURE);
}

/* `names` are groups and workloads, up to a NULL. */
static bool is_listed(const benchmark *b, const char *const *names)
{
    while (*names && strcmp(*names, b->group) != 0 && strcmp(*names, b->workload) != 0)
        names++;
    return *names != nullptr;
}

static bool is_planned(const comparison *c, const suite *s, const benchmark *b, configuration_id id,
                       unsigned round)
{
    const char *const *only = configurations[id].only;
    if (!(c->selected & s->scenario.configurations & ONLY(id)) || (only[0] && !is_listed(b, only)))
        return false;
    if (round == 0 || !c->quick)
        return true;
    return is_listed(b, s->scenario.headline) &&
           !(ONLY(id) & (VARIANTS | UNSIZED | ONLY(MALLOC) | ONLY(BOEHM_INCREMENTAL)));
}

/* False for a trial that failed, or for a peer that is too slow to decide any ratio. */
static bool is_worth_repeating(const suite *s, const benchmark *b, configuration_id id)
{
    if (b->trials[id].state != MEASURED)
        return false;
    if (measures_latency(&s->scenario) || !(HOTSPOT & ONLY(id)))
        return true;
    return b->trials[id].median[TIME] <=
           MAX_SLOWDOWN_TO_REPEAT * get_best_median(b, THROUGHPUT_PEERS, TIME);
}

/* For the estimate: the fraction of HotSpot's trials that are worth repeating. */
constexpr double REPEATED_HOTSPOT_FRACTION = 0.4;

typedef struct {
    size_t run_count;
    double seconds;
} plan_size;

static plan_size get_plan_size(const comparison *c)
{
    plan_size size = {};
    for (unsigned round = 0; round < c->rounds; round++)
        for (const suite *s = c->suites; s < c->suites + SCENARIO_COUNT; s++)
            FOR_EACH_BENCHMARK (b, s)
                for (configuration_id id = 0; id < CONFIGURATION_COUNT; id++) {
                    if (!is_planned(c, s, b, id, round))
                        continue;
                    bool may_skip =
                        round > 0 && HOTSPOT & ONLY(id) && !measures_latency(&s->scenario);
                    size.run_count++;
                    size.seconds += estimate_run_seconds(c, &s->scenario, id) *
                                    (may_skip ? REPEATED_HOTSPOT_FRACTION : 1);
                }
    return size;
}

double estimate_seconds(const comparison *c)
{
    return get_plan_size(c).seconds;
}

/* Rounds are outermost and configurations innermost, so that a drift in the machine's speed affects
 * all configurations alike. */
bool run_comparison(comparison *c)
{
    int log = mkstemp(java_log);
    if (log < 0)
        err(EXIT_FAILURE, "%s", java_log);
    bool valid = true;
    size_t done = 0;
    size_t total = get_plan_size(c).run_count;
    for (unsigned round = 0; round < c->rounds; round++)
        for (suite *s = c->suites; s < c->suites + SCENARIO_COUNT; s++)
            FOR_EACH_BENCHMARK (b, s)
                for (configuration_id id = 0; id < CONFIGURATION_COUNT; id++) {
                    if (!is_planned(c, s, b, id, round))
                        continue;
                    show_progress(done++, total, b->workload, configurations[id].title);
                    if (round == 0 || is_worth_repeating(s, b, id))
                        valid &= run_trial(c, &s->scenario, b, id);
                }
    show_progress(total, total, "", "");
    close(log);
    unlink(java_log);
    return valid;
}

double get_best_median(const benchmark *b, configuration_set set, metric m)
{
    double best = NAN;
    for (configuration_id id = 0; id < CONFIGURATION_COUNT; id++)
        if (set & ONLY(id) && b->trials[id].state == MEASURED)
            best = fmin(best, b->trials[id].median[m]);
    return best;
}

configuration_set filter_configurations(const suite *s, configuration_set set)
{
    configuration_set ran = 0;
    FOR_EACH_BENCHMARK (b, s)
        for (configuration_id id = 0; id < CONFIGURATION_COUNT; id++)
            if (b->trials[id].state != NOT_RUN)
                ran |= ONLY(id);
    return set & ran;
}
