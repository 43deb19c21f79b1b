/* Defaults that depend on the machine or on other flags, and conflicts between flags.
 * The sizes follow HotSpot's Serial collector; doc/flags.md gives the steps and the differences. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "flags/parser.h"
#include "os/base.h"
#include "os/error.h"
#include "os/files.h"
#include "os/poison.h"

constexpr size_t HEAP_ALIGNMENT = 2 * MIB;
constexpr size_t SPACE_ALIGNMENT = 64 * KIB;
constexpr size_t DEFAULT_INITIAL_HEAP = 16 * MIB;
constexpr size_t MIN_YOUNG = 3 * SPACE_ALIGNMENT;

/* HotSpot's built-in sizes, before its ergonomics adjust them to the machine. */
constexpr size_t BASE_HEAP = 96 * MIB * 13 / 10;
constexpr size_t BASE_YOUNG = 1280 * KIB;
constexpr size_t BASE_OLD = 5312 * KIB;

constexpr size_t DEFAULT_STRESS_INTERVAL = 100;

/* `member` points into the options, at a member that a flag sets. */
static const flag *find_row(const parser_state *state, const void *member)
{
    const flag *row = flag_table;
    while (!flag_has_value(row) || get_flag_member(row, state->options) != member)
        row++;
    return row;
}

static setting *get_setting(const parser_state *state, const void *member)
{
    return &state->settings[find_row(state, member) - flag_table];
}

static bool is_set(const parser_state *state, const void *member)
{
    return get_setting(state, member)->origin != FROM_DEFAULT;
}

static const char *get_flag_text(const parser_state *state, const void *member)
{
    return get_setting(state, member)->text;
}

/* The flag as typed, or else its default. */
static const char *describe_flag(const parser_state *state, const size_t *member)
{
    const flag *row = find_row(state, member);
    setting *value = get_setting(state, member);
    if (value->origin == FROM_DEFAULT)
        snprintf(value->text, sizeof value->text, "the default %s of %s", row->name,
                 value_format(row->kind, *member).text);
    return value->text;
}

static bool require_at_most(const parser_state *state, const size_t *lower, const size_t *upper)
{
    return *lower <= *upper || fail(state->error, TN_BAD_FLAG, "%s is more than %s",
                                    describe_flag(state, lower), describe_flag(state, upper));
}

static size_t get_memory_share(const heap_options *options, size_t share)
{
    unsigned __int128 bytes = (unsigned __int128)options->memory * share / FULL_SHARE;
    return (size_t)MIN(bytes, MAX_HEAP_SIZE);
}

static size_t round_heap(size_t size)
{
    return round_up(clamp(size, HEAP_ALIGNMENT, MAX_HEAP_SIZE), HEAP_ALIGNMENT);
}

/* The largest default -Xmx that fits in this heap's share of the address space. */
static size_t get_default_heap_limit(const heap_options *options)
{
    size_t limit = limits_get_address_share(&options->machine) / ADDRESS_SPACE_FACTOR;
    return round_down(
        MIN(limit, options->compressed_references ? MAX_COMPRESSED_HEAP : MAX_HEAP_SIZE),
        HEAP_ALIGNMENT);
}

static size_t get_default_max_heap(const heap_options *options)
{
    size_t size = get_memory_share(options, options->small_machine_share);
    if (size >= BASE_HEAP)
        size = MAX(get_memory_share(options, options->max_share), BASE_HEAP);
    return MAX(MIN(size, get_default_heap_limit(options)), options->initial_heap);
}

static size_t get_default_initial_heap(const heap_options *options)
{
    size_t size = options->initial_share ? get_memory_share(options, options->initial_share)
                                         : DEFAULT_INITIAL_HEAP;
    size_t young = options->initial_young ? MIN(options->initial_young, MAX_HEAP_SIZE) : BASE_YOUNG;
    return MIN(MAX(size, young + BASE_OLD), options->max_heap);
}

static void resolve_share(const parser_state *state, size_t *member)
{
    if (get_setting(state, member)->is_share)
        *member = round_heap(get_memory_share(state->options, *member));
}

