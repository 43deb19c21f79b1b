/* The parts of the interface that the Scheme interpreter has no use for, each at its smallest.
 * It compiles in both reference modes. doc/embedding.md explains it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenure.h>

static tn_heap *heap;
static tn_thread *thread;
static const tn_class *link_class, *text_class, *list_class, *scanner_class;

static void require(bool success)
{
    if (!success) {
        fprintf(stderr, "tour: %s\n", thread ? tn_last_error(thread)->message : "no heap");
        exit(1);
    }
}

/* ---- Classes and roots ---- */

typedef struct {
    void *next;
    long number;
} chain_link;

typedef struct {
    size_t length;
    char chars[];
} text;

static const tn_field link_fields[] = {TN_FIELD(chain_link, next, TN_REF)};
static const tn_layout link_layout = {TN_TYPE(chain_link), .fields = link_fields, .field_count = 1};
static const tn_layout text_layout = {TN_ARRAY_TYPE(text, chars), .element = TN_I8,
                                      .length_offset = offsetof(text, length)};

static void *new_link(long number, void *next)
{
    void *fresh = tn_new_keeping(thread, link_class, &next, &next); /* may move `next` */
    require(fresh);
    *(chain_link *)tn_deref(fresh) = (chain_link){next, number};
    return fresh;
}

static void insert_after(void *owner, long number)
{
    TN_ROOT(thread, owner);
    void *fresh = new_link(number, ((chain_link *)tn_deref(owner))->next);
    chain_link *bytes = tn_deref(owner); /* only now: the allocation may have moved them */
    tn_store(thread, owner, &bytes->next, fresh);
}

static long sum_chain(void *chain)
{
    long sum = 0;
    for (; chain; chain = ((chain_link *)tn_deref(chain))->next)
        sum += ((chain_link *)tn_deref(chain))->number;
    return sum;
}

static void show_roots(void)
{
    void **chain = tn_global_new(thread, new_link(0, NULL));
    require(chain);
    for (long number = 1; number <= 1000; number++)
        insert_after(*chain, number);
    printf("roots: %ld\n", sum_chain(*chain));
    tn_global_free(thread, chain);
}

/* ---- A buffer outside the heap ---- */

typedef struct {
    void **items;
    size_t count, capacity;
} list;

static void trace_list(tn_visitor *visitor, void *object)
{
    list *self = object;
    for (size_t i = 0; i < self->count; i++)
        tn_visit(visitor, &self->items[i]);
}

static void destroy_list(void *object, void *user)
{
    (void)user;
    list *self = object;
    tn_heap_external_bytes(heap, -(ptrdiff_t)(self->capacity * sizeof *self->items));
    free(self->items);
}

static const tn_layout list_layout = {TN_TYPE(list), .trace = trace_list, .destroy = destroy_list};

static bool append(void *owner, void *item)
{
    list *self = tn_deref(owner);
    if (self->count == self->capacity) {
        size_t more = self->capacity + 4;
        void **items = realloc(self->items, (self->capacity + more) * sizeof *items);
        if (!items)
            return false;
        self->items = items;
        self->capacity += more;
        tn_external_bytes(thread, (ptrdiff_t)(more * sizeof *items));
    }
    tn_store(thread, owner, &self->items[self->count++], item);
    return true;
}

static size_t external_bytes(void)
{
    tn_stats stats;
    tn_collect(thread, TN_COLLECT_FULL);
    tn_heap_stats(heap, &stats);
    return stats.external_bytes;
}

static void show_buffers(void)
{
    void *owner = tn_new(thread, list_class);
    require(owner);
    TN_ROOT(thread, owner);
    for (long number = 0; number < 1000; number++) {
        void *item = new_link(number, NULL);
        require(append(owner, item));
    }
    size_t while_alive = external_bytes();
    long last = sum_chain(((list *)tn_deref(owner))->items[999]);
    owner = NULL;
    printf("buffers: %ld, %zu bytes and then %zu\n", last, while_alive, external_bytes());
}

/* ---- A pointer into itself ---- */

typedef struct {
    char *cursor;
    char line[64];
} scanner;

static void scanner_moved(void *object, uintptr_t old_place)
{
    ((scanner *)object)->cursor += (ptrdiff_t)((uintptr_t)object - old_place);
}

static const tn_layout scanner_layout = {TN_TYPE(scanner), .moved = scanner_moved};

static void show_moved(void)
{
    void *reference = tn_new(thread, scanner_class);
    require(reference);
    TN_ROOT(thread, reference);
    scanner *self = tn_deref(reference);
    *self = (scanner){.cursor = self->line + 4, .line = "one two"};
    tn_collect(thread, TN_COLLECT_YOUNG);
    printf("moved: %s\n", ((scanner *)tn_deref(reference))->cursor);
}

/* ---- Pins ---- */

static void *print_line(void *chars)
{
    puts(chars);
    return NULL;
}

static void print_while_blocked(void *message)
{
    require(tn_pin(thread, message));
    tn_blocking(thread, print_line, ((text *)tn_deref(message))->chars);
    tn_unpin(thread, message);
}

static void show_pins(void)
{
    static const char words[] = "pins: lent to C";
    void *message = tn_new_array(thread, text_class, sizeof words);
    require(message);
    memcpy(((text *)tn_deref(message))->chars, words, sizeof words);
    print_while_blocked(message);
}

/* ---- Weak objects ---- */

static void run_finalizers(void)
{
    for (void *dying; (dying = tn_next_finalizable(thread));)
        printf("weak: finalizing %ld\n", sum_chain(dying));
}

static void show_weak(void)
{
    void *target = new_link(7, NULL);
    TN_ROOT(thread, target);
    void *weak = tn_weak_new(thread, target, TN_WEAK);
    TN_ROOT(thread, weak);
    require(weak && tn_finalize_later(thread, target));

    target = NULL;
    tn_collect(thread, TN_COLLECT_FULL);
    printf("weak: %s\n", tn_weak_get(thread, weak) ? "still there" : "cleared");
    run_finalizers();
}

/* ---- Collecting only at polls ---- */

static void *new_link_or_poll(void)
{
    void *fresh = tn_new(thread, link_class);
    if (!fresh && tn_last_error(thread)->status == TN_NEEDS_POLL && tn_poll(thread))
        fresh = tn_new(thread, link_class);
    return fresh;
}

static void show_polls(void)
{
    long made = 0;
    while (made < 1000000 && new_link_or_poll())
        made++;
    printf("polls: %ld\n", made);
}

static void open_heap(tn_config config)
{
    heap = tn_heap_create(&config, NULL);
    thread = tn_attach(heap);
    require(thread);
    link_class = tn_class_define(thread, &link_layout);
    text_class = tn_class_define(thread, &text_layout);
    list_class = tn_class_define(thread, &list_layout);
    scanner_class = tn_class_define(thread, &scanner_layout);
    require(link_class && text_class && list_class && scanner_class);
}

int main(void)
{
    open_heap((tn_config){0});
    show_roots();
    show_buffers();
    show_moved();
    show_pins();
    show_weak();
    tn_heap_destroy(heap);

    open_heap((tn_config){.flags = "-Xmx4m", .collect_only_at_polls = true});
    show_polls();
    tn_heap_destroy(heap);
    return 0;
}
