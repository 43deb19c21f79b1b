/* A GC log of Tenure or of HotSpot Serial, as a list of collections. */
#ifndef TOOLKIT_GCLOG_H
#define TOOLKIT_GCLOG_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <tenure/event.h>

/* Input beyond these limits is refused. A piece is a stretch of one file in which the numbers
 * of the collections rise. */
enum { LOG_MAX_GIB = 2, LOG_MAX_COLLECTIONS = 10 * 1000 * 1000, LOG_MAX_PIECES = 4096 };

/* In KiB, which halves the memory that a long log takes. Larger sizes make a line unreadable. */
typedef struct {
    uint32_t before, after, capacity;
} occupancy;

typedef enum {
    SPACE_HEAP,
    SPACE_YOUNG,
    SPACE_EDEN,
    SPACE_SURVIVOR,
    SPACE_OLD,
    SPACE_META,
    SPACES
} heap_space;

/* A collection is one of the first three. */
typedef enum : uint8_t {
    PAUSES_YOUNG,
    PAUSES_FULL,
    PAUSES_CYCLE,
    PAUSES_ALL,
    PAUSE_KINDS
} pause_kind;

typedef enum : uint8_t {
    STEP_NONE,
    STEP_MARK_START,
    STEP_MARK,
    STEP_MARK_END,
    STEP_SWEEP,
    STEP_MARK_ABORT,
    STEP_COUNT
} cycle_step;

extern const char *const cycle_step_names[STEP_COUNT]; /* as in the log: "Mark Start" */

/* One summary line: a pause, or consecutive slices of a marking cycle. */
typedef struct {
    uint64_t number;         /* of the last pause */
    double end, pause;       /* seconds; `end` is NAN where the log has no clock */
    double max_pause;        /* `pause` is the sum over `pause_count` pauses */
    const char *cause;       /* printable ASCII */
    occupancy space[SPACES]; /* zero where the log does not say */
    uint32_t pause_count;
    pause_kind kind;
    cycle_step step;
    bool promotion_failed, tenured_in_place;
    bool continues_pause; /* it and the one before it were one pause for the program */
    bool encloses_full;   /* young, and logged around the full collection that follows it */
    bool has_threshold;
    uint8_t threshold, max_threshold;
} collection;

typedef struct {
    GArray *collections; /* of one run, in order */
    GPtrArray *sources;  /* the names of the files that they came from */
    GStringChunk *strings;

    bool has_start;      /* the log begins where the run began */
    bool has_uptime;     /* the clock counts from there */
    bool cut_off;        /* it ends within a collection */
    size_t left_out;     /* collections of other runs */
    size_t legacy_lines; /* collections in the format of JDK 8, which is not read */
    uint64_t concurrent_workers;
    uint64_t max_heap; /* bytes, or 0 */
    bool adaptive;     /* Tenure's adaptive policy sized the heap */

    uint64_t age_tables;
    double bytes_by_age[TN_MAX_AGE + 1]; /* summed over the tables */
} gc_log;

/* Reads the files, which may be gzipped, in any order and of several runs; "-" is standard input.
 * The result is the run that the last file without a rotation number ends with. */
gc_log *gc_log_read(const char *const *paths, GError **error);

/* The same for text in memory. */
gc_log *gc_log_parse(const char *text, size_t length, GError **error);

void gc_log_free(gc_log *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gc_log, gc_log_free)

static inline const collection *gc_log_at(const gc_log *log, size_t index)
{
    return &g_array_index(log->collections, collection, index);
}

static inline uint64_t get_first_number(const collection *gc)
{
    return gc->number - (gc->pause_count - 1);
}

static inline bool has_space(const collection *gc, heap_space space)
{
    return gc->space[space].capacity > 0;
}

#endif
