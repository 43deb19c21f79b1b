#include <string.h>

#include "support/encodings.h"
#include "support/fixture.h"
#include "support/mutators.h"
#include "support/process.h"

SUITE(loaders);

typedef struct {
    void *first;
    size_t counter;
    void *second;
} statics;

static size_t unloads;

static void count_unload(void *counter)
{
    ++*(size_t *)counter;
}

/* Its object is not rooted. */
static tn_loader *new_loader(void)
{
    tn_loader *loader = tn_loader_new(self, new_node(99), count_unload, &unloads);
    if (!loader)
        cr_assert_fail("%s", tn_last_error(self)->message);
    return loader;
}

static const tn_class *define_in(tn_loader *loader)
{
    static const tn_field fields[] = {TN_FIELD(statics, first, TN_REF),
                                      TN_FIELD(statics, second, TN_REF)};
    return tn_class_define(self, &(tn_layout){.name = "plugin",
                                              .size = sizeof(node),
                                              .super = node_class,
                                              .loader = loader,
                                              .static_size = sizeof(statics),
                                              .static_fields = fields,
                                              .static_field_count = COUNT_OF(fields)});
}

static statics *statics_of(const tn_class *cls)
{
    return tn_class_statics(cls);
}

static void assert_unloads(size_t count)
{
    collect_full();
    cr_assert_eq(unloads, count);
    assert_heap_is_sound();
}

/* ---- What keeps a loader ---- */

Test(loaders, only_a_full_collection_unloads)
{
    open_heap("-Xmx16m");
    tn_stats before = heap_stats();
    const tn_class *cls = define_in(new_loader());
    cr_assert_gt(heap_stats().metaspace.used, before.metaspace.used);
    collect_young();
    cr_assert_eq(id_of(tn_loader_object(self, tn_class_layout(cls)->loader)), 99);
    assert_unloads(1);
    tn_stats after = heap_stats();
    cr_assert_eq(after.metaspace.used, before.metaspace.used);
    cr_assert_eq(after.metaspace.capacity, before.metaspace.capacity);
    cr_assert(after.loaded_classes == before.loaded_classes + 1 && after.unloaded_classes == 1);
}

Test(loaders, its_object_a_mirror_or_an_instance_keeps_all_of_it)
{
    open_heap("-Xmx16m -XX:+StressGC -XX:StressInterval=1g");
    for (size_t holder = 0; holder < 3; holder++) {
        tn_loader *loader = new_loader();
        const tn_class *cls = define_in(loader);
        cr_assert_null(tn_class_mirror(self, cls));
        tn_class_set_mirror(self, cls, new_node(1));
        tn_store_static(self, cls, &statics_of(cls)->second, new_mortal(2));
        void *holders[] = {tn_loader_object(self, loader), tn_class_mirror(self, cls),
                           tn_new(self, cls)};
        void **root = keep(holders[holder]);
        collect_young();
        assert_unloads(holder);
        cr_assert_eq(id_of(tn_loader_object(self, loader)), 99);
        cr_assert_eq(id_of(tn_class_mirror(self, cls)), 1);
        cr_assert(id_of(statics_of(cls)->second) == 2 && death_count() == holder);
        *root = NULL;
        assert_unloads(holder + 1);
        cr_assert_eq(death_count(), holder + 1);
    }
}

Test(loaders, a_large_instance_keeps_it)
{
    open_heap("-Xmx16m");
    const tn_class *cls = define_class((tn_layout){
        .name = "text", .size = sizeof(size_t), .element = TN_I8, .loader = new_loader()});
    void **root = keep(tn_new_array(self, cls, 100 * KIB));
    assert_unloads(0);
    *root = NULL;
    assert_unloads(1);
}

Test(loaders, its_own_statics_do_not_keep_it)
{
    open_heap("-Xmx16m");
    tn_loader *loader = new_loader();
    const tn_class *cls = define_in(loader);
    tn_store_static(self, cls, &statics_of(cls)->first, tn_new(self, cls));
    tn_store_static(self, cls, &statics_of(cls)->second, tn_loader_object(self, loader));
    assert_unloads(1);
}

Test(loaders, a_chain_through_statics_is_followed)
{
    open_heap("-Xmx16m");
    void **root = keep(NULL);
    for (size_t i = 0; i < 1000; i++) {
        const tn_class *cls = define_in(new_loader());
        tn_store_static(self, cls, &statics_of(cls)->first, *root);
        *root = i % 2 ? tn_new(self, cls) : tn_loader_object(self, tn_class_layout(cls)->loader);
    }
    assert_unloads(0);
    *root = NULL;
    assert_unloads(1000);
}

