#include "toolkit/program.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <tenure/base.h>

bool fail(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(
        error, g_error_new_valist(g_quark_from_static_string("tenure"), 0, format, arguments));
    va_end(arguments);
    return false;
}

int complain(const GError *error, int status)
{
    fprintf(stderr, "%s: %s\n", g_get_prgname(), error->message);
    if (status == EXIT_USAGE)
        fprintf(stderr, "Try '%s --help'.\n", g_get_prgname());
    return status;
}

bool parse_options(GOptionContext *context, const GOptionEntry *options, int *argc, char ***argv,
                   GError **error)
{
    static gboolean version;
    static const GOptionEntry common[] = {
        {"version", 0, 0, G_OPTION_ARG_NONE, &version, "Show the version", NULL}, {0}};
    setlocale(LC_CTYPE, "");
    g_option_context_add_main_entries(context, options, NULL);
    g_option_context_add_main_entries(context, common, NULL);
    if (!g_option_context_parse(context, argc, argv, error))
        return false;
    if (version) {
        printf("%s %s\n", g_get_prgname(), TN_VERSION);
        exit(EXIT_SUCCESS);
    }
    if (*argc > 1 && g_str_equal((*argv)[1], "--")) {
        ++*argv;
        --*argc;
    }
    (*argv)[*argc] = NULL;
    return true;
}
