/* pprof reads a protocol buffer. The numbers of fields below are those of its profile.proto. */
#include "observe/profile.h"

#include <errno.h>
#include <math.h>

#include "observe/file_writer.h"
#include "observe/observers.h"
#include "os/native.h"
#include "os/symbols.h"

enum profile_field : unsigned {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_DEFAULT_TYPE = 14
};
enum sample_field : unsigned { SAMPLE_LOCATION = 1, SAMPLE_VALUE = 2, SAMPLE_LABEL = 3 };
enum mapping_field : unsigned { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7 };
enum location_field : unsigned { LOCATION_ID = 1, LOCATION_LINE = 4 };
enum function_field : unsigned {
    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_SYSTEM_NAME = 3,
    FUNCTION_FILE = 4
};

typedef struct {
    uint64_t function, file, line;
    uint64_t symbol; /* `function` again if pprof should demangle it; otherwise 0 */
} source_location;

/* A flag on the number of a native location: a function of the public headers. */
constexpr uintptr_t LOCATION_IS_PUBLIC = (uintptr_t)1 << 63;

/* For paths and native symbols. A truncated C++ symbol cannot be demangled. */
constexpr size_t MAX_STRING_SIZE = PATH_MAX;

static uint64_t intern_string(allocation_profile *profile, const char *text, size_t max_length)
{
    const key_entry *entry =
        text && text[0] ? key_table_insert(&profile->strings, text, strnlen(text, max_length), 0)
                        : nullptr;
    return entry ? entry->number : 0;
}

static uint64_t intern_location(allocation_profile *profile, source_location key)
{
    const key_entry *entry = key_table_insert(&profile->locations, &key, sizeof key, 0);
    return entry ? entry->number : 0;
}

uint64_t profile_intern_string(allocation_profile *profile, const char *text)
{
    return intern_string(profile, text, MAX_NAME_LENGTH);
}

uint64_t profile_intern_location(allocation_profile *profile, const tn_frame *frame)
{
    return intern_location(
        profile, (source_location){.function = profile_intern_string(profile, frame->function),
                                   .file = profile_intern_string(profile, frame->file),
                                   .line = frame->line});
}

void profile_free(allocation_profile *profile)
{
    key_table_free(&profile->strings);
    key_table_free(&profile->locations);
    key_table_free(&profile->sites);
    table_clear(&profile->native_locations);
}

/* ---- The wire format ---- */

constexpr unsigned MAX_FIELD_SIZE = 11;
constexpr unsigned WIRE_NUMBER = 0;
constexpr unsigned WIRE_BYTES = 2;

typedef struct {
    size_t size;
    uint8_t bytes[(MAX_FRAMES + 16) * MAX_FIELD_SIZE];
} message;

static void add_varint(message *to, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        to->bytes[to->size++] = (uint8_t)(number | 0x80);
    to->bytes[to->size++] = (uint8_t)number;
}

static void add_number(message *to, unsigned field, uint64_t number)
{
    add_varint(to, field << 3 | WIRE_NUMBER);
    add_varint(to, number);
}

static void add_bytes(message *to, unsigned field, const void *bytes, size_t size)
{
    add_varint(to, field << 3 | WIRE_BYTES);
    add_varint(to, size);
    memcpy(to->bytes + to->size, bytes, size);
    to->size += size;
}

/* A message of two numbers, whose fields are 1 and 2: a type, a label or a line. */
static void add_pair(message *to, unsigned field, uint64_t first, uint64_t second)
{
    message pair = {0};
    add_number(&pair, 1, first);
    add_number(&pair, 2, second);
    add_bytes(to, field, pair.bytes, pair.size);
}

static void write_field(file_writer *writer, unsigned field, const void *bytes, size_t size)
{
    message head = {0};
    add_varint(&head, field << 3 | WIRE_BYTES);
    add_varint(&head, size);
    writer_append(writer, head.bytes, head.size);
    writer_append(writer, bytes, size);
}

/* ---- The profile ---- */

/* Symbolization is slow, so each address is resolved once, when it is first written. */
static uintptr_t resolve_native_location(allocation_profile *profile, void *address)
{
    table_entry *cached = table_insert(&profile->native_locations, address);
    if (cached && !cached->value) {
        char name[MAX_STRING_SIZE];
        symbolize_frame(address, name, sizeof name);
        uint64_t symbol = intern_string(profile, name, sizeof name);
        cached->value =
            intern_location(profile, (source_location){.function = symbol, .symbol = symbol});
        if (cached->value && strncmp(name, "tn_", 3) == 0)
            cached->value |= LOCATION_IS_PUBLIC;
    }
    return cached ? cached->value : 0;
}

