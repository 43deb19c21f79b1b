/* Applies tokens to the options, one flag at a time. derive.c handles what involves two. */
#include <stdio.h>
#include <string.h>

#include <tenure/flags.h>

#include "flags/ascii.h"
#include "flags/lookup.h"
#include "flags/parser.h"
#include "flags/tokenizer.h"
#include "os/base.h"
#include "os/error.h"
#include "os/native.h"

/* The token being parsed, and its source. */
typedef struct {
    parser_state *state;
    flag_origin origin;
    const char *path; /* of the options file, or NULL */
    token_cursor cursor;
    unsigned line;
    flag_match flag;
    char token[MAX_TOKEN_LENGTH + 1];
} token_parser;

static void store_number(const flag *row, heap_options *options, size_t value)
{
    if (row->kind == VALUE_SWITCH)
        *(bool *)get_flag_member(row, options) = value != 0;
    else
        *(size_t *)get_flag_member(row, options) = value;
}

void flags_set_defaults(heap_options *options)
{
    for (const flag *row = flag_table; row < flag_table + flag_count; row++) {
        size_t value;
        if (row->preset && value_parse(row->kind, row->preset, &value) == VALUE_OK)
            store_number(row, options, value);
    }
}

/* Puts "TENURE_OPTIONS: " or "file:line: " before a message. Returns false. */
static bool prefix_location(const token_parser *parser, tn_error *error)
{
    constexpr size_t MAX_PATH_SHOWN = 70; /* A longer path is truncated at its start. */
    if (parser->path) {
        size_t hidden = subtract_saturating(strlen(parser->path), MAX_PATH_SHOWN);
        char line[16] = "";
        if (parser->line)
            snprintf(line, sizeof line, ":%u", parser->line);
        fail(error, error->status, "%s%s%s: %s", hidden ? "..." : "", parser->path + hidden, line,
             error->message);
    } else if (parser->origin == FROM_ENVIRONMENT) {
        fail(error, error->status, "TENURE_OPTIONS: %s", error->message);
    }
    return false;
}

static bool reject(const token_parser *parser, const char *reason, const char *detail)
{
    return fail(parser->state->error, TN_BAD_FLAG, "%.60s: %s%s", parser->token, reason, detail);
}

static bool is_in_range(const flag *row, size_t value)
{
    return (value == 0 && row->or_zero) || (value >= row->min && (!row->max || value <= row->max));
}

static bool reject_out_of_range(const token_parser *parser, const flag *row, size_t value)
{
    bool is_size = row->kind == VALUE_SIZE || row->kind == VALUE_HEAP_SIZE;
    bool lacks_unit =
        is_size && value > 0 && ascii_is_digit(parser->token[strlen(parser->token) - 1]);
    bool is_small = value < row->min;
    return fail(parser->state->error, TN_BAD_FLAG, "%.60s: too %s; the range is %s%s",
                parser->token, is_small ? "small" : "large", flag_format_range(row).text,
                is_small && lacks_unit ? " (without k, m or g, a size is in bytes)" : "");
}

static bool read_number(const token_parser *parser, const flag *row, size_t *value, bool *is_share)
{
    const char *text = parser->flag.value;
    *is_share = row->kind == VALUE_HEAP_SIZE && strchr(text, '%');
    value_status status = value_parse(*is_share ? VALUE_SHARE : row->kind, text, value);
    if (status == VALUE_OVERFLOWS)
        return reject(parser, "the number overflows 64 bits", "");
    if (status == VALUE_MALFORMED && strstr(text, " -"))
        return reject(parser, "quotes have made one word of several flags", "");
    if (status == VALUE_MALFORMED)
        return reject(parser, "expected ", value_get_example(row->kind));
    if (*is_share)
        return (*value > 0 && *value <= FULL_SHARE) ||
               reject(parser, "a share of memory is above 0% and at most 100%", "");
    return is_in_range(row, *value) || reject_out_of_range(parser, row, *value);
}

