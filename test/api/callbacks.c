/* The trace, moved, destroy and sweep_weak callbacks, and memory owned outside the heap. */
#include <stdatomic.h>
#include <stdlib.h>

#include "support/clock.h"
#include "support/fixture.h"

SUITE(callbacks);

/* ---- trace ---- */

typedef struct {
    void **items; /* malloc'd */
    size_t count;
} vector;

static atomic_size_t traces;

static void trace_vector(tn_visitor *visitor, void *object)
{
    const vector *v = object;
    traces++;
    for (size_t i = 0; i < v->count; i++)
        tn_visit(visitor, &v->items[i]);
}

static void free_vector(void *object, void *user)
{
    (void)user;
    free(((vector *)object)->items);
}

static void **keep_vector(void)
{
    tn_layout layout = {
        .name = "vector", .size = sizeof(vector), .trace = trace_vector, .destroy = free_vector};
    return keep(tn_new(self, define_class(layout)));
}

/* Moves the buffer at every push, so that a remembered slot address would dangle. */
static void push_mortal(void *const *root)
{
    void *item = new_mortal(((vector *)tn_deref(*root))->count);
    vector *v = tn_deref(*root);
    void **items = calloc(v->count + 1, sizeof *items);
    for (size_t i = 0; i < v->count; i++)
        items[i] = v->items[i];
    free(v->items);
    v->items = items;
    tn_store(self, *root, &items[v->count++], item);
}

static void assert_vector(void *reference, size_t count)
{
    const vector *v = tn_deref(reference);
    cr_assert_eq(v->count, count);
    for (size_t i = 0; i < count; i++)
        cr_assert_eq(id_of(v->items[i]), i);
}

Test(callbacks, slots_outside_the_heap_follow_their_owner_from_young_to_old)
{
    open_heap(MOVING_FIXED_HEAP " -XX:MaxTenuringThreshold=3");
    void **root = keep_vector();
    for (size_t round = 1; round <= 12; round++) {
        for (size_t i = 0; i < 10; i++)
            push_mortal(root);
        tn_collect(self, round % 6 ? TN_COLLECT_YOUNG : TN_COLLECT_FULL);
        assert_vector(*root, round * 10);
    }
    cr_assert_eq(death_count(), 0);
    *root = NULL;
    collect_full();
    cr_assert_eq(death_count(), 120);
}

Test(callbacks, one_touch_covers_many_plain_stores)
{
    open_heap(MOVING_FIXED_HEAP);
    void **fiber = keep_vector();
    for (size_t i = 0; i < 50; i++)
        push_mortal(fiber);
    collect_full();
    make_old(fiber);
    for (size_t i = 0; i < 50; i++) {
        void *item = new_node(i);
        ((vector *)tn_deref(*fiber))->items[i] = item;
    }
    tn_touch(self, *fiber);
    collect_young();
    collect_young();
    assert_vector(*fiber, 50);
}

Test(callbacks, a_young_collection_does_not_trace_untouched_old_objects)
{
    open_heap("-Xmx32m -Xmn8m -XX:MaxTenuringThreshold=0");
    for (size_t i = 0; i < 100; i++)
        push_mortal(keep_vector());
    void **changed = keep_vector();
    collect_young();
    collect_young();
    traces = 0;
    for (size_t i = 0; i < 1000; i++)
        push_mortal(changed);
    collect_young();
    cr_assert(traces >= 1 && traces < 10, "%zu traces", (size_t)traces);
    assert_vector(*changed, 1000);
}

static void trace_elements(tn_visitor *visitor, void *object)
{
    ref_array *array = object;
    for (size_t i = 0; i < array->length; i++)
        tn_visit(visitor, &array->at[i]);
}

