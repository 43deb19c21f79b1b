#include "recorder.h"

#include <stdlib.h>
#include <string.h>

#include "support.h"

typedef struct {
    double *milliseconds;
    size_t count, capacity;
} sample_list;

/* Pauses are reported one at a time while the mutators are stopped, so these need no lock. */
static sample_list pauses, latencies;
static size_t pause_counts[PAUSE_KIND_COUNT];
static uint64_t last_pause_end_ns;

void record_pause(uint64_t start_ns, uint64_t duration_ns, pause_kind kind)
{
    bool is_continuation = pauses.count > 0 && start_ns == last_pause_end_ns;
    last_pause_end_ns = start_ns + duration_ns;
    pause_counts[kind]++;
    if (is_continuation) {
        pauses.milliseconds[pauses.count - 1] += (double)duration_ns / 1e6;
        return;
    }
    if (pauses.count == pauses.capacity) {
        pauses.capacity = 2 * pauses.capacity + 1024;
        pauses.milliseconds =
            checked(reallocarray(pauses.milliseconds, pauses.capacity, sizeof(double)));
    }
    pauses.milliseconds[pauses.count++] = (double)duration_ns / 1e6;
}

void discard_pauses(void)
{
    pauses.count = 0;
    memset(pause_counts, 0, sizeof pause_counts);
}

double *reserve_latencies(size_t count)
{
    latencies = (sample_list){checked(reallocarray(nullptr, count, sizeof(double))), count, count};
    explicit_bzero(latencies.milliseconds, count * sizeof(double)); /* takes the page faults now */
    return latencies.milliseconds;
}

/* Frees the samples. */
static distribution summarize_samples(sample_list *samples)
{
    distribution summary = {.count = samples->count};
    for (size_t i = 0; i < samples->count; i++)
        summary.total_ms += samples->milliseconds[i];
    for (percentile_index i = 0; i < PERCENTILE_COUNT; i++)
        summary.percentile_ms[i] = compute_percentile(samples->milliseconds, samples->count,
                                                      percentile_levels[i].fraction);
    free(samples->milliseconds);
    *samples = (sample_list){};
    return summary;
}

recording finish_recording(void)
{
    recording result = {.pauses = summarize_samples(&pauses),
                        .latencies = summarize_samples(&latencies)};
    memcpy(result.pause_counts, pause_counts, sizeof pause_counts);
    discard_pauses();
    return result;
}
