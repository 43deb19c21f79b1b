/* The comparison as Markdown: summaries of ratios, and then the measurements behind them. */
#include <math.h>
#include <string.h>

#include "../harness/support.h"
#include "comparison.h"

/* The best of `numerator` divided by the best of `denominator`. */
typedef struct {
    const char *title;
    scenario_id scenario;
    metric metric;
    configuration_set numerator, denominator;
    enum { GEOMETRIC_MEAN, MINIMUM } aggregate;
    bool omits_pauses; /* of the denominator: a bound on what faster collections could gain */
} ratio;

#define SPEED(title, scenario, peers, subject) \
    {title, scenario, TIME, peers, ONLY(subject), .aggregate = GEOMETRIC_MEAN}
#define MIN_SPEED(scenario)                 \
    {"The same on Tenure's worst workload", \
     scenario,                              \
     TIME,                                  \
     THROUGHPUT_PEERS,                      \
     ONLY(TENURE),                          \
     .aggregate = MINIMUM}
#define FRACTION(title, scenario, metric, subject, peers) \
    {title, scenario, metric, ONLY(subject), peers, .aggregate = GEOMETRIC_MEAN}

static const ratio throughput_ratios[] = {
    SPEED("Speed against the fastest peer on each workload", THROUGHPUT, THROUGHPUT_PEERS, TENURE),
    MIN_SPEED(THROUGHPUT),
    {"Speed against the fastest peer, if Tenure's pauses took no time", THROUGHPUT, TIME,
     THROUGHPUT_PEERS, ONLY(TENURE), .omits_pauses = true},
    SPEED("Tight heap: speed against the fastest peer", TIGHT_HEAP, THROUGHPUT_PEERS, TENURE),
    MIN_SPEED(TIGHT_HEAP),
    SPEED("32-bit: speed against the fastest peer", THROUGHPUT, THROUGHPUT_PEERS, COMPRESSED),
    SPEED("32-bit, tight heap: speed against the fastest peer", TIGHT_HEAP, THROUGHPUT_PEERS,
          COMPRESSED),
    SPEED("32-bit: speed against 64-bit references", THROUGHPUT, ONLY(TENURE), COMPRESSED),
    SPEED("Concurrent: speed against the fastest peer", THROUGHPUT, THROUGHPUT_PEERS, CONCURRENT),
    SPEED("No pause goal: speed against the fastest peer", THROUGHPUT, THROUGHPUT_PEERS, NO_GOAL),
    SPEED("No pause goal: speed against the baseline", THROUGHPUT, ONLY(BASELINE), NO_GOAL),
    SPEED("No pause goal, tight heap: speed against the fastest peer", TIGHT_HEAP, THROUGHPUT_PEERS,
          NO_GOAL),
    SPEED("No pause goal, tight heap: speed against the baseline", TIGHT_HEAP, ONLY(BASELINE),
          NO_GOAL),
    SPEED("Speed against the baseline", THROUGHPUT, ONLY(BASELINE), TENURE),
    SPEED("Concurrent: speed against the baseline", THROUGHPUT, ONLY(BASELINE), CONCURRENT),
    SPEED("Tight heap: speed against the baseline", TIGHT_HEAP, ONLY(BASELINE), TENURE),
    SPEED("Speed against Boehm", THROUGHPUT, ONLY(BOEHM), TENURE),
    SPEED("Speed against HotSpot's fastest collector", THROUGHPUT, HOTSPOT, TENURE),
    SPEED("Speed against the hand-written collector", THROUGHPUT, ONLY(HANDWRITTEN), TENURE),
    SPEED("Speed against jemalloc's malloc and free", THROUGHPUT, ONLY(MALLOC), TENURE),
    SPEED("Handles: speed against direct references", THROUGHPUT, ONLY(TENURE), HANDLES),
    SPEED("Scanned stacks: speed against precise roots", THROUGHPUT, ONLY(TENURE), SCANNED),
    SPEED("Scanned stacks: speed against Boehm", THROUGHPUT, ONLY(BOEHM), SCANNED),
    SPEED("Scanned stacks, moving: speed against Boehm", THROUGHPUT, ONLY(BOEHM), SCANNED_MOVING),
    SPEED("Tagged values: speed against plain references", THROUGHPUT, ONLY(TENURE), TAGGED),
    SPEED("No flags: speed against Boehm", THROUGHPUT, ONLY(BOEHM_UNSIZED), TENURE_UNSIZED),
    FRACTION("No flags: peak resident memory, as a fraction of Boehm's", THROUGHPUT, PEAK_RESIDENT,
             TENURE_UNSIZED, ONLY(BOEHM_UNSIZED)),
    FRACTION("Longest pause, as a fraction of the best peer's", THROUGHPUT, PAUSE_AT(P100), TENURE,
             THROUGHPUT_PEERS),
};