static bool derive_heap(const parser_state *state)
{
    heap_options *options = state->options;
    if (!options->memory)
        options->memory = options->machine.memory;
    resolve_share(state, &options->max_heap);
    resolve_share(state, &options->initial_heap);
    /* A size that the user chose may take more, to leave large objects room to fragment. */
    options->address_budget =
        limits_get_address_share(&options->machine) * (options->max_heap ? 2 : 1);
    if (!options->max_heap)
        options->max_heap = get_default_max_heap(options);
    options->max_heap = round_heap(options->max_heap);
    if (!require_at_most(state, &options->initial_heap, &options->max_heap))
        return false;
    options->min_resident = options->initial_heap;
    if (!options->initial_heap)
        options->initial_heap = get_default_initial_heap(options);
    options->initial_heap = round_heap(options->initial_heap);
    return true;
}

/* Clamps `young` to less than `heap`, with a notice. */
static void clamp_young_size(const parser_state *state, size_t *young, const size_t *heap)
{
    if (*young >= *heap) {
        flags_print_notice(state, "%s leaves old no room in %s, so young is made smaller",
                           describe_flag(state, young), describe_flag(state, heap));
        *young = *heap - SPACE_ALIGNMENT;
    }
    if (*young)
        *young = MAX(round_down(*young, SPACE_ALIGNMENT), MIN_YOUNG);
}

static size_t get_young_by_ratio(const heap_options *options, size_t heap)
{
    return MAX(round_down(heap / (options->new_ratio + 1), SPACE_ALIGNMENT), SPACE_ALIGNMENT);
}

/* Shrinks young and a base-sized old alike, until they fit in the heap. */
static size_t scale_young_to_heap(size_t young, size_t heap)
{
    double factor = MIN((double)heap / (double)(young + BASE_OLD), 1.0);
    return MAX(round_down((size_t)((double)young * factor), SPACE_ALIGNMENT), MIN_YOUNG);
}

/* Here a young size of 0 is one that no flag set. */
static void derive_young(const parser_state *state)
{
    heap_options *options = state->options;
    bool fills_heap = options->initial_young >= options->initial_heap;
    clamp_young_size(state, &options->initial_young, &options->initial_heap);
    clamp_young_size(state, &options->max_young, &options->max_heap);

    size_t min_size = options->initial_young;
    if (!min_size)
        min_size = scale_young_to_heap(BASE_YOUNG, options->max_heap);
    else if (!is_set(state, &options->max_heap))
        options->max_heap = MAX(options->max_heap, round_heap(min_size + BASE_OLD));
    else if (fills_heap)
        min_size = scale_young_to_heap(min_size, options->max_heap);

    if (!options->max_young)
        options->max_young = get_young_by_ratio(options, options->max_heap);
    else if (!options->initial_young)
        min_size = MIN(min_size, options->max_young);
    options->max_young = MAX(options->max_young, min_size);

    bool never_resizes = options->initial_heap == options->max_heap;
    if (options->initial_young) {
        options->initial_young = min_size;
        if (never_resizes)
            options->max_young = min_size;
    } else if (never_resizes) {
        options->initial_young = options->max_young;
    } else {
        options->initial_young =
            clamp(get_young_by_ratio(options, options->initial_heap), min_size, options->max_young);
    }
}

size_t options_survivor_size(const heap_options *options, size_t young)
{
    return MAX(round_down(young / (options->survivor_ratio + 2), SPACE_ALIGNMENT), SPACE_ALIGNMENT);
}

static void derive_policy(const parser_state *state)
{
    heap_options *options = state->options;
    const char *selector = options->adaptive ? nullptr : get_flag_text(state, &options->adaptive);
    for (size_t i = 0; i < flag_count && !selector; i++) {
        if (flag_table[i].role == ROLE_FIXED_POLICY && state->settings[i].origin != FROM_DEFAULT)
            selector = state->settings[i].text;
    }
    if (!selector)
        return;
    if (options->adaptive && is_set(state, &options->adaptive))
        flags_print_notice(state, "%s has no effect: %s selects the fixed policy",
                           get_flag_text(state, &options->adaptive), selector);
    if (options->pause_goal_ns && is_set(state, &options->pause_goal_ns))
        flags_print_notice(state, "%s has no effect: %s selects the fixed policy",
                           get_flag_text(state, &options->pause_goal_ns), selector);
    options->adaptive = false;
}

