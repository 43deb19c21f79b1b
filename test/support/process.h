/* What the kernel says about this process. */
#ifndef TEST_PROCESS_H
#define TEST_PROCESS_H

#include <stdbool.h>
#include <stddef.h>

/* Anonymous memory only: pages of code come and go with the page cache. */
size_t resident_bytes(void);
size_t peak_resident_bytes(void); /* code included */
size_t address_space_bytes(void);
size_t thread_count(void);
size_t mapping_count(void);

/* A sanitizer's shadow memory is resident too, and its checks are slow. */
bool is_sanitized(void);
bool is_thread_sanitized(void);
bool is_instrumented(void); /* by a sanitizer, or for coverage */

#endif
