/* The interface, and collections, when the system refuses memory or threads. */
#include <stdio.h>
#include <string.h>

#include "support/mutators.h"
#include "trial.h"

#define SMALL_HEAP "-Xmx8m -XX:ParallelGCThreads=1 -XX:-UseTransparentHugePages"

SUITE(memory);

/* ---- Objects ---- */

enum { OBJECTS = 70, LARGE_LENGTH = 2000 };

static void **new_root(void)
{
    void **root = NULL;
    INSIST(root = tn_global_new(self, NULL));
    return root;
}

static void **new_root_array(size_t length)
{
    void **root = new_root();
    INSIST(*root = tn_new_array(self, refs_class, length));
    return root;
}

static void *element(void *const *root, size_t index)
{
    return as_refs(*root)->at[index];
}

/* A rooted array of OBJECTS mortals, each with its index for an id. */
static void **new_mortals(void)
{
    void **root = new_root_array(OBJECTS);
    for (size_t i = 0; i < OBJECTS; i++) {
        void *mortal = NULL;
        INSIST(mortal = tn_new(self, mortal_class));
        as_node(mortal)->id = i;
        set_element(*root, i, mortal);
    }
    return root;
}

static void allocate_every_kind(void)
{
    void **mortals = new_mortals();
    void **large = new_root_array(LARGE_LENGTH);
    cr_assert(tn_array_copy(self, *large, 0, *mortals, 0, OBJECTS));
    INSIST(*mortals = tn_clone(self, *large));
    INSIST(*large = tn_new_fixed(self, refs_class, LARGE_LENGTH));
    INSIST(tn_new_fixed(self, mortal_class, 0));
    INSIST(tn_global_new_value(self, 1));
    for (size_t i = 0; i < 300; i++)
        new_root();
    collect_and_check();
    cr_assert_eq(count_nodes(*mortals), OBJECTS);
    cr_assert_eq(death_count(), 1);
}

static void expect_every_destructor(void)
{
    cr_assert_eq(death_count(), OBJECTS + 1);
}

Test(memory, allocating)
{
    fail_each_call((scenario){.flags = SMALL_HEAP ALL_MOVES,
                              .run = allocate_every_kind,
                              .afterwards = expect_every_destructor,
                              .must_fail = "native_alloc native_alloc_zeroed native_realloc"});
}

static void pin_and_lock(void)
{
    void **mortals = new_mortals();
    void *places[OBJECTS];
    for (size_t i = 0; i < OBJECTS; i++) {
        INSIST(tn_pin(self, element(mortals, i)));
        places[i] = as_node(element(mortals, i));
        INSIST(tn_monitor_enter(self, element(mortals, i)));
    }
    INSIST(tn_monitor_wait(self, element(mortals, 0), 1));
    collect_and_check(); /* The pins change tables as their objects become old. */
    INSIST(tn_pin(self, element(mortals, 0)));
    tn_unpin(self, element(mortals, 0));
    collect_and_check();
    for (size_t i = 0; i < OBJECTS; i++) {
        cr_assert(as_node(element(mortals, i)) == places[i]);
        cr_assert(tn_monitor_exit(self, element(mortals, i)));
        cr_assert_not(tn_monitor_held(self, element(mortals, i)));
        tn_unpin(self, element(mortals, i));
    }
    *mortals = NULL;
    collect_and_check();
    cr_assert_eq(death_count(), OBJECTS);
}

Test(memory, pinning_and_locking)
{
    fail_each_call((scenario){.flags = SMALL_HEAP ALL_MOVES,
                              .run = pin_and_lock,
                              .must_fail = "native_alloc_zeroed native_realloc"});
}

static size_t drain(void *(*next)(tn_thread *))
{
    size_t count = 0;
    while (next(self))
        count++;
    return count;
}

static void let_weak_objects_go(void)
{
    void **mortals = new_mortals();
    void **weak = new_root_array(2 * OBJECTS);
    for (size_t i = 0; i < OBJECTS; i++) {
        void *made = NULL;
        INSIST(made = tn_weak_new_queued(self, element(mortals, i), TN_WEAK, NULL));
        set_element(*weak, i, made);
        INSIST(made = tn_ephemeron_new(self, element(mortals, i), element(mortals, 0)));
        set_element(*weak, OBJECTS + i, made);
        INSIST(tn_finalize_later(self, element(mortals, i)));
    }
    *mortals = NULL;
    collect_and_check();
    cr_assert_eq(drain(tn_next_cleared), OBJECTS);
    cr_assert_eq(drain(tn_next_finalizable), OBJECTS);
    cr_assert_eq(id_of(tn_ephemeron_value(self, element(weak, 2 * OBJECTS - 1))), 0);
    collect_and_check();
    cr_assert_eq(death_count(), OBJECTS);
}

