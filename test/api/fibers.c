/* Fibers, with precise roots and with scanned stacks. */
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/coroutine.h"
#include "support/fixture.h"
#include "support/mutators.h"
#include "support/process.h"

SUITE(fibers);

typedef enum { PRECISE, SCANNED, SCANNED_MOVING, ROOT_MODE_COUNT } root_mode;

static bool is_scanned;

static void open_fiber_heap(root_mode mode, const char *flags)
{
    is_scanned = mode != PRECISE;
    open_heap_with((tn_config){
        .flags = flags, .scan_stacks = is_scanned, .allow_moving = mode == SCANNED_MOVING});
}

static void push_if_precise(tn_thread *thread, void *slot)
{
    if (!is_scanned)
        tn_root_push(thread, slot);
}

static void free_fiber_and_stack(coroutine *target)
{
    cr_assert(tn_fiber_free(self, target->own.fiber));
    free_coroutine(target);
}

static void collect_and_reuse(void)
{
    collect_young();
    make_garbage(256 * KIB);
    collect_full();
    make_garbage(256 * KIB);
}

static void grow_list(coroutine *current)
{
    void *list = nullptr;
    push_if_precise(self, &list);
    for (size_t length = 0; length < current->argument; length++) {
        void *head = new_node(length);
        as_node(head)->next = list;
        list = head;
        yield_coroutine(current);
        assert_list(list, length + 1);
    }
}

Test(fibers, the_locals_of_interleaved_fibers_survive_under_stress)
{
    for (root_mode mode = 0; mode < ROOT_MODE_COUNT; mode++) {
        open_fiber_heap(mode, "-Xmx16m -XX:+StressGC -XX:StressInterval=10 -XX:+VerifyAfterGC");
        void *own_list = new_list(5);
        TN_ROOT(self, own_list);
        coroutine *coroutines[8];
        for (size_t i = 0; i < COUNT_OF(coroutines); i++)
            coroutines[i] = create_coroutine(self, grow_list, 40);
        while (!coroutines[0]->is_finished)
            for (size_t i = 0; i < COUNT_OF(coroutines); i++)
                cr_assert(resume_coroutine(self, coroutines[i]));
        cr_assert(collection_count() > 10 && tn_root_depth(self) == 0 && !tn_fiber_current(self));
        assert_list(own_list, 5);
        for (size_t i = 0; i < COUNT_OF(coroutines); i++)
            free_fiber_and_stack(coroutines[i]);
    }
}

static void hold_mortal(coroutine *current)
{
    void *local = new_mortal(current->argument);
    push_if_precise(current->thread, &local);
    for (;;) {
        yield_coroutine(current);
        cr_assert_eq(id_of(local), current->argument);
    }
}

constexpr size_t FIBER_COUNT = 50;
static coroutine *suspended[FIBER_COUNT];

static void start_fibers(void (*body)(coroutine *))
{
    for (size_t i = 0; i < FIBER_COUNT; i++) {
        suspended[i] = create_coroutine(self, body, i);
        cr_assert(resume_coroutine(self, suspended[i]));
    }
}

/* A stale word may keep a few objects of a scanned heap. */
static void assert_deaths(size_t expected)
{
    cr_assert(death_count() <= expected && death_count() + (is_scanned ? 5 : 0) >= expected,
              "%zu objects died instead of %zu", death_count(), expected);
}

Test(fibers, a_fiber_is_a_root_until_it_is_freed)
{
    for (root_mode mode = 0; mode < ROOT_MODE_COUNT; mode++) {
        open_fiber_heap(mode, MOVING_HEAP);
        start_fibers(hold_mortal);
        for (size_t round = 0; round < 20; round++)
            collect_young();
        collect_and_reuse();
        assert_deaths(0);
        for (size_t i = 0; i < FIBER_COUNT; i += 2)
            free_fiber_and_stack(suspended[i]);
        collect_and_reuse();
        assert_deaths(FIBER_COUNT / 2);
        for (size_t i = 1; i < FIBER_COUNT; i += 2) {
            cr_assert(resume_coroutine(self, suspended[i]));
            free_fiber_and_stack(suspended[i]);
        }
    }
}

static void **owners;

