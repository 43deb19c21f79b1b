/* Everything that a collection needs is reserved here, and committed as the heap grows. */
#include "gc/plab.h"
#include "gc/relocation.h"
#include "os/native.h"

constexpr size_t DEFAULT_STACK_ENTRIES = 1 << 16;
constexpr size_t HEAP_BYTES_PER_STACK_BYTE = 4;

/* The entries of one worker's stack, if all stacks together may take `budget` bytes. */
static size_t get_stack_limit(const heap_options *options, size_t budget)
{
    size_t entries = options->mark_stack_entries
                         ? options->mark_stack_entries
                         : MAX(budget / options->workers / WORD, DEFAULT_STACK_ENTRIES);
    return MIN(entries, options->max_heap / WORD);
}

/* The whole pages that a stack of `limit` entries takes, with the zero below it. */
static size_t get_stack_size(size_t limit)
{
    return round_up((1 + limit + STACK_RESERVE) * WORD, get_page_size());
}

static bool init_tracer(collector *gc, heap_generation generation, tn_error *error)
{
    const heap_options *options = gc->spaces->options;
    bool is_old = generation == GENERATION_OLD;
    gc_tracer *tracer = is_old ? &gc->old_tracer : &gc->young_tracer;
    *tracer = (gc_tracer){.gc = gc,
                          .generation = generation,
                          .worker_stride = sizeof(copy_worker),
                          .overflow_bits = gc->spaces->overflow_bits[generation]};
    size_t limit = get_stack_limit(options, 0);
    size_t stack_size = get_stack_size(
        get_stack_limit(options, is_old ? options->max_heap / HEAP_BYTES_PER_STACK_BYTE : 0));
    char *stacks = nullptr;
    const side_table tables[] = {
        {&tracer->workers, TABLE_FIXED,
         .size = options->workers * (tracer->worker_stride + sizeof(shared_queue))},
        {&stacks, TABLE_ON_DEMAND, options->workers * stack_size, .is_scratch = true},
        {&tracer->discovery.pending.buckets, TABLE_LIST, sizeof(weak_node *), HEAP_BYTES_PER_BUCKET,
         .is_scratch = true},
    };
    if (!commit_add_tables(gc->spaces, tables, COUNT_OF(tables), error))
        return false;
    shared_queue *queues =
        (shared_queue *)((uintptr_t)tracer->workers + options->workers * tracer->worker_stride);
    for (size_t i = 0; i < options->workers; i++) {
        uintptr_t *stack = (uintptr_t *)(stacks + i * stack_size);
        if (!commit_table_range(gc->spaces, stack, get_stack_size(limit)))
            return fail(error, TN_OUT_OF_MEMORY, "Could not commit %zuKB for a GC worker's stack",
                        get_stack_size(limit) / KIB);
        *get_worker_at(tracer, i) = (gc_worker){.top = stack + 1,
                                                .bottom = stack + 1,
                                                .limit = stack + 1 + limit,
                                                .gc = gc,
                                                .tracer = tracer,
                                                .queue = &queues[i]};
        lock_init(&queues[i].lock);
        if (is_old && i >= 1 && i <= gc->cycle.background_count &&
            !(get_worker_at(tracer, i)->deferred =
                  native_alloc(DEFERRED_CAPACITY * sizeof(object *))))
            return fail(error, TN_OUT_OF_MEMORY, "C heap space: the tables of concurrent marking");
    }
    return true;
}

bool collector_init(collector *gc, tn_error *error)
{
    heap_spaces *spaces = gc->spaces;
    const side_table tables[] = {
        {&gc->relocations, TABLE_REGIONS, sizeof(relocation), REGION, .is_scratch = true},
        {&gc->block_locks, TABLE_HEAP, sizeof(atomic_bool), BLOCK, .is_scratch = true},
        {&gc->sparse, TABLE_LIST, sizeof(heap_region *), REGION, .is_scratch = true},
    };
    lock_init(&gc->lock);
    if (!worker_pool_init(&gc->pool, (unsigned)spaces->options->workers, spaces->commit.huge_size))
        return fail(error, TN_OUT_OF_MEMORY, "C heap space: the GC worker pool");
    return commit_add_tables(spaces, tables, COUNT_OF(tables), error) &&
           init_tracer(gc, GENERATION_YOUNG, error) && init_tracer(gc, GENERATION_OLD, error);
}

/* The pages that the worker's stack needs for `limit` entries, beyond its default limit's. */
static address_range get_stack_extension(const gc_worker *worker, size_t limit)
{
    char *stack = (char *)(worker->bottom - 1);
    return (address_range){stack + get_stack_size(get_stack_limit(worker->gc->spaces->options, 0)),
                           stack + get_stack_size(limit)};
}

void collector_deepen_stacks(collector *gc)
{
    const heap_spaces *spaces = gc->spaces;
    size_t budget = MIN(get_footprint(spaces) / HEAP_BYTES_PER_STACK_BYTE,
                        subtract_saturating(spaces->options->max_heap, spaces->resident.bytes));
    size_t limit = get_stack_limit(spaces->options, budget);
    for (size_t i = 0; i < gc->pool.size; i++) {
        gc_worker *worker = get_worker_at(&gc->old_tracer, i);
        address_range extension = get_stack_extension(worker, limit);
        if (extension.start < extension.end &&
            commit_table_range(spaces, extension.start, get_range_size(extension)))
            worker->limit = worker->bottom + limit;
    }
}

void collector_restore_stacks(collector *gc)
{
    for (size_t i = 0; i < gc->pool.size; i++) {
        gc_worker *worker = get_worker_at(&gc->old_tracer, i);
        address_range extension =
            get_stack_extension(worker, (size_t)(worker->limit - worker->bottom));
        worker->limit = worker->bottom + get_stack_limit(gc->spaces->options, 0);
        if (extension.start < extension.end)
            decommit_table_range(gc->spaces, extension.start, get_range_size(extension));
    }
}

void collector_free(collector *gc)
{
    worker_pool_free(&gc->pool);
    native_free(gc->cycle.evacuation.slots);
    for (size_t i = 1; gc->old_tracer.workers && i <= gc->cycle.background_count; i++)
        native_free(get_worker_at(&gc->old_tracer, i)->deferred);
    table_clear(&gc->young_pins);
    table_clear(&gc->old_pins);
    table_clear(&gc->layout_warnings);
    reference_list_free(&gc->weak.destructible);
    reference_list_free(&gc->weak.finalizable);
    reference_list_free(&gc->weak.ready);
}
