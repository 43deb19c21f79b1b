/* Blocking, and the rejection of calls that a thread may not make. */
#include "os/error.h"
#include "thread/entry.h"
#include "thread/world.h"

static void run_blocked(void *context)
{
    const thread_operation *operation = context;
    thread_block(operation->thread);
    operation->call(operation->argument);
    thread_unblock(operation->thread);
}

void thread_run_blocked(tn_thread *thread, void (*call)(void *), void *argument)
{
    call_with_saved_registers(thread->stack, run_blocked,
                              &(thread_operation){thread, call, argument});
}

typedef struct {
    parker *parker;
    thread_signal flags;
    uint64_t deadline_ns;
} park_request;

static void wait_on_parker(void *context)
{
    const park_request *request = context;
    parker_wait(request->parker, request->flags, request->deadline_ns);
}

void thread_park(tn_thread *thread, thread_signal flags, uint64_t deadline_ns)
{
    thread_run_blocked(thread, wait_on_parker,
                       &(park_request){&thread->parker, flags, deadline_ns});
}

bool thread_reject_call_for(tn_thread *thread, const char *call, const char *reason)
{
    /* Callbacks on several workers may be rejected at once, and one message is enough. */
    if (!atomic_exchange(&thread->rejecting, true)) {
        set_error(&thread->error, TN_BAD_STATE, "%s was called %s", call, reason);
        atomic_store(&thread->rejecting, false);
    }
    return false;
}

bool thread_reject_call(tn_thread *thread, const char *call)
{
    const char *reason = "with a tn_thread that another thread attached";
    if (atomic_load(&thread->state) == THREAD_COLLECTING)
        reason = "from a callback, during a collection";
    else if (thread_is_current(thread))
        reason = "while the thread is blocked";
    else if (!atomic_load(&thread->owner))
        reason = "with a tn_thread that is unbound: call tn_thread_bind first";
    return thread_reject_call_for(thread, call, reason);
}

/* Inside tn_blocking(), the registers that it saved are still there to be scanned. */
bool tn_block_begin(tn_thread *thread)
{
    if (!thread_may_call(thread, "tn_block_begin"))
        return false;
    if (thread->world->scan_stacks && !thread->stack->saved_stack_pointer)
        return fail(&thread->error, TN_BAD_STATE,
                    "tn_block_begin: with scan_stacks, use tn_blocking");
    thread_block(thread);
    return true;
}

void tn_block_end(tn_thread *thread)
{
    if (thread_is_blocked(thread) && thread_is_current(thread))
        thread_unblock(thread);
    else if (thread_may_call(thread, "tn_block_end"))
        fail(&thread->error, TN_BAD_STATE, "tn_block_end was called without tn_block_begin");
}

typedef struct {
    tn_thread *thread;
    void *(*call)(void *);
    void *argument_then_result;
} blocking_call;

static void unblock_at_exit(void *context)
{
    tn_thread *thread = context;
    if (thread_is_blocked(thread))
        thread_unblock(thread);
    thread->stack->saved_stack_pointer = nullptr;
}

/* A thread that exits from the call must be running again before its frames, which hold its roots,
 * are unwound. The call may also have ended the blocking itself. */
static void call_with_cleanup_handler(void *context)
{
    blocking_call *request = context;
    pthread_cleanup_push(unblock_at_exit, request->thread);
    thread_block(request->thread);
    request->argument_then_result = request->call(request->argument_then_result);
    pthread_cleanup_pop(0);
    if (thread_is_blocked(request->thread))
        thread_unblock(request->thread);
}

RUNTIME_ENTRY(void *, tn_blocking, (tn_thread * thread, void *(*call)(void *), void *argument),
              (thread, call, argument))
{
    if (!thread_may_call(thread, "tn_blocking"))
        return nullptr;
    blocking_call request = {thread, call, argument};
    call_with_saved_registers(thread->stack, call_with_cleanup_handler, &request);
    return request.argument_then_result;
}