static void hold_own_owner(coroutine *current)
{
    void *owner = new_mortal(current->argument);
    push_if_precise(self, &owner);
    set_element(*owners, current->argument, owner);
    cr_assert(tn_fiber_set_owner(self, current->own.fiber, owner, &as_node(owner)->other));
    hold_mortal(current);
}

Test(fibers, an_owned_fiber_dies_with_its_owner_though_its_stack_refers_to_that)
{
    for (size_t variant = 0; variant < 2 * (size_t)ROOT_MODE_COUNT; variant++) {
        tn_collection kind = variant % 2 ? TN_COLLECT_CYCLE : TN_COLLECT_FULL;
        open_fiber_heap(variant / 2, MOVING_HEAP);
        owners = keep(new_refs(FIBER_COUNT));
        start_fibers(hold_own_owner);
        collect_and_reuse();
        assert_deaths(0);
        for (size_t i = 0; i < FIBER_COUNT; i++) {
            cr_assert(resume_coroutine(self, suspended[i]));
            if (i % 2)
                set_element(*owners, i, nullptr);
        }
        tn_collect(self, kind);
        if (is_scanned && kind == TN_COLLECT_CYCLE) /* A fiber that has just run outlives one. */
            tn_collect(self, kind);
        assert_deaths(FIBER_COUNT); /* half the owners, and what their fibers held */
        for (size_t i = 0; i < FIBER_COUNT; i += 2)
            cr_assert(resume_coroutine(self, suspended[i]));
        close_heap();
        for (size_t i = 0; i < FIBER_COUNT; i++)
            free_coroutine(suspended[i]);
    }
}

static void drop_own_owner(coroutine *current)
{
    void *owner = new_mortal(0);
    cr_assert(tn_fiber_set_owner(self, current->own.fiber, owner, &as_node(owner)->other));
    collect_and_reuse();
}

Test(fibers, a_running_fiber_keeps_its_owner_and_the_threads_own_roots)
{
    open_fiber_heap(PRECISE, MOVING_HEAP);
    void *local = new_mortal(7);
    TN_ROOT(self, local);
    coroutine *target = create_coroutine(self, drop_own_owner, 0);
    cr_assert(resume_coroutine(self, target));
    cr_assert(death_count() == 0 && id_of(local) == 7);
    collect_full();
    cr_assert_eq(death_count(), 1);
    free_coroutine(target);
}

/* A young collection that read one of these stacks would crash. */
Test(fibers, a_young_collection_does_not_read_a_fiber_that_has_not_run)
{
    for (root_mode mode = 0; mode < ROOT_MODE_COUNT; mode++) {
        open_fiber_heap(mode, "-Xmx32m -Xmn8m -XX:MaxTenuringThreshold=2");
        start_fibers(hold_mortal);
        for (size_t round = 0; round <= TN_MAX_AGE + 1; round++)
            collect_young();
        for (size_t i = 0; i < FIBER_COUNT; i++)
            mprotect((void *)suspended[i]->own.stack, suspended[i]->own.stack_size, PROT_NONE);
        make_garbage(16 * MIB);
        collect_young();
        cr_assert(heap_stats().full_collections == 0 && death_count() == 0);
        for (size_t i = 0; i < FIBER_COUNT; i++)
            free_fiber_and_stack(suspended[i]);
    }
}

static void **receiver_slot;

static void receive_list(coroutine *current)
{
    void *received = nullptr;
    push_if_precise(self, &received);
    receiver_slot = &received;
    yield_coroutine(current);
    assert_list(received, 10);
    receiver_slot = nullptr;
}

[[gnu::noinline]] static void send_list(coroutine *receiver)
{
    *receiver_slot = new_list(10);
    tn_fiber_touch(self, receiver->own.fiber);
}

Test(fibers, a_touch_covers_a_store_into_a_suspended_fiber)
{
    for (root_mode mode = 0; mode < ROOT_MODE_COUNT; mode++) {
        open_fiber_heap(mode, MOVING_HEAP);
        coroutine *receiver = create_coroutine(self, receive_list, 0);
        cr_assert(resume_coroutine(self, receiver));
        collect_and_reuse();
        collect_young();
        send_list(receiver);
        collect_and_reuse();
        cr_assert(resume_coroutine(self, receiver) && receiver->is_finished);
        free_fiber_and_stack(receiver);
    }
}