static bool read_value(const token_parser *parser, const flag *row, size_t *value, bool *is_share)
{
    bool has_text = parser->flag.value[0] != '\0';
    if (parser->flag.sign && (row->kind != VALUE_SWITCH || has_text))
        return reject(parser, "write it as ", flag_format_usage(row, false).text);
    if (row->kind == VALUE_SWITCH && !has_text) {
        *value = parser->flag.sign == '+';
        return parser->flag.sign ||
               reject(parser, "needs + or -, as in ", flag_format_usage(row, false).text);
    }
    if (row->kind == VALUE_NONE)
        return !has_text || reject(parser, "takes no value", "");
    return row->kind == VALUE_TEXT || read_number(parser, row, value, is_share);
}

static bool store_text(const token_parser *parser, char **member)
{
    size_t size = strlen(parser->flag.value) + 1;
    char *copy = native_alloc(size);
    if (!copy)
        return fail(parser->state->error, TN_OUT_OF_MEMORY, "no memory for the flags");
    native_free(*member);
    *member = memcpy(copy, parser->flag.value, size);
    return true;
}

static bool add_to_list(const token_parser *parser, const flag *row, bool on, listed_flag **list)
{
    const char *text = row->kind == VALUE_TEXT ? parser->flag.value : "";
    size_t size = strlen(text) + 1;
    listed_flag *item = native_alloc(sizeof *item + size);
    if (!item)
        return fail(parser->state->error, TN_OUT_OF_MEMORY, "no memory for the flags");
    *item = (listed_flag){.name = get_flag_name(row), .on = on};
    memcpy(item->text, text, size);
    while (*list)
        list = &(*list)->next;
    *list = item;
    return true;
}

static bool apply_to_row(const token_parser *parser, const flag *row)
{
    if (row->role == ROLE_REJECTED)
        return reject(parser, row->meaning, "");
    setting *occurrence = &parser->state->settings[row - flag_table];
    size_t value = 1;
    if (!read_value(parser, row, &value, &occurrence->is_share))
        return false;
    occurrence->origin = parser->origin;
    snprintf(occurrence->text, sizeof occurrence->text, "%.48s%s", parser->token,
             parser->origin == FROM_ENVIRONMENT ? " (TENURE_OPTIONS)" : "");

    void *member = get_flag_member(row, parser->state->options);
    if (row->role == ROLE_IGNORED)
        return true;
    if (row->role == ROLE_LIST)
        return add_to_list(parser, row, value != 0, member);
    if (row->kind == VALUE_TEXT)
        return store_text(parser, member);
    store_number(row, parser->state->options, value);
    return true;
}

static bool apply_flag(const token_parser *parser)
{
    const flag *first = parser->flag.row;
    const char *short_name = parser->flag.is_short ? first->short_name : nullptr;
    if (!short_name)
        return apply_to_row(parser, first);
    for (const flag *row = first; row < flag_table + flag_count; row++) {
        if (row->short_name && strcmp(row->short_name, short_name) == 0 &&
            !apply_to_row(parser, row))
            return false;
    }
    return true;
}

static void record_unknown(const token_parser *parser)
{
    static const char hint[] = "(-XX:+IgnoreUnrecognizedVMOptions skips unknown flags)";
    tn_error *unknown = &parser->state->unknown;
    if (unknown->status != TN_OK)
        return;
    flag_match suggestion = flag_suggest(parser->token);
    if (suggestion.row)
        fail(unknown, TN_BAD_FLAG, "%.60s: unknown flag; did you mean %s? %s", parser->token,
             flag_format_usage(suggestion.row, suggestion.is_short).text, hint);
    else
        fail(unknown, TN_BAD_FLAG, "%.60s: unknown flag %s",
             parser->token[0] ? parser->token : "an empty word", hint);
    prefix_location(parser, unknown);
}

