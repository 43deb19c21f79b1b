#include "plan/allocation.h"

#include "plan/pacing.h"
#include "plan/poll_reserve.h"
#include "plan/safepoint.h"

/* ---- The allocation-failure sequence ---- */

const allocation_fallback metaspace_fallbacks[] = {
    {.request = {TN_COLLECT_FULL, TN_CAUSE_METADATA}, .mode = MODE_GROW_HEAP},
    {.request = {TN_COLLECT_FULL, TN_CAUSE_METADATA_LAST_RESORT},
     .mode = MODE_GROW_HEAP,
     .is_last = true}};

/* Most buffers die young, so the cheapest collection comes first. */
const allocation_fallback direct_memory_fallbacks[] = {
    {.request = {TN_COLLECT_YOUNG, TN_CAUSE_EXTERNAL}, .mode = MODE_GROW_HEAP},
    {.request = {TN_COLLECT_CYCLE, TN_CAUSE_EXTERNAL}, .mode = MODE_GROW_HEAP},
    {.request = {TN_COLLECT_FULL, TN_CAUSE_EXTERNAL}, .mode = MODE_GROW_HEAP},
    {.request = {TN_COLLECT_FULL, TN_CAUSE_LAST_RESORT}, .mode = MODE_GROW_HEAP, .is_last = true}};

typedef struct {
    gc_plan *plan;
    tn_thread *thread;
    const allocation_fallback *fallbacks;
    allocation_attempt *attempt;
    void *context;
    bool succeeded;
} failure_sequence;

static void run_fallbacks(void *context)
{
    failure_sequence *sequence = context;
    gc_plan *plan = sequence->plan;
    for (const allocation_fallback *step = sequence->fallbacks;; step++) {
        if (step->request.kind == TN_COLLECT_CYCLE) {
            if (plan->gc->cycle.phase < CYCLE_MARKING)
                continue;
            plan->cycle.progress.limit_ns = 0;
            pacing_run_steps(plan, nullptr, 0);
        } else if (!step->skips_collection && plan_collect(plan, step->request)) {
            while (step->request.kind != TN_COLLECT_FULL) /* It has escalated. */
                step++;
        }
        sequence->succeeded = sequence->attempt(sequence->context, step->mode);
        if (sequence->succeeded || step->is_last)
            return;
        thread_retire_buffers(sequence->thread);
    }
}

bool attempt_with_lock(tn_thread *thread, allocation_attempt *attempt, void *context,
                       allocation_mode mode)
{
    pthread_mutex_lock(&thread->world->lock);
    bool succeeded = attempt(context, mode);
    pthread_mutex_unlock(&thread->world->lock);
    return succeeded;
}

bool satisfy_failed_allocation(gc_plan *plan, tn_thread *thread,
                               const allocation_fallback *fallbacks, allocation_attempt *attempt,
                               void *context)
{
    failure_sequence sequence = {plan, thread, fallbacks, attempt, context, false};
    while (!plan_try_pause(plan, thread, run_fallbacks, &sequence))
        if (attempt_with_lock(thread, attempt, context, MODE_WITHIN_CAPACITY))
            return true;
    return sequence.succeeded;
}

/* ---- Heap memory ---- */

typedef struct {
    gc_plan *plan;
    tn_thread *thread;
    allocation_request *request;
    const char *failure; /* the cause, if the latest attempt failed */
    bool is_commit_refused;
} heap_allocation;

static bool acquire_handles(tn_thread *thread, size_t limit)
{
    heap_spaces *spaces = thread->world->spaces;
    if (spaces->map.mode == TN_DIRECT_REFERENCES ||
        handles_refill(spaces, &thread->handles, &thread->abi))
        return true;
    /* About as many as its TLAB will need, unless that would displace the objects. */
    size_t bytes =
        MIN(thread->tlab.next_size / 4, subtract_saturating(limit, get_footprint(spaces)) / 16);
    handles_acquire_pages(spaces, &thread->handles, 1 + bytes / spaces->handles.pool.unit, limit);
    return handles_refill(spaces, &thread->handles, &thread->abi);
}