Test(fibers, the_verifier_finds_a_missing_touch)
{
    open_fiber_heap(PRECISE, "-Xmx16m -Xmn4m");
    coroutine *receiver = create_coroutine(self, receive_list, 0);
    cr_assert(resume_coroutine(self, receiver));
    collect_full();
    *receiver_slot = new_node(0);
    cr_assert_not(tn_heap_verify(self));
    assert_error(TN_CORRUPT_HEAP, "tenure/Fiber");
    free_fiber_and_stack(receiver);
}

static void **mailbox;

/* Each mortal is only ever in one fiber or in the mailbox, and some are replaced by young ones. */
static void exchange_mortals(coroutine *current)
{
    void *local = new_mortal(0);
    push_if_precise(self, &local);
    for (size_t round = current->argument;; round++) {
        yield_coroutine(current);
        cr_assert_eq(tn_class_of(self, local), mortal_class);
        if (round % 16 == 0) {
            void *replacement = new_mortal(0);
            as_node(replacement)->next = local;
            local = replacement;
        }
        void *received = *mailbox;
        *mailbox = local;
        local = received;
    }
}

Test(fibers, a_marking_cycle_finds_objects_that_move_between_fibers)
{
    for (root_mode mode = 0; mode < ROOT_MODE_COUNT; mode++) {
        open_fiber_heap(mode, "-Xmx64m -XX:MaxGCPauseMillis=1");
        keep(new_list(is_sanitized() ? 50'000 : 500'000));
        mailbox = keep(new_mortal(0));
        start_fibers(exchange_mortals);
        collect_full();
        for (size_t step = 0; heap_stats().cycles < 3; step++) {
            tn_request_collection(self, TN_COLLECT_CYCLE);
            make_garbage(64 * KIB);
            cr_assert(resume_coroutine(self, suspended[step * 7 % FIBER_COUNT]));
            if (step % 8 == 0)
                collect_young();
        }
        assert_heap_is_sound();
        assert_deaths(0);
        for (size_t i = 0; i < FIBER_COUNT; i++)
            free_fiber_and_stack(suspended[i]);
    }
}

static void resume_all(size_t)
{
    for (size_t i = 0; i < FIBER_COUNT; i++)
        cr_assert(resume_coroutine(self, suspended[i]));
    collect_and_reuse();
}

Test(fibers, another_thread_may_resume_a_fiber)
{
    for (root_mode mode = 0; mode < ROOT_MODE_COUNT; mode++) {
        open_fiber_heap(mode, MOVING_HEAP);
        start_fibers(hold_mortal);
        run_mutators(1, resume_all);
        resume_all(0);
        assert_deaths(0);
        for (size_t i = 0; i < FIBER_COUNT; i++)
            free_fiber_and_stack(suspended[i]);
    }
}

static void yield_inside_root(coroutine *current)
{
    void *local = new_node(3);
    TN_ROOT(self, local);
    yield_coroutine(current);
    cr_assert_eq(id_of(local), 3);
}

static void fail_to_resume(size_t)
{
    cr_assert_not(resume_coroutine(self, suspended[0]));
    assert_error(TN_BAD_STATE, "only the same tn_thread");
    collect_and_reuse();
}

Test(fibers, a_fiber_inside_tn_root_stays_with_its_tn_thread)
{
    open_fiber_heap(PRECISE, MOVING_HEAP);
    suspended[0] = create_coroutine(self, yield_inside_root, 0);
    cr_assert(resume_coroutine(self, suspended[0]));
    run_mutators(1, fail_to_resume);
    cr_assert(resume_coroutine(self, suspended[0]) && suspended[0]->is_finished);
    free_fiber_and_stack(suspended[0]);
}

static void do_nothing(void *)
{
}

static void make_bad_calls(coroutine *current)
{
    cr_assert_eq(tn_fiber_current(self), current->own.fiber);
    cr_assert_not(tn_fiber_free(self, current->own.fiber));
    assert_error(TN_BAD_STATE, "is running");
    cr_assert_null(tn_fiber_switch(self, current->own.fiber, do_nothing, nullptr));
    assert_error(TN_BAD_STATE, "already running");
    cr_assert_not(tn_thread_unbind(self));
    assert_error(TN_BAD_STATE, "on a fiber");
}

