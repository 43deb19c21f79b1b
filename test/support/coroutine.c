#include "coroutine.h"

#include <stdlib.h>
#include <sys/mman.h>

constexpr size_t STACK_SIZE = 1 << 20;

/* Weak, and so null in a build without that sanitizer. */
#define FROM_SANITIZER(name) __asm__(name) __attribute__((weak))
void asan_start_switch(void **fake_stack, const void *stack, size_t size)
    FROM_SANITIZER("__sanitizer_start_switch_fiber");
void asan_finish_switch(void *fake_stack, const void **previous_stack, size_t *previous_size)
    FROM_SANITIZER("__sanitizer_finish_switch_fiber");
void asan_unpoison(const void *start, size_t size) FROM_SANITIZER("__asan_unpoison_memory_region");
void *tsan_get_fiber(void) FROM_SANITIZER("__tsan_get_current_fiber");
void *tsan_create_fiber(unsigned flags) FROM_SANITIZER("__tsan_create_fiber");
void tsan_destroy_fiber(void *fiber) FROM_SANITIZER("__tsan_destroy_fiber");
void tsan_switch_fiber(void *fiber, unsigned flags) FROM_SANITIZER("__tsan_switch_to_fiber");

typedef struct {
    coroutine_context *from, *to;
} context_switch;

static void switch_stacks(void *argument)
{
    context_switch request = *(context_switch *)argument;
    void *fake_stack = nullptr;
    if (asan_start_switch)
        asan_start_switch(&fake_stack, request.to->stack, request.to->stack_size);
    if (tsan_switch_fiber) {
        request.from->tsan_fiber = tsan_get_fiber();
        tsan_switch_fiber(request.to->tsan_fiber, 0);
    }
    swapcontext(&request.from->context, &request.to->context);
    if (asan_finish_switch)
        asan_finish_switch(fake_stack, &request.to->stack, &request.to->stack_size);
}

static void run_body(unsigned high_bits, unsigned low_bits)
{
    coroutine *current = (coroutine *)((uintptr_t)high_bits << 32 | low_bits);
    if (asan_finish_switch)
        asan_finish_switch(nullptr, &current->caller.stack, &current->caller.stack_size);
    current->body(current);
    current->is_finished = true;
    yield_coroutine(current);
    abort();
}

coroutine *create_coroutine(tn_thread *thread, void (*body)(coroutine *), size_t argument)
{
    coroutine *created = calloc(1, sizeof *created);
    void *stack = mmap(nullptr, STACK_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (!created || stack == MAP_FAILED)
        abort();
    *created =
        (coroutine){.own = {.fiber = tn_fiber_new(thread, stack, STACK_SIZE),
                            .stack = stack,
                            .stack_size = STACK_SIZE,
                            .tsan_fiber = tsan_create_fiber ? tsan_create_fiber(0) : nullptr},
                    .body = body,
                    .argument = argument};
    if (!created->own.fiber || getcontext(&created->own.context) != 0)
        abort();
    created->own.context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    makecontext(&created->own.context, (void (*)(void))run_body, 2,
                (unsigned)((uintptr_t)created >> 32), (unsigned)(uintptr_t)created);
    /* AddressSanitizer would otherwise clear the whole stack's shadow at each switch. */
    created->own.context.uc_stack = (stack_t){};
    return created;
}

bool resume_coroutine(tn_thread *thread, coroutine *target)
{
    target->thread = thread;
    target->caller.fiber = tn_fiber_current(thread);
    return tn_fiber_switch(thread, target->own.fiber, switch_stacks,
                           &(context_switch){&target->caller, &target->own}) != nullptr;
}

void yield_coroutine(coroutine *current)
{
    tn_thread *resumer = tn_fiber_switch(current->thread, current->caller.fiber, switch_stacks,
                                         &(context_switch){&current->own, &current->caller});
    if (resumer != current->thread)
        abort();
}

void free_coroutine(coroutine *target)
{
    if (tsan_destroy_fiber)
        tsan_destroy_fiber(target->own.tsan_fiber);
    if (asan_unpoison)
        asan_unpoison(target->own.stack, STACK_SIZE);
    munmap((void *)target->own.stack, STACK_SIZE);
    free(target);
}
