#include "observe/log_output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/base.h"
#include "os/clock.h"

constexpr size_t MAX_DECORATIONS_LENGTH = 384;

/* ---- Files and their rotation ---- */

typedef struct {
    char text[PATH_MAX + 24];
} archive_path;

static archive_path get_archive_path(const log_output *output, size_t index)
{
    archive_path path;
    snprintf(path.text, sizeof path.text, "%s.%zu", output->file.path.text, index);
    return path;
}

/* The first unused index, or else that of the oldest archive. */
static size_t select_archive_index(const log_output *output)
{
    size_t oldest = 0;
    uint64_t oldest_ns = UINT64_MAX;
    for (size_t index = 0; index < output->config->file_count; index++) {
        struct stat status;
        if (lstat(get_archive_path(output, index).text, &status) != 0)
            return index;
        if (timespec_ns(status.st_mtim) < oldest_ns) {
            oldest_ns = timespec_ns(status.st_mtim);
            oldest = index;
        }
    }
    return oldest;
}

/* After a failure the log continues in its current file. */
static int rotate_file(log_output *output)
{
    claimed_file new_file;
    if (rename(output->file.path.text, get_archive_path(output, output->next_archive).text) == 0)
        output->next_archive = (output->next_archive + 1) % output->config->file_count;
    else if (errno != ENOENT)
        return errno;
    int errnum = file_claim_path(&new_file, &output->file.path);
    if (!errnum) {
        close(output->file.descriptor);
        output->file = new_file;
    }
    return errnum;
}

static int claim_file(log_output *output)
{
    int errnum = file_claim(&output->file, &output->pattern);
    if (!errnum)
        output->next_archive = select_archive_index(output);
    return errnum;
}

int log_output_open(log_output *output, const log_output_config *config)
{
    output->config = config;
    output->file.descriptor = -1;
    if (config->target != TO_FILE)
        return 0;
    int errnum = path_anchor(&output->pattern, config->file.start, (size_t)config->file.length);
    errnum = errnum ? errnum : claim_file(output);
    if (errnum || output->file.size == 0)
        return errnum;
    if (config->file_count)
        return rotate_file(output);
    return ftruncate(output->file.descriptor, 0) == 0 ? 0 : errno;
}

void log_output_close(log_output *output)
{
    file_release(&output->file);
}

/* Most children only call exec, so the next file is not opened until it is needed. */
void log_output_reset_after_fork(log_output *output)
{
    if (output->file.regular) {
        log_output_close(output);
        output->inherited = true;
    }
}

static int write_to_file(log_output *output)
{
    const log_output_config *config = output->config;
    claimed_file *file = &output->file;
    int errnum = output->inherited ? claim_file(output) : 0;
    if (errnum)
        return errnum;
    output->inherited = false;
    errnum = file_write(file->descriptor, output->buffer, output->length);
    if (errnum) {
        /* A partial line would also corrupt the next one. */
        struct stat status;
        if (file->regular && fstat(file->descriptor, &status) == 0 &&
            (size_t)status.st_size > file->size &&
            ftruncate(file->descriptor, (off_t)file->size) != 0)
            return errno;
        return errnum;
    }
    file->size += output->length;
    return file->regular && config->file_count && config->file_size &&
                   file->size >= config->file_size
               ? rotate_file(output)
               : 0;
}

void log_output_flush(log_output *output)
{
    log_target target = output->config->target;
    if (output->length == 0)
        return;
    int errnum = target == TO_FILE ? write_to_file(output)
                                   : stream_write(target == TO_STDOUT ? stdout : stderr,
                                                  output->buffer, output->length);
    output->length = 0;
    if (errnum && !output->error_reported && target != TO_STDERR)
        stream_print_line(stderr, "tenure: cannot write the log to %s: %s",
                          target == TO_FILE ? output->file.path.text : "standard output",
                          strerrordesc_np(errnum));
    output->error_reported |= errnum != 0;
}

/* ---- Decorators: each function returns the end of what it wrote ---- */