Test(fibers, bad_calls_are_rejected)
{
    open_fiber_heap(SCANNED, "-Xmx16m");
    cr_assert_null(tn_fiber_new(self, nullptr, 0));
    assert_error(TN_BAD_ARGUMENT, "not a stack");
    cr_assert_null(tn_fiber_new(self, suspended, SIZE_MAX));
    assert_error(TN_BAD_ARGUMENT, "not a stack");
    cr_assert_null(tn_fiber_switch(self, nullptr, do_nothing, nullptr));
    assert_error(TN_BAD_ARGUMENT, "already on its own stack");
    coroutine *target = create_coroutine(self, make_bad_calls, 0);
    cr_assert_null(tn_fiber_switch(self, target->own.fiber, nullptr, nullptr));
    assert_error(TN_BAD_ARGUMENT, "callback is NULL");
    cr_assert_not(tn_fiber_set_owner(self, target->own.fiber, nullptr, nullptr));
    assert_error(TN_BAD_ARGUMENT, "not a reference");

    tn_heap *other_heap = tn_heap_create(&(tn_config){.flags = "-Xmx8m"}, nullptr);
    tn_thread *other = tn_attach(other_heap);
    cr_assert_not(tn_fiber_free(other, target->own.fiber));
    cr_assert(strstr(tn_last_error(other)->message, "not a fiber of this heap"));
    tn_heap_destroy(other_heap);

    cr_assert(resume_coroutine(self, target));
    free_fiber_and_stack(target);
}

/* ---- Plain makecontext, which the sanitizers cannot follow ---- */

static ucontext_t main_context, fiber_context;
static char fiber_stack[256 * KIB];

static void prepare_context(void (*body)(void))
{
    if (is_sanitized())
        cr_skip_test("this switch is not announced to the sanitizers");
    getcontext(&fiber_context);
    fiber_context.uc_stack = (stack_t){.ss_sp = fiber_stack, .ss_size = sizeof fiber_stack};
    fiber_context.uc_link = &main_context;
    makecontext(&fiber_context, body, 0);
}

static void enter_context(void *)
{
    swapcontext(&main_context, &fiber_context);
}

static void return_with_a_root(void)
{
    static void *root;
    root = new_mortal(0);
    tn_root_push(self, &root);
}

Test(fibers, a_fiber_that_returns_through_uc_link_has_finished)
{
    prepare_context(return_with_a_root);
    open_fiber_heap(PRECISE, MOVING_HEAP);
    void *local = new_mortal(1);
    TN_ROOT(self, local);
    tn_fiber *fiber = tn_fiber_new(self, nullptr, 0);
    cr_assert_eq(tn_fiber_switch(self, fiber, enter_context, nullptr), self);
    collect_full();
    cr_assert(!tn_fiber_current(self) && death_count() == 1 && id_of(local) == 1);
    cr_assert_null(tn_fiber_switch(self, fiber, enter_context, nullptr));
    assert_error(TN_BAD_STATE, "has finished");
}

static void collect_on_unregistered_stack(size_t)
{
    enter_context(nullptr);
}

Test(fibers, collecting_on_an_unregistered_stack_aborts_with_a_message_on_any_thread)
{
    prepare_context(collect_young);
    for (size_t on_secondary_thread = 0; on_secondary_thread < 2; on_secondary_thread++) {
        int pipe_ends[2];
        cr_assert_eq(pipe(pipe_ends), 0);
        pid_t child = fork();
        if (child == 0) {
            dup2(pipe_ends[1], STDERR_FILENO);
            signal(SIGABRT, SIG_DFL);
            setrlimit(RLIMIT_CORE, &(struct rlimit){});
            open_fiber_heap(SCANNED, "-Xmx16m");
            if (on_secondary_thread)
                run_mutators(1, collect_on_unregistered_stack);
            else
                collect_on_unregistered_stack(0);
            _exit(0);
        }
        close(pipe_ends[1]);
        int status = 0;
        char message[512] = "";
        cr_assert_eq(waitpid(child, &status, 0), child);
        cr_assert_gt(read(pipe_ends[0], message, sizeof message - 1), 0);
        cr_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT, "status %#x", status);
        cr_assert(strstr(message, "unregistered stack"), "%s", message);
        close(pipe_ends[0]);
    }
}
