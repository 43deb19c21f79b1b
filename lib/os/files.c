#include "os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "os/error.h"

constexpr unsigned MAX_FILE_NUMBER = 10000;

int path_expand(file_path *path, const char *pattern, size_t length)
{
    size_t end = 0;
    for (size_t i = 0; i < length; i++) {
        char expansion[32] = {pattern[i]};
        int code = pattern[i] == '%' && i + 1 < length ? pattern[i + 1] : 0;
        struct tm local;
        if (code == 'p')
            snprintf(expansion, sizeof expansion, "%d", getpid());
        else if (code == 't' && localtime_r(&(time_t){time(nullptr)}, &local))
            strftime(expansion, sizeof expansion, "%Y-%m-%d_%H-%M-%S", &local);
        i += code == 'p' || code == 't' || code == '%';
        if (end + strlen(expansion) >= sizeof path->text)
            return ENAMETOOLONG;
        end = (size_t)(stpcpy(path->text + end, expansion) - path->text);
    }
    return end ? 0 : ENOENT;
}

int path_anchor(file_path *anchored, const char *pattern, size_t length)
{
    char directory[PATH_MAX] = "";
    if (pattern[0] != '/' && !getcwd(directory, sizeof directory))
        return errno;
    size_t end = 0;
    for (const char *cursor = directory; *cursor && end + 2 < sizeof anchored->text; cursor++) {
        anchored->text[end++] = *cursor;
        if (*cursor == '%')
            anchored->text[end++] = '%';
    }
    size_t available = sizeof anchored->text - end;
    int added =
        snprintf(anchored->text + end, available, "%s%.*s", end ? "/" : "", (int)length, pattern);
    return (size_t)added < available ? 0 : ENAMETOOLONG;
}

int file_check_writable(const char *pattern, size_t length)
{
    file_path path;
    struct stat status;
    int error = path_expand(&path, pattern, length);
    if (error)
        return error;
    bool exists = stat(path.text, &status) == 0;
    if (!exists && (errno != ENOENT || strrchr(path.text, '\0')[-1] == '/'))
        return errno;
    if (exists && S_ISDIR(status.st_mode))
        return EISDIR;
    return eaccess(exists ? path.text : dirname(path.text), W_OK) == 0 ? 0 : errno;
}

static int make_numbered_path(file_path *numbered, const file_path *path, unsigned number)
{
    const char *slash = strrchr(path->text, '/');
    const char *name = slash ? slash + 1 : path->text;
    const char *dot = name[0] ? strchrnul(name + 1, '.') : name;
    int length = snprintf(numbered->text, sizeof numbered->text, "%.*s-%u%s",
                          (int)(dot - path->text), path->text, number, dot);
    return length < (int)sizeof numbered->text ? 0 : ENAMETOOLONG;
}

/* EBUSY if another has the file, or has just renamed it. */
static int try_claim(claimed_file *file)
{
    /* Without O_NONBLOCK, opening a pipe that nobody reads would hang. */
    int descriptor = open(file->path.text,
                          O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    if (descriptor < 0)
        return errno;
    struct stat named, opened;
    bool is_unlinked = lstat(file->path.text, &named) != 0;
    file->regular = is_unlinked || S_ISREG(named.st_mode);
    file->size = 0;
    if (file->regular) {
        if (is_unlinked || (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
            lstat(file->path.text, &named) != 0 || fstat(descriptor, &opened) != 0 ||
            named.st_ino != opened.st_ino) {
            close(descriptor);
            return EBUSY;
        }
        file->size = (size_t)opened.st_size;
    }
    file->descriptor = descriptor;
    return 0;
}

int file_claim_path(claimed_file *file, const file_path *path)
{
    file->descriptor = -1;
    file->path = *path;
    int error = try_claim(file);
    for (unsigned number = 2; error == EBUSY && number <= MAX_FILE_NUMBER; number++) {
        error = make_numbered_path(&file->path, path, number);
        error = error ? error : try_claim(file);
    }
    return error;
}

int file_claim(claimed_file *file, const file_path *pattern)
{
    file_path path;
    int error = path_expand(&path, pattern->text, strlen(pattern->text));
    return error ? error : file_claim_path(file, &path);
}

void file_release(claimed_file *file)
{
    if (file->descriptor >= 0)
        close(file->descriptor);
    file->descriptor = -1;
}

static int write_all(int descriptor, const char *bytes, size_t size)
{
    while (size) {
        ssize_t written = write(descriptor, bytes, size);
        if (written >= 0) {
            bytes += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

/* A closed pipe and the limit on file size each raise a signal that ends the process. The handlers
 * are the host's, so the signals are blocked meanwhile, and one that was raised is consumed. */
static int write_guarded(FILE *stream, int descriptor, const void *bytes, size_t size)
{
    int saved_errno = errno;
    sigset_t fatal_signals, saved_mask;
    sigemptyset(&fatal_signals);
    sigaddset(&fatal_signals, SIGPIPE);
    sigaddset(&fatal_signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal_signals, &saved_mask);
    if (stream && ftrylockfile(stream) == 0) {
        if (__fpending(stream))
            fflush(stream);
        funlockfile(stream);
    }
    int error = write_all(descriptor, bytes, size);
    if (error == EPIPE || error == EFBIG)
        sigtimedwait(&fatal_signals, nullptr, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &saved_mask, nullptr);
    errno = saved_errno;
    return error;
}

int file_write(int descriptor, const void *bytes, size_t size)
{
    return write_guarded(nullptr, descriptor, bytes, size);
}

int stream_write(FILE *stream, const void *bytes, size_t size)
{
    return write_guarded(stream, fileno(stream), bytes, size);
}

void stream_print_line(FILE *stream, const char *format, ...)
{
    char line[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    replace_controls(line);
    size_t length = strlen(line);
    line[length] = '\n';
    stream_write(stream, line, length + 1);
}