#define TAIL(title, scenario, subject, peers) \
    FRACTION(title, scenario, LATENCY_AT(P99_9), subject, peers)

static const ratio latency_ratios[] = {
    TAIL("Moderate load, defaults: of Boehm's", MODERATE_LOAD, TENURE, ONLY(BOEHM)),
    TAIL("Moderate load, defaults: of ZGC's", MODERATE_LOAD, TENURE, ONLY(ZGC)),
    TAIL("Moderate load, defaults: of the baseline's", MODERATE_LOAD, TENURE, ONLY(BASELINE)),
    TAIL("Moderate load, concurrent, 0.5 ms goal: of ZGC's", MODERATE_LOAD, LOW_PAUSE, ONLY(ZGC)),
    TAIL("Moderate load, concurrent, 0.5 ms goal: of the best peer's", MODERATE_LOAD, LOW_PAUSE,
         LATENCY_PEERS),
    TAIL("High load, defaults: of the best peer's", OVERLOAD, TENURE, LATENCY_PEERS),
    TAIL("High load, concurrent: of the best peer's", OVERLOAD, CONCURRENT, LATENCY_PEERS),
};

/* A row for each workload and a column for each configuration that ran. */
typedef struct {
    const char *title;
    configuration_set columns;
    ratio last_column; /* omitted if it has no title; also gives the scenario and the metric */
} table;

constexpr configuration_set COLLECTORS =
    ONLY(TENURE) | ONLY(CONCURRENT) | ONLY(COMPRESSED) | ONLY(BASELINE) | THROUGHPUT_PEERS;

static const table throughput_tables[] = {
    {"Time in ms", COLLECTORS | ONLY(MALLOC),
     SPEED("Speed against the fastest peer", THROUGHPUT, THROUGHPUT_PEERS, TENURE)},
    {"Time in ms", COLLECTORS | ONLY(NO_GOAL),
     SPEED("Speed against the fastest peer", TIGHT_HEAP, THROUGHPUT_PEERS, TENURE)},
    {"Sum of pauses in ms", COLLECTORS, {.metric = PAUSE_TOTAL}},
    {"Longest pause in ms", COLLECTORS, {.metric = PAUSE_AT(P100)}},
    {"Other setups, time in ms", VARIANTS | UNSIZED, {.metric = TIME}},
    {"Peak resident MiB",
     ONLY(TENURE) | ONLY(CONCURRENT) | ONLY(BOEHM) | ONLY(MALLOC) | UNSIZED,
     {.metric = PEAK_RESIDENT}},
};

/* Not a normal number if either side has no measurement, or never paused. */
static double compute_ratio(const benchmark *b, const ratio *r)
{
    return get_best_median(b, r->numerator, r->metric) /
           get_best_median(b, r->denominator, r->omits_pauses ? TIME_BETWEEN_PAUSES : r->metric);
}

static bool has_both_sides(const comparison *c, const ratio *r)
{
    const suite *s = &c->suites[r->scenario];
    return filter_configurations(s, r->numerator) && filter_configurations(s, r->denominator);
}

/* Aggregates over the benchmarks whose group or workload is `name`. */
static void print_aggregate(const comparison *c, const ratio *r, const char *name)
{
    double log_sum = 0;
    int count = 0;
    int valid_count = 0;
    const benchmark *min = nullptr;
    FOR_EACH_BENCHMARK (b, &c->suites[r->scenario]) {
        if (strcmp(b->group, name) != 0 && strcmp(b->workload, name) != 0)
            continue;
        count++;
        double value = compute_ratio(b, r);
        if (!isnormal(value))
            continue;
        log_sum += log(value);
        valid_count++;
        if (!min || value < compute_ratio(min, r))
            min = b;
    }
    if (!min)
        fputs(" -", stdout);
    else if (r->aggregate == MINIMUM)
        printf(" %.2f (%s)", compute_ratio(min, r), min->workload);
    else
        printf(" %.*f", r->metric >= LATENCY ? 3 : 2, exp(log_sum / valid_count));
    if (min && valid_count < count)
        printf(" (%d of %d)", valid_count, count);
    fputs(" |", stdout);
}

