#include "flags/options.h"

#include <stdlib.h>

#include <tenure/flags.h>

#include "flags/parser.h"
#include "flags/tokenizer.h"
#include "os/error.h"
#include "os/native.h"

static bool check_unknown(parser_state *state)
{
    if (state->unknown.status == TN_OK || state->options->ignore_unknown)
        return true;
    *state->error = state->unknown;
    return false;
}

static void print_notices(const parser_state *state)
{
    for (size_t i = 0; i < flag_count; i++) {
        if (flag_table[i].role == ROLE_IGNORED && state->settings[i].origin != FROM_DEFAULT)
            flags_print_notice(state, "%s has no effect. %s", state->settings[i].text,
                               flag_table[i].meaning);
    }
    if (state->options->print_flags && !state->quiet)
        flags_print_final(state);
}

static bool parse_all(parser_state *state, const tn_config *config)
{
    if (!state->settings)
        return fail(state->error, TN_OUT_OF_MEMORY, "no memory for the flags");
    /* A set-uid program must not let its caller name files to read or write. */
    const char *environment =
        config && config->ignore_environment ? nullptr : secure_getenv("TENURE_OPTIONS");
    flags_set_defaults(state->options);
    state->options->compressed_references = config && config->compressed_references;
    if (!flags_parse(state, config ? config->flags : nullptr, FROM_CONFIG) ||
        !flags_parse(state, environment, FROM_ENVIRONMENT) || !check_unknown(state) ||
        !flags_derive(state) || !flags_configure_log(state))
        return false;
    print_notices(state);
    return true;
}

bool options_read_for(heap_options *options, const tn_config *config, machine_limits machine,
                      bool quiet, tn_error *error)
{
    tn_error ignored_error;
    parser_state state = {
        .options = options,
        .settings = native_alloc_zeroed(flag_count * sizeof(setting)),
        .quiet = quiet,
        .remaining_bytes = MAX_FLAG_TEXT_SIZE,
        .remaining_tokens = MAX_TOKENS,
        .error = error ? error : &ignored_error,
    };
    *options = (heap_options){.machine = machine};
    bool ok = parse_all(&state, config);
    native_free(state.settings);
    if (!ok)
        options_free(options);
    return ok;
}

bool options_read(heap_options *options, const tn_config *config, tn_error *error)
{
    return options_read_for(options, config, limits_read(""), false, error);
}

static void free_list(listed_flag **list)
{
    while (*list) {
        listed_flag *first = *list;
        *list = first->next;
        native_free(first);
    }
}

void options_free(heap_options *options)
{
    for (const flag *row = flag_table; row < flag_table + flag_count; row++) {
        if (row->role == ROLE_LIST) {
            free_list(get_flag_member(row, options));
        } else if (row->kind == VALUE_TEXT && flag_has_value(row)) {
            char **text = get_flag_member(row, options);
            native_free(*text);
            *text = nullptr;
        }
    }
}

bool tn_flags_check(const char *flags, tn_error *error)
{
    heap_options options;
    tn_config config = {.flags = flags, .ignore_environment = true};
    if (!options_read_for(&options, &config, limits_read(""), true, error))
        return false;
    options_free(&options);
    return true;
}
