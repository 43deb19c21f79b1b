#include "fixture.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { KEPT_EVENTS = 64 };

tn_heap *the_heap;
_Thread_local tn_thread *self;
const tn_class *node_class, *refs_class, *values_class, *bytes_class, *mortal_class;
const char *const policies[POLICIES] = {"-XX:+UseAdaptiveSizePolicy", "-XX:-UseAdaptiveSizePolicy"};

static tn_event events[KEPT_EVENTS];
static uint64_t event_count;
static atomic_size_t deaths;
static void (*listener)(const tn_event *, void *user);

static void record_event(const tn_event *event, void *user)
{
    events[event_count++ % KEPT_EVENTS] = *event;
    if (listener)
        listener(event, user);
}

static void count_death(void *object, void *user)
{
    (void)object;
    (void)user;
    deaths++;
}

void open_heap_with(tn_config config)
{
    static const tn_field node_fields[] = {
        TN_FIELD(node, next, TN_REF), TN_FIELD(node, other, TN_REF), TN_FIELD(node, id, TN_I64)};
    close_heap();
    event_count = 0;
    deaths = 0;
    listener = config.on_collection;
    config.on_collection = record_event;
    config.ignore_environment = true;

    tn_error error;
    the_heap = tn_heap_create(&config, &error);
    cr_assert_not_null(the_heap, "%s", error.message);
    self = tn_attach(the_heap);
    cr_assert_not_null(self);
    node_class =
        define_class((tn_layout){.name = "node", .size = sizeof(node), FIELDS(node_fields)});
    mortal_class = define_class((tn_layout){
        .name = "mortal", .size = sizeof(node), .super = node_class, .destroy = count_death});
    refs_class = define_array_class("refs", TN_REF);
    bytes_class = define_array_class("bytes", TN_I8);
    values_class = config.encoding.address_mask ? define_array_class("values", TN_VALUE) : NULL;
}

void open_heap(const char *flags, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, flags);
    int length = vsnprintf(text, sizeof text, flags, arguments);
    va_end(arguments);
    cr_assert_lt((size_t)length, sizeof text);
    open_heap_with((tn_config){.flags = text});
}

void close_heap(void)
{
    tn_heap_destroy(the_heap);
    the_heap = NULL;
    self = NULL;
}

const tn_class *define_class(tn_layout layout)
{
    const tn_class *cls = tn_class_define(self, &layout);
    cr_assert_not_null(cls, "%s", tn_last_error(self)->message);
    return cls;
}

const tn_class *define_array_class(const char *name, tn_kind element)
{
    return define_class((tn_layout){.name = name, .size = sizeof(size_t), .element = element});
}

void collect_young(void)
{
    tn_collect(self, TN_COLLECT_YOUNG);
}

void collect_full(void)
{
    tn_collect(self, TN_COLLECT_FULL);
}

void make_old(void *const *root)
{
    for (size_t age = 0; age <= TN_MAX_AGE && !is_old(*root); age++)
        collect_young();
    cr_assert(is_old(*root));
}

size_t fill_heap(void **root, size_t length)
{
    size_t count = 0;
    for (void *array; (array = tn_new_array(self, refs_class, length)); count++) {
        as_refs(array)->at[0] = *root;
        *root = array;
    }
    return count;
}

void make_garbage(size_t bytes)
{
    const size_t each = 256;
    for (size_t made = 0; made < bytes; made += each)
        new_bytes(each - TN_HEADER_SIZE - sizeof(byte_array));
}

tn_stats heap_stats(void)
{
    tn_stats stats;
    tn_heap_stats(the_heap, &stats);
    return stats;
}

size_t used_bytes(void)
{
    tn_stats now = heap_stats();
    return now.eden.used + now.survivor[0].used + now.survivor[1].used + now.old.used;
}

size_t death_count(void)
{
    return deaths;
}

uint64_t collection_count(void)
{
    return event_count;
}

const tn_event *event_of(uint64_t number)
{
    cr_assert(number < event_count && event_count - number <= KEPT_EVENTS,
              "no event %zu after %zu collections", (size_t)number, (size_t)event_count);
    return &events[number % KEPT_EVENTS];
}