static bool allocate_large(heap_spaces *spaces, allocation_request *request, block_state state,
                           size_t limit)
{
    const large_object *large =
        large_allocate(spaces, request->size, request->max_padding, state, limit);
    if (!large)
        return false;
    request->start = large->start;
    request->zero_from =
        resident_claim(spaces, (address_range){large->start, large->start + large->size});
    spaces->allocated += request->size;
    *get_used_counter(spaces, state) += request->size;
    return true;
}

static bool allocate_in(tn_thread *thread, allocation_request *request, allocation_space space,
                        const allocation_budget *budget)
{
    heap_spaces *spaces = thread->world->spaces;
    size_t size = request->size;
    size_t padded_size = size > MAX_SMALL ? size : get_padded_size(request);
    if (space == SPACE_EDEN && size <= MAX_SMALL && padded_size <= get_tlab_free_bytes(thread))
        return true;
    if (padded_size > (space == SPACE_EDEN ? budget->eden : budget->old))
        return false;
    if (size > MAX_SMALL)
        return allocate_large(spaces, request, space == SPACE_EDEN ? BLOCK_EDEN : BLOCK_OLD,
                              budget->footprint);
    if (space == SPACE_EDEN)
        return tlab_refill(thread, padded_size, budget->eden, budget->footprint);
    address_range chunk =
        chunk_allocate(spaces, space, padded_size, padded_size, budget->footprint);
    if (!chunk.start)
        return false;
    align_range(&chunk, request->max_padding);
    request->start = chunk.start;
    request->zero_from = chunk.start + size;
    fill_range((address_range){request->zero_from, chunk.end});
    spaces->allocated += size;
    spaces->old_used += size;
    return true;
}

static allocation_budget get_budget(const gc_plan *plan, size_t size, allocation_mode mode)
{
    if (mode == MODE_DEFER_COLLECTION)
        return (allocation_budget){MAX(size, REGION), SIZE_MAX, plan->options->max_heap};
    allocation_budget budget =
        plan->policy.rules->get_budget(&plan->policy, plan_get_occupancy(plan), size, mode);
    if (size <= MAX_SMALL)
        budget.footprint =
            MIN(budget.footprint, plan->options->max_heap - plan->gc->spaces->large_reserve);
    if (plan->eden_exhausted)
        budget.eden = MAX(budget.eden, plan->gc->spaces->eden_chunks.bytes);
    return budget;
}

/* A region that holds a pin is never free again for the handles of the objects in its chunks.
 * Large objects ignore the reserve: they use no chunk, so each would cost a collection. */
static size_t get_handle_reserve(const gc_plan *plan)
{
    constexpr size_t FREE_BYTES_PER_RESERVED_BYTE = 4;
    if (plan->gc->spaces->map.mode == TN_DIRECT_REFERENCES || !plan->gc->young.has_retained)
        return 0;
    return subtract_saturating(plan->options->max_heap,
                               plan->gc->spaces->old_used +
                                   get_handles_footprint(plan->gc->spaces)) /
           FREE_BYTES_PER_RESERVED_BYTE;
}

static bool allocate_in_any_space(gc_plan *plan, tn_thread *thread, allocation_request *request,
                                  allocation_mode mode)
{
    thread->world->spaces->large_reserve = policy_get_large_reserve(&plan->policy);
    allocation_budget budget = get_budget(plan, get_padded_size(request), mode);
    allocation_space space = request->space;
    if (space == SPACE_EDEN && request->size > plan->policy.sizes.max_young_object)
        space = SPACE_OLD;
    /* Objects in free chunks need new handles too, which must not use up the reserve for polls. */
    size_t max_heap = plan->options->max_heap;
    size_t reserve = mode == MODE_WITHIN_CAPACITY && !plan_may_collect(plan) ? max_heap / 128 : 0;
    if (!acquire_handles(thread, MIN(budget.footprint, max_heap - reserve)))
        return false;
    if (mode < MODE_GROW_HEAP && request->size <= MAX_SMALL)
        budget.footprint = MIN(budget.footprint, max_heap - get_handle_reserve(plan));
    bool succeeded = allocate_in(thread, request, space, &budget);
    if (mode < MODE_GROW_HEAP)
        return succeeded;
    plan->eden_exhausted |=
        !succeeded && mode == MODE_GROW_HEAP && space == SPACE_EDEN && request->size <= MAX_SMALL;
    succeeded =
        succeeded ||
        (space != SPACE_FIXED &&
         allocate_in(thread, request, space == SPACE_OLD ? SPACE_EDEN : SPACE_OLD, &budget)) ||
        allocate_in(thread, request, SPACE_FIXED, &budget);
    if (succeeded && mode == MODE_GROW_HEAP)
        plan->policy.rules->grow_to(&plan->policy, plan_get_occupancy(plan));
    return succeeded;
}