Test(memory, weak_objects_and_finalizers)
{
    fail_each_call((scenario){
        .flags = SMALL_HEAP ALL_MOVES, .run = let_weak_objects_go, .must_fail = "native_realloc"});
}

/* ---- The method area and direct memory ---- */

enum { CLASSES = 70 };

static size_t unloadings;

static void count_unloading(void *data)
{
    (void)data;
    unloadings++;
}

static const tn_class *define_subclass(tn_thread *thread, tn_loader *loader, const char *name,
                                       void *super)
{
    static const tn_field statics[] = {{"instance", 0, TN_REF}};
    return tn_class_define(thread, &(tn_layout){.name = name,
                                                .size = sizeof(node),
                                                .super = super,
                                                .loader = loader,
                                                .static_size = sizeof(void *),
                                                .static_fields = statics,
                                                .static_field_count = 1});
}

static tn_loader *new_loader(void **root)
{
    tn_loader *loader = NULL;
    *root = new_node(0);
    INSIST(loader = tn_loader_new(self, *root, count_unloading, NULL));
    return loader;
}

static void load_and_unload(void)
{
    void **roots[] = {new_root(), new_root()};
    tn_loader *parent = new_loader(roots[0]);
    tn_loader *child = new_loader(roots[1]);
    const tn_class *base = NULL;
    unloadings = 0;
    INSIST(base = define_subclass(self, parent, "base", (void *)node_class));
    INSIST(tn_metadata_new(self, child, 100 * KIB));
    const tn_class *cls = NULL;
    INSIST(cls = tn_class_load(self, child, "loaded", define_subclass, (void *)base));
    void *instance = tn_new(self, cls);
    tn_store_static(self, cls, tn_class_statics(cls), instance);
    tn_class_set_mirror(self, cls, instance);
    *roots[0] = NULL;
    collect_and_check();
    cr_assert_eq(unloadings, 0);
    cr_assert_eq(tn_class_find(self, child, "loaded"), cls);
    cr_assert_eq(*(void **)tn_class_statics(cls), tn_class_mirror(self, cls));
    *roots[1] = NULL;
    collect_and_check();
    cr_assert_eq(unloadings, 2);
}

Test(memory, loading_and_unloading)
{
    fail_each_call((scenario){.flags = SMALL_HEAP ALL_MOVES,
                              .run = load_and_unload,
                              .must_fail = "native_alloc native_alloc_zeroed"});
}

static void grow_the_class_tables(void)
{
    for (size_t i = 0; i < CLASSES; i++) {
        char name[32];
        snprintf(name, sizeof name, "class %zu", i);
        const tn_class *cls = NULL;
        INSIST(cls = tn_class_load(self, NULL, name, define_subclass, (void *)node_class));
        cr_assert_eq(tn_class_of(self, tn_new(self, cls)), cls);
    }
    cr_assert_not_null(tn_class_find(self, NULL, "class 0"));
}

Test(memory, many_classes)
{
    fail_each_call((scenario){
        .flags = SMALL_HEAP, .run = grow_the_class_tables, .must_fail = "native_alloc_zeroed"});
}

static void intern_strings(void)
{
    enum { STRINGS = 300 };
    void **strings = new_root_array(STRINGS);
    for (size_t i = 0; i < STRINGS; i++) {
        void *string = NULL;
        INSIST(string = tn_intern_elements(self, bytes_class, &i, sizeof i));
        set_element(*strings, i, string);
    }
    collect_and_check();
    cr_assert(tn_array_fill(self, *strings, 10, STRINGS - 10, &(void *){NULL}));
    collect_and_check();
    for (size_t i = 0; i < 10; i++) {
        void *string = NULL;
        INSIST(string = tn_intern(self, tn_clone(self, element(strings, i))));
        cr_assert_eq(string, element(strings, i));
    }
}

Test(memory, interning)
{
    fail_each_call((scenario){
        .flags = SMALL_HEAP ALL_MOVES, .run = intern_strings, .must_fail = "native_alloc_zeroed"});
}

static void use_direct_memory(void)
{
    void **buffer = new_root();
    char *block = NULL;
    char *grown = NULL;
    INSIST(block = tn_direct_allocate(self, 16));
    memcpy(block, "kept", 5);
    INSIST(grown = tn_direct_reallocate(self, block, 4 * KIB));
    cr_assert_str_eq(grown, "kept");
    INSIST(*buffer = tn_buffer_new(self, KIB));
    cr_assert_eq(heap_stats().direct.used, 5 * KIB);
    *buffer = NULL;
    collect_and_check();
    cr_assert_eq(heap_stats().direct.used, 4 * KIB);
}

Test(memory, direct_memory)
{
    fail_each_call((scenario){.flags = SMALL_HEAP,
                              .run = use_direct_memory,
                              .must_fail = "native_alloc native_alloc_zeroed native_realloc"});
}

/* ---- Roots, threads and pages ---- */

