/* The page that jstat maps: a file that only this user can read or could have put there. */
#pragma once

#include <tenure/base.h>

constexpr size_t PERF_FILE_SIZE = 64 * 1024; /* jstat requires a multiple of the page size */

typedef struct {
    void *bytes; /* NULL unless it is open */
    int directory, descriptor;
    char name[32];
} perf_file;

typedef struct {
    char text[256];
} user_name;

/* The effective user's name, or else its number. May call dlopen(). */
user_name get_user_name();

/* In `temp_directory`, the first heap of a process gets hsperfdata_<user>/<pid>. A JVM deletes any
 * other name there, so further heaps get tenure_perfdata_<user>/<pid>-2, -3 and so on. */
[[nodiscard]] bool perf_file_open(perf_file *file, const char *temp_directory,
                                  const user_name *user, tn_error *error);

/* Both do nothing unless it is open. The page stays usable after the first. */
void perf_file_remove(const perf_file *file);
void perf_file_close(perf_file *file);