Test(loaders, a_class_keeps_its_superclass_and_interfaces)
{
    open_heap("-Xmx16m");
    const tn_class *super = define_in(new_loader());
    const tn_class *interface = define_in(new_loader());
    const tn_class *cls = define_class((tn_layout){.name = "child",
                                                   .size = sizeof(node),
                                                   .super = super,
                                                   .interfaces = &interface,
                                                   .interface_count = 1,
                                                   .loader = new_loader()});
    void **root = keep(tn_new(self, cls));
    assert_unloads(0);
    *root = tn_new(self, super);
    assert_unloads(2);
}

Test(loaders, a_call_in_progress_keeps_it)
{
    open_heap("-Xmx16m -XX:MetaspaceSize=1 -XX:StressInterval=1");
    tn_loader *loader = new_loader();
    uint64_t fulls = heap_stats().full_collections;
    cr_assert_not_null(tn_metadata_new(self, loader, MIB));
    cr_assert_gt(heap_stats().full_collections, fulls);
    const tn_class *cls = define_in(loader);
    for (size_t i = 0; i < 50; i++)
        cr_assert_not_null(tn_new(self, cls));
    cr_assert(heap_stats().full_collections > fulls + 1 && unloads == 0);
    assert_unloads(1);
}

static void note_unloads(void *object, void *user)
{
    (void)object;
    *(size_t *)user = unloads;
}

Test(loaders, destructors_run_before_unloading)
{
    for (size_t closing = 0; closing < 2; closing++) {
        size_t unloads_seen = SIZE_MAX;
        open_heap_with((tn_config){.flags = "-Xmx16m", .user = &unloads_seen});
        tn_new(self, define_class((tn_layout){
                         .name = "file", .loader = new_loader(), .destroy = note_unloads}));
        (closing ? close_heap : collect_full)();
        cr_assert(unloads_seen == closing && unloads == closing + 1);
    }
}

/* ---- Statics and metadata ---- */

static const tn_class *shared_class;

static void replace_statics(size_t index)
{
    void **slot = index ? &statics_of(shared_class)->first : &statics_of(shared_class)->second;
    for (size_t id = 0; id < 40; id++) {
        tn_store_static(self, shared_class, slot, new_node(id));
        make_garbage(id * 8 * KIB);
        cr_assert_eq(id_of(*slot), id);
    }
}

Test(loaders, young_collections_see_stores_to_statics)
{
    const char *const flags[] = {"", "-Xmn256k -XX:MaxTenuringThreshold=1",
                                 "-XX:StressInterval=500"};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        open_heap("-Xmx16m %s", flags[i]);
        shared_class = define_in(i % 2 ? new_loader() : NULL);
        keep(tn_new(self, shared_class));
        run_mutators(2, replace_statics);
        cr_assert_gt(heap_stats().young_collections, 0);
        assert_heap_is_sound();
    }
}

Test(loaders, a_static_may_be_tagged)
{
    const value_style *style = &value_styles[1];
    open_heap_with((tn_config){.flags = "-Xmx16m", .encoding = style->encoding});
    const tn_class *cls =
        define_class((tn_layout){.name = "globals",
                                 .static_size = sizeof(tn_value),
                                 .static_fields = &(tn_field){"value", 0, TN_VALUE},
                                 .static_field_count = 1});
    tn_value *slot = tn_class_statics(cls);
    tn_store_static_value(self, cls, slot, box(style, new_node(5), 0));
    collect_young();
    cr_assert_eq(id_of(unbox(style, *slot)), 5);
    collect_full();
    cr_assert_eq(id_of(unbox(style, *slot)), 5);
}

Test(loaders, metadata_is_zeroed_aligned_and_apart)
{
    static const char zeroes[300];
    open_heap("-Xmx16m");
    for (size_t round = 0; round < 2; round++) {
        tn_loader *loader = new_loader();
        for (size_t size = 0; size < sizeof zeroes; size++) {
            char *memory = tn_metadata_new(self, loader, size);
            cr_assert(memory && (uintptr_t)memory % 8 == 0 && memcmp(memory, zeroes, size) == 0);
            memset(memory, 1, size);
        }
        assert_unloads(round + 1);
    }
}

