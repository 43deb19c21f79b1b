/* The symbol table. It lies outside the heap and is no root, so a symbol that nothing else refers
 * to dies. It hashes names and not addresses, so a symbol that moves stays in its bucket. */
#include <stdlib.h>
#include <string.h>

#include "scheme.h"

typedef struct entry {
    value symbol;
    size_t hash;
    struct entry *next;
} entry;

static entry **buckets;
static size_t bucket_count, entry_count;

static size_t hash_of(const string *name)
{
    size_t hash = 0;
    for (size_t i = 0; i < name->length; i++)
        hash = hash * 31 + (unsigned char)name->chars[i];
    return hash;
}

static void *zeroed(size_t count, size_t size)
{
    void *block = calloc(count, size);
    if (!block)
        fail(ABSENT, "out of memory for the symbol table");
    return block;
}

static void push_entry(entry **bucket, entry *item)
{
    item->next = *bucket;
    *bucket = item;
}

static entry *pop_entry(entry **link)
{
    entry *item = *link;
    *link = item->next;
    return item;
}

static void grow(void)
{
    size_t count = 2 * bucket_count + 1;
    entry **grown = zeroed(count, sizeof *grown);
    for (size_t i = 0; i < bucket_count; i++) {
        while (buckets[i]) {
            entry *item = pop_entry(&buckets[i]);
            push_entry(&grown[item->hash % count], item);
        }
    }
    free(buckets);
    buckets = grown;
    bucket_count = count;
}

value intern(value name)
{
    if (entry_count >= bucket_count)
        grow();
    const string *text = as_string(name);
    size_t hash = hash_of(text);
    for (const entry *item = buckets[hash % bucket_count]; item; item = item->next) {
        const string *known = as_string(as_symbol(item->symbol)->name);
        if (known->length == text->length && memcmp(known->chars, text->chars, text->length) == 0)
            return item->symbol;
    }
    value fresh = new_symbol(name); /* This may sweep the table, so no link is held across it. */
    entry *item = zeroed(1, sizeof *item);
    *item = (entry){.symbol = fresh, .hash = hash};
    push_entry(&buckets[hash % bucket_count], item);
    entry_count++;
    return fresh;
}

value intern_text(const char *name)
{
    return intern(new_string(name, strlen(name)));
}

size_t symbol_count(void)
{
    return entry_count;
}

void sweep_symbols(tn_visitor *visitor, void *user)
{
    (void)user;
    for (size_t i = 0; i < bucket_count; i++) {
        for (entry **link = &buckets[i]; *link;) {
            if (tn_value_survives(visitor, &(*link)->symbol)) {
                link = &(*link)->next;
            } else {
                free(pop_entry(link));
                entry_count--;
            }
        }
    }
}

void free_symbols(void)
{
    for (size_t i = 0; i < bucket_count; i++)
        while (buckets[i])
            free(pop_entry(&buckets[i]));
    free(buckets);
}
