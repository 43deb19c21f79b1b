/* Tells AddressSanitizer and valgrind which heap memory holds no object. It works whenever the host
 * program runs under either, however the library was built. */
#pragma once

#include "os/base.h"

/* Set when the library is loaded, if the program runs under either. */
extern __attribute__((visibility("hidden"))) bool has_memory_checker;

void set_poisoned(const void *start, size_t size, bool is_poisoned);

static inline void poison(const void *start, size_t size)
{
    if (UNLIKELY(has_memory_checker))
        set_poisoned(start, size, true);
}

static inline void unpoison(const void *start, size_t size)
{
    if (UNLIKELY(has_memory_checker))
        set_poisoned(start, size, false);
}

/* How many of these bytes come before the first that AddressSanitizer would report. */
size_t unpoisoned_length(const void *start, size_t size);

/* Under valgrind, the address space that heaps can count on; otherwise SIZE_MAX. */
size_t checker_address_space(void);

/* Copies words of a C stack, which may be uninitialised or in a red zone. */
void read_stack_words(uintptr_t *copies, const uintptr_t *words, size_t count);

/* Reads a word of the heap, poisoned or not, without a report. */
uintptr_t read_poisoned_word(const void *word);

/* AddressSanitizer may keep a thread's locals in "fake" frames off the stack. */
void *fake_stack_of_this_thread(void);
bool fake_frame_around(void *fake_stack, uintptr_t word, void **start, void **end);