static void print_separator(size_t number_column_count)
{
    fputs("\n|---|", stdout);
    while (number_column_count-- > 0)
        fputs("--:|", stdout);
}

/* Lists the distinct workloads of the latency scenarios, or the groups of the others. */
static size_t list_summary_columns(const comparison *c, bool latency, const char **names)
{
    size_t count = 0;
    for (const suite *s = c->suites; s < c->suites + SCENARIO_COUNT; s++) {
        if (measures_latency(&s->scenario) != latency)
            continue;
        FOR_EACH_BENCHMARK (b, s) {
            names[count] = latency ? b->workload : b->group;
            size_t index = 0;
            while (strcmp(names[index], names[count]) != 0)
                index++;
            count += index == count;
        }
    }
    return count;
}

static void print_summary(const comparison *c, const char *title, const ratio *ratios, size_t count)
{
    const char *columns[SCENARIO_COUNT * MAX_WORKLOADS];
    size_t column_count = list_summary_columns(c, ratios->metric >= LATENCY, columns);
    bool has_heading = false;
    for (const ratio *r = ratios; r < ratios + count; r++) {
        if (!has_both_sides(c, r))
            continue;
        if (!has_heading) {
            printf("\n| %s |", title);
            for (size_t i = 0; i < column_count; i++)
                printf(" %s |", columns[i]);
            print_separator(column_count);
            has_heading = true;
        }
        printf("\n| %s |", r->title);
        for (size_t i = 0; i < column_count; i++)
            print_aggregate(c, r, columns[i]);
    }
    if (has_heading)
        putchar('\n');
}

static void print_cell(const trial *t, metric m)
{
    double value = t->median[m];
    int decimals = (value < 100) + (value < 10) + (value < 1);
    if (t->state == FAILED || t->state == WRONG_CHECKSUM)
        fputs(" failed |", stdout);
    else if (t->state == NOT_RUN || isnan(value))
        fputs(" - |", stdout);
    else
        printf(" %.*f |", m == FULL_PAUSE_COUNT || m == CYCLE_PAUSE_COUNT ? 0 : decimals, value);
}

static void print_throughput_table(const comparison *c, const table *t)
{
    const ratio *r = &t->last_column;
    const suite *s = &c->suites[r->scenario];
    configuration_set columns = filter_configurations(s, t->columns);
    if (!columns)
        return;
    bool has_ratio = has_both_sides(c, r);
    printf("\n### %s, in a heap of %g times the live data\n\n| Workload | Heap, MiB |", t->title,
           s->scenario.heap_factor);
    for (configuration_id id = 0; id < CONFIGURATION_COUNT; id++)
        if (columns & ONLY(id))
            printf(" %s |", configurations[id].title);
    if (has_ratio)
        printf(" %s |", r->title);
    print_separator(1 + (size_t)__builtin_popcount(columns) + has_ratio);
    FOR_EACH_BENCHMARK (b, s) {
        if (isnan(get_best_median(b, columns, TIME)))
            continue;
        printf("\n| %s | %zu |", b->workload, b->heap_bytes / MIB);
        for (configuration_id id = 0; id < CONFIGURATION_COUNT; id++)
            if (columns & ONLY(id))
                print_cell(&b->trials[id], r->metric);
        if (has_ratio)
            print_aggregate(c, r, b->workload);
    }
    putchar('\n');
}