Test(loaders, misuse_is_refused)
{
    open_heap("-Xmx16m");
    cr_assert_null(tn_loader_new(self, NULL, NULL, NULL));
    assert_error(TN_BAD_ARGUMENT, "tn_loader_new");
    cr_assert_null(tn_loader_object(self, NULL));
    cr_assert_null(tn_metadata_new(self, NULL, SIZE_MAX));
    assert_error(TN_OUT_OF_MEMORY, "Metaspace");
    statics *own = statics_of(define_in(NULL));
    tn_store_static(self, define_in(NULL), &own->first, new_node(0));
    assert_error(TN_BAD_ARGUMENT, "not among the statics of 'plugin'");
    cr_assert_null(own->first);
    tn_class_set_mirror(self, node_class, own);
    assert_error(TN_BAD_ARGUMENT, "tn_class_set_mirror");

    tn_heap *other = tn_heap_create(&(tn_config){.flags = "-Xmx16m"}, NULL);
    tn_thread *there = tn_attach(other);
    cr_assert_null(tn_metadata_new(there, new_loader(), 8));
    cr_assert_not_null(strstr(tn_last_error(there)->message, "another heap"));
    tn_heap_destroy(other);
}

/* ---- Limits ---- */

Test(loaders, a_class_number_is_reused_for_another_shape)
{
    open_heap("-Xmx16m");
    void **neighbours = keep(new_refs(100));
    const tn_class *cls = define_in(new_loader());
    uint64_t header = inspect(tn_new(self, cls)).header;
    for (size_t i = 0; i < 100; i++) {
        put_node(neighbours, i, i);
        tn_new(self, cls);
    }
    cr_assert(tn_pin(self, as_refs(*neighbours)->at[50]));
    assert_unloads(1);
    cls = define_class((tn_layout){.name = "wide", .size = 4000, .loader = new_loader()});
    cr_assert_eq(inspect(*keep(tn_new(self, cls))).header, header);
    assert_unloads(1);
    cr_assert_eq(count_nodes(*neighbours), 100);
}

static void define_and_drop(size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const tn_class *cls = define_in(new_loader());
        if (!cls || !tn_new(self, cls))
            cr_assert_fail("%s", tn_last_error(self)->message);
    }
}

Test(loaders, memory_stays_flat_while_classes_come_and_go)
{
    open_heap("-Xmx16m -Xmn1m -XX:MetaspaceSize=1m");
    define_and_drop(20000);
    size_t resident = resident_bytes();
    define_and_drop(is_sanitized() ? 10000 : 200000);
    cr_assert(is_sanitized() || resident_bytes() < resident + 4 * MIB);
    cr_assert_leq(heap_stats().metaspace.capacity, MIB);
    assert_unloads(is_sanitized() ? 30000 : 220000);
}

Test(loaders, threads_define_and_drop_under_stress)
{
    open_heap("-Xmx16m -XX:MaxMetaspaceSize=64k -XX:StressInterval=100 -XX:ParallelGCThreads=3");
    pthread_t other = start_mutator(define_and_drop, 1500);
    define_and_drop(1500);
    join_thread(other);
    assert_unloads(3000);
}

Test(loaders, metaspace_size_brings_on_the_first_full_collection)
{
    open_heap("-Xmx16m -XX:MetaspaceSize=256k");
    while (collection_count() == 0)
        define_in(NULL);
    cr_assert(last_event()->kind == TN_COLLECT_FULL && last_event()->cause == TN_CAUSE_METADATA);
    cr_assert_eq(last_event()->before.metaspace.capacity / KIB, 256);
    while (heap_stats().metaspace.used < 4 * MIB)
        define_in(NULL);
    cr_assert_leq(collection_count(), 5, "the threshold rises with what is live");
}

Test(loaders, max_metaspace_size_fails_last_and_recovers)
{
    open_heap("-Xmx16m -XX:MaxMetaspaceSize=128k");
    tn_loader *loader = new_loader();
    void **root = keep(tn_loader_object(self, loader));
    while (define_in(loader))
        continue;
    assert_error(TN_OUT_OF_MEMORY, "Metaspace");
    cr_assert_eq(last_event()->cause, TN_CAUSE_METADATA_LAST_RESORT);
    cr_assert(heap_stats().metaspace.used > 120 * KIB && heap_stats().metaspace.used <= 128 * KIB);

    keep(tn_weak_new(self, *root, TN_SOFT));
    *root = NULL;
    cr_assert_not_null(tn_metadata_new(self, NULL, 64 * KIB));
    cr_assert_eq(unloads, 1);
}

Test(loaders, unloading_can_wait_for_a_poll)
{
    open_heap_with(
        (tn_config){.flags = "-Xmx16m -XX:MetaspaceSize=64k", .collect_only_at_polls = true});
    define_and_drop(200);
    cr_assert_eq(collection_count(), 0);
    cr_assert(tn_poll(self));
    cr_assert_eq(unloads, 200);
}
