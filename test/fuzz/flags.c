/* Reads any bytes as an options file. The result must be sound options, or an error of one line;
 * and plain text must mean the same when it is given as a string. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/error.h"
#include "unit/options_fixture.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The heap's limit, or 0 if the flags are refused. */
static size_t read_and_check(const char *flags)
{
    heap_options options;
    tn_error error = {0};
    tn_config config = {.flags = flags, .ignore_environment = true};
    if (!options_read_for(&options, &config, MOCK_MACHINE, true, &error)) {
        if (error.status == TN_OK || !error.message[0] || strpbrk(error.message, "\r\n\033"))
            fatal("a poor error: %s", error.message);
        return 0;
    }
    if (broken_promise(&options))
        fatal("not so: %s", broken_promise(&options));
    options_free(&options);
    return options.max_heap;
}

static size_t read_as_file(const uint8_t *data, size_t size)
{
    int file = memfd_create("flags", 0);
    if (file < 0 || write(file, data, size) != (ssize_t)size)
        fatal("cannot write the input: %m");
    char flags[32];
    snprintf(flags, sizeof flags, "@/proc/self/fd/%d", file);
    size_t result = read_and_check(flags);
    close(file);
    return result;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t from_file = read_as_file(data, size);

    /* In a string, an @ would open whatever file the input happened to name. */
    char text[1024];
    if (size == 0 || size >= sizeof text || data[0] >= 0xfe || memchr(data, '\0', size) ||
        memchr(data, '@', size))
        return 0;
    memcpy(text, data, size);
    text[size] = '\0';
    if (read_and_check(text) != from_file)
        fatal("the string and the file differ");
    return 0;
}
