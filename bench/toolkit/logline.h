/* One line of a GC log. Only gclog.c needs this. */
#ifndef TOOLKIT_LOGLINE_H
#define TOOLKIT_LOGLINE_H

#include "toolkit/gclog.h"

typedef enum {
    LINE_OTHER,
    LINE_START,           /* Using Serial */
    LINE_OTHER_COLLECTOR, /* Using G1 */
    LINE_LEGACY,          /* a collection in the format of JDK 8 */
    LINE_CONCURRENT_WORKERS,
    LINE_MAX_HEAP,
    LINE_ADAPTIVE,
    LINE_DETAIL, /* about a collection, before its summary */
    LINE_SUMMARY
} line_kind;

typedef struct {
    line_kind kind;
    collection gc;       /* what this line says of it; the cause points into `name` */
    bool is_uptime;      /* gc.end counts from the start of the run */
    uint64_t age, bytes; /* a row of the age table; `bytes` is also the heap's limit */
    uint64_t worker_count;
    char name[64]; /* of the cause, or of the other collector */
} log_line;

/* The text has no line break. A program's own output may come before and after the message. */
void log_line_parse(const char *text, log_line *line);

#endif
