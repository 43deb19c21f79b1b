#include "tune/sweep.h"

#include "toolkit/program.h"
#include "toolkit/units.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static bool is_x_flag(const char *name)
{
    return g_regex_match_simple("^-X(m[nsx]|ss)$", name, G_REGEX_CASELESS, 0);
}

static void add_value(flag_sweep *sweep, const char *value)
{
    if (g_ptr_array_find_with_equal_func(sweep->values, value, g_str_equal, NULL))
        return;
    g_ptr_array_add(sweep->values, g_strdup(value));
    g_ptr_array_add(sweep->flags,
                    g_strconcat(sweep->name, is_x_flag(sweep->name) ? "" : "=", value, NULL));
}

/* A wide range doubles, and a narrow one takes equal steps of a round length. */
static uint64_t next_value(uint64_t value, uint64_t first, uint64_t last, bool is_size)
{
    if (last - first <= 16)
        return value + 1;
    if (first > 0 && last / first >= 16)
        return 2 * value;
    double step = (double)(last - first) / 10;
    return value + (is_size ? round_size(step) : (uint64_t)ceil(step));
}

static bool add_range(flag_sweep *sweep, const char *from, const char *to)
{
    uint64_t first, last;
    bool is_size = strpbrk(to, "kKmMgGtT") != NULL;
    if (!parse_size(from, &first) || !parse_size(to, &last) || first >= last)
        return false;
    if (is_size ? first > 0 && first < KIB : strchr(from, '.') || strchr(to, '.'))
        return false; /* "1..256m" means 1m to some people, and fractions would be cut off */
    for (uint64_t value = first;; value = MIN(next_value(value, first, last, is_size), last)) {
        g_autofree char *plain = g_strdup_printf("%" PRIu64, value);
        add_value(sweep, is_size ? flag_size(value).text : plain);
        if (value == last)
            return true;
    }
}

static bool add_list(flag_sweep *sweep, const char *list)
{
    g_auto(GStrv) values = g_strsplit(list, ",", SWEEP_MAX_VALUES + 1);
    for (char **value = values; *value; value++) {
        if (!g_regex_match_simple("^[\\w.%]+$", g_strstrip(*value), 0, 0))
            return false;
        add_value(sweep, *value);
    }
    return sweep->values->len > 1 && sweep->values->len <= SWEEP_MAX_VALUES;
}

bool sweep_parse(const char *text, flag_sweep *sweep, GError **error)
{
    *sweep = (flag_sweep){.values = g_ptr_array_new_with_free_func(g_free),
                          .flags = g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GRegex) form =
        g_regex_new("^\\s*-?(?:XX:)?([a-z]\\w*)\\s*=(.+)$", G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_str_is_ascii(text) || !g_regex_match(form, text, 0, &match))
        return fail(error, "--sweep %s: name a flag and its values, as in Xmn=1m..256m", text);
    g_autofree char *name = g_match_info_fetch(match, 1);
    g_autofree char *values = g_match_info_fetch(match, 2);
    g_autofree char *as_x_flag = g_strconcat("-", name, NULL);
    sweep->name = g_strconcat(is_x_flag(as_x_flag) ? "-" : "-XX:", name, NULL);

    g_auto(GStrv) ends = g_strsplit(values, "..", 2);
    if (ends[1])
        return add_range(sweep, ends[0], ends[1]) ||
               fail(error,
                    "--sweep %s: a range rises between two whole numbers or two sizes, "
                    "as in 1..15 or 1m..256m",
                    text);
    return add_list(sweep, values) ||
           fail(error, "--sweep %s: a list has 2 to %d values, as in 2,8,32", text,
                SWEEP_MAX_VALUES);
}

void sweep_clear(flag_sweep *sweep)
{
    g_clear_pointer(&sweep->name, g_free);
    g_clear_pointer(&sweep->values, g_ptr_array_unref);
    g_clear_pointer(&sweep->flags, g_ptr_array_unref);
}
