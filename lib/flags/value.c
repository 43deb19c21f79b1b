#include "flags/value.h"

#include <stdio.h>
#include <string.h>

#include "flags/ascii.h"
#include "os/base.h"

typedef unsigned __int128 uint128;

/* Holds a number exactly, so that 1.5g is to the byte what 1536m is. */
typedef struct {
    uint128 numerator, denominator;
} fraction;

/* With these limits, a numerator times the largest unit fits. */
constexpr uint128 MAX_NUMERATOR = (uint128)1 << 80;
constexpr uint128 MAX_DENOMINATOR = 1000000000000000;

static const char unit_letters[] = "kmgt";

static const struct {
    const char *placeholder, *example;
    const char *unit; /* may follow the number; if NULL, k, m, g or t may */
    size_t scale;
} kinds[] = {
    [VALUE_NONE] = {"", "no value", nullptr, 1},
    [VALUE_TEXT] = {"<text>", "some text", nullptr, 1},
    [VALUE_SWITCH] = {"", "true or false", nullptr, 1},
    [VALUE_COUNT] = {"<n>", "a whole number such as 8", nullptr, 1},
    [VALUE_SIZE] = {"<size>", "a size such as 64k, 512m or 1.5g", nullptr, 1},
    [VALUE_HEAP_SIZE] = {"<size>", "a size such as 512m, 1.5g or 75%", nullptr, 1},
    [VALUE_PERCENT] = {"<percent>", "a whole percentage such as 50", "%", 1},
    [VALUE_SHARE] = {"<percent>", "a percentage such as 75 or 12.5", "%", MILLION},
    [VALUE_MILLIS] = {"<ms>", "milliseconds such as 10 or 0.5", "ms", MILLION},
};

const char *value_get_placeholder(value_kind kind)
{
    return kinds[kind].placeholder;
}

const char *value_get_example(value_kind kind)
{
    return kinds[kind].example;
}

static value_status parse_switch(const char *text, size_t *value)
{
    static const char *const names[] = {"off", "on", "false", "true", "no", "yes", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (ascii_equal(text, names[i])) {
            *value = i % 2;
            return VALUE_OK;
        }
    }
    return VALUE_MALFORMED;
}

/* `base` or more if it is not a digit. */
static unsigned get_digit_value(char character)
{
    static const char digits[] = "0123456789abcdef";
    return (unsigned)(strchrnul(digits, ascii_lower(character)) - digits);
}

static value_status read_number(const char **text, fraction *number)
{
    unsigned base = ascii_skip(text, "0x") ? 16 : 10;
    bool any_digit = false;
    *number = (fraction){0, 1};
    for (; get_digit_value(**text) < base; ++*text, any_digit = true) {
        number->numerator = number->numerator * base + get_digit_value(**text);
        if (number->numerator > SIZE_MAX)
            return VALUE_OVERFLOWS;
    }
    if (base == 10 && ascii_skip(text, ".")) {
        for (; ascii_is_digit(**text); ++*text, any_digit = true) {
            if (number->denominator < MAX_DENOMINATOR && number->numerator < MAX_NUMERATOR) {
                number->numerator = number->numerator * 10 + get_digit_value(**text);
                number->denominator *= 10;
            }
        }
    }
    return any_digit ? VALUE_OK : VALUE_MALFORMED;
}

/* m, M, mb, Mi and MiB are all 2^20. */
static size_t read_binary_unit(const char **text)
{
    size_t multiple = 1;
    const char *letter = strchrnul(unit_letters, ascii_lower(**text));
    if (*letter) {
        multiple = KIB << 10 * (letter - unit_letters);
        ++*text;
        ascii_skip(text, "i");
    }
    ascii_skip(text, "b");
    return multiple;
}

value_status value_parse(value_kind kind, const char *text, size_t *value)
{
    if (kind == VALUE_SWITCH)
        return parse_switch(text, value);
    fraction number;
    value_status status = read_number(&text, &number);
    if (status != VALUE_OK)
        return status;

    size_t scale = kinds[kind].scale;
    ascii_skip(&text, " ");
    if (kinds[kind].unit)
        ascii_skip(&text, kinds[kind].unit);
    else
        scale = read_binary_unit(&text);

    uint128 scaled = number.numerator * scale;
    if (*text || (scale == 1 && scaled % number.denominator != 0))
        return VALUE_MALFORMED;
    /* Rounding up keeps a tiny value apart from 0, which often means "off". */
    uint128 result = (scaled + number.denominator - 1) / number.denominator;
    if (result > SIZE_MAX)
        return VALUE_OVERFLOWS;
    *value = (size_t)result;
    return VALUE_OK;
}

value_text value_format(value_kind kind, size_t value)
{
    value_text result;
    if (kind == VALUE_SWITCH) {
        snprintf(result.text, sizeof result.text, "%s", value ? "true" : "false");
    } else if (kinds[kind].scale == MILLION) {
        int end = snprintf(result.text, sizeof result.text, "%zu.%06zu", value / MILLION,
                           value % MILLION);
        while (result.text[end - 1] == '0')
            end--;
        result.text[result.text[end - 1] == '.' ? end - 1 : end] = '\0';
    } else {
        char unit[2] = "";
        for (const char *letter = unit_letters; *letter && value && value % KIB == 0; letter++) {
            value /= KIB;
            unit[0] = *letter;
        }
        snprintf(result.text, sizeof result.text, "%zu%s", value, unit);
    }
    return result;
}
