/* Name lookup: the flag that a token names, or the closest match for a suggestion. */
#pragma once

#include "flags/table.h"

typedef struct {
    const flag *row;   /* NULL if the token names no flag */
    bool is_short;     /* -Xmx1g, as opposed to -XX:MaxHeapSize=1g */
    char sign;         /* '+' or '-' before a long name; or 0 */
    const char *value; /* the rest of the token, after any ':' or '='; may be empty */
} flag_match;

flag_match flag_lookup(const char *token);

/* The nearest flag, without a value; its row is NULL if none is near. */
flag_match flag_suggest(const char *token);

typedef struct {
    char text[64];
} usage_text;

/* "-Xmx<size>" or "-XX:MaxHeapSize=<size>" */
usage_text flag_format_usage(const flag *row, bool is_short);
