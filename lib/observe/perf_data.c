/* -XX:+UsePerfData: HotSpot's counters, for jstat and jps. The page is written under the heap's
 * lock: around each collection, and by a thread of its own so that Eden is seen to fill. */
#include <endian.h>
#include <errno.h>
#include <semaphore.h>
#include <signal.h>

#include "observe/observers.h"
#include "observe/perf_file.h"
#include "os/native.h"

constexpr uint32_t REFRESH_MS = 50;
constexpr uint32_t TEXT_CAPACITY = 80;

typedef struct {
    uint8_t magic[4], little_endian, major, minor, ready;
    uint32_t used, overflow;
    uint64_t layout_changed;
    uint32_t first_entry, entry_count;
} page_header;

typedef enum : uint8_t {
    UNIT_NONE = 1,
    UNIT_BYTES,
    UNIT_TICKS,
    UNIT_EVENTS,
    UNIT_TEXT,
    UNIT_HERTZ
} counter_unit;

typedef struct {
    uint32_t size, name_offset, text_capacity;
    char type;
    uint8_t supported, unit, variability;
    uint32_t value_offset;
    char name[];
} counter_entry;

typedef struct {
    heap_listener listener;
    perf_file file;
    user_name user;
    bool inherited; /* by the child of a fork, which has yet to make a file of its own */
    bool has_refresher;
    pthread_t refresher;
    sem_t stop;
    uint64_t start_epoch_ms; /* since 1970 */
    const char *cause, *last_cause;
} perf_data;

static const char no_cause[] = "No GC";

static perf_data *get_perf_data(heap_listener *listener)
{
    return CONTAINER_OF(listener, perf_data, listener);
}

/* ---- The page ---- */

/* The counters are always given in one order. The first pass lays them out, and the others step
 * from each to the next. */
typedef struct {
    page_header *header;
    size_t offset;
} page_cursor;

static void *advance_cursor(page_cursor *cursor, const char *name, counter_unit unit)
{
    constexpr uint8_t VARIABLE = 3;
    counter_entry *entry = (counter_entry *)(void *)((char *)cursor->header + cursor->offset);
    if (!cursor->header->ready) {
        bool is_text = unit == UNIT_TEXT;
        uint32_t value_offset = (uint32_t)round_up(sizeof *entry + strlen(name) + 1, WORD);
        *entry = (counter_entry){.size = value_offset + (is_text ? TEXT_CAPACITY : WORD),
                                 .name_offset = sizeof *entry,
                                 .text_capacity = is_text ? TEXT_CAPACITY : 0,
                                 .type = is_text ? 'B' : 'J',
                                 .supported = 1,
                                 .unit = unit,
                                 .variability = VARIABLE,
                                 .value_offset = value_offset};
        memcpy(entry->name, name, strlen(name));
        cursor->header->entry_count++;
        cursor->header->used = (uint32_t)cursor->offset + entry->size;
    }
    cursor->offset += entry->size;
    return (char *)entry + entry->value_offset;
}

static void publish_number(page_cursor *cursor, const char *name, counter_unit unit, uint64_t value)
{
    STORE_RELAXED((uint64_t *)advance_cursor(cursor, name, unit), value);
}

static void publish_text(page_cursor *cursor, const char *name, const char *value)
{
    strncpy(advance_cursor(cursor, name, UNIT_TEXT), value, TEXT_CAPACITY - 1);
}

#define PUBLISH_SPACE(cursor, prefix, space, max)                                        \
    (publish_number(cursor, "sun.gc." prefix ".used", UNIT_BYTES, (space).used),         \
     publish_number(cursor, "sun.gc." prefix ".capacity", UNIT_BYTES, (space).capacity), \
     publish_number(cursor, "sun.gc." prefix ".maxCapacity", UNIT_BYTES,                 \
                    MAX(max, (space).capacity)))

