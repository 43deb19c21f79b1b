/* gclog.c - gathers the lines of a log into collections, and the collections into one run.
 *
 * Rotation splits a run over files whose names and dates do not give their order, and keeps the
 * files of earlier runs beside them. So the input is first cut into pieces, at each new file and
 * wherever the numbering starts again. The pieces that continue one another are then joined. */
#include "toolkit/gclog.h"

#include "toolkit/logline.h"
#include "toolkit/program.h"
#include "toolkit/units.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* Of a longer line only the end is read: a message there may follow output that had no newline. */
enum { LINE_KEPT = 1024, BLOCK_SIZE = 64 * 1024 };

typedef struct {
    gc_log log;      /* without sources or strings; log.cut_off says that `open` is in use */
    collection open; /* its summary has not come yet */
    collection previous_open; /* what `open` was before the latest change of number */
    const char *source;
    bool joined;
} piece;

typedef struct {
    GPtrArray *pieces;
    GStringChunk *strings;
    const char *source;
    piece *current; /* NULL at the start of a file */
    uint64_t bytes, collections, legacy_lines;
    size_t length;
    char line[2 * LINE_KEPT + 1];
} reader;

static void piece_free(void *self)
{
    g_array_unref(((piece *)self)->log.collections);
    g_free(self);
}

static const collection *first_of(const piece *self)
{
    return self->log.collections->len ? gc_log_at(&self->log, 0) : NULL;
}

static const collection *last_of(const piece *self)
{
    return first_of(self) ? gc_log_at(&self->log, self->log.collections->len - 1) : NULL;
}

/* --- From lines to pieces --- */

static void add_details(collection *gc, const collection *details)
{
    for (heap_space space = SPACE_YOUNG; space < SPACES; space++)
        if (has_space(details, space))
            gc->space[space] = details->space[space];
    gc->promotion_failed |= details->promotion_failed;
    gc->tenured_in_place |= details->tenured_in_place;
    if (details->has_threshold) {
        gc->has_threshold = true;
        gc->threshold = details->threshold;
        gc->max_threshold = details->max_threshold;
    }
}

/* JDK 11 logs a full collection inside the young one that led to it. So the young one's lines come
 * later, with the number that was skipped. */
static bool encloses_last(const piece *current, const log_line *line)
{
    const collection *last = last_of(current);
    size_t count = current->log.collections->len;
    return last && last->kind == PAUSES_FULL && line->gc.kind == PAUSES_YOUNG &&
           line->gc.number + 1 == last->number &&
           (count == 1 || gc_log_at(&current->log, count - 2)->number < line->gc.number);
}

/* The young collection's pause and sizes, as logged, include those of the full one. */
static void insert_enclosing(piece *current, collection young)
{
    GArray *collections = current->log.collections;
    collection *full = &g_array_index(collections, collection, collections->len - 1);
    for (heap_space space = SPACE_YOUNG; space < SPACES; space++) {
        if (!has_space(full, space))
            full->space[space] = young.space[space];
        young.space[space] = (occupancy){};
    }
    young.space[SPACE_HEAP].after = full->space[SPACE_HEAP].before;
    young.max_pause = young.pause = fmax(young.pause - full->pause, 0);
    young.end -= full->pause;
    young.encloses_full = true;
    if (current->previous_open.number == young.number)
        young.promotion_failed |= current->previous_open.promotion_failed;
    g_array_insert_val(collections, collections->len - 1, young);
}

static bool starts_piece(const piece *current, const log_line *line)
{
    if (!current || line->kind == LINE_START)
        return true;
    bool numbered = line->kind == LINE_DETAIL || line->kind == LINE_SUMMARY;
    return numbered && last_of(current) && line->gc.number < last_of(current)->number &&
           !encloses_last(current, line);
}

static void add_collection(reader *self, const log_line *line)
{
    gc_log *log = &self->current->log;
    collection gc = line->gc;
    gc.cause = g_string_chunk_insert_const(self->strings, gc.cause);
    if (log->cut_off && self->current->open.number == gc.number)
        add_details(&gc, &self->current->open);
    if (encloses_last(self->current, line))
        insert_enclosing(self->current, gc);
    else
        g_array_append_val(log->collections, gc);
    log->cut_off = false;
    log->has_uptime = line->is_uptime;
    self->collections++;
}

