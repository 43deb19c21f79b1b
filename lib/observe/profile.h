/* The data of an allocation profile: sites, and how much each has allocated. */
#pragma once

#include <tenure/observe.h>

#include "observe/key_table.h"

constexpr size_t MAX_NATIVE_FRAMES = 64;
constexpr size_t MAX_FRAMES = TN_MAX_FRAMES + MAX_NATIVE_FRAMES;

/* The return address of a native frame; or, with this bit, the number of a location. */
typedef uint64_t frame_id;
constexpr frame_id FRAME_IS_LOCATION = (frame_id)1 << 63;

/* A site is a class and a stack, innermost first. Only the frames in use are part of the key. */
typedef struct {
    uint64_t class_name;
    frame_id frames[MAX_FRAMES];
} site_key;

typedef struct {
    double objects, bytes;
} allocation_estimate;

typedef struct {
    allocation_estimate allocated, live;
} site_totals;

/* A zeroed profile is empty. */
typedef struct {
    key_table strings;
    key_table locations;            /* a function, a file and a line */
    key_table sites;                /* from site_key to site_totals */
    address_table native_locations; /* from return address, once it is symbolized */
    size_t interval;
    uint64_t start_epoch_ns; /* since 1970 */
} allocation_profile;

/* Each returns a number, or 0 if there is no memory. NULL text is empty, and is 0 too. */
uint64_t profile_intern_string(allocation_profile *profile, const char *text);
uint64_t profile_intern_location(allocation_profile *profile, const tn_frame *frame);

/* In pprof's format. Returns 0 or an errno value. */
[[nodiscard]] int profile_write(allocation_profile *profile, int descriptor);
void profile_free(allocation_profile *profile);
