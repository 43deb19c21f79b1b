/* All that is printed about flags: notices, help and -XX:+PrintFlagsFinal. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <tenure/flags.h>

#include "flags/lookup.h"
#include "flags/parser.h"
#include "flags/tokenizer.h"
#include "os/error.h"

constexpr int HELP_WIDTH = 80;
constexpr int HELP_INDENT = 6;

void flags_print_notice(const parser_state *state, const char *format, ...)
{
    if (state->quiet)
        return;
    char message[320];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    replace_controls(message);
    fprintf(stderr, "tenure: %s\n", message);
}

range_text flag_format_range(const flag *row)
{
    range_text range = {""};
    const char *zero = row->or_zero ? "0, or " : "";
    value_text min = value_format(row->kind, row->min);
    if (row->max)
        snprintf(range.text, sizeof range.text, "%s%.16s to %.16s", zero, min.text,
                 value_format(row->kind, row->max).text);
    else if (row->min)
        snprintf(range.text, sizeof range.text, "%s%.16s or more", zero, min.text);
    return range;
}

bool tn_flag_describe(size_t index, tn_flag_info *info)
{
    if (index >= flag_count)
        return false;
    const flag *row = &flag_table[index];
    const flag *first_of_group = row;
    while (!first_of_group->group)
        first_of_group--;
    *info = (tn_flag_info){.group = first_of_group->group, .meaning = row->meaning};

    if (row->name && row->short_name)
        snprintf(info->usage, sizeof info->usage, "%.29s, %s", flag_format_usage(row, true).text,
                 flag_format_usage(row, false).text);
    else
        snprintf(info->usage, sizeof info->usage, "%s", flag_format_usage(row, !row->name).text);
    const char *default_value = row->preset ? row->preset : row->derived;
    snprintf(info->default_value, sizeof info->default_value, "%s",
             default_value ? default_value : "");
    snprintf(info->range, sizeof info->range, "%s", flag_format_range(row).text);
    return true;
}

static void print_wrapped(FILE *out, const char *text)
{
    while (*text) {
        size_t length = strlen(text);
        const char *space = length > HELP_WIDTH - HELP_INDENT
                                ? memrchr(text, ' ', HELP_WIDTH - HELP_INDENT + 1)
                                : nullptr;
        if (space)
            length = (size_t)(space - text);
        fprintf(out, "%*s%.*s\n", HELP_INDENT, "", (int)length, text);
        text += length + (space != nullptr);
    }
}

void tn_flags_help(FILE *out)
{
    fputs("Heap flags, which TENURE_OPTIONS may add to. The last of a kind wins,\n"
          "-XX:-Name turns a switch off, and @FILE reads more from a file.\n",
          out);
    tn_flag_info info;
    for (size_t i = 0; tn_flag_describe(i, &info); i++) {
        if (flag_table[i].group)
            fprintf(out, "\n%s:\n", info.group);
        fprintf(out, "  %s", info.usage);
        if (info.default_value[0])
            fprintf(out, "  (default: %s)", info.default_value);
        fputc('\n', out);
        print_wrapped(out, info.meaning);
    }
}

static const char *get_type_name(value_kind kind)
{
    switch (kind) {
    case VALUE_SWITCH:
        return "bool";
    case VALUE_TEXT:
        return "ccstr";
    case VALUE_SIZE:
    case VALUE_HEAP_SIZE:
        return "size_t";
    case VALUE_SHARE:
    case VALUE_MILLIS:
        return "double";
    default:
        return "uintx";
    }
}

static size_t get_number(const flag *row, heap_options *options)
{
    const void *member = get_flag_member(row, options);
    return row->kind == VALUE_SWITCH ? *(const bool *)member : *(const size_t *)member;
}

static const char *get_origin_name(const parser_state *state, const flag *row,
                                   heap_options *defaults)
{
    flag_origin origin = state->settings[row - flag_table].origin;
    if (origin != FROM_DEFAULT)
        return origin == FROM_CONFIG ? "command line" : "environment";
    bool derived =
        row->kind != VALUE_TEXT && get_number(row, state->options) != get_number(row, defaults);
    return derived ? "ergonomic" : "default";
}

/* Whole numbers go without a unit, as scripts written for HotSpot expect. */
static void format_final(const flag *row, heap_options *options, char *text, size_t capacity)
{
    if (row->kind == VALUE_TEXT) {
        const char *value = *(char **)get_flag_member(row, options);
        snprintf(text, capacity, "%s", value ? value : "");
        replace_controls(text);
    } else if (row->kind == VALUE_SWITCH || row->kind == VALUE_SHARE || row->kind == VALUE_MILLIS) {
        snprintf(text, capacity, "%s", value_format(row->kind, get_number(row, options)).text);
    } else {
        snprintf(text, capacity, "%zu", get_number(row, options));
    }
}

void flags_print_final(const parser_state *state)
{
    heap_options defaults = {0};
    flags_set_defaults(&defaults);
    puts("[Global flags]");
    for (const flag *row = flag_table; row < flag_table + flag_count; row++) {
        if (!flag_has_value(row))
            continue;
        char value[MAX_TOKEN_LENGTH + 1];
        format_final(row, state->options, value, sizeof value);
        printf("%9s %-40s = %-41s {product} {%s}\n", get_type_name(row->kind), get_flag_name(row),
               value, get_origin_name(state, row, &defaults));
    }
    fflush(stdout);
}
