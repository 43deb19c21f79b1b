#include "injector.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_FUNCTIONS = 64, MOST_DESCRIPTORS = 64 };

static struct {
    atomic_bool running, lasting;
    atomic_size_t calls, first, failures;
    const char *_Atomic first_name;
    const char *_Atomic ever_failed[MOST_FUNCTIONS];
} plan;

static atomic_ptrdiff_t blocks, mapped_bytes, threads;
static char notices[1 << 16];

void injector_arm(size_t first, persistence how_long)
{
    plan.calls = plan.failures = 0;
    notices[0] = '\0';
    plan.first = first;
    plan.first_name = "nothing";
    plan.lasting = how_long == FAIL_FROM_THEN_ON;
    injector_resume();
}

void injector_pause(void)
{
    plan.running = false;
}

void injector_resume(void)
{
    plan.running = true;
}

size_t failure_count(void)
{
    return plan.failures;
}

const char *first_failure(void)
{
    return plan.first_name;
}

bool has_notice(const char *text)
{
    return strstr(notices, text) != NULL;
}

static ssize_t take_notice(const char *text, size_t size)
{
    size_t end = strlen(notices);
    snprintf(notices + end, sizeof notices - end, "%.*s", (int)size, text);
    return (ssize_t)size;
}

static const char *_Atomic *record_of(const char *function)
{
    const char *_Atomic *record = plan.ever_failed;
    while (*record && strcmp(*record, function) != 0)
        record++;
    return record;
}

bool has_ever_failed(const char *function)
{
    return *record_of(function) != NULL;
}

holdings current_holdings(void)
{
    holdings now = {blocks, mapped_bytes, threads, 0};
    for (int descriptor = 0; descriptor < MOST_DESCRIPTORS; descriptor++)
        now.descriptors += fcntl(descriptor, F_GETFD) != -1;
    return now;
}

static bool fails(const char *function, int code)
{
    if (!plan.running)
        return false;
    size_t number = plan.calls++;
    if (number < plan.first || (number > plan.first && !plan.lasting))
        return false;
    if (plan.failures++ == 0)
        plan.first_name = function;
    *record_of(function) = function;
    errno = code;
    return true;
}

/* rules.mk reads the names from the lines that begin with these macros. */
// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-reserved-identifier): the linker's names
#define WRAP(type, name, parameters) \
    type __real_##name parameters;   \
    type __wrap_##name parameters;   \
    type __wrap_##name parameters