const tn_event *last_event(void)
{
    return event_of(event_count - 1);
}

void assert_heap_is_sound(void)
{
    cr_assert(tn_heap_verify(self), "%s", tn_last_error(self)->message);
}

void assert_error(tn_status status, const char *text)
{
    const tn_error *error = tn_last_error(self);
    cr_assert(error->status == status && strstr(error->message, text),
              "expected status %d with \"%s\", got %d: \"%s\"", (int)status, text,
              (int)error->status, error->message);
}

static void *allocated(void *reference)
{
    if (!reference)
        cr_assert_fail("%s", tn_last_error(self)->message);
    return reference;
}

static void *new_numbered(const tn_class *cls, size_t id)
{
    void *reference = allocated(tn_new(self, cls));
    as_node(reference)->id = id;
    return reference;
}

void *new_node(size_t id)
{
    return new_numbered(node_class, id);
}

void *new_mortal(size_t id)
{
    return new_numbered(mortal_class, id);
}

void *new_refs(size_t length)
{
    return allocated(tn_new_array(self, refs_class, length));
}

void *new_values(size_t length)
{
    return allocated(tn_new_array(self, values_class, length));
}

void *new_bytes(size_t length)
{
    return allocated(tn_new_array(self, bytes_class, length));
}

void **keep(void *reference)
{
    return allocated(tn_global_new(self, reference));
}

tn_object_info inspect(void *reference)
{
    tn_object_info info;
    cr_assert(tn_inspect(self, reference, &info), "%s", tn_last_error(self)->message);
    return info;
}

bool is_old(void *reference)
{
    return inspect(reference).space == TN_IN_OLD;
}

node *as_node(void *reference)
{
    return tn_deref(reference);
}

ref_array *as_refs(void *reference)
{
    return tn_deref(reference);
}

value_array *as_values(void *reference)
{
    return tn_deref(reference);
}

byte_array *as_bytes(void *reference)
{
    return tn_deref(reference);
}

size_t id_of(void *reference)
{
    const tn_class *cls = tn_class_of(self, reference);
    if (cls != node_class && cls != mortal_class)
        cr_assert_fail("%p is not a node", reference);
    return as_node(reference)->id;
}

void set_next(void *owner, void *reference)
{
    tn_store(self, owner, &as_node(owner)->next, reference);
}

void set_element(void *array, size_t index, void *reference)
{
    tn_store(self, array, &as_refs(array)->at[index], reference);
}

void put_node(void *const *root, size_t index, size_t id)
{
    void *fresh = new_node(id);
    set_element(*root, index, fresh);
}

void **keep_nodes(size_t length)
{
    void **root = keep(new_refs(length));
    for (size_t i = 0; i < length; i++)
        put_node(root, i, i);
    return root;
}

size_t count_nodes(void *array)
{
    const ref_array *nodes = as_refs(array);
    size_t count = 0;
    for (size_t i = 0; i < nodes->length; i++) {
        if (nodes->at[i] && id_of(nodes->at[i]) != i)
            cr_assert_fail("element %zu is node %zu", i, id_of(nodes->at[i]));
        count += nodes->at[i] != NULL;
    }
    return count;
}

void *new_list(size_t length)
{
    TN_ROOT_SCOPE(self);
    void *head = NULL;
    tn_root_push(self, &head);
    for (size_t id = 0; id < length; id++) {
        void *fresh = new_node(id);
        as_node(fresh)->next = head;
        head = fresh;
    }
    return head;
}

void assert_list(void *head, size_t length)
{
    for (; head && length > 0 && id_of(head) == length - 1; length--)
        head = as_node(head)->next;
    cr_assert(!head && length == 0, "the list goes wrong %zu nodes from its end", length);
}

void **keep_filled_arrays(size_t count, size_t length)
{
    void **arrays = keep(new_refs(count));
    for (size_t i = 0; i < count; i++) {
        void *array = new_bytes(length);
        memset(as_bytes(array)->at, 1, length);
        set_element(*arrays, i, array);
    }
    return arrays;
}