/* A push cannot fail. Until one that found no memory is popped, nothing may move or die. */
static void push_many_roots(void)
{
    enum { LOCALS = 300 };
    void *locals[LOCALS];
    for (size_t i = 0; i < LOCALS; i++) {
        locals[i] = new_node(i);
        tn_root_push(self, &locals[i]);
    }
    bool lost_one = failure_count() > 0;
    collect_full();
    cr_assert_eq(collection_count(), !lost_one);
    if (lost_one) {
        assert_error(TN_OUT_OF_MEMORY, "local roots");
        while (tn_new_array(self, bytes_class, KIB))
            continue;
        assert_error(TN_OUT_OF_MEMORY, "C heap space");
    }
    for (size_t i = 0; i < LOCALS; i++)
        cr_assert_eq(id_of(locals[i]), i);
    tn_root_pop(self, LOCALS);
    make_garbage(3 * MIB);
    collect_and_check();
}

Test(memory, local_roots)
{
    fail_each_call((scenario){.flags = "-Xmx2m -XX:ParallelGCThreads=1",
                              .run = push_many_roots,
                              .must_fail = "native_realloc"});
}

static void *attach_and_exit(void *unused)
{
    injector_resume();
    self = tn_attach(the_heap);
    if (!self) {
        cr_assert_gt(failure_count(), 0);
        injector_pause();
        self = tn_attach(the_heap);
        injector_resume();
    }
    void *mortal = NULL;
    INSIST(mortal = tn_new(self, mortal_class));
    INSIST(tn_monitor_enter(self, mortal));
    return unused;
}

static void *run_a_thread(void *unused)
{
    pthread_t thread;
    injector_pause();
    cr_assert_eq(pthread_create(&thread, NULL, attach_and_exit, NULL), 0);
    cr_assert_eq(pthread_join(thread, NULL), 0);
    return unused;
}

static void come_and_go(void)
{
    tn_blocking(self, run_a_thread, NULL);
    collect_and_check();
}

Test(memory, attaching)
{
    fail_each_call(
        (scenario){.flags = SMALL_HEAP,
                   .scan_stacks = true,
                   .run = come_and_go,
                   .must_fail = "native_alloc_zeroed pthread_getattr_np pthread_setspecific"});
}

Test(memory, starting_workers)
{
    fail_each_call((scenario){.flags = "-Xmx8m -XX:ParallelGCThreads=4" ALL_MOVES,
                              .run = collect_and_check,
                              .must_fail = "pthread_create pthread_setaffinity_np"});
}

/* Pages that the kernel would not take back are not zero. */
static void reuse_freed_pages(void)
{
    static const uint8_t zeroes[64 * KIB];
    void **chunks = new_root_array(64);
    for (size_t round = 0; round < 2; round++) {
        for (size_t i = 0; i < as_refs(*chunks)->length; i++) {
            size_t size = i % 2 ? sizeof zeroes : 8000;
            void *chunk = NULL;
            INSIST(chunk = tn_new_array(self, bytes_class, size));
            cr_assert_eq(memcmp(as_bytes(chunk)->at, zeroes, size), 0);
            memset(as_bytes(chunk)->at, 0xff, size);
            set_element(*chunks, i, chunk);
        }
        cr_assert(tn_array_fill(self, *chunks, 0, as_refs(*chunks)->length, &(void *){NULL}));
        collect_and_check();
    }
}

Test(memory, releasing_pages)
{
    fail_each_call((scenario){.flags = SMALL_HEAP " -Xms1m -Xmn192k -XX:-ShrinkHeapInSteps",
                              .run = reuse_freed_pages,
                              .must_fail = "madvise"});
}

/* Grows every range and side table several times. Nothing but a commit can fail. */
static void grow_the_heap(void)
{
    void **arrays = new_root_array(150);
    for (size_t i = 0; i < as_refs(*arrays)->length; i++) {
        void *array = NULL;
        INSIST(array = tn_new_array(self, bytes_class, i % 50 == 49 ? 400 * KIB : 8000));
        set_element(*arrays, i, array);
    }
    collect_and_check();
}

Test(memory, committing_pages)
{
    fail_each_call((scenario){
        .flags = SMALL_HEAP " -Xmx16m -Xmn1m", .run = grow_the_heap, .must_fail = "mprotect mmap"});
}

static void allocate_large_array(void)
{
    static const uint8_t zeroes[3 * MIB];
    void *array = NULL;
    INSIST(array = tn_new_array(self, bytes_class, sizeof zeroes));
    cr_assert_eq(memcmp(as_bytes(array)->at, zeroes, sizeof zeroes), 0);
}

Test(memory, transferring_pre_touched_pages)
{
    fail_each_call((scenario){.flags = SMALL_HEAP " -Xms8m -XX:+AlwaysPreTouch",
                              .run = allocate_large_array,
                              .must_fail = "mremap"});
}