/* Clearing fresh pages takes the kernel longer than filling them takes the program. */
static void prefault_ahead(gc_plan *plan, const char *address)
{
    if (plan->gc->world->thread_count >= plan->options->workers)
        return;
    char *page = resident_claim_ahead(plan->gc->spaces, address, plan->policy.sizes.footprint);
    if (page)
        worker_pool_prefault(&plan->gc->pool, page);
}

static bool attempt_heap_allocation(void *context, allocation_mode mode)
{
    heap_allocation *allocation = context;
    gc_plan *plan = allocation->plan;
    tn_thread *thread = allocation->thread;
    allocation_request *request = allocation->request;
    heap_spaces *spaces = plan->gc->spaces;
    bool exceeds_limit = mode == MODE_GROW_HEAP && plan_exceeds_overhead_limit(plan);
    if (plan->last_old.cause == TN_CAUSE_LAST_RESORT)
        plan->overhead_limit_count = 0;
    if (mode == MODE_GROW_HEAP)
        allocation->failure = exceeds_limit ? "GC overhead limit exceeded"
                              : world_has_complete_roots(thread->world) ? "Java heap space"
                                                                        : "C heap space";
    if (exceeds_limit)
        return false;
    /* Another collection is worth its cost only once all that the last one freed is in use. */
    if (mode == MODE_WITHIN_CAPACITY &&
        (plan->eden_exhausted || plan->gc->remembered->state == REMEMBERED_OLD_OVERFLOWED))
        mode = MODE_GROW_HEAP;
    spaces->allocating_user = thread->world->thread_count > 1 ? thread->pool_user : ANY_USER;
    bool succeeded = allocate_in_any_space(plan, thread, request, mode);
    spaces->allocating_user = ANY_USER;
    allocation->is_commit_refused = spaces->commit.error != 0;
    plan->last_young.max_request = MAX(plan->last_young.max_request,
                                       succeeded && request->size > MAX_SMALL ? request->size : 0);
    plan->policy.has_large_objects |= request->size > MAX_SMALL;
    if (succeeded) {
        prefault_ahead(plan,
                       request->start ? request->start + request->size - 1 : thread->abi.cursor);
        pacing_count_allocation(plan, thread);
    }
    return succeeded;
}

static bool defer_collection(heap_allocation *allocation)
{
    tn_thread *thread = allocation->thread;
    plan_request(allocation->plan, thread, REQUEST_ALLOCATION);
    if (attempt_with_lock(thread, attempt_heap_allocation, allocation, MODE_DEFER_COLLECTION))
        return true;
    get_mutator(thread)->pending_size = allocation->request->size;
    get_mutator(thread)->pending_padding = allocation->request->max_padding;
    get_mutator(thread)->pending_space = allocation->request->space;
    thread_request_poll(thread);
    return fail(&thread->error, TN_NEEDS_POLL,
                "no room for %zu bytes without collecting: call tn_poll and try again",
                allocation->request->size);
}

