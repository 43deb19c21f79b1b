/* The interfaces between the harness, the workloads and the collectors. */
#ifndef BENCH_H
#define BENCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* One thread's allocation context, which the collector's adapter defines. */
typedef struct mutator mutator;

enum { MAX_THREADS = 64 };

typedef struct {
    double scale;     /* multiplies both the live data and the work */
    unsigned threads; /* of the threaded workloads */

    /* Of the latency workloads. `scale` multiplies the live data and the duration. */
    double live_mib, duration_s;
    double rate; /* requests per second; 0: the workload's default */
} job;

/* How a workload's values encode numbers. In both encodings a reference is its own bits. */
typedef enum { NO_VALUES, TAGGED_INTEGERS, NAN_BOXING } value_encoding;

typedef struct {
    const char *name, *group, *summary;
    size_t (*get_live_bytes)(const job *);   /* the maximum that is reachable at once */
    uint64_t (*run)(mutator *, const job *); /* returns the checksum; NULL: cannot run here */
    value_encoding encoding;
} workload;

/* One compilation of every workload. */
typedef struct {
    const char *name;
    const workload *const *workloads;                              /* ends with NULL */
    bool handles, scans_stacks, allows_moving, tagged, compressed; /* of Tenure */
    bool incremental;                                              /* of Boehm's collector */
} variant;

typedef struct {
    const variant *variant;
    size_t heap_bytes; /* both initial and maximum; 0: the collector's own choice */
    const char *flags;
    value_encoding encoding;
    bool concurrent_marking;
} heap_request;

typedef struct {
    size_t heap_limit; /* 0: none */
    uint64_t allocated_bytes, promoted_bytes;
    bool pauses_unknown; /* the collector does not report every pause */
} heap_totals;

/* ---- Each program links one collector, which defines these ---- */

/* The default comes first, and a NULL name last. */
extern const variant collector_variants[];

/* Parses the heap flag that starts at `arguments`, and returns how many arguments it has. Appends
 * it to `flags`, or sets `*variant_name` if it selects a variant. Exits if the flag is invalid. */
size_t parse_heap_flag(char *const *arguments, FILE *flags, const char **variant_name);

void open_collector(const heap_request *request);
heap_totals close_collector(void);

mutator *attach_mutator(void);
void detach_mutator(mutator *m);

/* Runs `wait`, which touches no object, without delaying collections. */
void block_mutator(mutator *m, void *(*wait)(void *), void *argument);

/* Lets a collector thread stop this mutator while it is idle. */
void poll_safepoint(mutator *m);

void collect_full(mutator *m);

/* ---- The harness defines these ---- */

/* PAUSE_CYCLE is any pause of an incremental or concurrent marking cycle. */
typedef enum { PAUSE_YOUNG, PAUSE_FULL, PAUSE_CYCLE, PAUSE_KIND_COUNT } pause_kind;

/* An event that starts exactly where the previous one ended extends that pause. */
void record_pause(uint64_t start_ns, uint64_t duration_ns, pause_kind kind);

#endif
