/* One destination of the log. Lines are buffered, and the log flushes them before it returns to
 * the heap: an event costs one write, and a later crash loses no lines. */
#pragma once

#include <stdint.h>

#include "flags/log_config.h"
#include "os/files.h"

constexpr size_t MAX_LOG_TEXT_LENGTH = 256;

typedef struct {
    tag_set tags;
    log_level level;
    uint64_t at_ns, uptime_ns;
    size_t length;
    bool sums_debug_lines; /* omitted from an output that has those lines */
    char text[MAX_LOG_TEXT_LENGTH];
} log_line;

typedef struct {
    const log_output_config *config;
    size_t widths[DECORATORS]; /* the maximum of each so far */

    file_path pattern;
    claimed_file file;
    size_t next_archive;
    bool inherited; /* by the child of a fork, which has yet to open a file of its own */
    bool error_reported;

    size_t length;
    char buffer[PIPE_BUF]; /* a write of this size is atomic on a pipe */
} log_output;

/* Returns 0 or an errno value. log_output_close() is required even after a failure. */
[[nodiscard]] int log_output_open(log_output *output, const log_output_config *config);
void log_output_close(log_output *output);
void log_output_reset_after_fork(log_output *output);

void log_output_add(log_output *output, const log_line *line);
void log_output_flush(log_output *output);