static void write_site(allocation_profile *profile, file_writer *writer, const key_entry *site)
{
    const site_totals *totals = site->value;
    const frame_id *frame = site->key + 1, *end = site->key + site->size / sizeof *frame;
    message sample = {0};
    for (; frame < end && *frame & FRAME_IS_LOCATION; frame++)
        if (*frame != FRAME_IS_LOCATION)
            add_number(&sample, SAMPLE_LOCATION, *frame & ~FRAME_IS_LOCATION);
    /* An unoptimized program has its own copies of the inline functions. */
    while (frame < end && resolve_native_location(profile, (void *)*frame) & LOCATION_IS_PUBLIC)
        frame++;
    for (; frame < end; frame++) {
        uintptr_t number = resolve_native_location(profile, (void *)*frame);
        if (number)
            add_number(&sample, SAMPLE_LOCATION, number & ~LOCATION_IS_PUBLIC);
    }
    double values[] = {totals->allocated.objects, totals->allocated.bytes, totals->live.objects,
                       totals->live.bytes};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        add_number(&sample, SAMPLE_VALUE, (uint64_t)llround(values[i]));
    if (site->key[0])
        add_pair(&sample, SAMPLE_LABEL, profile_intern_string(profile, "class"), site->key[0]);
    write_field(writer, PROFILE_SAMPLE, sample.bytes, sample.size);
}

/* Each location has a function of its own, with the same number. Viewers merge them by name. */
static void write_location(file_writer *writer, const key_entry *entry)
{
    source_location source;
    memcpy(&source, entry->key, sizeof source);
    message location = {0}, function = {0};
    add_number(&location, LOCATION_ID, entry->number);
    add_pair(&location, LOCATION_LINE, entry->number, source.line);
    write_field(writer, PROFILE_LOCATION, location.bytes, location.size);
    add_number(&function, FUNCTION_ID, entry->number);
    add_number(&function, FUNCTION_NAME, source.function);
    add_number(&function, FUNCTION_SYSTEM_NAME, source.symbol);
    add_number(&function, FUNCTION_FILE, source.file);
    write_field(writer, PROFILE_FUNCTION, function.bytes, function.size);
}

static void write_header(allocation_profile *profile, file_writer *writer)
{
    static const char *const types[] = {"alloc_objects", "alloc_space", "inuse_objects",
                                        "inuse_space"};
    uint64_t count = profile_intern_string(profile, "count"),
             bytes = profile_intern_string(profile, "bytes");
    message fields = {0};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        add_pair(&fields, PROFILE_SAMPLE_TYPE, profile_intern_string(profile, types[i]),
                 i % 2 ? bytes : count);
    add_number(&fields, PROFILE_DEFAULT_TYPE, profile_intern_string(profile, "alloc_space"));
    add_pair(&fields, PROFILE_PERIOD_TYPE, profile_intern_string(profile, "space"), bytes);
    add_number(&fields, PROFILE_PERIOD, profile->interval);
    add_number(&fields, PROFILE_TIME, profile->start_epoch_ns);
    writer_append(writer, fields.bytes, fields.size);
}

/* pprof takes the first mapping for the main binary. */
static void write_main_mapping(allocation_profile *profile, file_writer *writer)
{
    char path[MAX_STRING_SIZE];
    get_executable_path(path, sizeof path);
    message mapping = {0};
    add_number(&mapping, MAPPING_ID, 1);
    add_number(&mapping, MAPPING_FILE, intern_string(profile, path, sizeof path));
    add_number(&mapping, MAPPING_HAS_FUNCTIONS, true);
    write_field(writer, PROFILE_MAPPING, mapping.bytes, mapping.size);
}

int profile_write(allocation_profile *profile, int descriptor)
{
    file_writer *writer = native_alloc_zeroed(sizeof *writer);
    if (!writer)
        return ENOMEM;
    writer->descriptor = descriptor;
    write_header(profile, writer);
    write_main_mapping(profile, writer);
    for (const key_entry *site = profile->sites.first; site; site = site->next)
        write_site(profile, writer, site);
    for (const key_entry *entry = profile->locations.first; entry; entry = entry->next)
        write_location(writer, entry);
    write_field(writer, PROFILE_STRING, "", 0);
    for (const key_entry *entry = profile->strings.first; entry; entry = entry->next) {
        char text[MAX_STRING_SIZE];
        snprintf(text, sizeof text, "%s", (const char *)entry->key);
        replace_controls(text);
        write_field(writer, PROFILE_STRING, text, strlen(text));
    }
    writer_flush(writer);
    int errnum = writer->errnum;
    native_free(writer);
    return errnum;
}
