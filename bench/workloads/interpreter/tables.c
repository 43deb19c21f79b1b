/* Lua-style code with NaN boxing that loads documents: growing lists of growing hash tables, whose
 * keys are interned strings and whose values are numbers and strings. Some are retained. */
#include "../workload.h"

constexpr value_encoding VALUE_ENCODING = NAN_BOXING;
#include "runtime.h"

enum { DOCUMENTS = 5000, RETAINED_COUNT = 400, RETAIN_EVERY = 3, RECORD_COUNT = 100 };
enum { MAX_KEY_COUNT = 12, VOCABULARY_SIZE = 4096, STRING_EVERY = 3, INITIAL_CAPACITY = 4 };
enum { STRING_CLASS = FIRST_WORKLOAD_CLASS, LIST_CLASS, TABLE_CLASS };

typedef struct {
    ref_field class;
    uint64_t hash;
    size_t length;
    uint8_t at[];
} string;

/* A list, or a hash table whose storage alternates keys and values. */
typedef struct {
    ref_field class, storage;
    size_t count;
} collection;

SHAPE(string, 1, BYTE_ELEMENTS);
SHAPE(collection, 2, NO_ELEMENTS);

ALWAYS_INLINE size_t get_word_length(size_t word)
{
    return 4 + word % 8;
}

/* Spells `word` in base 16, and hashes it with FNV-1a. */
ALWAYS_INLINE ref create_string(const runtime *vm, size_t word)
{
    size_t length = get_word_length(word);
    ref created = NEW_ARRAY(vm->m, string, length);
    string *fields = get_fields(created);
    uint32_t hash = 2166136261;
    for (size_t i = 0; i < length; i++, word /= 16) {
        fields->at[i] = (uint8_t)('a' + word % 16);
        hash = (hash ^ fields->at[i]) * 16777619;
    }
    fields->class = get_class(vm, STRING_CLASS);
    fields->hash = hash >> 8;
    return created;
}

ALWAYS_INLINE instance *get_storage(ref owner)
{
    return get_fields(LOAD(collection, owner, storage));
}

ALWAYS_INLINE ref create_collection(const runtime *vm, size_t class_id, size_t length)
{
    ref storage = create_instance(vm, ARRAY_CLASS, length);
    return CONSTRUCT_KEEPING(vm->m, collection, storage, storage, get_class(vm, class_id),
                             encode_ref(storage), 0);
}

ALWAYS_INLINE bool are_equal_strings(const string *first, const string *second)
{
    return first->hash == second->hash && first->length == second->length &&
           memcmp(first->at, second->at, first->length) == 0;
}

/* The index of `key` or of a free entry. An interned key is compared by identity alone. */
ALWAYS_INLINE size_t find_entry(const instance *storage, ref key, bool is_interned)
{
    size_t index = 2 * AS(string, key)->hash;
    for (;; index += 2) {
        index &= storage->length - 1;
        ref found = unbox_ref(storage->at[index]);
        if (!found ||
            (is_interned ? found == key : are_equal_strings(get_fields(found), get_fields(key))))
            return index;
    }
}

/* Doubles the table in the root `*table` if another key would fill over three quarters of it. */
ALWAYS_INLINE void reserve_entry(const runtime *vm, const ref *table)
{
    size_t length = get_storage(*table)->length;
    if (8 * AS(collection, *table)->count < 3 * length)
        return;
    ref larger = create_instance(vm, ARRAY_CLASS, 2 * length);
    const instance *from = get_storage(*table);
    instance *to = get_fields(larger);
    for (size_t i = 0; i < length; i += 2) {
        if (from->at[i] == NIL)
            continue;
        size_t index = find_entry(to, unbox_ref(from->at[i]), true);
        to->at[index] = from->at[i];
        to->at[index + 1] = from->at[i + 1];
    }
    STORE(vm->m, collection, *table, storage, larger);
}

/* Adds `key` unless an equal one is present, and returns the index. Requires reserve_entry(). */
ALWAYS_INLINE size_t insert_key(mutator *m, ref table, ref key, bool is_interned)
{
    ref storage = LOAD(collection, table, storage);
    size_t index = find_entry(get_fields(storage), key, is_interned);
    if (AS(instance, storage)->at[index] == NIL) {
        STORE_VALUE(m, instance, storage, at[index], box_ref(key));
        AS(collection, table)->count++;
    }
    return index;
}

/* Creates a string, and returns the equal one in the table in the root `*symbols`. */
ALWAYS_INLINE ref intern_word(const runtime *vm, const ref *symbols, size_t word)
{
    reserve_entry(vm, symbols);
    ref candidate = create_string(vm, word);
    return unbox_ref(get_storage(*symbols)->at[insert_key(vm->m, *symbols, candidate, false)]);
}