static void print_latency_table(const comparison *c, const scenario *s, const benchmark *b)
{
    static const metric pause_metrics[] = {PAUSE_AT(P50), PAUSE_AT(P99), PAUSE_AT(P100),
                                           FULL_PAUSE_COUNT, CYCLE_PAUSE_COUNT};
    printf("\n### %s, %s: %g MiB live in %zu", s->title, b->workload, c->scale * s->live_mib,
           b->heap_bytes / MIB);
    if (s->rate > 0)
        printf(", %g requests a second", s->rate);
    printf(", for %g s\n\n| Latency in ms | Runs |", c->scale * s->duration_s);
    for (percentile_index i = 0; i < PERCENTILE_COUNT; i++)
        printf(" %s |", percentile_levels[i].title);
    fputs(" Pause p50 | Pause p99 | Pause max | Full pauses | Cycle pauses |", stdout);
    print_separator(1 + PERCENTILE_COUNT + COUNT_OF(pause_metrics));
    for (configuration_id id = 0; id < CONFIGURATION_COUNT; id++) {
        const trial *t = &b->trials[id];
        if (t->state == NOT_RUN)
            continue;
        printf("\n| %s | %u |", configurations[id].title, t->run_count);
        for (percentile_index i = 0; i < PERCENTILE_COUNT; i++)
            print_cell(t, LATENCY_AT(i));
        for (size_t i = 0; i < COUNT_OF(pause_metrics); i++)
            print_cell(t, pause_metrics[i]);
    }
    putchar('\n');
}

static void print_pause_scaling(const comparison *c)
{
    const suite *small = &c->suites[SMALL_LIVE_SET];
    const suite *large = &c->suites[LARGE_LIVE_SET];
    if (!small->benchmark_count || !large->benchmark_count)
        return;
    printf("\n| p99 pause in ms | %g MiB live | %g MiB live | Ratio |",
           c->scale * small->scenario.live_mib, c->scale * large->scenario.live_mib);
    print_separator(3);
    for (configuration_id id = 0; id < CONFIGURATION_COUNT; id++) {
        double growth = get_best_median(large->benchmarks, ONLY(id), PAUSE_AT(P99)) /
                        get_best_median(small->benchmarks, ONLY(id), PAUSE_AT(P99));
        if (!isnormal(growth))
            continue;
        printf("\n| %s |", configurations[id].title);
        print_cell(&small->benchmarks->trials[id], PAUSE_AT(P99));
        print_cell(&large->benchmarks->trials[id], PAUSE_AT(P99));
        printf(" %.2f |", growth);
    }
    putchar('\n');
}

static void print_failures(const comparison *c)
{
    const char *heading = "\n### Failed runs\n\n";
    for (const suite *s = c->suites; s < c->suites + SCENARIO_COUNT; s++)
        FOR_EACH_BENCHMARK (b, s)
            for (configuration_id id = 0; id < CONFIGURATION_COUNT; id++) {
                const trial *t = &b->trials[id];
                if (t->state != FAILED && t->state != WRONG_CHECKSUM)
                    continue;
                printf("%s- %s on %s, scenario %s: `%s`\n", heading, configurations[id].title,
                       b->workload, s->scenario.name, t->reason);
                heading = "";
            }
}

void print_report(const comparison *c)
{
    print_conditions();
    printf("\nMedians of %s%u interleaved runs at scale %g, with %u threads where there are "
           "several.\n",
           c->rounds == 1 ? "" : "up to ", c->rounds, c->scale, c->threads);
    if (c->java_version[0])
        printf("HotSpot is Java %s%s%s.\n", c->java_version, *c->java_flags ? " with " : "",
               c->java_flags);
    puts("A speed above 1, or a fraction below 1, is in Tenure's favour. A ratio marked \"(7 of "
         "9)\"\n"
         "leaves out workloads on which one side failed, could not run or never paused.");
    print_summary(c, "Geometric mean", throughput_ratios, COUNT_OF(throughput_ratios));
    print_summary(c, "Tenure's p99.9 latency, as a fraction", latency_ratios,
                  COUNT_OF(latency_ratios));
    print_pause_scaling(c);
    for (size_t i = 0; i < COUNT_OF(throughput_tables); i++)
        print_throughput_table(c, &throughput_tables[i]);
    for (const suite *s = c->suites; s < c->suites + SCENARIO_COUNT; s++)
        FOR_EACH_BENCHMARK (b, s)
            if (measures_latency(&s->scenario))
                print_latency_table(c, &s->scenario, b);
    print_failures(c);
}
