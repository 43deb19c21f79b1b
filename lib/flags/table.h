/* The table of flags. Parsing, checking, help and the manual's page all come from it. */
#pragma once

#include "flags/options.h"
#include "flags/value.h"

constexpr size_t MAX_HEAP_SIZE = (size_t)8 << 40;
constexpr size_t MAX_GC_WORKERS = 256;

typedef enum {
    ROLE_VALUE,        /* the last occurrence sets the member */
    ROLE_FIXED_POLICY, /* the same, and it selects the fixed policy */
    ROLE_LIST,         /* each occurrence is appended to the member, a list of listed_flag */
    ROLE_IGNORED,      /* accepted with `meaning` as a notice */
    ROLE_REJECTED,     /* rejected with `meaning` as the error */
} flag_role;

typedef struct {
    const char *name;       /* of the -XX: form, if there is one */
    const char *short_name; /* "Xmx"; rows that share one are set together */
    value_kind kind;
    size_t member; /* an offset in heap_options */
    flag_role role;
    const char *preset;  /* the default, as it would be typed */
    const char *derived; /* or, in words, how derive.c finds it */
    size_t min, max;     /* a `max` of 0 is no limit */
    bool or_zero;        /* 0 is allowed, though below `min` */
    const char *meaning;
    const char *group; /* set in the first row of each group */
} flag;

extern const flag flag_table[];
extern const size_t flag_count;

static inline const char *get_flag_name(const flag *row)
{
    return row->name ? row->name : row->short_name;
}

static inline bool flag_has_value(const flag *row)
{
    return row->role == ROLE_VALUE || row->role == ROLE_FIXED_POLICY;
}

static inline void *get_flag_member(const flag *row, heap_options *options)
{
    return (char *)options + row->member;
}
