/* Running the project's own programs. */
#ifndef TEST_SHELL_H
#define TEST_SHELL_H

typedef struct {
    int status;         /* the exit status, or 128 plus the signal */
    char output[65536]; /* standard output and error together */
} shell_result;

/* The result lasts until the next call. */
__attribute__((format(printf, 1, 2))) const shell_result *shell(const char *format, ...);

#endif
