/* The steps of options_read(), and their shared state: parse.c, then derive.c, then print.c. */
#pragma once

#include "flags/table.h"

typedef enum { FROM_DEFAULT, FROM_CONFIG, FROM_ENVIRONMENT } flag_origin;

/* The last occurrence of one flag. */
typedef struct {
    flag_origin origin;
    bool is_share; /* -Xmx75%: the member holds the share until derive.c knows the memory */
    char text[72]; /* for messages: the token as typed, or the default */
} setting;

typedef struct {
    heap_options *options;
    setting *settings; /* one for each row of the table */
    bool quiet;
    size_t remaining_bytes, remaining_tokens;
    tn_error unknown; /* the first unknown flag, an error unless some flag ignores it */
    tn_error *error;
} parser_state;

/* parse.c */
void flags_set_defaults(heap_options *options);
[[nodiscard]] bool flags_parse(parser_state *state, const char *text, flag_origin origin);

/* derive.c: fills in the defaults, and rejects flags that conflict. */
[[nodiscard]] bool flags_derive(parser_state *state);

/* log_config.c: fills in the options' `log`. */
[[nodiscard]] bool flags_configure_log(parser_state *state);

/* print.c */
void flags_print_final(const parser_state *state);
void flags_print_notice(const parser_state *state, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

typedef struct {
    char text[48];
} range_text;

range_text flag_format_range(const flag *row); /* "0 to 16"; empty if unrestricted */