static void add_line(reader *self, const log_line *line)
{
    piece *current = self->current;
    gc_log *log = &current->log;
    if (line->kind == LINE_START) {
        log->has_start = true;
    } else if (line->kind == LINE_MAX_HEAP) {
        log->max_heap = line->bytes;
    } else if (line->kind == LINE_CONCURRENT_WORKERS) {
        log->concurrent_workers = line->worker_count;
    } else if (line->kind == LINE_ADAPTIVE) {
        log->adaptive = true;
    } else if (last_of(current) && last_of(current)->number == line->gc.number) {
        return; /* Two outputs that went to one file repeat each other. */
    } else if (line->kind == LINE_SUMMARY) {
        add_collection(self, line);
    } else {
        if (log->cut_off && current->open.number != line->gc.number)
            current->previous_open = current->open;
        if (!log->cut_off || current->open.number != line->gc.number)
            current->open = (collection){.number = line->gc.number};
        add_details(&current->open, &line->gc);
        log->cut_off = true;
        log->age_tables += line->gc.has_threshold;
        log->bytes_by_age[line->age] += (double)line->bytes;
    }
}

static bool end_line(reader *self, GError **error)
{
    self->line[self->length] = '\0';
    self->length = 0;
    log_line line;
    log_line_parse(self->line, &line);
    self->legacy_lines += line.kind == LINE_LEGACY;
    if (line.kind == LINE_OTHER || line.kind == LINE_LEGACY)
        return true;
    if (line.kind == LINE_OTHER_COLLECTOR)
        return fail(error,
                    "%s: this is a log of %s; only Tenure's and those of -XX:+UseSerialGC "
                    "can be read",
                    self->source, line.name);
    if (starts_piece(self->current, &line)) {
        if (self->pieces->len == LOG_MAX_PIECES)
            return fail(error,
                        "%s: the numbers of the collections start again over %d times; "
                        "give each process a file of its own, with %%p in its name",
                        self->source, LOG_MAX_PIECES);
        self->current = g_new0(piece, 1);
        self->current->log.collections = g_array_new(false, false, sizeof(collection));
        self->current->source = self->source;
        g_ptr_array_add(self->pieces, self->current);
    }
    add_line(self, &line);
    return self->collections <= LOG_MAX_COLLECTIONS ||
           fail(error, "%s: the log has over %d collections; read a part of it", self->source,
                LOG_MAX_COLLECTIONS);
}

static bool has_room(const reader *self, uint64_t bytes, GError **error)
{
    return self->bytes + bytes <= LOG_MAX_GIB * GIB ||
           fail(error, "%s: the log is over %d GiB; read a part of it", self->source, LOG_MAX_GIB);
}

/* Messages are ASCII, so other bytes and zeros are dropped. That also reads UTF-16, and the hole
 * that is left when a log is truncated under its writer. */
static bool read_text(reader *self, const char *text, size_t length, GError **error)
{
    if (!has_room(self, length, error))
        return false;
    self->bytes += length;
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];
        if (byte == 0xA0) /* ends a no-break space, as in a log copied from a web page */
            byte = ' ';
        if (byte == '\n' || byte == '\r') {
            if (self->length > 0 && !end_line(self, error))
                return false;
        } else if (byte > 0 && byte < 0x80) {
            if (self->length == 2 * LINE_KEPT) {
                memcpy(self->line, self->line + LINE_KEPT, LINE_KEPT);
                self->length = LINE_KEPT;
            }
            self->line[self->length++] = (char)byte;
        }
    }
    return true;
}

static bool read_file(reader *self, const char *path, GError **error)
{
    bool is_stdin = g_str_equal(path, "-");
    self->source = g_string_chunk_insert_const(self->strings, is_stdin ? "standard input" : path);
    self->current = NULL;
    struct stat status;
    if (!is_stdin && stat(path, &status) == 0 && !has_room(self, (uint64_t)status.st_size, error))
        return false;
    gzFile file = is_stdin ? gzdopen(dup(STDIN_FILENO), "r") : gzopen(path, "r");
    if (!file)
        return fail(error, "%s: %s", self->source, g_strerror(errno));
    char block[BLOCK_SIZE];
    bool ok = true;
    int length = 0;
    while (ok && (length = gzread(file, block, sizeof block)) > 0)
        ok = read_text(self, block, (size_t)length, error);
    if (length < 0)
        ok = fail(error, "%s", gzerror(file, NULL));
    gzclose(file);
    return ok && end_line(self, error);
}

/* --- From pieces to a run --- */

/* How far `later` is from continuing `earlier`: INFINITY if it cannot. Runs of one program can
 * fit equally well by number, and then the clock decides. */
static double gap_between(const piece *earlier, const piece *later)
{
    const collection *last = last_of(earlier), *first = first_of(later);
    uint64_t expected = last ? last->number + 1 : earlier->open.number;
    uint64_t found = first ? get_first_number(first) : later->open.number;
    if (later->log.has_start || found < expected)
        return INFINITY;
    if (!last || !first)
        return found == expected ? 0 : INFINITY;
    if (first->end < last->end)
        return INFINITY;
    double seconds = fmax(first->end - last->end, 0);
    return (double)(found - expected) + seconds / (1 + seconds);
}

