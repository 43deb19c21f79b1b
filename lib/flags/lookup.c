#include "flags/lookup.h"

#include <stdio.h>
#include <string.h>

#include "flags/ascii.h"
#include "os/base.h"

constexpr size_t MAX_NAME_LENGTH = 48;

/* Word processors turn a hyphen into one of the others. */
static const char *const dashes[] = {"-",      "\u2010", "\u2011", "\u2013",
                                     "\u2014", "\u2212", nullptr};
static const char *const separators[] = {"=", ":", nullptr};

static bool skip_dashes(const char **text)
{
    bool found = ascii_skip_any(text, dashes);
    ascii_skip_any(text, dashes);
    return found;
}

static char read_sign(const char **text)
{
    if (ascii_skip(text, "+"))
        return '+';
    return ascii_skip_any(text, dashes) ? '-' : '\0';
}

/* The value, if `text` is this name and a value. */
static const char *match_name(const char *text, const char *name)
{
    if (!name || !ascii_skip(&text, name) || ascii_is_letter(*text))
        return nullptr;
    ascii_skip_any(&text, separators);
    return text;
}

static const char *match_short_name(const char *text, const char *name)
{
    const char *value = match_name(text, name);
    if (!value && name && name[0] == 'X')
        return match_name(text, name + 1); /* -mx and -ms are older than -Xmx and -Xms. */
    return value;
}

flag_match flag_lookup(const char *token)
{
    flag_match found = {0};
    if (!skip_dashes(&token))
        return found;
    found.is_short = !ascii_skip(&token, "XX:");
    if (!found.is_short)
        found.sign = read_sign(&token);
    for (const flag *row = flag_table; row < flag_table + flag_count && !found.row; row++) {
        found.value = found.is_short ? match_short_name(token, row->short_name)
                                     : match_name(token, row->name);
        if (found.value)
            found.row = row;
    }
    return found;
}

/* Levenshtein's distance, without regard to case. */
static size_t get_edit_distance(const char *typed, size_t length, const char *name)
{
    size_t costs[MAX_NAME_LENGTH + 1];
    for (size_t i = 0; i <= length; i++)
        costs[i] = i;
    for (; *name; name++) {
        size_t diagonal = costs[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (ascii_lower(typed[i - 1]) != ascii_lower(*name));
            diagonal = costs[i];
            costs[i] = MIN(replaced, MIN(costs[i], costs[i - 1]) + 1);
        }
    }
    return costs[length];
}

flag_match flag_suggest(const char *token)
{
    skip_dashes(&token);
    if (ascii_skip(&token, "XX") || ascii_skip(&token, "X:"))
        ascii_skip(&token, ":");
    read_sign(&token);
    size_t length = 0;
    while (length < MAX_NAME_LENGTH && ascii_is_letter(token[length]))
        length++;

    flag_match nearest = {0};
    size_t min_edits = length / 3 + 1; /* A third of the letters may be wrong. */
    for (size_t i = 0; i < 2 * flag_count; i++) {
        flag_match candidate = {.row = &flag_table[i / 2], .is_short = i % 2};
        const char *name = candidate.is_short ? candidate.row->short_name : candidate.row->name;
        size_t edits = name ? get_edit_distance(token, length, name) : SIZE_MAX;
        if (edits < min_edits) {
            min_edits = edits;
            nearest = candidate;
        }
    }
    return nearest;
}

usage_text flag_format_usage(const flag *row, bool is_short)
{
    usage_text usage;
    const char *value = value_get_placeholder(row->kind);
    if (is_short)
        snprintf(usage.text, sizeof usage.text, "-%s%s%s", row->short_name,
                 row->kind == VALUE_TEXT ? ":" : "", value);
    else if (row->kind == VALUE_SWITCH)
        snprintf(usage.text, sizeof usage.text, "-XX:+%s", row->name);
    else
        snprintf(usage.text, sizeof usage.text, "-XX:%s=%s", row->name, value);
    return usage;
}
