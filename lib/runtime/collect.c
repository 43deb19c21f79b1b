/* The public calls that collect or request a collection. */
#include "plan/allocation.h"
#include "plan/explicit.h"
#include "plan/poll_reserve.h"
#include "plan/stress.h"
#include "runtime/out_of_memory.h"
#include "thread/entry.h"
#include "thread/fork.h"

/* Returns whether the collection is to happen. */
static bool check_explicit_call(tn_thread *thread, const char *call, tn_collection kind)
{
    if (!thread_may_call(thread, call))
        return false;
    if (kind != TN_COLLECT_YOUNG && kind != TN_COLLECT_FULL && kind != TN_COLLECT_CYCLE)
        return fail(&thread->error, TN_BAD_ARGUMENT, "%s: %d is no tn_collection", call, (int)kind);
    return !thread->heap->options.disable_explicit_gc;
}

RUNTIME_ENTRY(void, tn_collect, (tn_thread * thread, tn_collection kind), (thread, kind))
{
    if (!check_explicit_call(thread, "tn_collect", kind))
        return;
    if (kind == TN_COLLECT_CYCLE)
        explicit_run_cycle(&thread->heap->plan, thread);
    else
        plan_pause_and_collect(&thread->heap->plan, thread,
                               (collection_request){kind, TN_CAUSE_EXPLICIT});
}

void tn_request_collection(tn_thread *thread, tn_collection kind)
{
    static const deferred_request requests[] = {[TN_COLLECT_YOUNG] = REQUEST_YOUNG,
                                                [TN_COLLECT_FULL] = REQUEST_FULL,
                                                [TN_COLLECT_CYCLE] = REQUEST_CYCLE};
    if (!check_explicit_call(thread, "tn_request_collection", kind))
        return;
    plan_request_of_all_threads(&thread->heap->plan, requests[kind]);
    tlab_disable_inline_path(thread);
}

RUNTIME_ENTRY(bool, tn_collect_step, (tn_thread * thread, uint64_t budget_ns), (thread, budget_ns))
{
    return thread_may_call(thread, "tn_collect_step") &&
           explicit_run_step(&thread->heap->plan, thread, budget_ns);
}

RUNTIME_ENTRY(void, tn_heap_trim, (tn_thread * thread), (thread))
{
    if (thread_may_call(thread, "tn_heap_trim"))
        explicit_trim(&thread->heap->plan, thread);
}

RUNTIME_ENTRY(bool, tn_poll_slow, (tn_thread * thread), (thread))
{
    if (!thread_may_call(thread, "tn_poll"))
        return false;
    gc_plan *plan = &thread->heap->plan;
    tlab_revoke_cursor(thread);
    thread->poll_requested = false;
    /* Cleared first: whoever sets it from now on has a reason that the next line may not see. */
    __atomic_store_n(&thread->abi.poll, 0, __ATOMIC_SEQ_CST);
    plan_enter_safepoint(plan, thread);
    stress_run_pending(plan, thread);
    if (!direct_satisfy_pending(thread))
        return false;
    poll_reserve_end_burst(plan, thread);
    thread_begin_critical(thread);
    bool satisfied = plan_satisfy_pending(plan, thread);
    thread_end_allocation(thread);
    if (!satisfied)
        heap_report_out_of_memory(thread);
    return satisfied;
}

void tn_heap_external_bytes(tn_heap *heap, ptrdiff_t change)
{
    if (external_add_bytes(&heap->plan.external, change))
        plan_request_of_all_threads(&heap->plan, REQUEST_EXTERNAL);
}

void tn_external_bytes(tn_thread *thread, ptrdiff_t change)
{
    if (external_add_bytes(&thread->heap->plan.external, change)) {
        plan_request(&thread->heap->plan, thread, REQUEST_EXTERNAL);
        tlab_disable_inline_path(thread);
    }
}
