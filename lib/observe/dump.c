/* When the heap is dumped, and to which file. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "observe/hprof.h"
#include "observe/observers.h"
#include "os/native.h"
#include "thread/entry.h"

constexpr unsigned MAX_NUMBERED_DUMPS = 10000;

static const char default_name[] = "java_pid%p.hprof";

/* A dump holds all of a program's data, so it is private, and follows no symbolic link. */
static int create_dump_file(const char *path)
{
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

/* Closes the file, and removes it if it is incomplete. */
static int write_dump_file(tn_heap *heap, int descriptor, const char *path)
{
    int errnum = hprof_write(heap, descriptor);
    if (close(descriptor) != 0 && !errnum)
        errnum = errno;
    if (errnum)
        unlink(path);
    return errnum;
}

/* ---- By call ---- */

typedef struct {
    tn_heap *heap;
    const char *path;
    int errnum;
} dump_request;

static void collect_and_dump(void *context)
{
    dump_request *request = context;
    int descriptor = create_dump_file(request->path);
    request->errnum = errno;
    if (descriptor < 0)
        return;
    plan_collect(&request->heap->plan, (collection_request){TN_COLLECT_FULL, TN_CAUSE_HEAP_DUMP});
    request->errnum = write_dump_file(request->heap, descriptor, request->path);
}

RUNTIME_ENTRY(bool, tn_heap_dump, (tn_thread * thread, const char *path), (thread, path))
{
    file_path copy;
    if (!thread_may_call(thread, "tn_heap_dump") || !copy_path(thread, "tn_heap_dump", path, &copy))
        return false;
    dump_request request = {thread->heap, copy.text, 0};
    heap_pause(thread, collect_and_dump, &request);
    return !request.errnum || report_write_error(thread, "tn_heap_dump", copy.text, request.errnum);
}

/* ---- By flag ---- */

typedef struct {
    heap_listener listener;
    file_path pattern; /* of a file or a directory */
    size_t full_dumps;
    atomic_bool dumped_out_of_memory;
} dumper;

static dumper *get_dumper(heap_listener *listener)
{
    return CONTAINER_OF(listener, dumper, listener);
}

/* Creates the first unused of name, name.1, name.2 and so on. On failure, -1 and errno. */
static int create_numbered_file(const dumper *self, file_path *path)
{
    file_path expanded, name = {""};
    struct stat status;
    errno = path_expand(&expanded, self->pattern.text, strlen(self->pattern.text));
    if (errno)
        return -1;
    bool is_directory = stat(expanded.text, &status) == 0 && S_ISDIR(status.st_mode);
    if (is_directory)
        path_expand(&name, default_name, strlen(default_name));
    for (unsigned number = 0; number < MAX_NUMBERED_DUMPS; number++) {
        /* A precision of 0 prints nothing for the number 0. */
        if (snprintf(path->text, sizeof path->text, "%s%s%s%s%.0u", expanded.text,
                     is_directory ? "/" : "", name.text, number ? "." : "",
                     number) >= (int)sizeof path->text) {
            errno = ENAMETOOLONG;
            return -1;
        }
        int descriptor = create_dump_file(path->text);
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
    }
    return -1;
}

static void dump_and_report(const dumper *self)
{
    uint64_t start_ns = get_time_ns();
    file_path path = self->pattern;
    struct stat status = {0};
    int descriptor = create_numbered_file(self, &path);
    int errnum = errno;
    if (descriptor >= 0) {
        stream_print_line(stderr, "Dumping heap to %s ...", path.text);
        errnum = write_dump_file(self->listener.heap, descriptor, path.text);
    }
    uint64_t ms = (get_time_ns() - start_ns) / NS_PER_MS;
    if (errnum || stat(path.text, &status) != 0)
        stream_print_line(stderr, "Unable to create %s: %s", path.text,
                          strerrordesc_np(errnum ? errnum : errno));
    else
        stream_print_line(stderr,
                          "Heap dump file created [%jd bytes in %" PRIu64 ".%03" PRIu64 " secs]",
                          (intmax_t)status.st_size, ms / 1000, ms % 1000);
}

typedef struct {
    dumper *self;
    const tn_error *error;
} out_of_memory_context;

/* The flag is tested inside the pause, so a second thread waits for the dump before it exits. */
static void dump_if_first(void *context)
{
    const out_of_memory_context *failure = context;
    if (failure->self->dumped_out_of_memory)
        return;
    stream_print_line(stderr, "java.lang.OutOfMemoryError: %s", failure->error->message);
    dump_and_report(failure->self);
    failure->self->dumped_out_of_memory = true;
}

static void on_out_of_memory(heap_listener *listener, tn_thread *thread)
{
    dumper *self = get_dumper(listener);
    if (listener->heap->options.dump_on_out_of_memory && !self->dumped_out_of_memory)
        heap_pause(thread, dump_if_first, &(out_of_memory_context){self, &thread->error});
}

static void on_collection_end(heap_listener *listener, const tn_event *event)
{
    const heap_options *options = &listener->heap->options;
    dumper *self = get_dumper(listener);
    if (options->dump_after_full && is_non_diagnostic_full(event) &&
        (!options->full_dump_limit || self->full_dumps++ < options->full_dump_limit))
        dump_and_report(self);
}

bool dumper_start(tn_heap *heap, tn_error *error)
{
    static const heap_listener callbacks = {.out_of_memory = on_out_of_memory,
                                            .collection_ends = on_collection_end,
                                            .closing = observer_free};
    const heap_options *options = &heap->options;
    if (!options->dump_on_out_of_memory && !options->dump_after_full)
        return true;
    dumper *self = observer_add(heap, &callbacks, sizeof *self, error);
    if (!self)
        return false;
    const char *path = options->dump_path ? options->dump_path : default_name;
    int errnum = path_anchor(&self->pattern, path, strlen(path));
    return !errnum || fail(error, TN_IO_ERROR, "-XX:HeapDumpPath: '%.160s': %s", path,
                           strerrordesc_np(errnum));
}
