/* The settings of one heap: every flag parsed and checked, and every default derived. */
#pragma once

#include <tenure.h>

#include "flags/log_config.h"
#include "os/limits.h"

/* A heap needs this many times -Xmx of address space, and a little more. */
constexpr int ADDRESS_SPACE_FACTOR = 4;

/* What a tn_ref32 can address. Small and large objects have a range each, and handles a third. */
constexpr size_t COMPRESSED_SPAN = (size_t)1 << TN_REF32_SPAN_BITS;
constexpr size_t MAX_COMPRESSED_HEAP = COMPRESSED_SPAN / 2;

/* One occurrence of a flag that accumulates when repeated. */
typedef struct listed_flag {
    struct listed_flag *next; /* in the order given */
    const char *name;         /* as in the table: "Xlog", "PrintGC" */
    bool on;                  /* false for -XX:-Name */
    char text[];              /* what followed the name and its ':' or '=' */
} listed_flag;

/* Each member is set through a row of the table in table.c. */
typedef struct {
    /* Sizes in bytes, multiples of 64 KiB. The young sizes bind only the fixed policy. */
    size_t max_heap, initial_heap;
    size_t min_resident; /* -Xms if it was given, or 0 */
    size_t initial_young, max_young;
    bool adaptive;

    size_t new_ratio, survivor_ratio;
    size_t max_tenuring_threshold; /* 16: never promote by age */
    size_t target_survivor_percent;
    size_t pretenure_size; /* 0: off */
    size_t min_free_percent, max_free_percent;
    bool shrink_in_steps;
    uint64_t pause_goal_ns; /* 0: none */
    bool overhead_limit;
    size_t overhead_time_percent, overhead_free_percent;

    size_t workers;            /* at least 1 */
    size_t concurrent_workers; /* fewer than `workers` */
    bool use_tlab, resize_tlab;
    size_t tlab_size; /* 0: automatic */
    bool pre_touch, huge_pages;

    size_t metaspace_size, max_metaspace; /* SIZE_MAX: unlimited */
    size_t max_direct;
    size_t soft_ms_per_mib;
    bool disable_explicit_gc;
    bool exit_on_out_of_memory;

    bool verify_before, verify_after;
    bool check_layouts;     /* warn of undeclared words that hold stale addresses */
    size_t stress_interval; /* allocations between collections, on average; 0: no stress */
    size_t stress_seed;
    bool stress_a_lot;
    size_t mark_stack_entries;
    size_t remembered_entries;         /* 0: in proportion to max_heap */
    size_t promotion_failure_interval; /* every Nth young collection fails promotion; 0: none */

    listed_flag *log_flags; /* -Xlog and the legacy logging flags */
    log_config log;         /* derived from log_flags */
    bool perf_data;
    bool dump_on_out_of_memory, dump_after_full;
    size_t dump_segment;
    size_t full_dump_limit; /* 0: none */
    char *dump_path;        /* may be NULL, as may the next */
    char *profile_path;
    bool profile_allocations;
    size_t sample_interval;
    bool histogram_after_full, report_on_out_of_memory, crash_on_out_of_memory;

    /* Already taken into account in the members above. Shares are in millionths of a percent. */
    size_t memory, max_share, small_machine_share, initial_share;
    size_t processor_count;
    bool serial, stress, print_flags, ignore_unknown;
    bool log_dates, log_uptimes, log_rotation;
    size_t log_file_count, log_file_size;

    bool compressed_references; /* from the tn_config */
    machine_limits machine;
    size_t address_budget; /* the address space that the heap may reserve, unless it needs more */
} heap_options;

/* Reads the config's flags and then TENURE_OPTIONS, and prints any notices and
 * -XX:+PrintFlagsFinal. `config` and `error` may be NULL. On failure there is nothing to free. */
[[nodiscard]] bool options_read(heap_options *options, const tn_config *config, tn_error *error);

/* The same for a given machine. Prints nothing if `quiet`. */
[[nodiscard]] bool options_read_for(heap_options *options, const tn_config *config,
                                    machine_limits machine, bool quiet, tn_error *error);

void options_free(heap_options *options);

/* HotSpot's arithmetic: the size of one survivor space in a young generation of `young` bytes. */
size_t options_survivor_size(const heap_options *options, size_t young);