/* Formatting the decorations with printf would take longer than a young pause. */
static char *put_number(char *cursor, uint64_t number, size_t min_digits)
{
    char digits[20];
    size_t count = 0;
    for (; number || count < min_digits; number /= 10)
        digits[count++] = (char)('0' + number % 10);
    while (count)
        *cursor++ = digits[--count];
    return cursor;
}

static char *put_decimal(char *cursor, uint64_t thousandths)
{
    return put_number(stpcpy(put_number(cursor, thousandths / 1000, 1), "."), thousandths % 1000,
                      3);
}

static uint64_t to_epoch_ms(uint64_t at_ns)
{
    return (get_epoch_ns() - (get_time_ns() - at_ns)) / NS_PER_MS;
}

static char *put_date(char *cursor, uint64_t epoch_ms,
                      struct tm *(*split)(const time_t *, struct tm *))
{
    constexpr size_t CAPACITY = 32;
    struct tm date = {0};
    split(&(time_t){(time_t)(epoch_ms / 1000)}, &date);
    cursor = put_number(cursor + strftime(cursor, CAPACITY, "%Y-%m-%dT%H:%M:%S.", &date),
                        epoch_ms % 1000, 3);
    return cursor + strftime(cursor, CAPACITY, "%z", &date);
}

static char *put_decoration(char *cursor, log_decorator decorator, const log_line *line)
{
    switch (decorator) {
    case SHOW_TIME:
        return put_date(cursor, to_epoch_ms(line->at_ns), localtime_r);
    case SHOW_UTC_TIME:
        return put_date(cursor, to_epoch_ms(line->at_ns), gmtime_r);
    case SHOW_UPTIME:
        return stpcpy(put_decimal(cursor, line->uptime_ns / NS_PER_MS), "s");
    case SHOW_TIME_MILLIS:
        return stpcpy(put_number(cursor, to_epoch_ms(line->at_ns), 1), "ms");
    case SHOW_UPTIME_MILLIS:
        return stpcpy(put_number(cursor, line->uptime_ns / NS_PER_MS, 1), "ms");
    case SHOW_TIME_NANOS:
        return stpcpy(put_number(cursor, line->at_ns, 1), "ns");
    case SHOW_UPTIME_NANOS:
        return stpcpy(put_number(cursor, line->uptime_ns, 1), "ns");
    case SHOW_HOSTNAME:
        return gethostname(cursor, HOST_NAME_MAX + 1) == 0 ? cursor + strlen(cursor) : cursor;
    case SHOW_PID:
        return put_number(cursor, (uint64_t)getpid(), 1);
    case SHOW_TID:
        return put_number(cursor, (uint64_t)gettid(), 1);
    case SHOW_LEVEL:
        return stpcpy(cursor, log_level_names[line->level]);
    default:
        return stpcpy(cursor, tag_set_names[line->tags]);
    }
}

void log_output_add(log_output *output, const log_line *line)
{
    const log_output_config *config = output->config;
    log_level level = config->levels[line->tags];
    if (line->level > level || (line->sums_debug_lines && level >= LOG_DEBUG))
        return;
    if (output->length + MAX_DECORATIONS_LENGTH + line->length >= sizeof output->buffer)
        log_output_flush(output);
    char *cursor = output->buffer + output->length;
    for (log_decorator decorator = 0; decorator < DECORATORS; decorator++) {
        if (!(config->decorators >> decorator & 1))
            continue;
        *cursor++ = '[';
        size_t width = (size_t)(put_decoration(cursor, decorator, line) - cursor);
        size_t max_width = output->widths[decorator] = MAX(output->widths[decorator], width);
        memset(cursor + width, ' ', max_width - width);
        cursor += max_width;
        *cursor++ = ']';
    }
    if (config->decorators)
        *cursor++ = ' ';
    cursor = mempcpy(cursor, line->text, line->length);
    *cursor++ = '\n';
    output->length = (size_t)(cursor - output->buffer);
}
