/* Files for one test, in a directory of its own. */
#ifndef TEST_SCRATCH_H
#define TEST_SCRATCH_H

#include <stddef.h>

/* Makes the directory and enters it, and removes it again: a suite's .init and .fini. */
void scratch_enter(void);
void scratch_remove(void);

/* `path` is relative. Makes the directories on the way. */
void write_bytes(const char *path, const void *bytes, size_t size);
void write_text(const char *path, const char *text);

#endif