#define FAILS(type, name, parameters, arguments, failure, code)          \
    WRAP(type, name, parameters)                                         \
    {                                                                    \
        return fails(#name, code) ? (failure) : __real_##name arguments; \
    }

// clang-format off
FAILS(int, mprotect, (void *at, size_t size, int access), (at, size, access), -1, ENOMEM)
FAILS(int, madvise, (void *at, size_t size, int advice), (at, size, advice), -1, EAGAIN)
FAILS(int, getentropy, (void *bytes, size_t size), (bytes, size), -1, ENOSYS)
FAILS(int, getrlimit, (int which, struct rlimit *limit), (which, limit), -1, EPERM)
FAILS(int, sched_getaffinity, (pid_t id, size_t size, cpu_set_t *set), (id, size, set), -1, EINVAL)
FAILS(int, pthread_setaffinity_np, (pthread_t id, size_t size, cpu_set_t *set), (id, size, set), EINVAL, 0)
FAILS(int, pthread_key_create, (pthread_key_t *key, void (*end)(void *)), (key, end), EAGAIN, 0)
FAILS(int, pthread_atfork, (void (*a)(void), void (*b)(void), void (*c)(void)), (a, b, c), ENOMEM, 0)
FAILS(int, pthread_getattr_np, (pthread_t id, pthread_attr_t *found), (id, found), ENOMEM, 0)
FAILS(int, open, (const char *path, int flags, mode_t mode), (path, flags, mode), -1, EMFILE)
FAILS(int, openat, (int in, const char *path, int flags, mode_t mode), (in, path, flags, mode), -1, EMFILE)
FAILS(int, mkdir, (const char *path, mode_t mode), (path, mode), -1, ENOSPC)
FAILS(int, rename, (const char *from, const char *to), (from, to), -1, ENOSPC)
FAILS(int, stat, (const char *path, struct stat *status), (path, status), -1, EIO)
FAILS(int, lstat, (const char *path, struct stat *status), (path, status), -1, EIO)
FAILS(int, fstat, (int file, struct stat *status), (file, status), -1, EIO)
FAILS(int, flock, (int file, int how), (file, how), -1, ENOLCK)
FAILS(int, ftruncate, (int file, off_t size), (file, size), -1, EIO)
FAILS(int, posix_fallocate, (int file, off_t at, off_t size), (file, at, size), ENOSPC, 0)
FAILS(ssize_t, read, (int file, void *bytes, size_t size), (file, bytes, size), -1, EIO)
FAILS(char *, getcwd, (char *path, size_t size), (path, size), NULL, ENOENT)
FAILS(FILE *, fopen, (const char *path, const char *mode), (path, mode), NULL, EMFILE)
FAILS(FILE *, open_memstream, (char **text, size_t *size), (text, size), NULL, ENOMEM)
FAILS(iconv_t, iconv_open, (const char *to, const char *from), (to, from), (iconv_t)-1, ENOMEM)

static void *counted(void *block)
// clang-format on
{
    blocks += block != NULL;
    return block;
}

WRAP(void *, native_alloc, (size_t size))
{
    return fails("native_alloc", ENOMEM) ? NULL : counted(__real_native_alloc(size));
}

WRAP(void *, native_alloc_zeroed, (size_t size))
{
    return fails("native_alloc_zeroed", ENOMEM) ? NULL : counted(__real_native_alloc_zeroed(size));
}

WRAP(void *, native_realloc, (void *block, size_t size))
{
    void *resized = fails("native_realloc", ENOMEM) ? NULL : __real_native_realloc(block, size);
    return block ? resized : counted(resized);
}

WRAP(void, native_free, (void *block))
{
    blocks -= block != NULL;
    __real_native_free(block);
}

WRAP(void *, mmap, (void *at, size_t size, int access, int flags, int file, off_t offset))
{
    void *start =
        fails("mmap", ENOMEM) ? MAP_FAILED : __real_mmap(at, size, access, flags, file, offset);
    mapped_bytes += start == MAP_FAILED || flags & MAP_FIXED ? 0 : (ptrdiff_t)size;
    return start;
}

/* The library moves pages to a temporary mapping, and from there to their destination. */
WRAP(void *, mremap, (void *from, size_t size, size_t new_size, int flags, void *to))
{
    void *start =
        fails("mremap", ENOMEM) ? MAP_FAILED : __real_mremap(from, size, new_size, flags, to);
    if (start != MAP_FAILED)
        mapped_bytes += flags & MREMAP_FIXED ? -(ptrdiff_t)size : (ptrdiff_t)new_size;
    return start;
}

WRAP(int, munmap, (void *at, size_t size))
{
    mapped_bytes -= (ptrdiff_t)size;
    return __real_munmap(at, size);
}

WRAP(int, pthread_create, (pthread_t * id, pthread_attr_t *how, void *(*run)(void *), void *with))
{
    int fault = fails("pthread_create", 0) ? EAGAIN : __real_pthread_create(id, how, run, with);
    threads += !fault;
    return fault;
}

WRAP(int, pthread_join, (pthread_t id, void **result))
{
    threads--;
    return __real_pthread_join(id, result);
}

/* Only a thread's first value needs memory. */
WRAP(int, pthread_setspecific, (pthread_key_t key, const void *value))
{
    static _Thread_local bool has_room;
    has_room = has_room || !fails("pthread_setspecific", 0);
    return has_room ? __real_pthread_setspecific(key, value) : ENOMEM;
}

/* A disk that fills up takes a part of one write, and refuses the next. */
WRAP(ssize_t, write, (int file, const void *bytes, size_t size))
{
    static _Thread_local bool filled;
    if (file <= STDERR_FILENO)
        return take_notice(bytes, size);
    if (!filled && !fails("write", ENOSPC))
        return __real_write(file, bytes, size);
    filled = !filled && size > 1;
    errno = ENOSPC;
    return filled ? __real_write(file, bytes, size / 2) : -1;
}

/* A network file system reports a full disk only now. The descriptor is closed all the same. */
WRAP(int, close, (int file))
{
    int result = __real_close(file);
    return fails("close", ENOSPC) ? -1 : result;
}
// NOLINTEND(bugprone-macro-parentheses, bugprone-reserved-identifier)
