/* Linear probing, at most half full. */
#include "os/table.h"

#include "os/bitmap.h"
#include "os/native.h"

constexpr size_t MIN_CAPACITY = 16;
constexpr size_t MAX_SPARSENESS = 16;

/* The capacity salts the hash: copying one table into another in order would otherwise cluster. */
static size_t get_home_index(const address_table *table, const void *key)
{
    uintptr_t mixed = hash_address(key, 48) ^ table->capacity * 0x2545F491U;
    return hash_address((const void *)mixed, find_lowest_bit(table->capacity));
}

static table_entry *probe(const address_table *table, const void *key)
{
    size_t index = get_home_index(table, key);
    while (table->entries[index].key && table->entries[index].key != key)
        index = (index + 1) & (table->capacity - 1);
    return &table->entries[index];
}

static bool resize(address_table *table, size_t capacity)
{
    address_table resized = {.count = table->count, .capacity = MAX(capacity, MIN_CAPACITY)};
    resized.entries = native_alloc_zeroed(resized.capacity * sizeof(table_entry));
    if (!resized.entries)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->entries[i].key)
            *probe(&resized, table->entries[i].key) = table->entries[i];
    native_free(table->entries);
    *table = resized;
    return true;
}

table_entry *table_find(const address_table *table, const void *key)
{
    table_entry *entry = table->count ? probe(table, key) : nullptr;
    return entry && entry->key ? entry : nullptr;
}

table_entry *table_insert(address_table *table, void *key)
{
    if (2 * table->count >= table->capacity && !resize(table, 2 * table->capacity))
        return table_find(table, key);
    table_entry *entry = probe(table, key);
    if (!entry->key) {
        *entry = (table_entry){.key = key};
        table->count++;
    }
    return entry;
}

void table_remove(address_table *table, table_entry *entry)
{
    size_t mask = table->capacity - 1;
    size_t hole = (size_t)(entry - table->entries);
    for (size_t i = (hole + 1) & mask; table->entries[i].key; i = (i + 1) & mask) {
        if (((i - get_home_index(table, table->entries[i].key)) & mask) >= ((i - hole) & mask)) {
            table->entries[hole] = table->entries[i];
            hole = i;
        }
    }
    table->entries[hole].key = nullptr;
    table->count--;
}

void table_shrink(address_table *table)
{
    if (table->count == 0)
        table_clear(table);
    else if (table->capacity > MAX_SPARSENESS * table->count)
        resize(table, (size_t)4 << find_highest_bit(table->count));
}

void table_clear(address_table *table)
{
    native_free(table->entries);
    *table = (address_table){0};
}