static void publish_sizes(page_cursor *cursor, const tn_heap *heap, const tn_stats *stats)
{
    const heap_options *options = &heap->options;
    size_t max_young = options->adaptive ? options->max_heap : options->max_young;
    size_t max_survivor = options_survivor_size(options, max_young);
    size_t max_old = MIN(heap->plan.policy.sizes.max_old, options->max_heap);
    size_t min_young = options->adaptive ? 0 : options->initial_young;
    tn_space_stats young = get_young_total(stats);
    young.capacity += stats->survivor[!stats->occupied_survivor].capacity;
    PUBLISH_SPACE(cursor, "generation.0", young, max_young);
    PUBLISH_SPACE(cursor, "generation.0.space.0", stats->eden,
                  subtract_saturating(max_young, 2 * max_survivor));
    PUBLISH_SPACE(cursor, "generation.0.space.1", stats->survivor[0], max_survivor);
    PUBLISH_SPACE(cursor, "generation.0.space.2", stats->survivor[1], max_survivor);
    PUBLISH_SPACE(cursor, "generation.1", stats->old, max_old);
    PUBLISH_SPACE(cursor, "generation.1.space.0", stats->old, max_old);
    PUBLISH_SPACE(cursor, "metaspace", stats->metaspace,
                  options->max_metaspace == SIZE_MAX ? 0 : options->max_metaspace);
    publish_number(cursor, "sun.gc.generation.0.minCapacity", UNIT_BYTES, min_young);
    publish_number(cursor, "sun.gc.generation.1.minCapacity", UNIT_BYTES,
                   options->adaptive ? 0 : subtract_saturating(options->initial_heap, min_young));
    publish_number(cursor, "sun.gc.metaspace.minCapacity", UNIT_BYTES, 0);
    publish_number(cursor, "sun.gc.policy.tenuringThreshold", UNIT_NONE, stats->tenuring_threshold);
    publish_number(cursor, "sun.gc.policy.maxTenuringThreshold", UNIT_NONE,
                   options->max_tenuring_threshold);
    publish_number(cursor, "sun.gc.policy.desiredSurvivorSize", UNIT_BYTES,
                   heap->plan.policy.sizes.desired_survivor);
}

/* sun.rt.jvmCapabilities is omitted on purpose: it would make jcmd send SIGQUIT. */
static void publish_counters(const perf_data *perf, const tn_stats *stats, uint64_t uptime_ns)
{
    page_cursor cursor = {perf->file.bytes, sizeof(page_header)};
    if (!cursor.header)
        return;
    publish_sizes(&cursor, perf->listener.heap, stats);
    publish_number(&cursor, "sun.gc.collector.0.invocations", UNIT_EVENTS,
                   stats->young_collections);
    publish_number(&cursor, "sun.gc.collector.0.time", UNIT_TICKS, stats->young_pause_ns);
    publish_number(&cursor, "sun.gc.collector.1.invocations", UNIT_EVENTS, stats->full_collections);
    publish_number(&cursor, "sun.gc.collector.1.time", UNIT_TICKS, stats->full_pause_ns);
    publish_number(&cursor, "sun.gc.collector.2.invocations", UNIT_EVENTS, stats->cycle_pauses);
    publish_number(&cursor, "sun.gc.collector.2.time", UNIT_TICKS, stats->cycle_pause_ns);
    publish_text(&cursor, "sun.gc.cause", perf->cause);
    publish_text(&cursor, "sun.gc.lastCause", perf->last_cause);
    publish_number(&cursor, "sun.os.hrt.frequency", UNIT_HERTZ, NS_PER_S);
    publish_number(&cursor, "sun.os.hrt.ticks", UNIT_TICKS, uptime_ns);
    if (cursor.header->ready)
        return;
    publish_number(&cursor, "sun.rt.createVmBeginTime", UNIT_NONE, perf->start_epoch_ms);
    publish_text(&cursor, "sun.rt.javaCommand", program_invocation_short_name);
    publish_text(&cursor, "java.rt.vmArgs", "");
    publish_text(&cursor, "java.rt.vmFlags", "");
    __atomic_store_n(&cursor.header->ready, 1, __ATOMIC_RELEASE); /* for the reader's process */
}

