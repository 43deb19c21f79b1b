/* The heap's flags, for programs that take them on their own command line. */
#ifndef TENURE_FLAGS_H
#define TENURE_FLAGS_H

#include <stdio.h>

#include <tenure/base.h>

TN_BEGIN_DECLS

/* Returns whether tn_heap_create() would accept `flags`, ignoring TENURE_OPTIONS. Reads any
 * @file, prints nothing, and fills `error`, unless that is NULL, on failure. */
TN_API bool tn_flags_check(const char *flags, tn_error *error);

typedef struct {
    size_t argument_count; /* 1, or 2 where the value is a separate argument: -Xmx 64m */
    const char *name;      /* "MaxHeapSize" for -Xmx too; "" for an @file or an unknown flag */
    size_t value;          /* bytes, a count, or 0 or 1 for a switch; else 0, as for -Xmx75% */
    char text[8448];       /* the flag, quoted as tn_config.flags requires */
} tn_flag_argument;

/* Parses the flag at `arguments[0]` of a command line that ends with NULL. Join each `text` with
 * spaces to make tn_config.flags, which is where an unknown flag is reported. A program that
 * implements a flag itself ("UseHandles", "ThreadStackSize") uses `value` and omits `text`.
 * Fails with TN_BAD_FLAG for a malformed or out-of-range value. `error` may be NULL. */
TN_API bool tn_flag_parse_argument(char *const *arguments, tn_flag_argument *result,
                                   tn_error *error);

/* Prints every flag with its meaning and default, in the manner of --help. */
TN_API void tn_flags_help(FILE *out);

typedef struct {
    const char *group; /* flags of one group are adjacent */
    const char *meaning;
    char usage[96];         /* "-Xmx<size>, -XX:MaxHeapSize=<size>" */
    char default_value[64]; /* a value or a phrase; may be empty */
    char range[48];         /* "0 to 16"; may be empty */
} tn_flag_info;

/* Describes flag number `index`, from 0. Returns false past the last. */
TN_API bool tn_flag_describe(size_t index, tn_flag_info *info);

TN_END_DECLS

#endif
