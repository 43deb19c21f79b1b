/* Native backtraces, from libunwind. Capturing one is cheap; naming its frames is not. */
#pragma once

#include <stddef.h>
#include <stdio.h>

constexpr size_t MAX_PRINTED_FRAMES = 64;

/* Fills `frames` with return addresses, innermost first, and returns their count. May take the
 * dynamic linker's lock on its list of objects, so never call it in a pause or under a lock. */
size_t backtrace_capture(void **frames, size_t capacity);

/* As backtrace_capture(), but starts at the frame that called the library. Captures at most
 * MAX_PRINTED_FRAMES. */
size_t backtrace_capture_caller(void **frames, size_t capacity);

/* Takes no lock but that of `out`. */
void backtrace_print_frames(FILE *out, void *const *frames, size_t count);

void backtrace_print(FILE *out); /* captures and prints */
