#include "os/poison.h"

#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#else
#define VALGRIND_MAKE_MEM_NOACCESS(start, size) 0
#define VALGRIND_MAKE_MEM_DEFINED(start, size) 0
#define RUNNING_ON_VALGRIND 0
#define VALGRIND_DISABLE_ERROR_REPORTING (void)0
#define VALGRIND_ENABLE_ERROR_REPORTING (void)0
#endif

/* Weak, and so null unless the host carries the sanitizer's runtime. */
#define FROM_ASAN(name) __asm__("__asan_" name) __attribute__((weak, visibility("default")))
void asan_poison(const void *start, size_t size) FROM_ASAN("poison_memory_region");
void asan_unpoison(const void *start, size_t size) FROM_ASAN("unpoison_memory_region");
const char *asan_first_poisoned(const void *start, size_t size) FROM_ASAN("region_is_poisoned");
void *asan_fake_stack(void) FROM_ASAN("get_current_fake_stack");
void *asan_fake_frame(void *stack, void *address, void **start, void **end)
    FROM_ASAN("addr_is_in_fake_stack");

bool has_memory_checker;

__attribute__((constructor(101))) static void detect_memory_checker(void)
{
    has_memory_checker = asan_poison || RUNNING_ON_VALGRIND;
}

void set_poisoned(const void *start, size_t size, bool is_poisoned)
{
    if (asan_poison)
        (is_poisoned ? asan_poison : asan_unpoison)(start, size);
    (void)(is_poisoned ? VALGRIND_MAKE_MEM_NOACCESS(start, size)
                       : VALGRIND_MAKE_MEM_DEFINED(start, size));
}

size_t unpoisoned_length(const void *start, size_t size)
{
    const char *first = asan_first_poisoned ? asan_first_poisoned(start, size) : nullptr;
    return first ? (size_t)(first - (const char *)start) : size;
}

/* Valgrind rejects a mapping of 64 GiB, and its own memory comes out of the same address space. */
size_t checker_address_space(void)
{
    return RUNNING_ON_VALGRIND ? 32 * GIB : SIZE_MAX;
}

__attribute__((no_sanitize("address", "thread"))) void
read_stack_words(uintptr_t *copies, const uintptr_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        copies[i] = ((const volatile uintptr_t *)words)[i];
    (void)VALGRIND_MAKE_MEM_DEFINED(copies, count * sizeof *copies);
}

uintptr_t read_poisoned_word(const void *word)
{
    uintptr_t copy = 0;
    VALGRIND_DISABLE_ERROR_REPORTING;
    read_stack_words(&copy, word, 1);
    VALGRIND_ENABLE_ERROR_REPORTING;
    return copy;
}

void *fake_stack_of_this_thread(void)
{
    return asan_fake_stack ? asan_fake_stack() : nullptr;
}

bool fake_frame_around(void *fake_stack, uintptr_t word, void **start, void **end)
{
    return fake_stack && asan_fake_frame(fake_stack, (void *)word, start, end);
}
