/* The log configuration from -Xlog and the legacy flags: which lines go where, and how they are
 * decorated. */
#pragma once

#include <stddef.h>

constexpr size_t MAX_LOG_OUTPUTS = 8;
constexpr size_t MAX_LOG_ARCHIVES = 1000;

typedef enum { LOG_OFF, LOG_ERROR, LOG_WARNING, LOG_INFO, LOG_DEBUG, LOG_TRACE } log_level;

/* The sets of tags that lines have. */
typedef enum {
    TAGS_GC,
    TAGS_INIT,
    TAGS_START,
    TAGS_AGE,
    TAGS_PROMOTION,
    TAGS_TENURE,
    TAGS_PHASE_START,
    TAGS_PHASES,
    TAGS_HEAP,
    TAGS_METASPACE,
    TAGS_CPU,
    TAGS_EXIT,
    TAGS_SAFEPOINT,
    TAG_SETS
} tag_set;

/* In the order in which they are printed. */
typedef enum {
    SHOW_TIME,
    SHOW_UTC_TIME,
    SHOW_UPTIME,
    SHOW_TIME_MILLIS,
    SHOW_UPTIME_MILLIS,
    SHOW_TIME_NANOS,
    SHOW_UPTIME_NANOS,
    SHOW_HOSTNAME,
    SHOW_PID,
    SHOW_TID,
    SHOW_LEVEL,
    SHOW_TAGS,
    DECORATORS
} log_decorator;

/* Part of a flag's text. */
typedef struct {
    const char *start;
    int length;
} string_view;

typedef enum { TO_STDOUT, TO_STDERR, TO_FILE } log_target;

typedef struct {
    log_target target;
    string_view file;
    log_level levels[TAG_SETS];
    unsigned decorators;          /* a bit for each log_decorator */
    size_t file_count, file_size; /* either may be 0, for no rotation */
} log_output_config;

typedef struct {
    size_t count;
    log_output_config outputs[MAX_LOG_OUTPUTS];
} log_config;

extern const char *const log_level_names[LOG_TRACE + 1];
extern const char *const tag_set_names[TAG_SETS]; /* "gc,heap" */
