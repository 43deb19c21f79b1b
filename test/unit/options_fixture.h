/* What the tests and the fuzzer of flags share. */
#ifndef TEST_OPTIONS_FIXTURE_H
#define TEST_OPTIONS_FIXTURE_H

#include "flags/options.h"
#include "os/base.h"

#define MOCK_MACHINE \
    ((machine_limits){.memory = 16 * GIB, .address_space = SIZE_MAX, .cpus = 6, .core_cache = MIB})

/* The first promise to the rest of the library that these options break, or NULL. */
static inline const char *broken_promise(const heap_options *options)
{
    const size_t grain = 64 * KIB;
    if ((options->max_heap | options->initial_heap) % (2 * MIB) != 0 ||
        (options->max_young | options->initial_young) % grain != 0)
        return "sizes are whole grains";
    if (options->initial_heap == 0 || options->initial_heap > options->max_heap)
        return "the heap starts within its limit";
    if (options->initial_young > options->max_young)
        return "young starts within its limit";
    if (options->initial_young >= options->initial_heap || options->max_young >= options->max_heap)
        return "old has room";
    if (options->initial_young < 2 * options_survivor_size(options, options->initial_young) + grain)
        return "Eden has room";
    if (options->max_heap > options->machine.address_space / ADDRESS_SPACE_FACTOR)
        return "the reservation fits";
    if (options->workers == 0 || options->min_free_percent > options->max_free_percent ||
        options->metaspace_size > options->max_metaspace)
        return "counts and limits are in order";
    return nullptr;
}

#endif
