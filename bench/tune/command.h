/* The user's command as a subject. It is run as given, never through a shell. */
#ifndef TUNE_COMMAND_H
#define TUNE_COMMAND_H

#include "tune/subject.h"

#include <glib.h>

typedef struct command command;

/* Every run gets TENURE_OPTIONS as the user set it, then `heap_flags`, then -Xmx unless `max_heap`
 * is 0, then its own flags. Until the process ends, the signals that would end it interrupt a run
 * instead, so it must have no other thread. */
command *command_new(char **argv, const char *heap_flags, uint64_t max_heap, GError **error);
void command_free(command *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(command, command_free)

subject command_subject(command *self);

/* The value of TENURE_OPTIONS for these flags, which the caller frees. */
char *command_options(const command *self, const char *flags);

/* The command as one would type it, which the caller frees. */
char *command_text(const command *self);

#endif
