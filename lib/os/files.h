/* Files that the library writes on a host's behalf. No failure here raises a signal. A function
 * that returns an int returns 0 or an errno value. */
#pragma once

#include <limits.h>
#include <stddef.h>
#include <stdio.h>

typedef struct {
    char text[PATH_MAX];
} file_path;

/* Replaces %p with the process id, %t with the local time and %% with %. */
int path_expand(file_path *path, const char *pattern, size_t length);

/* Makes a pattern absolute, so that it means the same after the host changes directory. */
int path_anchor(file_path *anchored, const char *pattern, size_t length);

/* Whether the file that a pattern names could be written now. */
int file_check_writable(const char *pattern, size_t length);

/* A file that no other heap, in this process or another, is writing. */
typedef struct {
    int descriptor;
    bool regular; /* a device, a pipe or a link may be shared, and is never renamed or truncated */
    size_t size;
    file_path path;
} claimed_file;

/* Opens the file for appending. If another heap has claimed gc.log, that is gc-2.log, and so on. */
int file_claim(claimed_file *file, const file_path *pattern);
int file_claim_path(claimed_file *file, const file_path *path);
void file_release(claimed_file *file); /* does nothing if the descriptor is -1 */

int file_write(int descriptor, const void *bytes, size_t size);

/* Writes to stdout or stderr, after what the host has buffered there. Never waits for the stream's
 * lock, which a stopped thread may hold. */
int stream_write(FILE *stream, const void *bytes, size_t size);

/* One line, in that manner. Control characters in it are replaced. */
void stream_print_line(FILE *stream, const char *format, ...) __attribute__((format(printf, 2, 3)));
