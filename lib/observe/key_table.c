#include "observe/key_table.h"

#include <string.h>

#include "os/native.h"
#include "os/random.h"

/* Never NULL, which address_table reserves. */
static void *hash_key(const char *key, size_t size)
{
    uint64_t hash = size;
    for (size_t offset = 0; offset < size; offset += sizeof hash) {
        uint64_t word = 0;
        if (size - offset >= sizeof word)
            memcpy(&word, key + offset, sizeof word);
        else
            memcpy(&word, key + offset, size - offset);
        hash = ((hash << 5 | hash >> 59) ^ word) * 0x9E3779B97F4A7C15U;
    }
    return (void *)(random_next(&hash) | 1);
}

key_entry *key_table_find(const key_table *table, const void *key, size_t size)
{
    const table_entry *bucket = table_find(&table->by_hash, hash_key(key, size));
    key_entry *entry = bucket ? (key_entry *)bucket->value : nullptr;
    while (entry && (entry->size != size || memcmp(entry->key, key, size) != 0))
        entry = entry->next_in_bucket;
    return entry;
}

key_entry *key_table_insert(key_table *table, const void *key, size_t size, size_t value_size)
{
    key_entry *entry = key_table_find(table, key, size);
    if (entry)
        return entry;
    size_t padded = round_up(size + 1, sizeof *entry->key);
    table_entry *bucket = table_insert(&table->by_hash, hash_key(key, size));
    entry = bucket ? native_alloc_zeroed(sizeof *entry + padded + value_size) : nullptr;
    if (!entry)
        return nullptr;
    *entry = (key_entry){.next_in_bucket = (key_entry *)bucket->value,
                         .number = ++table->count,
                         .value = (char *)entry->key + padded,
                         .size = size};
    memcpy(entry->key, key, size);
    bucket->value = (uintptr_t)entry;
    *(table->last ? &table->last->next : &table->first) = entry;
    table->last = entry;
    return entry;
}

void key_table_free(key_table *table)
{
    while (table->first) {
        key_entry *entry = table->first;
        table->first = entry->next;
        native_free(entry);
    }
    table_clear(&table->by_hash);
}
