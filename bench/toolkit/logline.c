/* logline.c - recognises the messages of a GC log, whatever decorates them.
 *
 * Each take_ function moves the cursor past what it names, if that comes next. Messages are known
 * by their words, since the tags that would name them are optional. */
#include "toolkit/logline.h"

#include "toolkit/units.h"

#include <math.h>
#include <string.h>

typedef const char *cursor;

static bool take(cursor *at, const char *words)
{
    cursor start = *at;
    while (*start == ' ' || *start == '\t')
        start++;
    size_t length = strlen(words);
    if (strncmp(start, words, length) != 0)
        return false;
    *at = start + length;
    return true;
}

/* Nineteen digits hold a time in nanoseconds, and cannot overflow. */
static bool take_integer(cursor *at, uint64_t *value)
{
    take(at, "");
    size_t digits = 0;
    for (*value = 0; g_ascii_isdigit(**at); ++*at) {
        if (++digits > 19)
            return false;
        *value = 10 * *value + (uint64_t)(**at - '0');
    }
    return digits > 0;
}

/* HotSpot writes the decimal separator of its locale. */
static bool take_decimal(cursor *at, double *value)
{
    uint64_t whole;
    if (!take_integer(at, &whole))
        return false;
    *value = (double)whole;
    if (**at != '.' && **at != ',')
        return true;
    double scale = 1;
    for (++*at; g_ascii_isdigit(**at); ++*at) {
        scale /= 10;
        *value += scale * (**at - '0');
    }
    return true;
}

static bool take_kib(cursor *at, uint32_t *kib)
{
    static const char units[] = "BKMG";
    uint64_t count;
    if (!take_integer(at, &count) || !**at || !strchr(units, **at))
        return false;
    double size = ldexp((double)count, 10 * ((int)(strchr(units, *(*at)++) - units) - 1));
    if (size > UINT32_MAX)
        return false;
    *kib = (uint32_t)size;
    return true;
}

/* "5806K(9216K)->600K(9216K)", with or without the first capacity. */
static bool take_occupancy(cursor *at, occupancy *result)
{
    occupancy sizes;
    if (!take_kib(at, &sizes.before))
        return false;
    if (take(at, "(") && !(take_kib(at, &sizes.capacity) && take(at, ")")))
        return false;
    if (!(take(at, "->") && take_kib(at, &sizes.after) && take(at, "(") &&
          take_kib(at, &sizes.capacity) && take(at, ")")))
        return false;
    *result = sizes;
    return true;
}

/* A cause may hold parentheses of its own: "(System.gc())". */
static bool take_cause(cursor *at, log_line *line)
{
    if (!take(at, "("))
        return false;
    size_t length = 0;
    for (int depth = 1; **at; ++*at) {
        depth += (**at == '(') - (**at == ')');
        if (depth == 0)
            break;
        if (length + 1 < sizeof line->name)
            line->name[length++] = g_ascii_isprint(**at) ? **at : '?';
    }
    line->gc.cause = line->name;
    return take(at, ")");
}

static bool read_date(cursor start, cursor end, double *seconds)
{
    g_autofree char *text = g_strndup(start, (size_t)(end - start));
    g_autoptr(GDateTime) date = g_date_time_new_from_iso8601(g_strchomp(text), NULL);
    if (date)
        *seconds = (double)g_date_time_to_unix(date) + 1e-6 * g_date_time_get_microsecond(date);
    return date != NULL;
}

/* Walks back from the message over its decorators, since anything may come before those. */
static void read_clock(cursor text, cursor message, log_line *line)
{
    const double longest_uptime_ms = 1e12; /* since 1970, it is more */
    cursor end = message;
    while (end > text && g_ascii_isspace(end[-1]))
        end--;
    while (end > text && end[-1] == ']') {
        cursor open = memrchr(text, '[', (size_t)(end - text));
        if (!open)
            return;
        cursor at = open + 1;
        double value;
        if (take_decimal(&at, &value)) {
            if (take(&at, "s")) {
                line->gc.end = value;
                line->is_uptime = true;
            } else if (take(&at, "ms")) {
                line->gc.end = value / 1e3;
                line->is_uptime = value < longest_uptime_ms;
            } else if (take(&at, "ns")) {
                line->gc.end = value / 1e9;
            } else if (*at == '-') {
                read_date(open + 1, end - 1, &line->gc.end);
            }
        }
        if (line->is_uptime)
            return;
        end = open;
    }
}

const char *const cycle_step_names[] = {"",         "Mark Start",  "Mark Slice",
                                        "Mark End", "Sweep Slice", "Mark Abort"};

static bool take_kind(cursor *at, collection *gc)
{
    for (cycle_step step = STEP_MARK_START; step < STEP_COUNT; step++) {
        if (take(at, cycle_step_names[step])) {
            gc->kind = PAUSES_CYCLE;
            gc->step = step;
            return true;
        }
    }
    gc->kind = take(at, "Full") ? PAUSES_FULL : PAUSES_YOUNG;
    return gc->kind == PAUSES_FULL || take(at, "Young");
}

static bool take_milliseconds(cursor *at, double *seconds)
{
    double milliseconds;
    if (!take_decimal(at, &milliseconds))
        return false;
    *seconds = milliseconds / 1e3;
    return take(at, "ms");
}

/* "(17 pauses, max 0.912ms)", which only a line for several slices has. */
static bool take_pause_count(cursor *at, collection *gc)
{
    uint64_t count = 1;
    gc->continues_pause = take(at, "(same pause)");
    if (gc->kind == PAUSES_CYCLE && !gc->continues_pause && take(at, "(") &&
        !(take_integer(at, &count) && take(at, "pauses, max") &&
          take_milliseconds(at, &gc->max_pause) && take(at, ")")))
        return false;
    gc->pause_count = (uint32_t)count;
    return count > 0 && count <= MIN(gc->number + 1, UINT32_MAX);
}

