#include "os/backtrace.h"

#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <limits.h>
#include <string.h>

#include "os/base.h"
#include "os/symbols.h"

/* Null unless the host runs under ThreadSanitizer. */
void thread_sanitizer(void) __asm__("__tsan_init") __attribute__((weak, visibility("default")));

static ALWAYS_INLINE size_t capture_by_stepping(void **frames, size_t capacity)
{
    unw_context_t context;
    unw_cursor_t cursor;
    unw_getcontext(&context);
    unw_init_local(&cursor, &context);
    size_t count = 0;
    for (unw_word_t address; count < capacity && unw_get_reg(&cursor, UNW_REG_IP, &address) == 0;) {
        frames[count++] = (void *)address;
        if (unw_step(&cursor) <= 0)
            break;
    }
    return count;
}

size_t backtrace_capture(void **frames, size_t capacity)
{
    /* unw_backtrace() frees its cache so late in a thread's exit that the sanitizer crashes. */
    if (thread_sanitizer)
        return capture_by_stepping(frames, capacity);
    int count = unw_backtrace(frames, (int)MIN(capacity, INT_MAX));
    return count > 0 ? (size_t)count : 0;
}

/* From backtrace.ld. They are null in a test that links the library's objects one by one. */
[[gnu::weak, gnu::visibility("hidden")]] extern const char library_code_start[], library_code_end[];

static bool is_library_code(const void *return_address)
{
    return (uintptr_t)return_address > (uintptr_t)library_code_start &&
           (uintptr_t)return_address <= (uintptr_t)library_code_end;
}

/* Goes by address, since inlining and tail calls decide the number and the names of the frames. */
size_t backtrace_capture_caller(void **frames, size_t capacity)
{
    constexpr size_t MAX_LIBRARY_FRAMES = 20;
    void *stack[MAX_LIBRARY_FRAMES + MAX_PRINTED_FRAMES];
    size_t depth = backtrace_capture(stack, MIN(MAX_LIBRARY_FRAMES + capacity, COUNT_OF(stack)));
    size_t start = 0;
    while (start < depth && is_library_code(stack[start]))
        start++;
    size_t count = MIN(depth - start, capacity);
    memcpy(frames, stack + start, count * sizeof *frames);
    return count;
}

void backtrace_print_frames(FILE *out, void *const *frames, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char name[256];
        symbolize_frame(frames[i], name, sizeof name);
        fprintf(out, "  #%-2zu %p %s\n", i, frames[i], name);
    }
}

void backtrace_print(FILE *out)
{
    void *frames[MAX_PRINTED_FRAMES];
    backtrace_print_frames(out, frames, backtrace_capture(frames, COUNT_OF(frames)));
}