Test(callbacks, a_callback_may_report_declared_slots_again_in_an_object_of_any_size)
{
    const size_t lengths[] = {100, 30000};
    for (size_t l = 0; l < COUNT_OF(lengths); l++) {
        open_heap("-Xmx32m -Xmn8m -XX:ParallelGCThreads=3 -XX:MaxTenuringThreshold=1");
        tn_layout layout = {.name = "traced",
                            .size = sizeof(ref_array),
                            .element = TN_REF,
                            .trace = trace_elements};
        void **array = keep(tn_new_array(self, define_class(layout), lengths[l]));
        for (size_t round = 0; round < 3; round++) {
            for (size_t i = round; i < lengths[l]; i += 2) {
                put_node(array, i, i);
                void *spacer = new_bytes(4 * MIB / lengths[l] / 8);
                set_next(as_refs(*array)->at[i], spacer);
            }
            collect_young();
            collect_young();
            for (size_t i = round; i < lengths[l]; i += 2)
                set_next(as_refs(*array)->at[i], NULL);
            collect_full();
            cr_assert_eq(count_nodes(*array), round == 0 ? lengths[l] / 2 : lengths[l]);
        }
    }
}

Test(callbacks, an_object_with_a_trace_callback_cannot_be_cloned)
{
    open_heap("-Xmx8m");
    const tn_class *cls =
        define_class((tn_layout){.name = "traced", .size = sizeof(vector), .trace = trace_vector});
    cr_assert_null(tn_clone(self, tn_new(self, cls)));
    assert_error(TN_BAD_ARGUMENT, "traced");
}

/* ---- moved ---- */

typedef struct {
    char *text; /* points at `buffer` */
    size_t moves;
    char buffer[8];
} small_string;

static void repair_string(void *object, uintptr_t old_place)
{
    small_string *string = object;
    string->text += (uintptr_t)object - old_place;
    string->moves++;
}

static void *new_small_string(const tn_class *cls)
{
    void *reference = tn_new(self, cls);
    small_string *string = tn_deref(reference);
    string->text = string->buffer;
    return reference;
}

static const tn_class *define_small_string(void)
{
    return define_class(
        (tn_layout){.name = "small string", .size = sizeof(small_string), .moved = repair_string});
}

Test(callbacks, moved_runs_once_for_each_move_and_not_otherwise)
{
    enum { STRINGS = 5000 };
    static const small_string *places[STRINGS];
    static size_t moves[STRINGS];
    open_heap(MOVING_FIXED_HEAP " -XX:ParallelGCThreads=4 -XX:PromotionFailureALotInterval=3");
    const tn_class *cls = define_small_string();
    void **strings = keep(new_refs(2 * STRINGS)); /* twice each, for workers to race over */
    for (size_t i = 0; i < STRINGS; i++) {
        void *string = new_small_string(cls);
        set_element(*strings, i, string);
        set_element(*strings, STRINGS + i, string);
        places[i] = tn_deref(string);
        cr_assert(i % 500 != 0 || tn_pin(self, string));
    }
    for (size_t round = 0; round < 6; round++) {
        uint64_t before = collection_count();
        tn_collect(self, round < 4 ? TN_COLLECT_YOUNG : TN_COLLECT_FULL);
        for (size_t i = 0; i < STRINGS; i++) {
            const small_string *string = tn_deref(as_refs(*strings)->at[i]);
            cr_assert_eq(string->text, string->buffer);
            if (collection_count() == before + 1)
                cr_assert_eq(string->moves, moves[i] + (string != places[i]));
            places[i] = string;
            moves[i] = string->moves;
        }
    }
    cr_assert(moves[0] == 0 && moves[1] >= 2);
}

Test(callbacks, a_clone_does_not_point_into_its_original)
{
    open_heap("-Xmx8m");
    const small_string *copy = tn_deref(tn_clone(self, new_small_string(define_small_string())));
    cr_assert_eq(copy->text, copy->buffer);
}

/* ---- destroy ---- */

enum { OWNERS = 30000 };

static void add_to_death_count(void *object, void *user)
{
    ((uint8_t *)user)[((node *)object)->id]++;
}

