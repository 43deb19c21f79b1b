/* A hash table from addresses to words, in native memory. All zero is valid. */
#pragma once

#include "os/base.h"

typedef struct {
    void *key; /* NULL: unused */
    uintptr_t value;
} table_entry;

typedef struct {
    table_entry *entries;
    size_t count, capacity;
} address_table;

/* The top `bits` bits of a Fibonacci hash. */
static inline size_t hash_address(const void *address, unsigned bits)
{
    return (uintptr_t)address * 0x9E3779B97F4A7C15U >> (64 - bits);
}

table_entry *table_find(const address_table *table, const void *key);

/* Finds the entry, or adds it with the value 0. NULL if there is no memory. */
table_entry *table_insert(address_table *table, void *key);

/* A later entry may move to its index. */
void table_remove(address_table *table, table_entry *entry);
/* Shrinks a table that is mostly empty, so that iterating over it is fast again. */
void table_shrink(address_table *table);

void table_clear(address_table *table);
