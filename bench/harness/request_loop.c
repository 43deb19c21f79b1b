#include "request_loop.h"

#include <math.h>

#include "recorder.h"
#include "support.h"

/* Unpaced requests first replace twice the live data, so that a heap of three times that size has
 * been filled once. The cap bounds the time that this takes in a very large heap. */
constexpr double AGING_LIVE_SIZES = 2;
constexpr double MAX_AGING_BYTES = 512.0 * MIB;

/* Paced but unrecorded requests, as a fraction of the duration: collectors adapt to the rate. */
constexpr double WARM_UP_FRACTION = 0.1;

typedef struct {
    mutator *m;
    const request_source *source;
    void *state;
    uint64_t next_index, checksum;
} request_loop;

size_t get_target_live_bytes(const job *j)
{
    return (size_t)(j->scale * j->live_mib * MIB);
}

/* Spins while idle, since waking from sleep would add the scheduler's latency to each request. */
static void serve_requests(request_loop *loop, size_t count, double interval_ns, double *latency_ms)
{
    uint64_t start = now_ns();
    uint64_t now = start;
    for (size_t i = 0; i < count; i++) {
        uint64_t scheduled = start + (uint64_t)((double)i * interval_ns);
        for (; now < scheduled; now = now_ns())
            poll_safepoint(loop->m);
        loop->checksum = loop->checksum * 31 +
                         loop->source->handle_request(loop->m, loop->state, loop->next_index++);
        now = now_ns();
        if (latency_ms)
            latency_ms[i] = (double)(now - scheduled) / 1e6;
    }
}

uint64_t run_request_loop(mutator *m, const job *j, const request_source *source, void *state)
{
    request_loop loop = {.m = m, .source = source, .state = state};
    double rate = j->rate > 0 ? j->rate : source->default_rate;
    double count = ceil(rate * j->duration_s * j->scale);
    double aging = fmin(AGING_LIVE_SIZES, MAX_AGING_BYTES / (double)get_target_live_bytes(j));
    double *latency_ms = reserve_latencies((size_t)count);
    serve_requests(&loop, (size_t)(aging * (double)source->requests_per_live_size), 0, nullptr);
    serve_requests(&loop, (size_t)(WARM_UP_FRACTION * count), 1e9 / rate, nullptr);
    discard_pauses();
    serve_requests(&loop, (size_t)count, 1e9 / rate, latency_ms);
    return loop.checksum;
}
