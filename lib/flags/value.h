/* The values that flags take, from text and back. Nothing here depends on the locale. */
#pragma once

#include <stddef.h>

constexpr size_t MILLION = 1000000;
constexpr size_t FULL_SHARE = 100 * MILLION;

typedef enum {
    VALUE_NONE,
    VALUE_TEXT,
    VALUE_SWITCH,    /* 0 or 1 */
    VALUE_COUNT,     /* a whole number */
    VALUE_SIZE,      /* bytes */
    VALUE_HEAP_SIZE, /* bytes, though a flag of this kind may be given a share of memory */
    VALUE_PERCENT,   /* a whole percentage */
    VALUE_SHARE,     /* millionths of a percent */
    VALUE_MILLIS,    /* millionths of a millisecond */
} value_kind;

typedef enum { VALUE_OK, VALUE_MALFORMED, VALUE_OVERFLOWS } value_status;

typedef struct {
    char text[32];
} value_text;

static inline bool value_is_number(value_kind kind)
{
    return kind > VALUE_SWITCH;
}

/* For switches and numbers. */
[[nodiscard]] value_status value_parse(value_kind kind, const char *text, size_t *value);
value_text value_format(value_kind kind, size_t value);

const char *value_get_placeholder(value_kind kind); /* "<size>" */
const char *value_get_example(value_kind kind);     /* "a size such as 512m or 1.5g" */