bool plan_allocate(gc_plan *plan, tn_thread *thread, allocation_request *request, bool may_collect)
{
    heap_allocation allocation = {.plan = plan, .thread = thread, .request = request};
    if (!plan_may_collect(plan))
        poll_reserve_start_burst(thread);
    if (attempt_with_lock(thread, attempt_heap_allocation, &allocation, MODE_WITHIN_CAPACITY))
        return true;
    if (!may_collect)
        return defer_collection(&allocation);
    if (satisfy_failed_allocation(plan, thread, plan->policy.rules->fallbacks,
                                  attempt_heap_allocation, &allocation))
        return true;

    if (allocation.is_commit_refused)
        return fail(&thread->error, TN_OUT_OF_MEMORY,
                    "%s: no room for %zu bytes, because the kernel refused to commit memory: check "
                    "ulimit -d, vm.overcommit_memory and vm.max_map_count",
                    allocation.failure, request->size);
    return fail(&thread->error, TN_OUT_OF_MEMORY, "%s: no room for %zu bytes within -Xmx%zuk",
                allocation.failure, request->size, plan->options->max_heap / KIB);
}

bool plan_may_grow_large(const gc_plan *plan, const large_object *large, size_t size)
{
    const heap_spaces *spaces = plan->gc->spaces;
    return size <= get_range_size(
                       (address_range){large->start, get_free_range_after(spaces, large).end}) &&
           (size <= plan->policy.sizes.max_young_object ||
            get_block_state(&spaces->map, large->start) & IS_OLD);
}

/* A survivor returns to Eden, since only collections add to the survivor space. */
char *plan_grow_large(gc_plan *plan, tn_thread *thread, large_object *large, size_t size,
                      allocation_mode mode)
{
    heap_spaces *spaces = plan->gc->spaces;
    block_state old_state = get_block_state(&spaces->map, large->start);
    block_state state = old_state & IS_OLD ? BLOCK_OLD : BLOCK_EDEN;
    size_t old_size = large->size;
    size_t required = state == old_state ? size - old_size : size;
    allocation_budget budget = get_budget(plan, required, mode);
    if (required > (state & IS_OLD ? budget.old : budget.eden) ||
        !large_resize(spaces, large, size, budget.footprint))
        return nullptr;
    large_set_state(spaces, large, state);
    *get_used_counter(spaces, old_state) -= old_size;
    *get_used_counter(spaces, state) += size;
    spaces->allocated += size - old_size;
    thread->allocated += size - old_size;
    if (mode == MODE_GROW_HEAP)
        plan->policy.rules->grow_to(&plan->policy, plan_get_occupancy(plan));
    pacing_count_allocation(plan, thread);
    return resident_claim(spaces, (address_range){large->start + old_size, large->start + size});
}

/* Frees memory that plan_allocate() returned and no object used. */
static void undo_allocation(heap_spaces *spaces, const allocation_request *request)
{
    bool is_young = get_object_state(&spaces->map, request->start) & IS_YOUNG;
    *(is_young ? &spaces->eden_used : &spaces->old_used) -= request->size;
    spaces->allocated -= request->size;
    if (request->size <= MAX_SMALL) {
        chunk_free(spaces, get_region(spaces, request->start)->fixed ? SPACE_FIXED : SPACE_OLD,
                   (address_range){request->start, request->start + request->size});
        return;
    }
    large_object *large = find_large_object(spaces, request->start);
    large_object **link = &spaces->large.young;
    while (is_young && *link != large)
        link = &(*link)->next_young;
    if (is_young)
        *link = large->next_young;
    large_free(spaces, large);
}

bool plan_satisfy_pending(gc_plan *plan, tn_thread *thread)
{
    plan_mutator *mutator = get_mutator(thread);
    allocation_request request = {.size = mutator->pending_size,
                                  .max_padding = mutator->pending_padding,
                                  .space = mutator->pending_space};
    mutator->pending_size = 0;
    if (request.size && !plan_allocate(plan, thread, &request, true))
        return false;
    if (request.start) {
        pthread_mutex_lock(&thread->world->lock);
        undo_allocation(plan->gc->spaces, &request);
        pthread_mutex_unlock(&thread->world->lock);
    }
    return true;
}