Test(callbacks, every_destructor_runs_once_on_intact_bytes)
{
    static const char *const flags[] = {
        "-Xmx16m", "-Xmx16m -Xmn1m -XX:PromotionFailureALotInterval=2",
        "-Xmx16m -XX:+StressGC -XX:StressInterval=5000 -XX:ParallelGCThreads=4"};
    for (size_t f = 0; f < COUNT_OF(flags); f++) {
        uint8_t deaths[OWNERS] = {0};
        open_heap_with((tn_config){.flags = flags[f], .user = deaths});
        const tn_class *small =
            define_class((tn_layout){.name = "small", .size = 200, .destroy = add_to_death_count});
        const tn_class *large =
            define_class((tn_layout){.name = "large", .size = 9000, .super = small});
        void **recent = keep(new_refs(5000));
        for (size_t id = 0; id < OWNERS; id++) {
            void *owner =
                id % 101 ? tn_new(self, id % 103 ? small : large) : tn_new_fixed(self, small, 0);
            as_node(owner)->id = id;
            if (id % 3)
                set_element(*recent, id % 5000, owner);
        }
        collect_full();
        for (size_t i = 0; i < 5000; i++)
            cr_assert_eq(deaths[as_node(as_refs(*recent)->at[i])->id], 0);
        cr_assert_eq(deaths[0] + deaths[1] + deaths[OWNERS - 3], 3);
        close_heap();
        for (size_t id = 0; id < OWNERS; id++)
            cr_assert_eq(deaths[id], 1, "%s: object %zu died %d times", flags[f], id, deaths[id]);
    }
}

/* ---- External bytes ---- */

typedef struct {
    char *block;
    size_t size;
} native_buffer;

static atomic_size_t native_bytes;

static void free_buffer(void *object, void *user)
{
    (void)user;
    const native_buffer *buffer = object;
    free(buffer->block);
    native_bytes -= buffer->size;
    tn_heap_external_bytes(the_heap, -(ptrdiff_t)buffer->size);
}

/* Returns the most native memory that was held at once, with the latest `window` buffers live. */
static size_t peak_of_native_buffers(size_t window)
{
    const tn_class *cls = define_class(
        (tn_layout){.name = "buffer", .size = sizeof(native_buffer), .destroy = free_buffer});
    void **recent = keep(new_refs(window));
    size_t peak = 0;
    for (size_t i = 0; i < 4000; i++) {
        void *owner = tn_new(self, cls);
        *(native_buffer *)tn_deref(owner) = (native_buffer){malloc(1), MIB};
        native_bytes += MIB;
        uint64_t collections = collection_count();
        tn_external_bytes(self, MIB);
        cr_assert_eq(collection_count(), collections);
        set_element(*recent, i % window, owner);
        peak = native_bytes > peak ? native_bytes : peak;
    }
    cr_assert_eq(heap_stats().external_bytes, native_bytes);
    return peak;
}

Test(callbacks, external_bytes_cause_collections_whether_their_owners_die_young_or_old)
{
    static const char *const flags[] = {"", "-Xmn8m", "-Xmn8m -XX:MaxTenuringThreshold=0"};
    use_virtual_clock(); /* On a slow machine, a periodic cycle could be the last event. */
    for (size_t f = 0; f < COUNT_OF(flags); f++)
        for (size_t window = 1; window <= 64; window *= 64) {
            open_heap("-Xmx64m %s", flags[f]);
            size_t peak = peak_of_native_buffers(window);
            cr_assert_lt(peak, 400 * MIB, "%s, %zu live: %zu MiB", flags[f], window, peak / MIB);
            cr_assert_lt(collection_count(), 1500);
            cr_assert_eq(last_event()->cause, TN_CAUSE_EXTERNAL);
        }
}

Test(callbacks, steady_external_bytes_cause_no_more_collections)
{
    open_heap("-Xmx64m -Xmn32m");
    tn_external_bytes(self, (ptrdiff_t)(10 * GIB));
    for (size_t i = 0; i < 1000; i++) {
        make_garbage(8 * KIB);
        tn_poll(self);
    }
    cr_assert(collection_count() >= 1 && collection_count() <= 3, "%zu",
              (size_t)collection_count());
}

/* ---- sweep_weak ---- */

typedef struct {
    void *entries[4];
    size_t sweeps, deaths_at_sweep;
    bool was_full;
} weak_table;

