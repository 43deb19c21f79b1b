#include "result.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "support.h"

/* The JVM needs some heap of its own, and rounds its heap up to 2 MiB. */
#define MIN_HEAP_BYTES (32 * MIB)
#define HEAP_ALIGNMENT (2 * MIB)

result plan_workload(const workload *selected, const setup *options)
{
    result r = {.workload = selected, .live_bytes = selected->get_live_bytes(&options->job)};
    if (options->heap_factor > 0) {
        double requested = fmax(options->heap_factor * (double)r.live_bytes, MIN_HEAP_BYTES);
        r.heap.heap_limit = (size_t)ceil(requested / HEAP_ALIGNMENT) * HEAP_ALIGNMENT;
    }
    return r;
}

result run_workload(const workload *selected, const setup *options)
{
    result r = plan_workload(selected, options);
    if (r.heap.heap_limit)
        prefault_free_memory(r.heap.heap_limit);
    reset_peak_resident();
    open_collector(&(heap_request){options->variant, r.heap.heap_limit, options->flags,
                                   selected->encoding, options->concurrent_marking});
    mutator *m = attach_mutator();
    uint64_t start = now_ns();
    r.checksum = selected->run(m, &options->job);
    r.time_ms = (double)(now_ns() - start) / 1e6;
    r.peak_resident = peak_resident_bytes();
    detach_mutator(m);
    r.heap = close_collector();
    r.recorded = finish_recording();
    return r;
}

static double get_allocation_mib_per_s(const result *r)
{
    return (double)r->heap.allocated_bytes / MIB / (r->time_ms / 1e3);
}

static void print_throughput_row(const result *r, bool with_heading)
{
    if (with_heading) {
        printf("%-14s %7s %7s %18s %31s %19s\n", "", "time", "alloc", "----- pauses -----",
               "---------- pauses, ms ---------", "------- MiB -------");
        printf("%-14s %7s %7s %7s %4s %5s %7s %7s %7s %7s %6s %6s %5s  %s\n", "workload", "ms",
               "MiB/s", "young", "full", "cycle", "total", "p50", "p99", "max", "live", "limit",
               "RSS", "checksum");
    }
    const size_t *counts = r->recorded.pause_counts;
    const distribution *pauses = &r->recorded.pauses;
    printf("%-14s %7.1f %7.0f %7zu %4zu %5zu %7.1f %7.3f %7.3f %7.3f", r->workload->name,
           r->time_ms, get_allocation_mib_per_s(r), counts[PAUSE_YOUNG], counts[PAUSE_FULL],
           counts[PAUSE_CYCLE], pauses->total_ms, pauses->percentile_ms[P50],
           pauses->percentile_ms[P99], pauses->percentile_ms[P100]);
}

static void print_latency_row(const result *r, bool with_heading)
{
    if (with_heading) {
        printf("%-14s %47s %18s %31s %19s\n%-14s", "",
               "------------- request latency, ms -------------", "----- pauses -----",
               "---------- pauses, ms ---------", "------- MiB -------", "workload");
        for (percentile_index i = 0; i < PERCENTILE_COUNT; i++)
            printf(" %7s", percentile_levels[i].title);
        printf(" %7s %4s %5s %7s %7s %7s %7s %6s %6s %5s  %s\n", "young", "full", "cycle", "total",
               "p50", "p99", "max", "live", "limit", "RSS", "checksum");
    }
    const size_t *counts = r->recorded.pause_counts;
    const distribution *pauses = &r->recorded.pauses;
    printf("%-14s", r->workload->name);
    for (percentile_index i = 0; i < PERCENTILE_COUNT; i++)
        printf(" %7.3f", r->recorded.latencies.percentile_ms[i]);
    printf(" %7zu %4zu %5zu %7.1f %7.3f %7.3f %7.3f", counts[PAUSE_YOUNG], counts[PAUSE_FULL],
           counts[PAUSE_CYCLE], pauses->total_ms, pauses->percentile_ms[P50],
           pauses->percentile_ms[P99], pauses->percentile_ms[P100]);
}

void print_result_row(const result *r)
{
    static typeof(print_latency_row) *previous_format;
    typeof(previous_format) format =
        r->recorded.latencies.count ? print_latency_row : print_throughput_row;
    format(r, format != previous_format);
    previous_format = format;
    printf(" %6zu %6zu %5zu  %016" PRIx64 "\n", r->live_bytes / MIB, r->heap.heap_limit / MIB,
           r->peak_resident / MIB, r->checksum);
}

static void print_percentiles_json(const char *prefix, const distribution *samples)
{
    for (percentile_index i = 0; i < PERCENTILE_COUNT; i++)
        printf(", \"%s_%s_ms\": %.4f", prefix, percentile_levels[i].key, samples->percentile_ms[i]);
}

static void print_pauses_json(const recording *recorded)
{
    printf(", \"young_collections\": %zu, \"full_collections\": %zu, \"cycle_pauses\": %zu",
           recorded->pause_counts[PAUSE_YOUNG], recorded->pause_counts[PAUSE_FULL],
           recorded->pause_counts[PAUSE_CYCLE]);
    printf(", \"pause_total_ms\": %.4f", recorded->pauses.total_ms);
    print_percentiles_json("pause", &recorded->pauses);
}

void print_result_json(const result *r, bool has_run)
{
    printf("{\"workload\": \"%s\", \"group\": \"%s\", \"live_bytes\": %zu, \"heap_bytes\": %zu",
           r->workload->name, r->workload->group, r->live_bytes, r->heap.heap_limit);
    if (has_run) {
        printf(", \"time_ms\": %.3f, \"allocated_bytes\": %" PRIu64
               ", \"allocation_mib_per_s\": %.0f, \"promoted_bytes\": %" PRIu64,
               r->time_ms, r->heap.allocated_bytes, get_allocation_mib_per_s(r),
               r->heap.promoted_bytes);
        const recording *recorded = &r->recorded;
        if (!r->heap.pauses_unknown)
            print_pauses_json(recorded);
        if (recorded->latencies.count) {
            printf(", \"requests\": %zu", recorded->latencies.count);
            print_percentiles_json("latency", &recorded->latencies);
        }
        printf(", \"peak_resident_bytes\": %zu, \"checksum\": \"%016" PRIx64 "\"", r->peak_resident,
               r->checksum);
    }
    putchar('}');
}
