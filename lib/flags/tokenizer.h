/* Splits a string of flags, or an options file, into tokens. */
#pragma once

#include <tenure/base.h>

constexpr size_t MAX_TOKEN_LENGTH = 8192;
constexpr size_t MAX_TOKENS = 10000;
constexpr size_t MAX_FLAG_TEXT_SIZE = 1024 * 1024; /* bytes in all of a heap's strings and files */

typedef struct {
    const char *rest;
    unsigned line; /* of `rest`, from 1 */
} token_cursor;

/* Skips whitespace and comments, and returns whether a token follows. */
bool tokenizer_has_next(token_cursor *cursor);

/* Writes the next token, without its quotes, from `token[start]` on. */
[[nodiscard]] bool tokenizer_read(token_cursor *cursor, char token[static MAX_TOKEN_LENGTH + 1],
                                  size_t start, tn_error *error);

/* Writes `token` to `text` so that tokenizer_read() returns it unchanged. False if it has a line
 * break, which cannot be quoted, or if `capacity` is too small. */
[[nodiscard]] bool tokenizer_quote(const char *token, char *text, size_t capacity);

/* Subtracts `size` bytes from `budget`, or fails if it is too small. */
[[nodiscard]] bool tokenizer_consume_budget(size_t *budget, size_t size, tn_error *error);

/* Returns a file's text in UTF-8 (see native_free()), or NULL. Subtracts its size from `budget`. */
[[nodiscard]] char *tokenizer_load_file(const char *path, size_t *budget, tn_error *error);
