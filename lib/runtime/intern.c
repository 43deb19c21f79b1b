/* Between pauses strings are only added, so a search that finds one needs no lock.
 *
 * Order [interned]: a set or an entry's reference is published by a release, and read by an
 * acquire. That carries the entry's hash and the string's elements too. */
#include "runtime/intern.h"

#include "os/native.h"
#include "runtime/heap.h"
#include "thread/entry.h"

constexpr size_t MIN_CAPACITY = 16;
constexpr size_t SHRINK_RATIO = 8; /* the capacity per string at which a set shrinks */

constexpr size_t MAX_COUNT_TO_SHRINK_IN_CYCLE = 4096;

typedef struct {
    void *reference; /* NULL: unused */
    uint64_t hash;
} string_entry;

/* Linear probing, at most half full. */
typedef struct string_set {
    size_t mask; /* the capacity, less one */
    size_t count;
    size_t swept_count; /* the entries that a marking cycle has checked */
    struct string_set *next_retired;
    _Alignas(sizeof(string_entry)) string_entry entries[];
} string_set;

typedef struct {
    const tn_class *cls;
    const void *elements;
    size_t length;
    uint64_t hash;
} string_key;

/* ---- Sets ---- */

static size_t get_string_count(const string_set *set)
{
    return set ? set->count : 0;
}

static void insert_entry(string_set *set, string_entry entry)
{
    size_t i = entry.hash & set->mask;
    while (set->entries[i].reference)
        i = (i + 1) & set->mask;
    set->entries[i].hash = entry.hash;
    __atomic_store_n(&set->entries[i].reference, entry.reference, __ATOMIC_RELEASE);
    set->count++;
}

/* Replaces `*set_pointer` with the smallest set that can hold `count` strings. */
static bool resize_set(intern_table *table, string_set **set_pointer, size_t count)
{
    string_set *set = *set_pointer;
    size_t capacity = MIN_CAPACITY;
    while (capacity < 2 * count)
        capacity *= 2;
    string_set *resized = native_alloc_zeroed(sizeof *resized + capacity * sizeof(string_entry));
    if (!resized)
        return false;
    resized->mask = capacity - 1;
    if (set) {
        for (size_t i = 0; i <= set->mask; i++)
            if (set->entries[i].reference)
                insert_entry(resized, set->entries[i]);
        set->next_retired = table->retired;
        table->retired = set;
    }
    __atomic_store_n(set_pointer, resized, __ATOMIC_RELEASE); /* [interned] */
    return true;
}

static bool reserve_entries(intern_table *table, string_set **set_pointer, size_t extra_count)
{
    size_t count = get_string_count(*set_pointer) + extra_count;
    return (*set_pointer && 2 * count <= (*set_pointer)->mask + 1) ||
           resize_set(table, set_pointer, count);
}

static void free_retired(intern_table *table)
{
    while (table->retired) {
        string_set *set = table->retired;
        table->retired = set->next_retired;
        native_free(set);
    }
}

/* ---- In a pause ---- */

typedef struct {
    intern_table *table;
    const heap_map *map;
    tn_visitor *visitor;
    size_t promoted_count; /* survivors that have become old */
} sweep_context;

/* Removes the entries that `should_retain` rejects, in place. The scan starts after an empty entry,
 * so it meets each cluster at its start, and no entry is reinserted ahead of the scan. */
static ALWAYS_INLINE void filter_set(string_set *set,
                                     bool (*should_retain)(sweep_context *, string_entry *),
                                     sweep_context *sweep)
{
    if (get_string_count(set) == 0)
        return;
    size_t start = 0;
    while (set->entries[start].reference)
        start++;
    for (size_t i = (start + 1) & set->mask; i != start; i = (i + 1) & set->mask) {
        string_entry entry = set->entries[i];
        if (!entry.reference)
            continue;
        set->entries[i].reference = nullptr;
        set->count--;
        if (should_retain(sweep, &entry))
            insert_entry(set, entry);
    }
}

/* What a full collection leaves in Eden may count as old, since the next one is then full too. */
static bool is_promoted(const sweep_context *sweep, const string_entry *entry)
{
    return sweep->visitor->full || !refers_to_young(sweep->map, make_ref_slot(&entry->reference));
}

