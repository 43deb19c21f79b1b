/* The words of a C stack, which are conservative roots under scan_stacks. */
#pragma once

#include "os/base.h"

typedef struct {
    const char *low, *high;
    const char *entry_frame;         /* during a library call: see thread/entry.h */
    const char *saved_stack_pointer; /* while stopped: frames and saved registers lie above it */
    void *fake_stack;                /* AddressSanitizer's */
    bool is_growable;                /* the main thread's, whose limit may be raised at any time */
    uintptr_t sampled_frame;         /* by stack_clear_if_growing() */
} c_stack;

/* Records the bounds of the calling thread's stack. Only a thread's first call is slow. */
bool stack_init(c_stack *stack);

bool stack_contains(const c_stack *stack, const void *address);

/* Calls `call` with the runtime's frames and registers at and above `saved_stack_pointer`. The
 * calls nest. */
void call_with_saved_registers(c_stack *stack, void (*call)(void *), void *argument);

/* True if `address` is a local of a call that lies between two frames of the calling thread. */
bool stack_is_local(const void *address, const void *inner_frame, const void *outer_frame);

/* Passes `action` copies of all the words of a stopped stack's frames and registers. */
typedef void words_action(void *context, const uintptr_t *words, size_t count);
void stack_for_each_word(const c_stack *stack, words_action *action, void *context);

/* Zeroes the unused stack just beyond the caller's frame. */
void stack_clear_ahead(void);

/* The frames of a growing stack have slots that are never written, and stale pointers in those
 * would keep garbage alive. So this is called now and then, on the stack's own thread. */
static ALWAYS_INLINE void stack_clear_if_growing(c_stack *stack)
{
    constexpr size_t MIN_GROWTH = 256;
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    if (frame + MIN_GROWTH < stack->sampled_frame)
        stack_clear_ahead();
    stack->sampled_frame = frame;
}
