/* jemalloc's malloc and free, as the harness sees them. There is no limit and there are no pauses.
 * A workload does not free what is live at its end, just as no collector is asked to. */
#include <err.h>
#include <jemalloc/jemalloc.h>
#include <stdatomic.h>

#include "../harness/bench.h"
#include "../harness/support.h"

struct mutator {
    uint64_t allocated_before;
};

extern const workload *const peer_catalog[];

const variant collector_variants[] = {{.name = "direct", .workloads = peer_catalog}, {}};

const char *malloc_conf = "thp:always";

static atomic_uint_least64_t allocated_bytes;

static uint64_t get_thread_allocated_bytes(void)
{
    uint64_t bytes = 0;
    size_t size = sizeof bytes;
    mallctl("thread.allocated", &bytes, &size, NULL, 0);
    return bytes;
}

void open_collector(const heap_request *request)
{
    if (request->concurrent_marking)
        errx(EXIT_USAGE, "malloc does not support --concurrent");
    allocated_bytes = 0;
}

heap_totals close_collector(void)
{
    return (heap_totals){.allocated_bytes = allocated_bytes};
}

mutator *attach_mutator(void)
{
    static _Thread_local mutator self;
    self.allocated_before = get_thread_allocated_bytes();
    return &self;
}

void detach_mutator(mutator *m)
{
    allocated_bytes += get_thread_allocated_bytes() - m->allocated_before;
}

void collect_full(mutator *m)
{
    (void)m;
}