static bool retain_if_alive(sweep_context *sweep, string_entry *entry)
{
    bool alive = sweep->visitor->survives(sweep->visitor, make_ref_slot(&entry->reference));
    sweep->promoted_count += alive && is_promoted(sweep, entry);
    return alive;
}

static bool retain_if_young(sweep_context *sweep, string_entry *entry)
{
    if (!is_promoted(sweep, entry))
        return true;
    insert_entry(sweep->table->old, *entry);
    return false;
}

static void shrink_set(intern_table *table, string_set **set_pointer, size_t count)
{
    if (count == 0) {
        native_free(*set_pointer);
        *set_pointer = nullptr;
    } else if ((*set_pointer)->mask >= MAX(SHRINK_RATIO * count, MIN_CAPACITY)) {
        resize_set(table, set_pointer, count);
    }
}

static void sweep_table(root_provider *provider, tn_visitor *visitor)
{
    tn_heap *heap = CONTAINER_OF(provider, tn_heap, strings.provider);
    intern_table *table = &heap->strings;
    sweep_context sweep = {.table = table, .map = &heap->spaces.map, .visitor = visitor};
    size_t young_before = get_string_count(table->young);
    if (visitor->full)
        filter_set(table->old, retain_if_alive, &sweep);
    sweep.promoted_count = 0;
    filter_set(table->young, retain_if_alive, &sweep);
    /* With no memory they stay in the young set, which is only slower. */
    if (sweep.promoted_count && reserve_entries(table, &table->old, sweep.promoted_count))
        filter_set(table->young, retain_if_young, &sweep);
    /* The next young collection will probably find as many as this one did. */
    shrink_set(table, &table->young, visitor->full ? get_string_count(table->young) : young_before);
    if (visitor->full)
        shrink_set(table, &table->old, get_string_count(table->old));
    free_retired(table);
}

/* Closes the gap by moving back the later entries of its cluster. */
static void remove_entry(string_set *set, size_t gap)
{
    for (size_t i = (gap + 1) & set->mask; set->entries[i].reference; i = (i + 1) & set->mask) {
        if (((i - set->entries[i].hash) & set->mask) >= ((i - gap) & set->mask)) {
            set->entries[gap] = set->entries[i];
            gap = i;
        }
    }
    set->entries[gap].reference = nullptr;
    set->count--;
}

/* The young set was empty when the marking ended, unless there was no memory to promote from it. */
static bool remove_dead_strings(root_provider *provider, work_budget *budget)
{
    tn_heap *heap = CONTAINER_OF(provider, tn_heap, strings.provider);
    string_set *sets[] = {heap->strings.young, heap->strings.old};
    for (size_t i = 0, step_count = 0; i < COUNT_OF(sets); i++) {
        for (string_set *set = sets[i]; set && set->swept_count <= set->mask;) {
            void *reference = set->entries[set->swept_count].reference;
            if (reference && !cycle_filter_weak(&heap->gc, reference))
                remove_entry(set, set->swept_count);
            else
                set->swept_count++;
            if (!budget_charge_item(set == heap->strings.old ? budget : nullptr, ++step_count))
                return false;
        }
        if (sets[i])
            sets[i]->swept_count = 0;
    }
    if (get_string_count(heap->strings.old) <= MAX_COUNT_TO_SHRINK_IN_CYCLE)
        shrink_set(&heap->strings, &heap->strings.old, get_string_count(heap->strings.old));
    return true;
}

void intern_init(tn_heap *heap)
{
    heap->strings.provider =
        (root_provider){.sweep = sweep_table, .remove_dead = remove_dead_strings};
    collector_add_provider(&heap->gc, &heap->strings.provider);
}

void intern_free(intern_table *table)
{
    free_retired(table);
    native_free(table->young);
    native_free(table->old);
}

/* ---- Interning ---- */

static size_t get_elements_size(const string_key *key)
{
    return key->length << key->cls->gc_descriptor.element_shift;
}

static string_key make_key(const tn_heap *heap, const tn_class *cls, const void *elements,
                           size_t length)
{
    string_key key = {cls, elements, length, 0};
    hash_secret secret = heap->secret;
    secret.words[0] ^= cls->abi.header;
    key.hash = siphash(&secret, elements, get_elements_size(&key));
    return key;
}

static bool matches_key(const object *obj, const string_key *key)
{
    const gc_descriptor *descriptor = &key->cls->gc_descriptor;
    return get_class_number(get_header(obj)) == get_class_number(key->cls->abi.header) &&
           get_array_length(obj, descriptor) == key->length &&
           memcmp(get_array_elements(obj, descriptor), key->elements, get_elements_size(key)) == 0;
}