static void publish_now(const perf_data *perf)
{
    tn_stats stats;
    plan_get_stats(&perf->listener.heap->plan, &stats);
    publish_counters(perf, &stats, get_time_ns() - perf->listener.heap->plan.created_ns);
}

/* ---- Updates ---- */

static void *run_refresher(void *context)
{
    perf_data *perf = context;
    for (;;) {
        uint64_t deadline_ns = get_time_ns() + REFRESH_MS * NS_PER_MS;
        struct timespec deadline = {(time_t)(deadline_ns / NS_PER_S),
                                    (long)(deadline_ns % NS_PER_S)};
        if (sem_clockwait(&perf->stop, CLOCK_MONOTONIC, &deadline) == 0)
            return nullptr;
        heap_lock(perf->listener.heap);
        publish_now(perf);
        heap_unlock(perf->listener.heap);
    }
}

/* A directory that another user owns must not keep the program from running. */
static void open_page(perf_data *perf)
{
    tn_error error;
    if (!perf_file_open(&perf->file, "/tmp", &perf->user, &error)) {
        stream_print_line(stderr, "tenure: -XX:+UsePerfData is off: %s", error.message);
        return;
    }
    *(page_header *)perf->file.bytes = (page_header){.magic = {0xCA, 0xFE, 0xC0, 0xC0},
                                                     .little_endian = BYTE_ORDER == LITTLE_ENDIAN,
                                                     .major = 2,
                                                     .first_entry = sizeof(page_header)};
    publish_now(perf);

    /* The thread must receive none of the host's signals. */
    sigset_t all, before;
    sigfillset(&all);
    sem_init(&perf->stop, 0, 0);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    perf->has_refresher = pthread_create(&perf->refresher, nullptr, run_refresher, perf) == 0;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

static void on_collection_start(heap_listener *listener, const tn_event *event)
{
    perf_data *perf = get_perf_data(listener);
    if (perf->inherited)
        open_page(perf);
    perf->inherited = false;
    perf->cause = get_cause_name(event->cause);
    publish_counters(perf, &event->before, event->start_ns);
}

static void on_collection_end(heap_listener *listener, const tn_event *event)
{
    perf_data *perf = get_perf_data(listener);
    perf->last_cause = perf->cause;
    perf->cause = no_cause;
    publish_counters(perf, &event->after, event->start_ns + event->pause_ns);
}

/* A child that only calls exec would leave its file behind, so that waits for a collection. */
static void on_fork(heap_listener *listener)
{
    perf_data *perf = get_perf_data(listener);
    perf_file_close(&perf->file);
    perf->has_refresher = false;
    perf->inherited = true;
}

static void on_shutdown(heap_listener *listener)
{
    perf_data *perf = get_perf_data(listener);
    perf_file_remove(&perf->file);
    perf->inherited = false;
}

static void on_close(heap_listener *listener)
{
    perf_data *perf = get_perf_data(listener);
    if (perf->has_refresher) {
        sem_post(&perf->stop);
        pthread_join(perf->refresher, nullptr);
    }
    if (!listener->heap->ended)
        perf_file_remove(&perf->file);
    perf_file_close(&perf->file);
    native_free(perf);
}

bool perf_data_start(tn_heap *heap, tn_error *error)
{
    static const heap_listener callbacks = {.collection_starts = on_collection_start,
                                            .collection_ends = on_collection_end,
                                            .forked = on_fork,
                                            .ending = on_shutdown,
                                            .closing = on_close};
    if (!heap->options.perf_data)
        return true;
    perf_data *perf = observer_add(heap, &callbacks, sizeof *perf, error);
    if (!perf)
        return false;
    perf->start_epoch_ms = get_epoch_ns() / NS_PER_MS;
    perf->cause = perf->last_cause = no_cause;
    perf->user = get_user_name(); /* now, since a forked child opens its file in a pause */
    open_page(perf);
    return true;
}
