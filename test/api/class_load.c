#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/fixture.h"
#include "support/mutators.h"

SUITE(class_load);

static atomic_size_t definitions;
static sem_t ready, proceed;

static void open_with_flags(const char *flags)
{
    open_heap("-Xmx16m %s", flags);
    sem_init(&ready, 0, 0);
    sem_init(&proceed, 0, 0);
}

static tn_loader *new_loader(void)
{
    return tn_loader_new(self, new_node(0), NULL, NULL);
}

static const tn_class *define(tn_thread *thread, tn_loader *loader, const char *name, void *unused)
{
    (void)unused;
    definitions++;
    return tn_class_define(thread, &(tn_layout){.name = name, .loader = loader});
}

/* `user` says what else to do first. */
typedef struct {
    void (*act)(void);
    bool fails;
} detour;

static const tn_class *define_after(tn_thread *thread, tn_loader *loader, const char *name,
                                    void *user)
{
    const detour *first = user;
    if (first->act)
        first->act();
    return first->fails ? NULL : define(thread, loader, name, NULL);
}

static const tn_class *delegate(tn_thread *thread, tn_loader *loader, const char *name,
                                void *parent)
{
    (void)loader;
    return tn_class_load(thread, parent, name, define, NULL);
}

static const char *numbered(size_t number)
{
    static _Thread_local char name[32];
    snprintf(name, sizeof name, "a/Class%zu", number);
    return name;
}

Test(class_load, each_loader_defines_a_name_once)
{
    enum { NAMES = 1000 };
    open_with_flags("");
    tn_loader *loaders[] = {NULL, new_loader()};
    for (size_t i = 0; i < 2 * NAMES; i++) {
        cr_assert_null(tn_class_find(self, loaders[i % 2], numbered(i / 2)));
        tn_class_load(self, loaders[i % 2], numbered(i / 2), define, NULL);
    }
    for (size_t i = 0; i < 2 * NAMES; i++) {
        const tn_class *cls = tn_class_find(self, loaders[i % 2], numbered(i / 2));
        cr_assert(cls && tn_class_layout(cls)->loader == loaders[i % 2]);
        cr_assert_str_eq(tn_class_layout(cls)->name, numbered(i / 2));
        cr_assert_eq(tn_class_load(self, loaders[i % 2], numbered(i / 2), define, NULL), cls);
    }
    cr_assert_eq(definitions, 2 * NAMES);
}

Test(class_load, a_failure_leaves_nothing_behind)
{
    open_with_flags("");
    size_t used = heap_stats().metaspace.used;
    cr_assert_null(tn_class_load(self, NULL, "A", define_after, &(detour){.fails = true}));
    cr_assert(!tn_class_find(self, NULL, "A") && heap_stats().metaspace.used == used);
    cr_assert_not_null(tn_class_load(self, NULL, "A", define, NULL));
    cr_assert_null(tn_class_load(self, NULL, NULL, define, NULL));
    assert_error(TN_BAD_ARGUMENT, "name is NULL");
    cr_assert_null(tn_class_load(self, NULL, "B", NULL, NULL));
    assert_error(TN_BAD_ARGUMENT, "source is NULL");
}

Test(class_load, names_count_against_the_limit)
{
    open_with_flags("-XX:MaxMetaspaceSize=64k");
    tn_loader *loader = new_loader();
    size_t count = 0;
    while (tn_class_load(self, loader, numbered(count), delegate, NULL))
        count++;
    assert_error(TN_OUT_OF_MEMORY, "Metaspace");
    cr_assert(count > 0 && tn_class_find(self, loader, numbered(count - 1)));
    cr_assert_null(tn_class_find(self, loader, numbered(count)));
}

Test(class_load, the_loader_lives_through_the_call_and_keeps_its_delegate)
{
    open_with_flags("");
    tn_loader *parent = new_loader();
    const tn_class *cls =
        tn_class_load(self, parent, "A", define_after, &(detour){collect_full, 0});
    tn_loader *child = new_loader();
    void **root = keep(tn_loader_object(self, child));
    cr_assert_eq(tn_class_load(self, child, "A", delegate, parent), cls);
    collect_full();
    cr_assert(heap_stats().unloaded_classes == 0 && tn_class_find(self, child, "A") == cls);
    *root = NULL;
    collect_full();
    cr_assert_eq(heap_stats().unloaded_classes, 1);
}

enum { RACED_NAMES = 200 };

static void allocate_a_little(void)
{
    new_list(10);
}

static void load_all(size_t index)
{
    for (size_t i = 0; i < RACED_NAMES; i++) {
        detour first = {allocate_a_little, .fails = index == 0};
        const tn_class *cls = tn_class_load(self, NULL, numbered(i), define_after, &first);
        cr_assert(first.fails || (cls && cls == tn_class_find(self, NULL, numbered(i))));
    }
}

Test(class_load, one_of_many_racing_threads_defines)
{
    open_with_flags("-XX:StressInterval=20 -XX:MetaspaceSize=16k");
    run_mutators(6, load_all);
    cr_assert_eq(definitions, RACED_NAMES);
}

/* ---- Cycles, and threads that never finish ---- */

static void load_a_again(void)
{
    cr_assert_null(tn_class_load(self, NULL, "A", define, NULL));
    assert_error(TN_BAD_STATE, "circular request: 'A'");
}

Test(class_load, a_request_for_itself_is_refused)
{
    open_with_flags("");
    cr_assert_not_null(tn_class_load(self, NULL, "A", define_after, &(detour){load_a_again, 0}));
}

enum { RING = 3 };
static _Thread_local size_t place_in_ring;
static atomic_size_t refusals;

static void pause_until_told(void)
{
    sem_post(&ready);
    await(&proceed);
}

static void load_next_in_ring(void)
{
    pause_until_told();
    if (tn_class_load(self, NULL, numbered((place_in_ring + 1) % RING), define, NULL))
        return;
    assert_error(TN_BAD_STATE, "circular");
    refusals++;
}

static void load_in_ring(size_t index)
{
    place_in_ring = index;
    cr_assert(
        tn_class_load(self, NULL, numbered(index), define_after, &(detour){load_next_in_ring, 0}));
}

Test(class_load, a_cycle_through_other_threads_is_refused_once)
{
    pthread_t threads[RING];
    open_with_flags("");
    for (size_t i = 0; i < RING; i++) {
        threads[i] = start_mutator(load_in_ring, i);
        await(&ready);
    }
    for (size_t i = 0; i < RING; i++)
        sem_post(&proceed);
    for (size_t i = 0; i < RING; i++)
        join_thread(threads[i]);
    cr_assert(refusals == 1 && definitions == RING);
}

static void pause_and_exit(void)
{
    pause_until_told();
    pthread_exit(NULL);
}

static void load_a(size_t exits)
{
    cr_assert(
        tn_class_load(self, NULL, "A", define_after, &(detour){exits ? pause_and_exit : 0, 0}));
}

Test(class_load, a_claim_ends_with_its_thread)
{
    open_with_flags("");
    pthread_t quitter = start_mutator(load_a, true);
    await(&ready);
    pthread_t waiter = start_mutator(load_a, false);
    usleep(20000);
    collect_full();

    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(!tn_class_load(self, NULL, "A", define, NULL));
    }
    int status = -1;
    cr_assert(waitpid(child, &status, 0) == child && status == 0);

    cr_assert_eq(definitions, 0);
    sem_post(&proceed);
    join_thread(quitter);
    join_thread(waiter);
    cr_assert_eq(definitions, 1);
}