static void *find_in_set(const collector *gc, string_set *const *set_pointer, const string_key *key)
{
    const string_set *set = __atomic_load_n(set_pointer, __ATOMIC_ACQUIRE); /* [interned] */
    if (!set)
        return nullptr;
    for (size_t i = key->hash;; i++) {
        const string_entry *entry = &set->entries[i & set->mask];
        void *reference = __atomic_load_n(&entry->reference, __ATOMIC_ACQUIRE);
        if (!reference || (entry->hash == key->hash && cycle_filter_weak(gc, reference) &&
                           matches_key(get_object(&gc->spaces->map, reference), key)))
            return reference;
    }
}

static void *find_string(const tn_heap *heap, const string_key *key)
{
    void *found = find_in_set(&heap->gc, &heap->strings.old, key);
    return found ? found : find_in_set(&heap->gc, &heap->strings.young, key);
}

/* Returns `string`, unless another thread has inserted an equal one first. */
static void *insert_string(tn_thread *thread, void *string, const string_key *key)
{
    tn_heap *heap = thread->heap;
    intern_table *table = &heap->strings;
    bool young = refers_to_young(&heap->spaces.map, make_ref_slot(&string));
    string_set **set_pointer = young ? &table->young : &table->old;
    heap_lock(heap);
    void *found = find_string(heap, key);
    /* Old's set grows here, since a pause would wait for all of it to be copied. */
    if (!found && young)
        reserve_entries(table, &table->old, get_string_count(table->young) + 1);
    if (!found && reserve_entries(table, set_pointer, 1)) {
        set_header_flag(get_object(&heap->spaces.map, string), HEADER_INTERNED);
        insert_entry(*set_pointer, (string_entry){string, key->hash});
        found = string;
    }
    heap_unlock(heap);
    if (!found)
        fail(&thread->error, TN_OUT_OF_MEMORY, "C heap space: the table of interned strings");
    return found;
}

static bool is_string_class(tn_thread *thread, const tn_class *cls, const char *call)
{
    return (cls->gc_descriptor.flags & CLASS_ARRAY && !is_slot_kind(cls->layout.element)) ||
           fail(&thread->error, TN_BAD_ARGUMENT,
                "%s: '%.60s' is not an array of elements that hold no references", call,
                cls->layout.name);
}

void *tn_intern(tn_thread *thread, void *string)
{
    if (!thread_may_call(thread, "tn_intern"))
        return nullptr;
    const object *obj = require_object(thread, string, "tn_intern");
    const gc_descriptor *descriptor =
        obj ? get_descriptor(&thread->heap->spaces.classes, obj) : nullptr;
    if (!descriptor || !is_string_class(thread, descriptor->cls, "tn_intern"))
        return nullptr;
    string_key key = make_key(thread->heap, descriptor->cls, get_array_elements(obj, descriptor),
                              get_array_length(obj, descriptor));
    void *found = find_string(thread->heap, &key);
    return found ? found : insert_string(thread, string, &key);
}

RUNTIME_ENTRY(void *, tn_intern_elements,
              (tn_thread * thread, const tn_class *cls, const void *elements, size_t length),
              (thread, cls, elements, length))
{
    const char *call = "tn_intern_elements";
    const tn_heap *heap = thread->heap;
    if (!class_may_use(thread, cls, call) || !is_string_class(thread, cls, call))
        return nullptr;
    if (length > heap->options.max_heap >> cls->gc_descriptor.element_shift)
        return tn_new_array(thread, cls, length); /* which reports the error */
    if (length && (!elements || is_in_heap(&heap->spaces.map, elements))) {
        fail(&thread->error, TN_BAD_ARGUMENT, "%s: the elements %s", call,
             elements ? "lie in the heap, and might move" : "are NULL");
        return nullptr;
    }
    string_key key = make_key(heap, cls, length ? elements : "", length);
    void *found = find_string(heap, &key);
    void *string = found ? nullptr : tn_new_array(thread, cls, length);
    if (!string)
        return found;
    memcpy(get_array_elements(tn_bytes_of(thread, string), &cls->gc_descriptor), key.elements,
           get_elements_size(&key));
    return insert_string(thread, string, &key);
}
