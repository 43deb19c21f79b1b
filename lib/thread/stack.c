#include "thread/stack.h"

#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "os/error.h"
#include "os/poison.h"

/* Bounds an unlimited stack, which would otherwise seem to contain every mapping. */
constexpr size_t MAX_MAIN_STACK_SIZE = 1024 * GIB;

extern void *main_stack_end __asm__("__libc_stack_end");

bool stack_contains(const c_stack *stack, const void *address)
{
    uintptr_t depth = (uintptr_t)stack->high - (uintptr_t)address;
    struct rlimit limit;
    return depth <= (uintptr_t)stack->high - (uintptr_t)stack->low ||
           (stack->is_growable && getrlimit(RLIMIT_STACK, &limit) == 0 &&
            depth <= MIN(limit.rlim_cur, MAX_MAIN_STACK_SIZE));
}

/* For the main thread, pthread_getattr_np() reads /proc, which may not be mounted. The child of a
 * fork may have the main thread's id and another thread's stack. */
static bool find_stack_bounds(c_stack *stack)
{
    bool is_main = gettid() == getpid();
    pthread_attr_t attributes;
    void *low = nullptr;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) {
        const char *frame = __builtin_frame_address(0);
        *stack = (c_stack){.low = main_stack_end, .high = main_stack_end, .is_growable = true};
        if (!is_main || !stack_contains(stack, frame))
            return false;
        stack->low = frame;
        return true;
    }
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    const char *high = (char *)low + size;
    *stack = (c_stack){
        .low = high - MIN(size, MAX_MAIN_STACK_SIZE), .high = high, .is_growable = is_main};
    return true;
}

/* Thread-local storage lies within the scanned range, and the top of a stack may be the base of a
 * heap. So the cache holds the size instead, which cannot be taken for a reference. */
bool stack_init(c_stack *stack)
{
    static thread_local struct {
        const char *low;
        size_t size;
        bool is_growable;
    } cache;
    if (!cache.low) {
        if (!find_stack_bounds(stack))
            return false;
        cache = (typeof(cache)){stack->low, (size_t)(stack->high - stack->low), stack->is_growable};
    }
    *stack = (c_stack){
        .low = cache.low, .high = cache.low + cache.size, .is_growable = cache.is_growable};
    return true;
}

NEVER_INLINE void stack_clear_ahead(void)
{
    char unused[2 * KIB]; /* less than a collection needs */
    explicit_bzero(unused, sizeof unused);
}

static NEVER_INLINE void save_stack_pointer_and_call(c_stack *stack, void (*call)(void *),
                                                     void *argument)
{
    stack->saved_stack_pointer = __builtin_frame_address(0);
    call(argument);
    __asm__ volatile("" ::: "memory"); /* A tail call would pop the frame. */
}

static NEVER_INLINE void spill_registers_and_call(c_stack *stack, void (*call)(void *),
                                                  void *argument)
{
    __builtin_unwind_init(); /* Saves every callee-saved register in this frame. */
    save_stack_pointer_and_call(stack, call, argument);
    __asm__ volatile("" ::: "memory");
}

/* `call` may run the runtime's code, whose calls into the library are then outermost again. */
void call_with_saved_registers(c_stack *stack, void (*call)(void *), void *argument)
{
    const char *outer_stack_pointer = stack->saved_stack_pointer;
    const char *entry_frame = stack->entry_frame;
    stack->fake_stack = fake_stack_of_this_thread();
    if (entry_frame) {
        stack->entry_frame = nullptr;
        stack->saved_stack_pointer = entry_frame;
        call(argument);
    } else {
        spill_registers_and_call(stack, call, argument);
    }
    stack->entry_frame = entry_frame;
    stack->saved_stack_pointer = outer_stack_pointer;
}

/* With `fake_stack`, also the frames that AddressSanitizer keeps there for these ones. */
static void for_each_word_in_range(const uintptr_t *cursor, const uintptr_t *end, void *fake_stack,
                                   words_action *action, void *context)
{
    constexpr size_t STACK_PREFETCH_WORDS = 512;
    uintptr_t words[64];
    while (cursor < end) {
        size_t count = MIN((size_t)(end - cursor), COUNT_OF(words));
        prefetch_for_reading(cursor + STACK_PREFETCH_WORDS, sizeof words);
        read_stack_words(words, cursor, count);
        action(context, words, count);
        cursor += count;
        for (size_t i = 0; fake_stack && i < count; i++) {
            void *fake_start = nullptr;
            void *fake_end = nullptr;
            if (fake_frame_around(fake_stack, words[i], &fake_start, &fake_end))
                for_each_word_in_range(fake_start, fake_end, nullptr, action, context);
        }
    }
}

void stack_for_each_word(const c_stack *stack, words_action *action, void *context)
{
    if (!stack->saved_stack_pointer)
        return;
    if (!stack_contains(stack, stack->saved_stack_pointer))
        fatal("scan_stacks: a thread stopped at %p, on an unregistered stack instead of %p-%p: use "
              "tn_fiber_new and tn_fiber_switch",
              (void *)stack->saved_stack_pointer, (void *)stack->low, (void *)stack->high);
    for_each_word_in_range((const uintptr_t *)stack->saved_stack_pointer,
                           (const uintptr_t *)stack->high, stack->fake_stack, action, context);
}

bool stack_is_local(const void *address, const void *inner_frame, const void *outer_frame)
{
    void *start = nullptr;
    void *end = nullptr;
    return ((uintptr_t)address > (uintptr_t)inner_frame &&
            (uintptr_t)address < (uintptr_t)outer_frame) ||
           fake_frame_around(fake_stack_of_this_thread(), (uintptr_t)address, &start, &end);
}
