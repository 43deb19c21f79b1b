#include "scratch.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char directory[] = "/tmp/tenure-unit-XXXXXX";

void scratch_enter(void)
{
    cr_assert(mkdtemp(directory) && chdir(directory) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void scratch_remove(void)
{
    nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void write_bytes(const char *path, const void *bytes, size_t size)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        char *parent = strndup(path, (size_t)(slash - path));
        mkdir(parent, 0700);
        free(parent);
    }
    FILE *file = fopen(path, "w");
    cr_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0, "%s", path);
}

void write_text(const char *path, const char *text)
{
    write_bytes(path, text, strlen(text));
}
