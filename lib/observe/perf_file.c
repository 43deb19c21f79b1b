#include "observe/perf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/error.h"
#include "os/files.h"

constexpr unsigned MAX_HEAPS = 10000;

user_name get_user_name()
{
    user_name name;
    char strings[4096];
    struct passwd entry, *user = nullptr;
    getpwuid_r(geteuid(), &entry, strings, sizeof strings, &user);
    if (user)
        snprintf(name.text, sizeof name.text, "%s", user->pw_name);
    else
        snprintf(name.text, sizeof name.text, "%u", geteuid());
    return name;
}

/* Any user may have created `path` first, so ownership is checked on the open descriptor. */
static int open_private_directory(const file_path *path, tn_error *error)
{
    struct stat status;
    int directory = mkdir(path->text, S_IRWXU) == 0 || errno == EEXIST
                        ? open(path->text, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                        : -1;
    if (directory < 0) {
        fail(error, TN_IO_ERROR, "%.160s: %s", path->text,
             errno == ENOTDIR || errno == ELOOP ? "is a link or a file, not a directory"
                                                : strerrordesc_np(errno));
        return -1;
    }
    if (fstat(directory, &status) == 0 && status.st_uid == geteuid() &&
        !(status.st_mode & (S_IWGRP | S_IWOTH)))
        return directory;
    close(directory);
    fail(error, TN_IO_ERROR, "%.160s: other users can write to it", path->text);
    return -1;
}

/* A writer holds a lock on its file, as a JVM does. One without was left by a dead process. */
static void remove_if_stale(const perf_file *file)
{
    int existing =
        openat(file->directory, file->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (existing < 0 ? errno == ELOOP : flock(existing, LOCK_EX | LOCK_NB) == 0)
        unlinkat(file->directory, file->name, 0);
    if (existing >= 0)
        close(existing);
}

/* EEXIST if another heap has the name. */
static int create_file(perf_file *file)
{
    remove_if_stale(file);
    file->descriptor = openat(file->directory, file->name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
                              S_IRUSR | S_IWUSR);
    if (file->descriptor < 0)
        return errno;
    struct stat status;
    if ((flock(file->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
        (fstat(file->descriptor, &status) == 0 && status.st_nlink == 0)) {
        close(file->descriptor); /* Another heap has just removed it as stale. */
        return EEXIST;
    }
    /* A page without allocated disk blocks would raise SIGBUS. */
    int errnum = posix_fallocate(file->descriptor, 0, PERF_FILE_SIZE);
    void *bytes = errnum ? MAP_FAILED
                         : mmap(nullptr, PERF_FILE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
                                file->descriptor, 0);
    if (bytes != MAP_FAILED) {
        file->bytes = bytes;
        return 0;
    }
    errnum = errnum ? errnum : errno;
    unlinkat(file->directory, file->name, 0);
    close(file->descriptor);
    return errnum;
}

bool perf_file_open(perf_file *file, const char *temp_directory, const user_name *user,
                    tn_error *error)
{
    file_path path;
    int errnum = EEXIST;
    for (unsigned number = 1; errnum == EEXIST && number <= MAX_HEAPS; number++) {
        snprintf(path.text, sizeof path.text, "%s/%s_%s", temp_directory,
                 number == 1 ? "hsperfdata" : "tenure_perfdata", user->text);
        *file = (perf_file){.directory = open_private_directory(&path, error)};
        if (file->directory < 0)
            return false;
        int length = snprintf(file->name, sizeof file->name, "%d", getpid());
        if (number > 1)
            snprintf(file->name + length, sizeof file->name - (size_t)length, "-%u", number);
        errnum = create_file(file);
        if (errnum)
            close(file->directory);
    }
    return !errnum || fail(error, TN_IO_ERROR, "%.160s: %s", path.text, strerrordesc_np(errnum));
}

void perf_file_remove(const perf_file *file)
{
    if (file->bytes)
        unlinkat(file->directory, file->name, 0);
}

void perf_file_close(perf_file *file)
{
    if (!file->bytes)
        return;
    munmap(file->bytes, PERF_FILE_SIZE);
    close(file->descriptor);
    close(file->directory);
    file->bytes = nullptr;
}