static ref load_record(runtime *vm, const ref *symbols, size_t key_count)
{
    ref record = create_collection(vm, TABLE_CLASS, 2 * INITIAL_CAPACITY);
    ROOT(vm->m, record);
    for (size_t i = 0; i < key_count; i++) {
        size_t word = next_random_below(&vm->random, VOCABULARY_SIZE);
        reserve_entry(vm, &record);
        ref key = intern_word(vm, symbols, word);
        size_t index = insert_key(vm->m, record, key, true);
        boxed_value value = i % STRING_EVERY == 0 ? box_ref(create_string(vm, word + 1))
                                                  : box_number((int64_t)word);
        ref storage = LOAD(collection, record, storage);
        STORE_VALUE(vm->m, instance, storage, at[index + 1], value);
    }
    return record;
}

static ref load_document(runtime *vm, const ref *symbols)
{
    ref list = create_collection(vm, LIST_CLASS, INITIAL_CAPACITY);
    ROOT(vm->m, list);
    for (size_t count = 0; count < RECORD_COUNT; count++) {
        if (count == get_storage(list)->length) {
            ref larger = create_instance(vm, ARRAY_CLASS, 2 * count);
            memcpy(AS(instance, larger)->at, get_storage(list)->at, count * sizeof(boxed_value));
            STORE(vm->m, collection, list, storage, larger);
        }
        ref record = load_record(vm, symbols, 1 + count % MAX_KEY_COUNT);
        ref storage = LOAD(collection, list, storage);
        STORE_VALUE(vm->m, instance, storage, at[count], box_ref(record));
        AS(collection, list)->count++;
    }
    return list;
}

/* Reads every value of one record. */
static uint64_t sample_document(runtime *vm, ref list)
{
    size_t index = next_random_below(&vm->random, AS(collection, list)->count);
    const instance *storage = get_storage(unbox_ref(get_storage(list)->at[index]));
    uint64_t sum = 0;
    for (size_t i = 1; i < storage->length; i += 2)
        if (is_number(storage->at[i]))
            sum = mix_checksum(sum, (uint64_t)unbox_number(storage->at[i]));
        else if (storage->at[i] != NIL)
            sum = mix_checksum(sum, AS(string, unbox_ref(storage->at[i]))->hash);
    return sum;
}

static uint64_t run(mutator *m, const job *j)
{
    OPEN_RUNTIME(vm, m);
    define_shape(m, &string_shape);
    define_shape(m, &collection_shape);
    ref symbols = create_collection(&vm, TABLE_CLASS, 2 * INITIAL_CAPACITY);
    ROOT(m, symbols);
    size_t retained_count = scale_count(j, RETAINED_COUNT);
    ref retained = create_instance(&vm, ARRAY_CLASS, retained_count);
    ROOT(m, retained);
    uint64_t checksum = 0;
    for (size_t step = scale_count(j, DOCUMENTS); step > 0; step--) {
        ref document = load_document(&vm, &symbols);
        checksum = mix_checksum(checksum, sample_document(&vm, document));
        if (step % RETAIN_EVERY != 0)
            continue;
        size_t index = step / RETAIN_EVERY % retained_count;
        if (AS(instance, retained)->at[index] != NIL)
            checksum = mix_checksum(
                checksum, sample_document(&vm, unbox_ref(AS(instance, retained)->at[index])));
        STORE_VALUE(m, instance, retained, at[index], box_ref(document));
    }
    return mix_checksum(checksum, AS(collection, symbols)->count);
}

/* The expected size: the strings are random. */
static size_t get_live_bytes(const job *j)
{
    size_t string_bytes = 0;
    for (size_t word = 0; word < VOCABULARY_SIZE; word++)
        string_bytes += get_footprint(&string_shape, get_word_length(word));
    size_t document = get_footprint(&instance_shape, RECORD_COUNT);
    for (size_t i = 0; i < RECORD_COUNT; i++) {
        size_t key_count = 1 + i % MAX_KEY_COUNT;
        size_t capacity = INITIAL_CAPACITY;
        while (4 * key_count > 3 * capacity)
            capacity *= 2;
        size_t string_count = (key_count + STRING_EVERY - 1) / STRING_EVERY;
        document += get_footprint(&collection_shape, 0) +
                    get_footprint(&instance_shape, 2 * capacity) +
                    string_count * string_bytes / VOCABULARY_SIZE;
    }
    return (scale_count(j, RETAINED_COUNT) + 1) * document + string_bytes +
           get_footprint(&instance_shape, 4 * VOCABULARY_SIZE);
}

const workload VARIANT(tables) = {
    "tables",       "interpreter", "growing lists, hash tables and interned strings",
    get_live_bytes, run,           VALUE_ENCODING};
