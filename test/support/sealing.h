/* Shows without a clock that a collection does not depend on some data: it crashes if it looks. */
#ifndef TEST_SEALING_H
#define TEST_SEALING_H

#include <stddef.h>

/* Forbids, or allows again, all access to the whole pages inside the range. */
void seal(void *start, size_t size);
void unseal(void *start, size_t size);

/* From now on, a thread that accesses a sealed page calls `wait`, unseals that page and continues.
 * This holds it at a known point of a long operation. `wait` runs in a signal handler. */
void unseal_on_access(void (*wait)(void));

#endif
