/* Boehm's collector at its best, as the harness sees it. It has one heap for the life of the
 * process, so only a process's first workload gives figures that are worth comparing. */
#include <err.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "adapter.h"

#include <gc/gc_mark.h> /* after the adapter has configured <gc.h> */

extern const workload *const peer_catalog[];

const variant collector_variants[] = {
    {.name = "direct", .workloads = peer_catalog},
    {.name = "incremental", .workloads = peer_catalog, .incremental = true},
    {},
};

/* The same as Tenure's default pause goal. */
enum { INCREMENTAL_TIME_LIMIT_MS = 5 };

/* The collector has no option for huge pages, so the link redirects its calls of mmap here. */
// NOLINTBEGIN(bugprone-reserved-identifier)
typeof(mmap) __real_mmap, __wrap_mmap;

void *__wrap_mmap(void *address, size_t size, int protection, int flags, int file, off_t offset)
{
    void *memory = __real_mmap(address, size, protection, flags, file, offset);
    if (memory != MAP_FAILED)
        madvise(memory, size, MADV_HUGEPAGE);
    return memory;
}
// NOLINTEND(bugprone-reserved-identifier)

/* Static, so that the collector finds the lists of scanned objects by itself. */
static mutator mutators[MAX_THREADS + 1];
static size_t heap_limit, allocated_before;

/* The collector does not follow links through pointer-free objects. */
static void mark_pointer_free_lists(void)
{
    for (size_t i = 0; i < COUNT_OF(mutators); i++)
        for (size_t size = 0; size < GC_TINY_FREELISTS; size++)
            for (void **next = mutators[i].free_lists[GC_I_PTRFREE][size]; next; next = *next)
                GC_set_mark_bit(next);
}

static void on_event(GC_EventType event)
{
    static uint64_t start;
    if (event == GC_EVENT_START)
        start = now_ns();
    else if (event == GC_EVENT_MARK_END)
        mark_pointer_free_lists();
    else if (event == GC_EVENT_END)
        record_pause(start, now_ns() - start, PAUSE_FULL);
}

void open_collector(const heap_request *request)
{
    size_t heap_bytes = request->heap_bytes;
    if (request->concurrent_marking)
        errx(EXIT_USAGE, "Boehm's collector does not support --concurrent");
    if (!GC_is_init_called()) {
        GC_set_all_interior_pointers(0); /* saves a byte an object; stacks may still point inside */
        if (heap_bytes)
            setenv("GC_UNMAP_THRESHOLD", "0", 0);
        GC_INIT();
        GC_allow_register_threads(); /* also starts the parallel markers */
        GC_set_warn_proc(GC_ignore_warn_proc);
        GC_set_max_retries(2); /* collect before giving up at the limit */
        GC_set_on_collection_event(on_event);
        if (request->variant->incremental) {
            GC_set_time_limit(INCREMENTAL_TIME_LIMIT_MS);
            GC_enable_incremental();
            if (!GC_is_incremental_mode())
                errx(EXIT_FAILURE, "Boehm's collector does not support incremental mode here");
        }
    }
    if (heap_bytes > GC_get_heap_size())
        GC_expand_hp(heap_bytes - GC_get_heap_size());
    GC_set_max_heap_size(heap_bytes);
    heap_limit = heap_bytes;
    allocated_before = GC_get_total_bytes();
}

heap_totals close_collector(void)
{
    /* Incremental steps raise no events. */
    return (heap_totals){heap_limit, GC_get_total_bytes() - allocated_before,
                         .pauses_unknown = GC_is_incremental_mode()};
}

mutator *attach_mutator(void)
{
    mutator *m = mutators;
    while (__atomic_exchange_n(&m->attached, true, __ATOMIC_ACQUIRE))
        m++;
    struct GC_stack_base stack;
    m->registered = !GC_thread_is_registered() && GC_get_stack_base(&stack) == GC_SUCCESS &&
                    GC_register_my_thread(&stack) == GC_SUCCESS;
    return m;
}

void detach_mutator(mutator *m)
{
    if (m->registered)
        GC_unregister_my_thread();
    __atomic_store_n(&m->attached, false, __ATOMIC_RELEASE);
}

void collect_full(mutator *m)
{
    (void)m;
    GC_gcollect();
}