/* A later piece must follow without a gap, or it would be taken from any longer run. */
static piece *find_neighbour(const reader *self, const piece *known, bool later)
{
    piece *nearest = NULL;
    double least = later ? 1 : INFINITY;
    for (size_t i = 0; i < self->pieces->len; i++) {
        piece *other = self->pieces->pdata[i];
        double gap = later ? gap_between(known, other) : gap_between(other, known);
        if (!other->joined && gap < least) {
            least = gap;
            nearest = other;
        }
    }
    return nearest;
}

static bool is_archive(const char *path)
{
    return g_regex_match_simple("\\.\\d+(\\.gz)?$", path, G_REGEX_RAW, 0);
}

/* The live file's last piece or, where that file has nothing yet, the piece that got furthest. */
static piece *find_newest(const reader *self)
{
    piece *furthest = NULL;
    for (size_t i = self->pieces->len; i-- > 0;) {
        piece *candidate = self->pieces->pdata[i];
        bool placed = last_of(candidate) || candidate->log.has_start || candidate->open.number > 0;
        if (placed && !is_archive(candidate->source))
            return candidate;
        if (!furthest || !last_of(furthest) ||
            (last_of(candidate) && last_of(candidate)->number > last_of(furthest)->number))
            furthest = candidate;
    }
    return furthest;
}

static void append_piece(gc_log *log, piece *next, const piece *previous)
{
    GArray *collections = next->log.collections;
    if (previous && previous->log.cut_off && first_of(next) &&
        first_of(next)->number == previous->open.number)
        add_details(&g_array_index(collections, collection, 0), &previous->open);
    if (first_of(next))
        log->has_uptime = next->log.has_uptime;
    g_array_append_vals(log->collections, collections->data, collections->len);
    if (!g_ptr_array_find(log->sources, next->source, NULL))
        g_ptr_array_add(log->sources, (void *)next->source);
    log->has_start |= next->log.has_start;
    log->adaptive |= next->log.adaptive;
    log->cut_off = next->log.cut_off;
    log->max_heap = MAX(log->max_heap, next->log.max_heap);
    log->concurrent_workers = MAX(log->concurrent_workers, next->log.concurrent_workers);
    log->age_tables += next->log.age_tables;
    for (size_t age = 0; age <= TN_MAX_AGE; age++)
        log->bytes_by_age[age] += next->log.bytes_by_age[age];
}

static gc_log *join_pieces(reader *self)
{
    g_autoptr(GPtrArray) run = g_ptr_array_new();
    piece *newest = find_newest(self);
    for (piece *next = newest; next; next = find_neighbour(self, next, false)) {
        next->joined = true;
        g_ptr_array_insert(run, 0, next);
    }
    for (piece *next = newest; next && (next = find_neighbour(self, next, true));) {
        next->joined = true;
        g_ptr_array_add(run, next);
    }
    gc_log *log = g_new0(gc_log, 1);
    log->collections = g_array_new(false, false, sizeof(collection));
    log->sources = g_ptr_array_new();
    log->strings = g_steal_pointer(&self->strings);
    for (size_t i = 0; i < run->len; i++)
        append_piece(log, run->pdata[i], i > 0 ? run->pdata[i - 1] : NULL);
    log->legacy_lines = self->legacy_lines;
    log->left_out = self->collections - log->collections->len;
    log->has_start |= log->collections->len > 0 && gc_log_at(log, 0)->number == 0;
    return log;
}

static reader reader_new(void)
{
    return (reader){.pieces = g_ptr_array_new_with_free_func(piece_free),
                    .strings = g_string_chunk_new(1024),
                    .source = "text"};
}

static void reader_clear(reader *self)
{
    g_ptr_array_unref(self->pieces);
    g_clear_pointer(&self->strings, g_string_chunk_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(reader, reader_clear)

gc_log *gc_log_read(const char *const *paths, GError **error)
{
    g_auto(reader) self = reader_new();
    for (; *paths; paths++)
        if (!read_file(&self, *paths, error))
            return NULL;
    return join_pieces(&self);
}

gc_log *gc_log_parse(const char *text, size_t length, GError **error)
{
    g_auto(reader) self = reader_new();
    bool ok = read_text(&self, text, length, error) && end_line(&self, error);
    return ok ? join_pieces(&self) : NULL;
}

void gc_log_free(gc_log *log)
{
    g_array_unref(log->collections);
    g_ptr_array_unref(log->sources);
    g_string_chunk_free(log->strings);
    g_free(log);
}
