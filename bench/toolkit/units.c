#include "toolkit/units.h"

#include <glib.h>
#include <inttypes.h>
#include <math.h>

typedef struct {
    const char *name;
    double scale;
} unit;

static label three_digits(double value, const char *suffix)
{
    int decimals = 2;
    if (fabs(value) >= 99.95 || value == 0)
        decimals = 0;
    else if (fabs(value) >= 9.995)
        decimals = 1;
    label result;
    g_snprintf(result.text, sizeof result.text, "%.*f%s", decimals, value, suffix);
    return result;
}

/* `units` rise, and end with one that has no name. */
static label in_best_unit(double value, const unit *units)
{
    while (units[1].name && fabs(value) >= units[1].scale)
        units++;
    return three_digits(value / units->scale, units->name);
}

label size_label(double bytes)
{
    static const unit units[] = {
        {" KiB", 0x1p10}, {" MiB", 0x1p20}, {" GiB", 0x1p30}, {" TiB", 0x1p40}, {0}};
    return in_best_unit(bytes, units);
}

label duration_label(double seconds)
{
    static const unit units[] = {{" us", 1e-6}, {" ms", 1e-3}, {" s", 1},
                                 {" min", 60},  {" h", 3600},  {0}};
    return in_best_unit(seconds, units);
}

label percent_label(double fraction)
{
    label result;
    g_snprintf(result.text, sizeof result.text, "%.*f%%", fabs(fraction) < 0.0995, 100 * fraction);
    return result;
}

label flag_size(uint64_t bytes)
{
    static const char *const suffixes[] = {"", "k", "m", "g"};
    size_t power = 0;
    for (; bytes > 0 && bytes % 1024 == 0 && power + 1 < G_N_ELEMENTS(suffixes); power++)
        bytes /= 1024;
    label result;
    g_snprintf(result.text, sizeof result.text, "%" PRIu64 "%s", bytes, suffixes[power]);
    return result;
}

uint64_t round_size(double bytes)
{
    double power = exp2(ceil(log2(fmax(bytes, 4))));
    return (uint64_t)(0.75 * power >= bytes ? 0.75 * power : power);
}

/* The names of `units` are regular expressions. Returns NAN unless the whole text is understood. */
static double parse_quantity(const char *text, const unit *units)
{
    for (; units->name; units++) {
        g_autofree char *pattern = g_strdup_printf("^\\s*\\d*\\.?\\d+\\s*(%s)\\s*$", units->name);
        if (g_regex_match_simple(pattern, text, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            return g_ascii_strtod(text, NULL) * units->scale;
    }
    return NAN;
}

bool parse_size(const char *text, uint64_t *bytes)
{
    static const unit units[] = {{"b?", 1},         {"ki?b?", 0x1p10}, {"mi?b?", 0x1p20},
                                 {"gi?b?", 0x1p30}, {"ti?b?", 0x1p40}, {0}};
    double value = parse_quantity(text, units);
    if (isnan(value) || value > 0x1p42)
        return false;
    *bytes = (uint64_t)value;
    return true;
}

bool parse_duration(const char *text, double *seconds)
{
    static const unit units[] = {{"us|\302\265s", 1e-6},     {"ms", 1e-3},
                                 {"s|secs?|seconds?", 1},    {"m|mins?|minutes?", 60},
                                 {"h|hrs?|hours?", 60 * 60}, {0}};
    *seconds = parse_quantity(text, units);
    return *seconds > 0 && *seconds <= 7 * 24 * 60 * 60;
}

bool parse_percent(const char *text, double *fraction)
{
    static const unit units[] = {{"%?", 0.01}, {0}};
    *fraction = parse_quantity(text, units);
    return *fraction <= 100;
}
