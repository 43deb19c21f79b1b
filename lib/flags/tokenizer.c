#include "flags/tokenizer.h"

#include <iconv.h>
#include <stdio.h>
#include <string.h>

#include "flags/ascii.h"
#include "os/base.h"
#include "os/error.h"
#include "os/native.h"

/* Editors and web pages add the byte order mark, other spaces and curly quotes automatically. */
static const char *const line_ends[] = {"\r\n", "\n", "\r", nullptr};
static const char *const spaces[] = {" ",      "\t",     "\f",     "\v",     "\ufeff",
                                     "\u00a0", "\u200b", "\u202f", "\u3000", nullptr};
static const char *const double_quotes[] = {"\"", "\u201c", "\u201d", nullptr};
static const char *const single_quotes[] = {"'", "\u2018", "\u2019", nullptr};

static bool skip_line_end(token_cursor *cursor)
{
    bool found = ascii_skip_any(&cursor->rest, line_ends);
    cursor->line += found;
    return found;
}

/* A backslash at the end of a line joins the next line to it. */
static bool skip_continuation(token_cursor *cursor)
{
    token_cursor after = {cursor->rest + 1, cursor->line};
    if (*cursor->rest != '\\' || !skip_line_end(&after))
        return false;
    *cursor = after;
    return true;
}

static bool skip_whitespace(token_cursor *cursor)
{
    return ascii_skip_any(&cursor->rest, spaces) || skip_line_end(cursor) ||
           skip_continuation(cursor);
}

bool tokenizer_has_next(token_cursor *cursor)
{
    do {
        if (*cursor->rest == '#')
            cursor->rest += strcspn(cursor->rest, "\r\n");
    } while (skip_whitespace(cursor));
    return *cursor->rest != '\0';
}

static bool is_at_token_end(token_cursor cursor)
{
    return *cursor.rest == '\0' || skip_whitespace(&cursor);
}

bool tokenizer_read(token_cursor *cursor, char token[static MAX_TOKEN_LENGTH + 1], size_t start,
                    tn_error *error)
{
    const char *const *open_quote = nullptr;
    size_t length = start;
    token[length] = '\0';
    while (open_quote || !is_at_token_end(*cursor)) {
        if (open_quote && skip_continuation(cursor)) {
            cursor->rest += strspn(cursor->rest, " \t");
        } else if (open_quote && ascii_skip_any(&cursor->rest, open_quote)) {
            open_quote = nullptr;
        } else if (!open_quote && ascii_skip_any(&cursor->rest, double_quotes)) {
            open_quote = double_quotes;
        } else if (!open_quote && ascii_skip_any(&cursor->rest, single_quotes)) {
            open_quote = single_quotes;
        } else if (strchr("\r\n", *cursor->rest)) { /* or the end of the text */
            return fail(error, TN_BAD_FLAG, "%.60s: a quote is not closed", token);
        } else if (length == MAX_TOKEN_LENGTH) {
            return fail(error, TN_BAD_FLAG, "%.30s...: a flag is limited to %zu bytes", token,
                        MAX_TOKEN_LENGTH);
        } else {
            token[length++] = *cursor->rest++;
            token[length] = '\0';
        }
    }
    return true;
}

bool tokenizer_quote(const char *token, char *text, size_t capacity)
{
    bool is_plain = token[0] && token[0] != '#';
    for (const char *rest = token; *rest && is_plain; rest++)
        is_plain = *rest > ' ' && *rest <= '~' && !strchr("\"'\\", *rest);
    const char *quote = is_plain ? "" : "\"";
    size_t length = (size_t)snprintf(text, capacity, "%s", quote);
    for (const char *rest = token; *rest && length < capacity;) {
        const char *start = rest;
        bool is_quote = ascii_skip_any(&rest, double_quotes);
        rest += !is_quote;
        length += (size_t)snprintf(text + length, capacity - length,
                                   is_quote ? "\"'%.*s'\"" : "%.*s", (int)(rest - start), start);
    }
    if (length < capacity)
        length += (size_t)snprintf(text + length, capacity - length, "%s", quote);
    return length < capacity && !strpbrk(token, "\r\n");
}

bool tokenizer_consume_budget(size_t *budget, size_t size, tn_error *error)
{
    if (size > *budget)
        return fail(error, TN_BAD_FLAG, "flags are limited to %zu MiB in all",
                    MAX_FLAG_TEXT_SIZE / MIB);
    *budget -= size;
    return true;
}

typedef struct {
    char *bytes; /* with space for a final NUL */
    size_t size;
} file_text;

static bool read_file(const char *path, file_text *text, size_t max_size, tn_error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return fail(error, TN_BAD_FLAG, "cannot open the options file: %m");
    text->size = fread(text->bytes, 1, max_size, file);
    bool ok = !ferror(file) || fail(error, TN_BAD_FLAG, "cannot read the options file: %m");
    fclose(file);
    return ok;
}

static bool is_utf16(const file_text *text)
{
    return text->size >= 2 &&
           (memcmp(text->bytes, "\xff\xfe", 2) == 0 || memcmp(text->bytes, "\xfe\xff", 2) == 0);
}

static bool convert_utf16(file_text *text, tn_error *error)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter == (iconv_t)-1)
        return fail(error, TN_BAD_FLAG, "cannot convert from UTF-16: %m");
    size_t remaining = text->size, capacity = 2 * text->size;
    char *converted = native_alloc(capacity + 1);
    char *from = text->bytes, *to = converted;
    bool ok = converted || fail(error, TN_OUT_OF_MEMORY, "no memory for the options file");
    if (ok && iconv(converter, &from, &remaining, &to, &capacity) == (size_t)-1)
        ok = fail(error, TN_BAD_FLAG, "not valid UTF-16 at byte %zu", text->size - remaining);
    iconv_close(converter);
    native_free(text->bytes);
    *text = (file_text){converted, (size_t)(to - converted)};
    return ok;
}

static bool load_text(const char *path, file_text *text, size_t *budget, tn_error *error)
{
    text->bytes = native_alloc(*budget + 1);
    if (!text->bytes)
        return fail(error, TN_OUT_OF_MEMORY, "no memory for the options file");
    if (!read_file(path, text, *budget + 1, error) ||
        !tokenizer_consume_budget(budget, text->size, error))
        return false;
    if (is_utf16(text) && !convert_utf16(text, error))
        return false;
    text->bytes[text->size] = '\0';
    return strlen(text->bytes) == text->size ||
           fail(error, TN_BAD_FLAG, "the file holds NUL bytes; save it as UTF-8 text");
}

char *tokenizer_load_file(const char *path, size_t *budget, tn_error *error)
{
    file_text text = {0};
    if (load_text(path, &text, budget, error))
        return text.bytes;
    native_free(text.bytes);
    return nullptr;
}
