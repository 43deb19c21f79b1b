/* What both programs need of a command line and of errors. */
#ifndef TOOLKIT_PROGRAM_H
#define TOOLKIT_PROGRAM_H

#include <glib.h>
#include <stdbool.h>

enum { EXIT_USAGE = 2 };

/* Sets `error` and returns false. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Prints the error after the program's name, and returns `status`. */
int complain(const GError *error, int status);

/* Takes the options out of argv and serves --help and --version. The operands are left from
 * argv[1] on, and end with NULL. */
bool parse_options(GOptionContext *context, const GOptionEntry *options, int *argc, char ***argv,
                   GError **error);

#endif
