/* Interned byte strings, numbered from 1 in insertion order. A zeroed table is empty. */
#pragma once

#include "os/table.h"

typedef struct key_entry {
    struct key_entry *next, *next_in_bucket;
    size_t number;
    void *value; /* value_size bytes for the caller, initially zero */
    size_t size;
    uint64_t key[]; /* padded with at least one zero byte */
} key_entry;

typedef struct {
    address_table by_hash;
    key_entry *first, *last;
    size_t count;
} key_table;

key_entry *key_table_find(const key_table *table, const void *key, size_t size);

/* Returns the existing or new entry for `key`, or NULL if allocation fails. */
key_entry *key_table_insert(key_table *table, const void *key, size_t size, size_t value_size);
void key_table_free(key_table *table);
