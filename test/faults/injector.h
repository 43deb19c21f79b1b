/* Makes the library's system calls and native allocations fail, and counts what it holds. */
#ifndef TEST_INJECTOR_H
#define TEST_INJECTOR_H

#include <stdbool.h>
#include <stddef.h>

typedef enum { FAIL_FROM_THEN_ON, FAIL_ONCE, PERSISTENCES } persistence;

/* Has call number `first`, counted from 0 and from now, fail. */
void injector_arm(size_t first, persistence how_long);

/* While it is paused, calls succeed and are not counted. */
void injector_pause(void);
void injector_resume(void);

size_t failure_count(void); /* since it was armed */
const char *first_failure(void);

/* Whether the library has printed `text` since it was armed. Its notices go nowhere else. */
bool has_notice(const char *text);

bool has_ever_failed(const char *function);

typedef struct {
    ptrdiff_t blocks, mapped_bytes, threads, descriptors;
} holdings;

holdings current_holdings(void);

#endif
