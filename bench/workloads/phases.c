/* A batch job that keeps changing its behaviour. It loads records, which all survive; queries them
 * with temporaries, of which none does; drops 7 in 8; and writes the rest to large pages. */
#include "workload.h"

enum { CYCLES = 4, RECORDS = 600000, NAME_BYTES = 24, QUERIES = 12, MATCHES = 16 };
enum { RETAIN_EVERY = 8, RECORDS_PER_PAGE = 32, PAGE_BYTES = 65536 };

typedef struct {
    ref_field next, item;
    uint64_t number;
} record;

SHAPE(record, 2, NO_ELEMENTS);
SHAPE(byte_array, 0, BYTE_ELEMENTS);

/* Puts a record before the list in the root `*list`. */
ALWAYS_INLINE void push(mutator *m, ref *list, const ref *item, uint64_t number)
{
    *list = CONSTRUCT(m, record, encode_ref(*list), encode_ref(*item), number);
}

/* Releases the first record, and returns the rest. */
ALWAYS_INLINE ref pop(ref list)
{
    ref rest = LOAD(record, list, next);
    release(list);
    return rest;
}

static void load(mutator *m, ref *records, size_t count)
{
    ref name = NULL;
    ROOT(m, name);
    for (size_t i = 0; i < count; i++) {
        name = allocate_filled(m, &byte_array_shape, NAME_BYTES, i);
        push(m, records, &name, i);
    }
}

static uint64_t query(mutator *m, ref at)
{
    uint64_t sum = 0;
    ref matches = NULL;
    ROOT(m, at);
    ROOT(m, matches);
    for (size_t seen = 1; at; seen++) {
        push(m, &matches, &at, seen);
        at = LOAD(record, at, next);
        if (seen % MATCHES == 0 || !at)
            for (; matches; matches = pop(matches))
                sum +=
                    AS(record, matches)->number ^ AS(record, LOAD(record, matches, item))->number;
    }
    return sum;
}

static void release_unretained_records(mutator *m, ref retained)
{
    for (; retained; retained = LOAD(record, retained, next)) {
        ref next = LOAD(record, retained, next);
        for (int i = 1; i < RETAIN_EVERY && next; i++) {
            release(LOAD(record, next, item));
            next = pop(next);
        }
        STORE(m, record, retained, next, next);
    }
}

static uint64_t write_pages(mutator *m, ref *records)
{
    uint64_t sum = 0;
    while (*records) {
        ref page = allocate_filled(m, &byte_array_shape, PAGE_BYTES, sum);
        for (size_t i = 0; i < RECORDS_PER_PAGE && *records; i++) {
            ref name = LOAD(record, *records, item);
            AS(byte_array, page)->at[sum % PAGE_BYTES] = (uint8_t)sample_bytes(name);
            sum = mix_checksum(sum, sample_bytes(name) + sample_bytes(page));
            release(name);
            *records = pop(*records);
        }
        release(page);
    }
    return sum;
}

static uint64_t run(mutator *m, const job *j)
{
    define_shape(m, &record_shape);
    define_shape(m, &byte_array_shape);
    uint64_t checksum = 0;
    ref records = NULL;
    ROOT(m, records);
    for (int cycle = 0; cycle < CYCLES; cycle++) {
        load(m, &records, scale_count(j, RECORDS));
        for (int i = 0; i < QUERIES; i++)
            checksum = mix_checksum(checksum, query(m, records));
        release_unretained_records(m, records);
        checksum = mix_checksum(checksum, write_pages(m, &records));
    }
    return checksum;
}

static size_t get_live_bytes(const job *j)
{
    return scale_count(j, RECORDS) *
           (get_footprint(&record_shape, 0) + get_footprint(&byte_array_shape, NAME_BYTES));
}

const workload VARIANT(phases) = {"phases", "held-out", "load, query, thin out, write, and again",
                                  get_live_bytes, .run = run};
