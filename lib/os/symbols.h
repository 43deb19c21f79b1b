/* Names of native functions, from /proc/self/maps and ELF symbol tables. Unlike dladdr(), this
 * takes no lock and allocates nothing, so it is safe in a pause and under the heap's lock. */
#pragma once

#include <stddef.h>

/* Writes the name of the function that `return_address` is in. Without a symbol, that is its file
 * and offset, and outside any file it is the address. */
void symbolize_frame(const void *return_address, char *name, size_t capacity);

/* Writes the path of the main executable, or an empty string if /proc is not mounted. */
void get_executable_path(char *path, size_t capacity);
