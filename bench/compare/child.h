/* Running the programs that are timed, each in a process of its own. */
#ifndef BENCH_CHILD_H
#define BENCH_CHILD_H

#include <jansson.h>
#include <stdio.h>

enum { MAX_WORDS = 32, REASON_BYTES = 160 };

/* All zero is empty. No shell sees the words. */
typedef struct {
    char *words[MAX_WORDS + 1];
    size_t count;
} command_line;

__attribute__((format(printf, 2, 3))) void add_word(command_line *line, const char *format, ...);

/* Splits `list` at spaces and commas. */
void add_words(command_line *line, const char *list);

/* Adds the path of a file that was built beside this program. */
void add_sibling(command_line *line, const char *name);

/* Starts a command line that has a timeout of `seconds`. */
command_line start_timed_command(double seconds);

/* Runs and empties `line`, and returns its status as a shell would. NULL streams are inherited. */
int run_child(command_line *line, FILE *input, FILE *output, FILE *errors);

/* Seeks to the start of a temporary file, so that what was written can be read. */
void rewind_stream(FILE *stream);

/* Runs and empties `line`, and returns the JSON that it prints, or else NULL and the reason. */
json_t *run_for_json(command_line *line, char reason[REASON_BYTES]);

/* The same, but exits on failure. */
json_t *require_json(command_line *line);

/* Rewrites one line on a terminal; elsewhere prints a line now and then. Ends at done == total. */
void show_progress(size_t done, size_t total, const char *what, const char *whose);

/* Prints a sentence that names the processor, and TENURE_OPTIONS if it is set. */
void print_conditions(void);

#endif
