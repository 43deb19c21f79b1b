/* Splits a text into lines and words, as strings in vectors that grow by doubling, again and again.
 * One document in four is kept for a while, and the rest die at once. */
#include "workload.h"

enum { LINES = 1000, MAX_LINE_WORDS = 24, MAX_WORD_LENGTH = 14, FIRST_CAPACITY = 4 };
enum { DOCUMENTS = 1600, RETAINED_COUNT = 64, RETAIN_EVERY = 4 };

typedef struct {
    ref_field items;
    size_t count;
} vector;

SHAPE(vector, 1, NO_ELEMENTS);
SHAPE(ref_array, 0, REF_ELEMENTS);
SHAPE(byte_array, 0, BYTE_ELEMENTS);

/* Words end with a space, lines with a newline after that, and the text with a zero. */
static uint8_t text[LINES * (MAX_LINE_WORDS * (MAX_WORD_LENGTH + 1) + 1) + 1];

static size_t get_vector_footprint(size_t count)
{
    size_t capacity = FIRST_CAPACITY;
    while (capacity < count)
        capacity *= 2;
    return get_footprint(&vector_shape, 0) + get_footprint(&ref_array_shape, capacity);
}

/* Returns the footprint of a document. */
static size_t write_text(void)
{
    uint64_t random = 1;
    uint8_t *end = text;
    size_t bytes = get_vector_footprint(LINES);
    for (size_t line = 0; line < LINES; line++) {
        size_t words = 1 + next_random_below(&random, MAX_LINE_WORDS);
        bytes += get_vector_footprint(words);
        for (; words > 0; words--) {
            size_t letters = 1 + next_random_below(&random, MAX_WORD_LENGTH);
            bytes += get_footprint(&byte_array_shape, letters);
            for (; letters > 0; letters--)
                *end++ = (uint8_t)('a' + next_random_below(&random, 26));
            *end++ = ' ';
        }
        *end++ = '\n';
    }
    return bytes;
}

ALWAYS_INLINE ref_field *get_items(ref list)
{
    return AS(ref_array, LOAD(vector, list, items))->at;
}

ALWAYS_INLINE ref create_vector(mutator *m)
{
    ref items = NEW_ARRAY(m, ref_array, FIRST_CAPACITY);
    return CONSTRUCT_KEEPING(m, vector, items, items, encode_ref(items), 0);
}

/* Doubles the vector in the root `*list` if it is full. */
ALWAYS_INLINE void ensure_capacity(mutator *m, const ref *list)
{
    size_t count = AS(vector, *list)->count;
    if (count < AS(ref_array, LOAD(vector, *list, items))->length)
        return;
    ref larger = NEW_ARRAY(m, ref_array, 2 * count);
    memcpy(AS(ref_array, larger)->at, get_items(*list), count * sizeof(ref_field));
    release(LOAD(vector, *list, items));
    STORE(m, vector, *list, items, larger);
}

ALWAYS_INLINE void append(mutator *m, ref list, ref item)
{
    vector *fields = get_fields(list);
    ref items = decode_ref(fields->items);
    STORE(m, ref_array, items, at[fields->count++], item);
}

static ref parse(mutator *m)
{
    ref document = create_vector(m);
    ref line = NULL;
    ROOT(m, document);
    ROOT(m, line);
    for (const uint8_t *at = text; *at; at++) {
        line = create_vector(m);
        for (; *at != '\n'; at++) {
            const uint8_t *start = at;
            while (*at != ' ')
                at++;
            ensure_capacity(m, &line);
            ref word = NEW_ARRAY(m, byte_array, (size_t)(at - start));
            memcpy(AS(byte_array, word)->at, start, (size_t)(at - start));
            append(m, line, word);
        }
        ensure_capacity(m, &document);
        append(m, document, line);
    }
    return document;
}

static void release_nested(ref object, int levels)
{
    if (levels > 0) {
        for (size_t i = 0; i < AS(vector, object)->count; i++)
            release_nested(decode_ref(get_items(object)[i]), levels - 1);
        release(LOAD(vector, object, items));
    }
    release(object);
}

/* Reads the last word of each line. */
static uint64_t consume(ref document)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < AS(vector, document)->count; i++) {
        ref line = decode_ref(get_items(document)[i]);
        sum = mix_checksum(sum,
                           sample_bytes(decode_ref(get_items(line)[AS(vector, line)->count - 1])));
    }
    if (FREES)
        release_nested(document, 2);
    return sum;
}

static uint64_t run(mutator *m, const job *j)
{
    define_shape(m, &vector_shape);
    define_shape(m, &ref_array_shape);
    define_shape(m, &byte_array_shape);
    write_text();
    size_t slots = scale_count(j, RETAINED_COUNT);
    ref retained = NEW_ARRAY(m, ref_array, slots);
    ROOT(m, retained);
    uint64_t checksum = 0;
    for (size_t round = scale_count(j, DOCUMENTS); round > 0; round--) {
        ref document = parse(m);
        if (round % RETAIN_EVERY == 0) {
            size_t index = round / RETAIN_EVERY % slots;
            ref evicted = LOAD(ref_array, retained, at[index]);
            STORE(m, ref_array, retained, at[index], document);
            document = evicted;
        }
        if (document)
            checksum = mix_checksum(checksum, consume(document));
    }
    return checksum;
}

static size_t get_live_bytes(const job *j)
{
    return (scale_count(j, RETAINED_COUNT) + 1) * write_text();
}

const workload VARIANT(parser) = {"parser", "core", "strings and growing vectors", get_live_bytes,
                                  .run = run};