static line_kind read_pause(cursor at, log_line *line)
{
    collection *gc = &line->gc;
    if (!take_kind(&at, gc))
        return LINE_OTHER;
    if (!take_cause(&at, line))
        return LINE_DETAIL;
    if (take(&at, "(G1 ")) {
        g_strlcpy(line->name, "G1", sizeof line->name);
        return LINE_OTHER_COLLECTOR;
    }
    occupancy heap;
    if (!(take_pause_count(&at, gc) && take_occupancy(&at, &heap) &&
          take_milliseconds(&at, &gc->pause)))
        return LINE_DETAIL;
    gc->space[SPACE_HEAP] = heap;
    gc->max_pause = gc->pause_count > 1 ? fmin(gc->max_pause, gc->pause) : gc->pause;
    return LINE_SUMMARY;
}

static bool read_spaces(cursor at, collection *gc)
{
    static const char *const names[SPACES] = {[SPACE_YOUNG] = "DefNew:",
                                              [SPACE_EDEN] = "Eden:",
                                              [SPACE_SURVIVOR] = "From:",
                                              [SPACE_OLD] = "Tenured:",
                                              [SPACE_META] = "Metaspace:"};
    bool found = false;
    for (heap_space space = SPACE_YOUNG; space < SPACES; space++)
        found |= take(&at, names[space]) && take_occupancy(&at, &gc->space[space]);
    return found;
}

static bool read_threshold(cursor at, collection *gc)
{
    uint64_t desired, threshold, max;
    gc->has_threshold = take_integer(&at, &desired) && take(&at, "bytes, new threshold") &&
                        take_integer(&at, &threshold) && take(&at, "(max threshold") &&
                        take_integer(&at, &max) && take(&at, ")");
    if (gc->has_threshold) {
        gc->threshold = (uint8_t)MIN(threshold, UINT8_MAX);
        gc->max_threshold = (uint8_t)MIN(max, UINT8_MAX);
    }
    return gc->has_threshold;
}

/* What follows "GC(n)". */
static line_kind read_message(cursor at, log_line *line)
{
    collection *gc = &line->gc;
    if (take(&at, "Pause "))
        return read_pause(at, line);
    if (take(&at, "- age")) {
        bool whole = take_integer(&at, &line->age) && take(&at, ":") &&
                     take_integer(&at, &line->bytes) && take(&at, "bytes");
        return whole && line->age <= TN_MAX_AGE ? LINE_DETAIL : LINE_OTHER;
    }
    if (take(&at, "Desired survivor size"))
        return read_threshold(at, gc) ? LINE_DETAIL : LINE_OTHER;
    gc->promotion_failed = take(&at, "Promotion failed");
    gc->tenured_in_place = take(&at, "Tenured in place");
    bool known = gc->promotion_failed || gc->tenured_in_place || read_spaces(at, gc);
    return known ? LINE_DETAIL : LINE_OTHER;
}

/* Returns what follows `words`, if they begin the line or follow its decorators. */
static cursor find_message(cursor text, const char *words)
{
    cursor found = strstr(text, words);
    if (!found)
        return NULL;
    cursor before = found;
    while (before > text && g_ascii_isspace(before[-1]))
        before--;
    return before == text || before[-1] == ']' ? found + strlen(words) : NULL;
}

static bool is_all_of(cursor at, const char *words)
{
    return take(&at, words) && take(&at, "") && !*at;
}

/* "[GC (Allocation Failure) 8192K->600K(19456K), 0.001 secs]", and its variants since JDK 1.4. */
static bool is_legacy_collection(cursor text)
{
    return (strstr(text, "[GC") || strstr(text, "[Full GC")) &&
           (strstr(text, " secs]") || strstr(text, "[DefNew") || strstr(text, "[ParNew"));
}

static line_kind read_heading(cursor text, log_line *line)
{
    static const char *const others[] = {"G1",
                                         "Parallel",
                                         "Shenandoah",
                                         "Epsilon",
                                         "Concurrent Mark Sweep",
                                         "The Z Garbage Collector"};
    cursor at = find_message(text, "Using ");
    if (at && is_all_of(at, "Serial"))
        return LINE_START;
    for (size_t i = 0; at && i < G_N_ELEMENTS(others); i++) {
        if (is_all_of(at, others[i])) {
            g_strlcpy(line->name, others[i], sizeof line->name);
            return LINE_OTHER_COLLECTOR;
        }
    }
    uint32_t kib;
    at = find_message(text, "Heap Max Capacity:");
    if (at && take_kib(&at, &kib)) {
        line->bytes = kib * KIB;
        return LINE_MAX_HEAP;
    }
    at = find_message(text, "Concurrent Workers:");
    if (at && take_integer(&at, &line->worker_count))
        return LINE_CONCURRENT_WORKERS;
    if (is_legacy_collection(text))
        return LINE_LEGACY;
    at = find_message(text, "Sizing Policy:");
    return at && take(&at, "Adaptive") ? LINE_ADAPTIVE : LINE_OTHER;
}

void log_line_parse(const char *text, log_line *line)
{
    for (cursor message = strstr(text, "GC("); message; message = strstr(message + 1, "GC(")) {
        *line = (log_line){.gc.end = NAN};
        cursor at = message + strlen("GC(");
        if (take_integer(&at, &line->gc.number) && take(&at, ")"))
            line->kind = read_message(at, line);
        if (line->kind == LINE_SUMMARY)
            read_clock(text, message, line);
        if (line->kind != LINE_OTHER)
            return;
    }
    line->kind = read_heading(text, line);
}
