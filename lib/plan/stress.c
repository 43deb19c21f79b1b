/* StressGC collects at random allocations, which a short test may never reach. StressGCALot adds:
 *   - polls, as opportunities to collect;
 *   - a collection at every opportunity early in a thread's run, and then at longer intervals;
 *   - a full collection the first time that a call site is reached, however late. It moves old
 *     objects too, which exposes a missing root there. It also promotes every object, so a store
 *     of the new object needs the barrier. */
#include "plan/stress.h"

#include "os/backtrace.h"
#include "os/native.h"
#include "os/random.h"
#include "plan/pacing.h"
#include "plan/safepoint.h"

constexpr unsigned YOUNG_PER_FULL = 3;

/* Under StressGCALot, the interval grows by 1 after this many opportunities. */
constexpr size_t OPPORTUNITIES_PER_STEP = 4096;

/* A call site is identified by this many of the runtime's return addresses. */
constexpr size_t CALL_SITE_DEPTH = 4;
constexpr size_t CALL_SITE_BITS = 1 << 20;
constexpr uintptr_t MIN_PAGE_SIZE = 4096;

bool stress_init(gc_plan *plan, tn_error *error)
{
    if (!plan->options->stress_a_lot)
        return true;
    plan->stressed_call_sites = native_alloc_zeroed(CALL_SITE_BITS / CHAR_BIT);
    return plan->stressed_call_sites ||
           fail(error, TN_OUT_OF_MEMORY, "C heap space: the call sites of -XX:+StressGCALot");
}

void stress_destroy(gc_plan *plan)
{
    native_free((void *)plan->stressed_call_sites);
}

/* Records the caller's call site. Hashes only offsets within pages, which ASLR does not change, so
 * that a run can be repeated. */
static bool is_new_call_site(gc_plan *plan)
{
    void *frames[CALL_SITE_DEPTH];
    uint64_t hash = 0;
    for (size_t i = backtrace_capture_caller(frames, CALL_SITE_DEPTH); i-- > 0;)
        hash = random_next(&(uint64_t){hash + (uintptr_t)frames[i] % MIN_PAGE_SIZE});
    _Atomic uint64_t *word = &plan->stressed_call_sites[hash % CALL_SITE_BITS / WORD_BITS];
    uint64_t mask = get_bit_mask(hash);
    return !(atomic_fetch_or_explicit(word, mask, memory_order_relaxed) & mask);
}

static void count_opportunity(gc_plan *plan, tn_thread *thread)
{
    stress_schedule *schedule = &get_mutator(thread)->stress;
    size_t interval = MIN(plan->options->stress_interval, GIB);
    if (plan->options->stress_a_lot) {
        interval = MIN(interval, 1 + schedule->opportunity_count / OPPORTUNITIES_PER_STEP);
        schedule->opportunity_count++;
        schedule->is_full_pending |= is_new_call_site(plan);
    }
    if (schedule->countdown == 0)
        schedule->countdown = 1 + random_next(&thread->random) % (2 * interval - 1);
    schedule->is_pending |= --schedule->countdown == 0 || schedule->is_full_pending;
}

/* The shares of the stress collections, if the policy has marking cycles. */
constexpr unsigned CYCLE_START_DIVISOR = 8;
constexpr unsigned CYCLE_END_DIVISOR = 32; /* by a full collection, and again by abandoning it */
constexpr unsigned MAX_BATCH_COUNT_SHIFT = 12;

typedef struct {
    gc_plan *plan;
    uint64_t random;
} stress_operation;

static void collect_at_random(void *context)
{
    stress_operation *operation = context;
    gc_plan *plan = operation->plan;
    uint64_t choice = random_next(&operation->random);
    tn_collection kind = TN_COLLECT_YOUNG;
    if (plan->gc->cycle.phase == CYCLE_IDLE) {
        if (choice % (YOUNG_PER_FULL + 1) == 0)
            kind = TN_COLLECT_FULL;
        else if (choice % CYCLE_START_DIVISOR == 1 && policy_has_cycles(&plan->policy))
            kind = TN_COLLECT_CYCLE;
    } else if (choice % CYCLE_END_DIVISOR == 0) {
        kind = TN_COLLECT_FULL;
    } else if (choice % CYCLE_END_DIVISOR == 1) {
        pacing_abandon_cycle(plan);
    } else if (choice % 2) {
        uint64_t collection_count = plan->totals.young_collections + plan->totals.full_collections;
        ptrdiff_t batch_count = (ptrdiff_t)1
                                << random_next(&operation->random) % MAX_BATCH_COUNT_SHIFT;
        pacing_run_steps(plan, &(work_budget){NO_DEADLINE, batch_count}, NO_DEADLINE);
        if (plan->totals.young_collections + plan->totals.full_collections > collection_count)
            return; /* The end of the marking has collected young. */
    }
    plan_collect(plan, (collection_request){kind, TN_CAUSE_STRESS});
}

static void collect_if_pending(gc_plan *plan, tn_thread *thread)
{
    stress_schedule *schedule = &get_mutator(thread)->stress;
    if (!schedule->is_pending)
        return;
    bool is_full = schedule->is_full_pending;
    schedule->is_pending = schedule->is_full_pending = false;
    if (is_full)
        plan_pause_and_collect(plan, thread,
                               (collection_request){TN_COLLECT_FULL, TN_CAUSE_STRESS});
    else
        plan_pause(plan, thread, collect_at_random,
                   &(stress_operation){plan, random_next(&thread->random)});
}

/* Under StressGCALot, every poll takes the slow path. */
static void request_poll_if_needed(const gc_plan *plan, tn_thread *thread)
{
    if (plan->options->stress_a_lot || get_mutator(thread)->stress.is_pending)
        thread_request_poll(thread);
}

void stress_count_allocation(gc_plan *plan, tn_thread *thread, bool may_collect)
{
    count_opportunity(plan, thread);
    if (may_collect)
        collect_if_pending(plan, thread);
    request_poll_if_needed(plan, thread);
}

void stress_run_pending(gc_plan *plan, tn_thread *thread)
{
    if (plan->options->stress_a_lot)
        count_opportunity(plan, thread);
    collect_if_pending(plan, thread);
    request_poll_if_needed(plan, thread);
}

void stress_limit_budgets(const gc_plan *plan, young_parameters *parameters)
{
    size_t interval = plan->options->promotion_failure_interval;
    if (!interval || (plan->totals.young_collections + 1) % interval != 0)
        return;
    /* Promotion fails after anything from 0 bytes to a region. */
    uint64_t seed = plan->options->stress_seed + plan->gc->number;
    uint64_t bits = random_next(&seed);
    parameters->old_budget = MIN(parameters->old_budget, (bits % REGION) >> (bits >> 60));
    parameters->survivor_budget = MIN(parameters->survivor_budget, parameters->old_budget);
}