static void sweep_table(tn_visitor *visitor, void *user)
{
    weak_table *table = user;
    table->sweeps++;
    table->deaths_at_sweep = death_count();
    table->was_full = tn_is_full_collection(visitor);
    for (size_t i = 0; i < COUNT_OF(table->entries); i++)
        if (!tn_survives(visitor, &table->entries[i]))
            table->entries[i] = NULL;
}

Test(callbacks, sweep_weak_runs_once_after_the_destructors)
{
    weak_table table = {0};
    open_heap_with((tn_config){.flags = MOVING_FIXED_HEAP " -XX:-VerifyBeforeGC",
                               .sweep_weak = sweep_table,
                               .user = &table});
    void **root = keep(new_mortal(0));
    make_old(root);
    table = (weak_table){.entries = {*root, new_mortal(1), new_mortal(2), &table}};
    *root = table.entries[1];

    collect_young();
    cr_assert(table.sweeps == 1 && !table.was_full && table.deaths_at_sweep == 1);
    cr_assert(id_of(table.entries[0]) == 0 && table.entries[1] == *root && !table.entries[2]);
    collect_full();
    cr_assert(table.sweeps == 2 && table.was_full && table.deaths_at_sweep == 2);
    cr_assert(!table.entries[0] && table.entries[1] == *root && table.entries[3] == &table);
}

/* ---- Tenuring in place ---- */

static size_t tenurings;

static void count_tenuring(const tn_event *event, void *user)
{
    (void)user;
    tenurings += event->tenured_in_place;
}

Test(callbacks, tenuring_in_place_takes_every_kind_of_young_object_along)
{
    enum { GROUPS = 300, BETWEEN = 5000, RARELY = 100 };
    use_virtual_clock();
    open_heap_with((tn_config){.flags = "-Xmx256m", .on_collection = count_tenuring});
    void **groups = keep(new_refs(GROUPS));
    for (size_t i = 0; i < GROUPS; i++) { /* Everything survives, so copying never pays. */
        void **group = keep(new_refs(2000));
        set_element(*groups, i, *group);
        void **key = keep(i % RARELY ? new_node(i) : new_mortal(i));
        cr_assert(i % RARELY || tn_finalize_later(self, *key));
        void *made = tn_weak_new(self, *key, TN_WEAK);
        set_element(*group, 0, made);
        made = new_list(BETWEEN);
        made = tn_ephemeron_new(self, *key, made);
        set_element(*group, 1, made);
        set_element(*group, 2, *key);
        tn_global_free(self, key);
        tn_global_free(self, group);
    }
    cr_assert_gt(tenurings, 0);
    collect_young();
    cr_assert_not(last_event()->tenured_in_place);
    assert_heap_is_sound();
    for (size_t i = 0; i < GROUPS; i++) {
        void **at = as_refs(as_refs(*groups)->at[i])->at;
        cr_assert(id_of(at[2]) == i && tn_weak_get(self, at[0]) == at[2]);
        assert_list(tn_ephemeron_value(self, at[1]), BETWEEN);
    }
    cr_assert(death_count() == 0 && !tn_next_finalizable(self));

    *groups = NULL;
    collect_full();
    size_t finalized = 0;
    while (tn_next_finalizable(self))
        finalized++;
    collect_full();
    cr_assert(finalized == GROUPS / RARELY && death_count() == finalized);
}

Test(callbacks, tenuring_in_place_does_not_let_destructors_pile_up)
{
    use_virtual_clock();
    open_heap("-Xmx1g");
    void **list = keep(NULL);
    size_t most_waiting = 0;
    for (size_t i = 0; i < 2000000; i++) {
        void *link = new_node(i);
        as_node(link)->next = *list;
        *list = link;
        if (i % 10 == 0) {
            new_mortal(i);
            size_t waiting = i / 10 + 1 - death_count();
            most_waiting = waiting > most_waiting ? waiting : most_waiting;
        }
    }
    cr_assert_lt(most_waiting, 150000, "%zu of 200000", most_waiting);
}