static void derive_stress(const parser_state *state)
{
    heap_options *options = state->options;
    if (!is_set(state, &options->stress))
        options->stress = options->stress_interval != 0 || options->stress_a_lot;
    options->stress_a_lot &= options->stress;
    if (!options->stress)
        options->stress_interval = 0;
    else if (!options->stress_interval)
        options->stress_interval = DEFAULT_STRESS_INTERVAL;
    if (!is_set(state, &options->verify_before))
        options->verify_before = options->stress;
    if (!is_set(state, &options->check_layouts))
        options->check_layouts = options->stress_a_lot;
}

/* The directory for dumps may be created later, and the program can run without it. */
static bool derive_observation(const parser_state *state)
{
    heap_options *options = state->options;
    const char *dumps = options->dump_path, *profile = options->profile_path;
    if (!is_set(state, &options->profile_allocations))
        options->profile_allocations = profile != nullptr;
    int errnum = dumps ? file_check_writable(dumps, strlen(dumps)) : 0;
    if (errnum && errnum != EISDIR)
        flags_print_notice(state, "%s cannot be written at present: %s.",
                           get_flag_text(state, &options->dump_path), strerror(errnum));
    errnum =
        profile && options->profile_allocations ? file_check_writable(profile, strlen(profile)) : 0;
    return !errnum || fail(state->error, TN_BAD_FLAG, "%s cannot be written: %s",
                           get_flag_text(state, &options->profile_path), strerror(errnum));
}

static void derive_limits(const parser_state *state)
{
    heap_options *options = state->options;
    if (!options->processor_count)
        options->processor_count = options->machine.cpus;
    options->machine.cpus = (unsigned)options->processor_count;
    if (!options->workers)
        options->workers = options->serial ? 1 : clamp(options->machine.cpus, 1, MAX_GC_WORKERS);
    if (!is_set(state, &options->concurrent_workers))
        options->concurrent_workers = MAX(options->workers / 4, 1);
    options->concurrent_workers = MIN(options->concurrent_workers, options->workers - 1);
    if (!options->max_metaspace)
        options->max_metaspace = SIZE_MAX;
    options->metaspace_size = MIN(options->metaspace_size, options->max_metaspace);
    if (!is_set(state, &options->max_direct))
        options->max_direct = options->max_heap;
}

static bool check_conflicts(const parser_state *state)
{
    const heap_options *options = state->options;
    size_t largest_ratio = options->max_heap / SPACE_ALIGNMENT;
    if (options->survivor_ratio > largest_ratio)
        return fail(state->error, TN_BAD_FLAG, "%s is more than the %zu that %s allows",
                    describe_flag(state, &options->survivor_ratio), largest_ratio,
                    describe_flag(state, &options->max_heap));
    if (options->compressed_references && options->max_heap > MAX_COMPRESSED_HEAP)
        return fail(state->error, TN_BAD_FLAG,
                    "%s is more than the %zu GiB that tn_config.compressed_references allows",
                    describe_flag(state, &options->max_heap), MAX_COMPRESSED_HEAP >> 30);
    if (options->max_heap > options->machine.address_space / ADDRESS_SPACE_FACTOR)
        return fail(state->error, TN_OUT_OF_MEMORY,
                    "%s needs %zu MiB of address space, but %s leaves %zu MiB",
                    describe_flag(state, &options->max_heap),
                    options->max_heap / MIB * ADDRESS_SPACE_FACTOR,
                    options->machine.address_space == checker_address_space() ? "valgrind"
                                                                              : "ulimit -v",
                    options->machine.address_space / MIB);
    return require_at_most(state, &options->min_free_percent, &options->max_free_percent) &&
           require_at_most(state, &options->tlab_size, &options->max_heap);
}

bool flags_derive(parser_state *state)
{
    if (!derive_heap(state))
        return false;
    derive_young(state);
    if (!check_conflicts(state))
        return false;
    derive_policy(state);
    derive_stress(state);
    derive_limits(state);
    return derive_observation(state);
}