/* In "-Xmx 1g" the value is a separate token, which starts at `next`. */
static bool has_separate_value(flag_match match, const char *next)
{
    return value_is_number(match.row->kind) && !match.value[0] && ascii_is_digit(*next);
}

static bool read_separate_value(token_parser *parser)
{
    token_cursor ahead = parser->cursor;
    size_t length = strlen(parser->token);
    if (length == MAX_TOKEN_LENGTH || !tokenizer_has_next(&ahead) ||
        !has_separate_value(parser->flag, ahead.rest))
        return true;
    parser->cursor = ahead;
    parser->token[length] = ' ';
    parser->flag.value = parser->token + length + 1;
    return tokenizer_read(&parser->cursor, parser->token, length + 1, parser->state->error);
}

static bool parse_token(token_parser *parser)
{
    if (parser->token[0] == '@')
        return reject(parser, "an options file cannot name another", "");
    parser->flag = flag_lookup(parser->token);
    if (parser->flag.row)
        return read_separate_value(parser) && apply_flag(parser);
    record_unknown(parser);
    return true;
}

static bool read_token(token_parser *parser)
{
    parser->line = parser->cursor.line;
    if (parser->state->remaining_tokens-- == 0)
        return fail(parser->state->error, TN_BAD_FLAG, "more than %zu flags", MAX_TOKENS);
    return tokenizer_read(&parser->cursor, parser->token, 0, parser->state->error);
}

static bool parse_file(const token_parser *outer)
{
    parser_state *state = outer->state;
    token_parser parser = {.state = state, .origin = outer->origin, .path = outer->token + 1};
    if (parser.path[0] == '\0')
        return reject(outer, "expected the name of an options file", "");
    char *text = tokenizer_load_file(parser.path, &state->remaining_bytes, state->error);
    bool ok = text != nullptr;
    parser.cursor = (token_cursor){text, 1};
    while (ok && tokenizer_has_next(&parser.cursor))
        ok = read_token(&parser) && parse_token(&parser);
    native_free(text);
    return ok || prefix_location(&parser, state->error);
}

bool flags_parse(parser_state *state, const char *text, flag_origin origin)
{
    if (!text)
        return true;
    token_parser parser = {.state = state, .origin = origin, .cursor = {text, 1}};
    bool ok = tokenizer_consume_budget(&state->remaining_bytes,
                                       strnlen(text, MAX_FLAG_TEXT_SIZE + 1), state->error);
    while (ok && tokenizer_has_next(&parser.cursor))
        ok = read_token(&parser) &&
             (parser.token[0] == '@' ? parse_file(&parser) : parse_token(&parser));
    return ok || prefix_location(&parser, state->error);
}

bool tn_flag_parse_argument(char *const *arguments, tn_flag_argument *result, tn_error *error)
{
    if (!arguments || !arguments[0] || !result)
        return fail(error, TN_BAD_ARGUMENT,
                    "tn_flag_parse_argument: `arguments[0]` or `result` is NULL");
    token_parser parser = {.state = &(parser_state){.error = error},
                           .flag = flag_lookup(arguments[0])};
    const flag *row = parser.flag.row;
    bool is_split = row && arguments[1] && has_separate_value(parser.flag, arguments[1]);
    *result = (tn_flag_argument){.argument_count = is_split ? 2 : 1,
                                 .name = row ? get_flag_name(row) : ""};
    int length = snprintf(parser.token, sizeof parser.token, "%s%s", arguments[0],
                          is_split ? arguments[1] : "");
    if ((size_t)length > MAX_TOKEN_LENGTH ||
        !tokenizer_quote(parser.token, result->text, sizeof result->text))
        return reject(&parser, "the flag is too long, or has a line break", "");
    if (is_split)
        parser.flag.value = arguments[1];
    bool is_share = false;
    if (row && !read_value(&parser, row, &result->value, &is_share))
        return false;
    if (is_share)
        result->value = 0;
    return true;
}
