#include "tools/scratch.h"

#include <sys/wait.h>
#include <unistd.h>

static char *top, *directory;
static GPtrArray *strings;

static const char *keep(char *text)
{
    g_ptr_array_add(strings, text);
    return text;
}

void scratch_enter(void)
{
    strings = g_ptr_array_new_with_free_func(g_free);
    top = g_get_current_dir();
    directory = g_dir_make_tmp("tenure-tools-XXXXXX", NULL);
    cr_assert(directory && chdir(directory) == 0);
    g_unsetenv("TENURE_OPTIONS");
}

void scratch_leave(void)
{
    g_autoptr(GDir) entries = g_dir_open(".", 0, NULL);
    for (const char *name; (name = g_dir_read_name(entries));)
        unlink(name);
    rmdir(directory);
    g_ptr_array_unref(strings);
    cr_assert(chdir(top) == 0);
}

const char *source(const char *path)
{
    return keep(g_canonicalize_filename(path, top));
}

const char *built(const char *name)
{
    return source(keep(g_build_filename(BUILD_DIR, name, NULL)));
}

const char *contents(const char *path)
{
    char *text;
    cr_assert(g_file_get_contents(path, &text, NULL, NULL), "cannot read %s", path);
    return keep(text);
}

void put(const char *path, const char *text)
{
    unlink(path);
    cr_assert(g_file_set_contents(path, text, -1, NULL));
}

ending run_program(const char *const *argv)
{
    char *out, *err;
    int status;
    g_autoptr(GError) error = NULL;
    bool started = g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &out,
                                &err, &status, &error);
    cr_assert(started, "%s", error ? error->message : "");
    return (ending){WIFEXITED(status) ? WEXITSTATUS(status) : -1, keep(out), keep(err)};
}
