/* What the peers have in common, as the harness sees them. */
#include <err.h>
#include <stdlib.h>

#include "adapter.h"

value_range root_values;

size_t parse_heap_flag(char *const *arguments, [[maybe_unused]] FILE *flags,
                       [[maybe_unused]] const char **variant_name)
{
    errx(EXIT_USAGE, "this collector takes no heap flags, such as '%s'", arguments[0]);
}

void block_mutator(mutator *m, void *(*wait)(void *), void *argument)
{
    (void)m;
    wait(argument);
}

void poll_safepoint(mutator *m)
{
    (void)m;
}

void define_shape(mutator *m, const object_shape *s)
{
    (void)m;
    (void)s;
}

void report_out_of_memory(mutator *m)
{
    (void)m;
    errx(EXIT_FAILURE, "out of memory");
}
